"""`keepsight follow` and `ks.follow`."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.errors import InputError
from keepsight.following.settings import method_settings
from keepsight.formats.run import Run
from keepsight.jobs.batch import run_folders
from keepsight.jobs.first_boxes import FirstBoxes, GivenBoxes, parse_boxes
from keepsight.jobs.follow_pass import Targets
from keepsight.jobs.live import Feed, Watch
from keepsight.jobs.outputs import Outputs
from keepsight.jobs.runs import Draft, make_run
from keepsight.jobs.sources import Given, Source, one_source
from keepsight.report.draw import Annotator
from keepsight.types import Progress


def follow(
    source: Given,
    box: GivenBoxes = None,
    out: str | Path | None = None,
    *,
    target: str | None = None,
    method: str = "fast",
    start: float = 0.0,
    fps: float | None = None,
    video: bool | None = None,
    overwrite: bool = False,
    events: Callable[[dict[str, Any]], None] | None = None,
    duration: float | None = None,
    progress: Progress | None = None,
) -> Run:
    """Follow the target in `box` (x, y, w, h, or a list of them), or the clearest object of the class `target`.

    In the run's rows, `score` is the confidence and `observed` is False while the target is lost. With `out`, the run
    folder is written there as the command writes it. Without, nothing is kept on disk and no video is drawn.
    """
    found = one_source(source)
    folder = None if out is None else run_folders([found], Path(out))[0]
    wants_video = out is not None if video is None else video
    job = FollowJob(box, target, method, start, fps, wants_video, overwrite, Watch(events=events, duration=duration))
    return job(found, folder, progress)


@dataclass
class FollowJob:
    """Makes one source's run."""

    box: GivenBoxes = None
    target: str | None = None
    method: str = "fast"
    start: float = 0.0
    fps: float | None = None
    video: bool = True
    overwrite: bool = False
    watch: Watch = field(default_factory=Watch)

    def __post_init__(self) -> None:
        method_settings(self.method)
        self.boxes: Sequence[Sequence[float]] = parse_boxes(self.box)
        if self.boxes and self.target:
            raise InputError("--box and --target both choose the target: give one of them")
        if not 0 <= self.start < math.inf:
            raise InputError(f"--start is {self.start}: give a number of seconds from 0")
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise InputError(f"--fps is {self.fps}: give a number above 0")

    def __call__(self, source: Source, folder: Path | None, progress: Progress | None = None) -> Run:
        source, live = replace(source, fps=self.fps or source.fps), source.address is not None
        listed = None if self.boxes or self.target else source.first_box
        unchosen = not (self.boxes or self.target or listed)
        if live and self.start:
            raise InputError(f"--start is for recordings, and {source.label} is live: leave it out")
        if unchosen and not self.watch.show:
            raise InputError(
                f"nothing says what to follow in {source.label}: add --box x,y,w,h, or --target CLASS, "
                "or --show to draw the box"
            )
        inputs = {"source": source.label if live else source.pixels or source.path, "first box": listed}
        settings = {"method": self.method, "box": self.boxes, "target": self.target, "start": self.start}
        # No two drawings are the same, so an earlier one is never taken for this one.
        settings |= {"fps": source.fps, "video": self.video, "drawn_box": time.time() if unchosen else None}
        work = partial(self._write, source, listed, live or unchosen)
        return make_run(
            folder, "follow", inputs, settings, work, overwrite=self.overwrite, live=live, progress=progress
        )

    def _write(self, source: Source, listed: Path | None, draws: bool, draft: Draft) -> dict[str, Any]:
        first = FirstBoxes(self.boxes, self.target, listed, draft)
        classes, preview = [first.kind], Annotator([first.kind])
        frames, end = 0, self.start
        with (
            Feed(source, self.watch, draft, start=self.start, draws=draws) as feed,
            Outputs(
                draft.folder, classes, fps=feed.fps if self.video else None, sound=source.pixels, live=feed.live
            ) as outputs,
            Targets(self.method, feed, draft) as targets,
        ):
            for frame in draft.each(feed, "following", feed.length):
                with draft.stage("follow"):
                    rows = targets.update(frame) if targets.followed else targets.start(frame, first.find(frame, feed))
                picture = outputs.add(rows, frame)
                if feed.view:
                    feed.show(picture or preview.draw(frame, rows))
                frames, end = frames + 1, frame.time + 1 / feed.fps
            if not (targets.followed or feed.live or draft.interruption.happened):
                raise InputError(self._why_nothing(source, frames, listed))
        width, height = feed.size
        return {
            "frames": frames,
            "duration": end,
            "fps": feed.fps,
            "width": width,
            "height": height,
            "tracks": len(targets.followed),
            "targets": targets.summary(),
            "videos": outputs.videos,
        }

    def _why_nothing(self, source: Source, frames: int, listed: Path | None) -> str:
        if not frames:
            return f"{source.label} ends before {np.format_float_positional(self.start, trim='-')} s: lower --start"
        if listed:
            return f"{listed} has no box for the frames that were read: give --box x,y,w,h"
        return f"the detector found no {self.target} in {source.label}: give --box x,y,w,h"
