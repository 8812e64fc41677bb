"""`keepsight follow`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from keepsight.cli.common import Duration, Events, Json, NoVideo, Out, Overwrite, Show, print_json, run_sources

if TYPE_CHECKING:
    from keepsight.formats.run import Run


def run(
    *sources: str,
    box: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    target: str | None = None,
    method: str = "fast",
    start: float = 0.0,
    out: Out = Path("runs"),
    fps: float | None = None,
    no_video: NoVideo = False,
    overwrite: Overwrite = False,
    show: Show = False,
    events: Events = False,
    duration: Duration = None,
    as_json: Json = False,
) -> int:
    """Follow a target from its first box, with no detector.

    Parameters
    ----------
    sources
        Videos, folders of images, benchmark sequences, a camera's number, or a stream's URL.
    box
        The target in the first frame as x,y,w,h: left, top, width and height in pixels. Repeat it for more targets.
        With --show you can draw it instead.
    target
        Let the detector pick the first box: the clearest of this class, such as person.
    method
        fast, accurate (uses a small network), or the published bicf, bawcf and bawcf-cn.
    start
        Begin this many seconds in. The box belongs to that frame.
    fps
        The frame rate of a folder of images. 30 by default.
    """
    from keepsight.jobs.batch import run_batch
    from keepsight.jobs.follow import FollowJob
    from keepsight.jobs.live import Watch
    from keepsight.jobs.sources import find_sources

    found = find_sources(sources)
    watch = Watch(show, print_json if events else None, duration)
    job = FollowJob(box, target, method, start, fps, not no_video, overwrite, watch)
    return run_sources(len(found), lambda progress: run_batch(job, found, out, progress), _summary, as_json)


def _summary(run: "Run") -> str:
    result, seconds = run.result, run.info["seconds"]["total"]
    held = ", ".join(f"{target['held_frames']}" for target in result["targets"])
    return f"held in {held or 0} of {result['frames']} frames, at {result['frames'] / max(seconds, 1e-3):.0f} frames/s"
