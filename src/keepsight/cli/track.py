"""`keepsight track`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Group, Parameter

from keepsight.cli.common import Duration, Events, Json, NoVideo, Out, Overwrite, Show, print_json, run_sources

if TYPE_CHECKING:
    from keepsight.formats.run import Run

_DETECTING = Parameter(group=Group("Detecting", sort_key=1))
_TEXTBOOK = Parameter(group=Group("With --tracker sort", sort_key=2))


def run(
    *sources: str,
    out: Out = Path("runs"),
    classes: list[str] | None = None,
    gallery: Path | None = None,
    embedder: str | None = None,
    individuals: int | None = None,
    online: bool = False,
    fps: float | None = None,
    no_video: NoVideo = False,
    overwrite: Overwrite = False,
    show: Show = False,
    events: Events = False,
    duration: Duration = None,
    cluster: str | None = None,
    as_json: Json = False,
    detector: Annotated[str | None, _DETECTING] = None,
    detections: Annotated[Path | None, _DETECTING] = None,
    tiles: Annotated[bool, _DETECTING] = False,
    detect_every: Annotated[float | None, _DETECTING] = None,
    device: Annotated[str, _DETECTING] = "cpu",
    tracker: Literal["auto", "sort"] = "auto",
    max_age: Annotated[int | None, _TEXTBOOK] = None,
    motion: Annotated[Literal["none", "naive", "kalman"] | None, _TEXTBOOK] = None,
    assignment: Annotated[Literal["hungarian", "greedy"] | None, _TEXTBOOK] = None,
) -> int:
    """Find objects in videos and give each a stable id.

    Parameters
    ----------
    sources
        Videos, folders of videos or images, MOTChallenge sequences, a camera's number, or a stream's URL.
    classes
        What to track, such as person,cat. Everything by default, or the gallery's classes.
    gallery
        Name the individuals that this gallery knows.
    embedder
        Another model for naming: an ONNX file, or a timm or Hugging Face name.
    individuals
        There are only this many, as in a lab arena: link the tracks to fit.
    online
        Use no hindsight: give each frame what was known at the time.
    fps
        The frame rate of images, or of detections without a video. 30 by default.
    cluster
        Share the sources out over a Ray cluster: its address, or "local".
    detector
        "motion" for anything that moves before a fixed camera, an ONNX file, or a Hugging Face model's name.
    detections
        Track the boxes in this file, and run no detector.
    tiles
        Detect on overlapping tiles as well, for tiny objects. Several times slower.
    detect_every
        Seconds between detections while something moves; 0 is every frame. 0.25 by default.
    device
        Where a Hugging Face model runs: cpu, cuda or mps.
    tracker
        "auto" tunes itself. "sort" is the textbook tracker, for comparison.
    max_age
        Frames that a track survives unmatched.
    motion
        How a track's next box is predicted.
    assignment
        How boxes are paired with tracks.
    """
    from keepsight.jobs.live import Watch
    from keepsight.jobs.many import run_many
    from keepsight.jobs.settings import TrackSettings
    from keepsight.jobs.sources import find_sources
    from keepsight.jobs.track import TrackJob

    found = find_sources(sources or ([detections] if detections else []))
    textbook = {"max_age": max_age, "motion": motion, "assignment": assignment}
    settings = TrackSettings(
        classes=classes,
        gallery=gallery,
        detections=detections,
        detector=detector,
        embedder=embedder,
        device=device,
        tiles=tiles,
        detect_every=detect_every,
        fps=fps,
        online=online,
        individuals=individuals,
        tracker=tracker,
        sort={name: value for name, value in textbook.items() if value is not None},
    )
    job = TrackJob(settings, not no_video, overwrite, Watch(show, print_json if events else None, duration))
    return run_sources(len(found), lambda progress: run_many(job, found, out, progress, cluster), _summary, as_json)


def _summary(run: "Run") -> str:
    result, seconds = run.result, run.info["seconds"]["total"]
    kinds = ", ".join(f"{count} {name}" for name, count in list(result["classes"].items())[:6])
    found = f"{result['tracks']} track{'s' * (result['tracks'] != 1)} ({kinds})" if kinds else "nothing found"
    line = f"{found} in {result['frames']} frames, at {result['frames'] / max(seconds, 1e-3):.0f} frames/s"
    if not kinds and run.info["settings"]["detector"] == "detr" and "detections" not in run.info["inputs"]:
        return f"{line}; try --detector motion for lab animals, or --tiles for tiny objects"
    if "naming" not in result:
        return line
    named = [f"{each['name']} for {each['seconds']:.1f} s" for each in result["seen"] if each["name"]]
    return f"{line}; named {', '.join(named[:8]) or 'nobody'}{' and others' * (len(named) > 8)}"
