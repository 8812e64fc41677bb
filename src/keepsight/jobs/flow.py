"""`keepsight flow`: a video of a source's optical flow, and a table of how much moved on each frame."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.dense_flow import DENSE_METHODS, corner_flow
from keepsight.errors import InputError, unknown_choice
from keepsight.formats.run import Run
from keepsight.formats.table import write_table
from keepsight.jobs.batch import run_folders
from keepsight.jobs.runs import Draft, make_run
from keepsight.jobs.sources import Given, Source, one_source
from keepsight.report.flow_draw import draw_field, draw_points
from keepsight.threads import ahead
from keepsight.types import Array, Progress
from keepsight.video.frame import Frame, Size, fit
from keepsight.video.writer import VideoWriter, video_size

METHODS = (*DENSE_METHODS, "sparse")
STYLES = ("colour", "arrows")
_COLUMNS = ("frame", "time", "median_dx", "median_dy", "mean_shift", "answered")
_DRAWN_SIDE = (480, 960)
_FULL_COLOUR = 0.02
"""A shift of this share of the picture's longer side gets the brightest colour."""
_SAMPLE_STEP = 4


def draw_flow(source: Given, out: str | Path | None = None, *, overwrite: bool = False, **settings: Any) -> Run:
    """Write a run folder with video.mp4 and flow.csv. `settings` are `method`, `draw` and `size`."""
    found = flow_source(one_source(source))
    return FlowJob(overwrite=overwrite, **settings)(found, None if out is None else run_folders([found], Path(out))[0])


def flow_source(source: Source) -> Source:
    """Named so that its run lies beside the source's tracking run."""
    return replace(source, name=f"{source.name}-flow")


@dataclass(frozen=True)
class FlowJob:
    method: str = "lucas-kanade"
    draw: str = "colour"
    size: int = 480
    """Flow is measured on frames shrunk until neither side is longer."""
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown_choice("flow method", self.method, METHODS)
        if self.draw not in STYLES:
            raise unknown_choice("way to draw", self.draw, STYLES)
        if not 32 <= self.size <= 4096:
            raise InputError(f"--size is {self.size}, but must be from 32 to 4096")

    def __call__(self, source: Source, folder: Path | None, progress: Progress | None = None) -> Run:
        settings = {"method": self.method, "draw": self.draw, "size": self.size}
        inputs = {"source": source.pixels}
        return make_run(
            folder,
            "flow",
            inputs,
            settings,
            lambda draft: self._work(source, draft),
            overwrite=self.overwrite,
            progress=progress,
        )

    def _work(self, source: Source, draft: Draft) -> dict[str, Any]:
        reader = source.reader()
        size = fit(reader.size, self.size)
        zoom = min(max(*reader.size, _DRAWN_SIDE[0]), _DRAWN_SIDE[1]) / max(reader.size)
        shown = video_size((max(1, round(reader.size[0] * zoom)), max(1, round(reader.size[1] * zoom))))
        full = _FULL_COLOUR * max(size)
        rows: list[tuple[Any, ...]] = []
        with VideoWriter(draft.folder / "video.mp4", reader.fps) as writer:
            for frame, points, shifts in draft.each(ahead(self._measure(reader, size), 2), "flow", reader.length):
                if points is None:
                    image = draw_field(frame.scaled(shown), shifts, self.draw, full)
                    shifts = shifts[::_SAMPLE_STEP, ::_SAMPLE_STEP].reshape(-1, 2)
                else:
                    image = draw_points(frame.scaled(shown), points, shifts, shown[0] / size[0], self.draw, full)
                writer.write(image, frame.time)
                rows.append((frame.number, round(frame.time, 4), *_describe(shifts * np.divide(reader.size, size))))
        if not rows:
            raise InputError(f"{source.label} has one frame, and flow needs two: give a video or a folder of images")
        write_table(draft.folder / "flow.csv", _COLUMNS, rows)
        draft.warnings.extend(reader.warnings)
        moved = [row[4] for row in rows if row[4] is not None]
        answered = float(np.mean([row[5] for row in rows]))
        return {"frames": len(rows), "mean_shift": float(np.mean(moved)) if moved else None, "answered": answered}

    def _measure(self, frames: Iterable[Frame], size: Size) -> Iterator[tuple[Frame, Array | None, Array]]:
        """Each frame but the last, with where its corners go on the next one, or with None and a dense field."""
        before = None
        for frame in frames:
            grey = frame.grey(size)
            if before and self.method == "sparse":
                yield before[0], *corner_flow(before[1], grey)
            elif before:
                yield before[0], None, DENSE_METHODS[self.method](before[1], grey)
            before = frame, grey


def _describe(shifts: Array) -> list[float | None]:
    known = shifts[~np.isnan(shifts[:, 0])]
    if not len(known):
        return [None, None, None, 0.0]
    values = (*np.median(known, axis=0), np.hypot(*known.T).mean(), len(known) / len(shifts))
    return [round(float(value), 3) for value in values]
