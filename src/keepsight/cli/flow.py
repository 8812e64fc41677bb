"""`keepsight flow`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from keepsight.cli.common import Json, Out, Overwrite, run_sources

if TYPE_CHECKING:
    from keepsight.formats.run import Run


def run(
    *sources: str,
    out: Out = Path("runs"),
    method: Literal["lucas-kanade", "farneback", "sparse"] = "lucas-kanade",
    draw: Literal["colour", "arrows"] | None = None,
    size: int = 480,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Draw a video's optical flow, in the run folder NAME-flow.

    Parameters
    ----------
    sources
        Videos, or folders of videos or images.
    method
        Dense Lucas-Kanade marks where it has no answer; Farnebäck answers everywhere; sparse follows corners.
    draw
        Colour by default, and arrows for sparse flow.
    size
        The longest side, in pixels, at which flow is measured.
    """
    from keepsight.jobs.batch import run_batch
    from keepsight.jobs.flow import FlowJob, flow_source
    from keepsight.jobs.sources import find_sources

    job = FlowJob(method, draw or ("arrows" if method == "sparse" else "colour"), size, overwrite)
    found = [flow_source(source) for source in find_sources(sources)]
    return run_sources(len(found), partial(run_batch, job, found, out), _summary, json)


def _summary(run: "Run") -> str:
    result = run.result
    if result["mean_shift"] is None:
        return f"{result['frames']} frames, with too little texture to measure any flow"
    return f"{result['frames']} frames, moving {result['mean_shift']:.2f} px a frame, {result['answered']:.0%} answered"
