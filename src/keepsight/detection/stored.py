"""A user's own detections, made ready for the tracker. A file of any length, in any order, takes flat memory."""

from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from keepsight import limits
from keepsight.detection.detector import Detector, Seen
from keepsight.detection.sorted_rows import SortedRows
from keepsight.errors import InputError
from keepsight.tables.box_table import BoxTable, read_box_blocks
from keepsight.types import Array
from keepsight.video.frame import Frame, fit

_FRAME, _BOX, _SCORE, _CLASS = 0, slice(1, 5), 5, 6
_NO_SCORE = -1.0
_LOWEST_RANKED = 0.2
"""Scores on an unknown scale are spread from here to 1 by rank, since detectors drop their worst boxes themselves."""
_SEEN_SIDE = 640
_RANK_BINS = 1 << 16
_BLOCK_CHARACTERS = 2 << 20


class StoredDetections(Detector):
    """MOTChallenge's det.txt, or a table whose header names its columns. A file with a frame 0 counts from 0.

    Its `classes` are empty if it has class numbers. If it has none, every row has class 0.
    """

    last_frame: int
    """Frames count from 1. An empty file has 0."""

    def __init__(self, path: Path) -> None:
        self._stored, self._scores, labels = SortedRows(7), _ScoreScale(), _Labels()
        first, last, extent = 1, 0, 0.0
        for block in read_box_blocks(path, _BLOCK_CHARACTERS):
            _check(block)
            scores = np.full(len(block.frames), _NO_SCORE) if block.scores is None else block.scores
            self._stored.add(np.column_stack([block.frames, block.boxes - block.origin, scores, labels.codes(block)]))
            self._scores.widen(scores)
            first, last = min(first, int(block.frames.min())), max(last, int(block.frames.max()))
            extent = max(extent, np.abs(block.boxes).max())
        if 0 < extent <= 1.5:
            raise InputError(f"{path} gives boxes as fractions of the image: multiply them by its width and height")
        self._shift = 1 - first
        self.last_frame = last + self._shift
        self._class_ids, self.classes, self.has_classes = labels.resolve()
        self._edges = self._stored.edges()
        for edges in pairwise(self._edges):
            rows = self._stored.between(*edges)
            _check_crowding(path, rows[:, _FRAME])
            self._scores.count(rows[:, _SCORE])
        self._held: tuple[int, Array, Array] | None = None

    def detect_frame(self, frame: Frame) -> Seen:
        return self.at(frame.number), frame.scaled(fit(frame.size, _SEEN_SIDE))

    def at(self, frame: int) -> Array:
        """One frame's rows, which may be none."""
        frames, rows = self._window(int(self._edges.searchsorted(frame - self._shift, "right")) - 1)
        return rows[frames.searchsorted(frame) : frames.searchsorted(frame, "right")]

    def __iter__(self) -> Iterator[tuple[int, Array]]:
        """The number and rows of each frame that has detections, in order."""
        for index in range(len(self._edges) - 1):
            frames, rows = self._window(index)
            for start, end in pairwise([*np.flatnonzero(np.diff(frames, prepend=0)).tolist(), len(frames)]):
                yield int(frames[start]), rows[start:end]

    def _window(self, index: int) -> tuple[Array, Array]:
        held = self._held
        if held is None or held[0] != index:
            rows = self._stored.between(*self._edges[index : index + 2])
            columns = [
                rows[:, _BOX],
                self._scores.to_unit(rows[:, _SCORE]),
                self._class_ids[rows[:, _CLASS].astype(int)],
            ]
            held = self._held = index, rows[:, _FRAME].astype(np.int64) + self._shift, np.column_stack(columns)
        return held[1:]


class _ScoreScale:
    """Maps shares, percentages or any other scale to 0..1, once `widen` and then `count` have seen every score."""

    def __init__(self) -> None:
        self.low, self.high = np.inf, -np.inf
        self._counts = np.zeros(_RANK_BINS, np.int64)

    def widen(self, scores: Array) -> None:
        given = scores[scores != _NO_SCORE]
        self.low, self.high = given.min(initial=self.low), given.max(initial=self.high)

    def count(self, scores: Array) -> None:
        if self._full is None:
            self._counts += np.bincount(self._bins(scores), minlength=_RANK_BINS)

    def to_unit(self, scores: Array) -> Array:
        if self._full is not None:
            return np.where(scores == _NO_SCORE, 1, np.minimum(scores / self._full, 1))
        ranks = np.cumsum(self._counts) / self._counts.sum()
        return _LOWEST_RANKED + (1 - _LOWEST_RANKED) * ranks[self._bins(scores)]

    @property
    def _full(self) -> int | None:
        """The score of a certain detection, or None on an unknown scale."""
        return None if self.low < 0 else 1 if self.high <= 1.01 else 100 if 20 < self.high <= 100 else None

    def _bins(self, scores: Array) -> Array:
        span = np.arcsinh([self.low, self.high])  # so that one huge score does not crowd the rest into one bin
        return np.interp(np.arcsinh(scores), span, [0, _RANK_BINS - 1]).astype(int)


class _Labels:
    """Collects classes over a file's blocks: only the whole file shows whether they are names, numbers or neither."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self._spellings: dict[str, str] = {}
        self._named = self._world = False

    def codes(self, block: BoxTable) -> Array:
        self._named |= bool(block.class_names)
        self._world |= block.has_world_coordinates
        ids = np.full(len(block.frames), -1) if block.class_ids is None else block.class_ids
        distinct = np.unique(ids)
        labels = ["" if i < 0 else block.class_names[i] if block.class_names else str(i) for i in distinct.tolist()]
        for label in labels:
            self._spellings.setdefault(label.casefold(), label)
        codes = [self._codes.setdefault(label.casefold(), len(self._codes)) for label in labels]
        return np.array(codes)[distinct.searchsorted(ids)]

    def resolve(self) -> tuple[Array, tuple[str, ...], bool]:
        """The class of each code, the names, and whether there are classes. Rows without one form a class."""
        keys = sorted(key for key in self._codes if key)
        if self._world or not keys:
            return np.zeros(len(self._codes)), (), False
        number = {key: index if self._named else int(key) for index, key in enumerate(keys)}
        number[""] = max(number.values()) + 1
        names = [self._spellings[key] for key in keys] + ["object"] * ("" in self._codes)
        return np.array([number[key] for key in self._codes]), tuple(names) if self._named else (), True


def _check(block: BoxTable) -> None:
    table, frames, boxes = block.table, block.frames, block.boxes
    if frames.max() > limits.FRAMES:
        raise table.error(int(frames.argmax()), f"frame {frames.max()} is above the limit of {limits.FRAMES:,}")
    _check_crowding(table.path, frames)
    inverted = (boxes[:, 2] < boxes[:, 0]) | (boxes[:, 3] < boxes[:, 1])
    if inverted.any():
        raise table.error(int(inverted.argmax()), "the box has a negative width or height: check the columns' names")


def _check_crowding(path: Path, frames: Array) -> None:
    numbers, counts = np.unique(frames, return_counts=True)
    if counts.max(initial=0) > limits.OBJECTS_PER_FRAME:
        raise InputError(
            f"{path}: frame {int(numbers[counts.argmax()])} has more boxes than the limit of "
            f"{limits.OBJECTS_PER_FRAME:,}: drop the weakest"
        )
