"""A user's own detections, made ready for the tracker."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from keepsight import limits
from keepsight.errors import InputError
from keepsight.formats.box_table import BoxTable, read_box_table
from keepsight.types import Array

_NO_SCORE = -1
_LOWEST_RANKED = 0.3
"""Scores on an unknown scale are spread from here to 1 by rank, since detectors drop their worst boxes themselves."""


@dataclass(frozen=True)
class Detections:
    frames: Array
    """The frame of each row, from 1, in ascending order."""
    rows: Array
    """N x 6 float64, as `Tracker.update` takes them: x1 y1 x2 y2 in pixels from 0, score from 0 to 1, class."""
    class_names: tuple[str, ...]
    """What the class column indexes; empty if the file has class numbers, or none."""
    has_classes: bool
    """False if the file gives no classes, and every row has class 0."""

    @property
    def last_frame(self) -> int:
        return int(self.frames[-1]) if len(self.frames) else 0

    def at(self, frame: int) -> Array:
        """One frame's rows, which may be none."""
        return self.rows[self.frames.searchsorted(frame) : self.frames.searchsorted(frame, "right")]

    def __iter__(self) -> Iterator[tuple[int, Array]]:
        """The number and rows of each frame that has detections."""
        starts = np.flatnonzero(np.diff(self.frames, prepend=0)).tolist()
        for start, end in zip(starts, [*starts[1:], len(self.frames)], strict=False):
            yield int(self.frames[start]), self.rows[start:end]


def read_detections(path: str | Path) -> Detections:
    """Read MOTChallenge's det.txt, or a table whose header names its columns. A file with a frame 0 counts from 0."""
    found = read_box_table(path, with_ids=False)
    rows = np.zeros((len(found.frames), 6))
    if not len(rows):
        return Detections(found.frames, rows, (), False)
    _check(found)
    rows[:, :4] = found.boxes - found.origin
    rows[:, 4] = 1 if found.scores is None else unit_scores(found.scores)
    names = found.class_names
    if found.class_ids is not None:
        unknown = found.class_ids < 0
        rows[:, 5] = np.where(unknown, found.class_ids.max() + 1, found.class_ids)
        names += ("object",) if names and unknown.any() else ()
    order = np.argsort(found.frames, kind="stable")
    frames = found.frames[order] + (found.frames.min() == 0)
    return Detections(frames, rows[order], names, found.class_ids is not None)


def unit_scores(scores: Array) -> Array:
    """Scores from 0 to 1, from shares, percentages or any other scale. Among the first two, -1 means certain."""
    given = scores != _NO_SCORE
    low, high = (scores[given].min(), scores[given].max()) if given.any() else (0, 1)
    if low >= 0 and (high <= 1.01 or 20 < high <= 100):
        return np.where(given, np.minimum(scores / (1 if high <= 1.01 else 100), 1), 1)
    _, index, counts = np.unique(scores, return_inverse=True, return_counts=True)
    return _LOWEST_RANKED + (1 - _LOWEST_RANKED) * np.cumsum(counts)[index] / len(scores)


def _check(found: BoxTable) -> None:
    table, frames, boxes = found.table, found.frames, found.boxes
    if frames.max() > limits.FRAMES:
        raise table.error(int(frames.argmax()), f"frame {frames.max()} is above the limit of {limits.FRAMES:,}")
    numbers, counts = np.unique(frames, return_counts=True)
    if counts.max() > limits.OBJECTS_PER_FRAME:
        raise InputError(
            f"{table.path}: frame {numbers[counts.argmax()]} has {counts.max():,} boxes, "
            f"above the limit of {limits.OBJECTS_PER_FRAME:,}: drop the weakest"
        )
    inverted = (boxes[:, 2] < boxes[:, 0]) | (boxes[:, 3] < boxes[:, 1])
    if inverted.any():
        raise table.error(int(inverted.argmax()), "the box has a negative width or height: check the columns' names")
    if 0 < np.abs(boxes).max() <= 1.5:
        raise InputError(f"{table.path} gives boxes as fractions of the image: multiply them by its width and height")
