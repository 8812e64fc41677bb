"""A user's own detections, made ready for the tracker. A file of any length, in any order, takes flat memory."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from keepsight import limits
from keepsight.detection.detector import Detector, Seen
from keepsight.detection.in_memory import InMemory
from keepsight.detection.sorted_rows import SortedRows
from keepsight.errors import InputError
from keepsight.tables.box_table import BoxReader, BoxTable
from keepsight.tables.framing import Size, frame_scale
from keepsight.tables.reading import FrameOptions, Reading, ScoreKind
from keepsight.types import Array
from keepsight.video.frame import Frame, fit

_FRAME, _BOX, _SCORE, _CLASS = 0, slice(1, 5), 5, 6
_NO_SCORE = -1.0
_LOWEST_RANKED = 0.2
"""Scores on an unknown scale are spread from here to 1 by rank, since detectors drop their worst boxes themselves."""
_SEEN_SIDE = 640
_RANK_BINS = 1 << 16
_BLOCK_CHARACTERS = 2 << 20
_SMALL_PART = 0.67
"""Boxes that stay within this share of the width and of the height may have been made on smaller images."""


class StoredDetections(Detector):
    """MOTChallenge's det.txt, or a table whose header names its columns. A file with a frame 0 counts from 0.

    Its `classes` are empty if it has class numbers. If it has none, every row has class 0.
    """

    last_frame: int
    """Frames count from 1. An empty file has 0."""

    def __init__(
        self,
        given: Path | InMemory,
        options: FrameOptions | None = None,
        size: Size | None = None,
        wanted: Sequence[str] = (),
    ) -> None:
        """`size` is that of the video's frames, and `wanted` the classes asked for."""
        self._given, self._options, self._size = given, (options := options or FrameOptions()), size
        self._reader = BoxReader(options, wanted, options.image_size or size)
        self._stored, self._scores, labels = SortedRows(7), _ScoreScale(), _Labels()
        self._first, self._origin, self._scale, self._reach, last = options.first_frame, 0, np.ones(4), np.zeros(2), -1
        for block in self._reader.blocks(given.table if isinstance(given, InMemory) else given, _BLOCK_CHARACTERS):
            self._path = path = block.table.path
            if not len(block.frames):
                continue
            _check(block)
            if last < 0:
                self._origin, self._scale = block.origin, frame_scale(path, block.boxes, options.image_size, size)
            boxes = (block.boxes - self._origin) * self._scale
            scores = np.full(len(block.frames), _NO_SCORE) if block.scores is None else block.scores
            self._stored.add(np.column_stack([block.frames, boxes, scores, labels.codes(block)]))
            self._scores.widen(scores)
            self._first = 0 if block.first_frame == 0 else self._first
            self._reach, last = np.maximum(self._reach, boxes[:, 2:].max(axis=0)), max(last, int(block.frames.max()))
        self._shift = int(self._first == 0)
        self.last_frame = max(last + self._shift, 0)
        self._class_ids, self.classes, self.has_classes = labels.resolve("class" in self._reader.columns)
        self._edges = self._stored.edges()
        for edges in pairwise(self._edges):
            rows = self._stored.between(*edges)
            _check_crowding(path, rows[:, _FRAME])
            self._scores.count(rows[:, _SCORE])
        self._held: tuple[int, Array, Array] | None = None

    def named(self, asked: Sequence[str] | None) -> tuple[Sequence[str], Sequence[str] | None]:
        numbers = [name for name in asked or () if name.isdecimal() and name not in self.classes]
        if numbers and self.classes:
            raise InputError(f"{self._path} names its classes: give --classes some of {', '.join(self.classes[:12])}")
        if asked and not self.has_classes and self.last_frame and list(asked) != ["0"]:
            if numbers or len(asked) > 1:
                raise InputError(f"{self._path} gives no classes to choose from: give --classes one name for them all")
            self._reader.assumed.append(f"{self._path} gives no classes, so every box was called {asked[0]}")
        return super().named(asked if self.has_classes or not numbers else None)

    def reading(self, frames: int | None, is_benchmark: bool = False) -> Reading:
        """How the file was read, for a video of so many `frames`. A benchmark's layout leaves less open."""
        path, assumed, size = self._path, list(self._reader.assumed), self._size
        if listed := isinstance(self._given, InMemory) and self._given.frames:
            if frames and listed < frames:
                assumed.append(f"the detections are for {listed} frames, which were taken to be the first of {frames}")
        elif self._first is None and self.last_frame not in (0, frames) and not is_benchmark:
            assumed.append(f"{path} was taken to count frames from 1; if it counts from 0, add --first-frame 0")
        is_small = size and self.last_frame >= 50 and np.all(self._reach <= np.multiply(size, _SMALL_PART))
        if is_small and not (self._options.image_size or is_benchmark):
            reach = " x ".join(f"{side:.0f}" for side in self._reach)
            assumed.append(f"{path} has no box beyond {reach}; if it was made on smaller images, add --image-size")
        if self._scores.kind == "ranked":
            assumed.append(f"{path} has scores on an unknown scale, which were spread by rank")
        unused = ("id",) if self.has_classes else ("id", "class")
        columns = {role: column + 1 for role, column in self._reader.columns.items() if role not in unused}
        return Reading(columns, 1 - self._shift, self._origin, self._scale[:2].tolist(), self._scores.kind, assumed)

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
    def kind(self) -> ScoreKind:
        if self.high < self.low:
            return "none"
        return "ranked" if self._full is None else "shares" if self._full == 1 else "percentages"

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
        self._named = False

    def codes(self, block: BoxTable) -> Array:
        self._named |= bool(block.class_names)
        ids = np.full(len(block.frames), -1) if block.class_ids is None else block.class_ids
        distinct = np.unique(ids)
        labels = ["" if i < 0 else block.class_names[i] if block.class_names else str(i) for i in distinct.tolist()]
        for label in labels:
            self._spellings.setdefault(label.casefold(), label)
        codes = [self._codes.setdefault(label.casefold(), len(self._codes)) for label in labels]
        return np.array(codes)[distinct.searchsorted(ids)]

    def resolve(self, has_column: bool) -> tuple[Array, tuple[str, ...], bool]:
        """The class of each code, the names, and whether there are classes. Rows without one form a class."""
        keys = sorted(key for key in self._codes if key)
        if not (has_column and keys):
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
