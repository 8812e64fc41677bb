"""Rows that come in any order and are read back by frame, in flat memory however many there are."""

import numpy as np

from keepsight.spool import Spool
from keepsight.types import Array

_STRIDE = 256
_MARKS_PER_WINDOW = 128


class SortedRows:
    """Float64 rows whose first column is the frame. Each batch is sorted and stored; reading merges the batches."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._rows = Spool()
        self._batches: list[tuple[int, int, Array]] = []
        """Each batch's place in the spool, its length, and marks: the frame of every 256th row and of the last."""

    def add(self, rows: Array) -> None:
        rows = rows[np.argsort(rows[:, 0], kind="stable")]
        self._batches.append((self._rows.append(rows).start, len(rows), np.append(rows[::_STRIDE, 0], rows[-1, 0])))

    def edges(self) -> Array:
        """Frames, from minus to plus infinity, that cut the rows into windows of some thousands."""
        marks = np.sort(np.concatenate([[], *(marks for *_, marks in self._batches)]))
        return np.unique([-np.inf, *marks[_MARKS_PER_WINDOW::_MARKS_PER_WINDOW], np.inf])

    def between(self, first: float, end: float) -> Array:
        """The rows from frame `first` up to `end`, by frame and then in the order in which they came."""
        parts = [np.empty((0, self._width))]
        for place, length, marks in self._batches:
            if marks[0] < end and marks[-1] >= first:
                start = max(0, int(marks.searchsorted(first)) - 1) * _STRIDE
                stop = min(length, int(marks.searchsorted(end)) * _STRIDE)
                rows = self._rows[place + start : place + stop]
                parts.append(rows[slice(*rows[:, 0].searchsorted([first, end]))])
        rows = np.concatenate(parts)
        return rows[np.argsort(rows[:, 0], kind="stable")] if len(parts) > 2 else rows
