"""`keepsight flow`: a video of a source's optical flow, and a table of how much moved on each frame."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from keepsight.errors import InputError
from keepsight.lab.flow.dense import DENSE_METHODS, corner_flow
from keepsight.lab.flow.draw import draw_field, draw_points
from keepsight.lab.flow.options import FlowOptions
from keepsight.lab.flow.result import FlowResult
from keepsight.options import keywords
from keepsight.runs.job import Draft, Job
from keepsight.runs.run import Run
from keepsight.runs.runner import run_one
from keepsight.tables.table import write_table
from keepsight.threads import ahead
from keepsight.types import Array
from keepsight.video.frame import Frame, Size, fit
from keepsight.video.sources import Given
from keepsight.video.writer import VideoWriter, video_size

_COLUMNS = ("frame", "time", "median_dx", "median_dy", "mean_shift", "answered")
_DRAWN_SIDE = (480, 960)
_FULL_COLOUR = 0.02
"""A shift of this share of the picture's longer side gets the brightest colour."""
_SAMPLE_STEP = 4


@keywords(FlowOptions)
def draw_flow(source: Given, options: FlowOptions) -> Run[FlowResult]:
    """Write a run folder with video.mp4 and flow.csv."""
    return run_one(FlowJob, options, source)


class FlowJob(Job[FlowOptions, FlowResult]):
    command, suffix = "flow", "-flow"

    def work(self, draft: Draft) -> FlowResult:
        source, style, reader = self.source, str(self.options.draw), self.source.reader()
        size = fit(reader.size, self.options.size)
        zoom = min(max(*reader.size, _DRAWN_SIDE[0]), _DRAWN_SIDE[1]) / max(reader.size)
        shown = video_size((max(1, round(reader.size[0] * zoom)), max(1, round(reader.size[1] * zoom))))
        full = _FULL_COLOUR * max(size)
        rows: list[tuple[Any, ...]] = []
        with VideoWriter(draft.folder / "video.mp4", reader.fps) as writer:
            for frame, points, shifts in draft.each(ahead(self._measure(reader, size), 2), "flow", reader.length):
                if points is None:
                    image = draw_field(frame.scaled(shown), shifts, style, full)
                    shifts = shifts[::_SAMPLE_STEP, ::_SAMPLE_STEP].reshape(-1, 2)
                else:
                    image = draw_points(frame.scaled(shown), points, shifts, shown[0] / size[0], style, full)
                writer.write(image, frame.time)
                rows.append((frame.number, round(frame.time, 4), *_statistics(shifts * np.divide(reader.size, size))))
        if not rows:
            raise InputError(f"{source.label} has one frame, and flow needs two: give a video or a folder of images")
        write_table(draft.folder / "flow.csv", _COLUMNS, rows)
        draft.warnings.extend(reader.warnings)
        moved = [row[4] for row in rows if row[4] is not None]
        answered = float(np.mean([row[5] for row in rows]))
        return FlowResult(len(rows), float(np.mean(moved)) if moved else None, answered)

    @staticmethod
    def summary(run: Run[FlowResult]) -> str:
        result = run.result
        if result.mean_shift is None:
            return f"{result.frames} frames, with too little texture to measure any flow"
        return f"{result.frames} frames, moving {result.mean_shift:.2f} px a frame, {result.answered:.0%} answered"

    def _measure(self, frames: Iterable[Frame], size: Size) -> Iterator[tuple[Frame, Array | None, Array]]:
        """Each frame but the last, with where its corners go on the next one, or with None and a dense field."""
        before = None
        for frame in frames:
            grey = frame.grey(size)
            if before and self.options.method == "sparse":
                yield before[0], *corner_flow(before[1], grey)
            elif before:
                yield before[0], None, DENSE_METHODS[self.options.method](before[1], grey)
            before = frame, grey


def _statistics(shifts: Array) -> list[float | None]:
    known = shifts[~np.isnan(shifts[:, 0])]
    if not len(known):
        return [None, None, None, 0.0]
    values = (*np.median(known, axis=0), np.hypot(*known.T).mean(), len(known) / len(shifts))
    return [round(float(value), 3) for value in values]
