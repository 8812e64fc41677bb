"""Who was seen when, gathered while a run's rows go by, so that neither video nor table is read again."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from keepsight.tracking.result import Presence
from keepsight.types import ROW, VISIT_GAP, Array, class_name

SPAN = np.dtype(
    [
        ("id", np.int64),
        ("name", np.int32),
        ("class_id", np.int32),
        ("first_frame", np.int64),
        ("last_frame", np.int64),
        ("start", np.float64),
        ("end", np.float64),
        ("seconds", np.float64),  # in view, which leaves out the short gaps inside
    ]
)
"""A stretch of one track under one name."""

_BUFFERED_ROWS = 16_384
_SAMPLES = 40_000
_SAMPLES_A_SECOND = 6
_WHILE_NAMING = 2.0


class Subjects(NamedTuple):
    """Who was seen: each named individual, and each track without a name. They are in order of appearance."""

    visits: Array
    """SPANs by subject and then time. An individual's visit may run over several tracks."""
    starts: Array
    """Where each subject's visits begin in `visits`, and at the end how many there are."""


class Visits:
    """Keeps each track's spans, and a bounded sample of all boxes. `on_rows` gets rows in bulk, with their subjects."""

    def __init__(
        self, classes: Sequence[str], names: Sequence[str], fps: float, on_rows: Callable[[Array, Array], None]
    ) -> None:
        self.classes, self.names, self.fps, self._on_rows = classes, names, fps, on_rows
        self.samples = np.empty(0, ROW)
        """The rows of every `stride`th frame."""
        self.stride = max(1, round(fps / _SAMPLES_A_SECOND))
        self._spans = np.empty(0, SPAN)
        self._closed = bytearray()
        self._buffer = bytearray()

    def add(self, rows: Array) -> None:
        """Take the final rows of one or more whole frames, in frame order."""
        self._buffer += rows.tobytes()
        if len(self._buffer) > _BUFFERED_ROWS * ROW.itemsize:
            self._digest()

    def by_subject(self) -> Subjects:
        self._digest()
        spans = np.concatenate([np.frombuffer(self._closed, SPAN), self._spans])
        named = spans["name"] >= 0
        # Online, a track has no name until enough matches agree. That moment is no stranger.
        spans = spans[named | (spans["seconds"] > _WHILE_NAMING) | ~np.isin(spans["id"], spans["id"][named])]
        spans = spans[np.argsort(spans["start"], kind="stable")]
        _, first, which = np.unique(subject_keys(spans), return_index=True, return_inverse=True)
        order = np.argsort(first[which], kind="stable")
        visits = _joined(spans[order], first[which][order])
        keys = subject_keys(visits)
        return Subjects(visits, np.append(np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1)), len(visits)))

    def presences(self) -> list[Presence]:
        """A line for each individual, then one for each class's tracks without a name."""
        visits = self.by_subject().visits
        lines = []
        groups = np.where(visits["name"] >= 0, visits["name"], len(self.names) + 1 + visits["class_id"])
        for group in np.unique(groups):
            part = visits[groups == group]
            name = self.names[part["name"][0]] if part["name"][0] >= 0 else None
            times = (round(float(value), 3) for value in (part["start"].min(), part["end"].max(), _covered(part)))
            lines.append(Presence(name, class_name(self.classes, int(part["class_id"][-1])), len(part), *times))
        return sorted(lines, key=lambda line: (line.name is None, -line.seconds))

    def _sampled(self, rows: Array) -> Array:
        return rows[(rows["frame"] - 1) % self.stride == 0]

    def _digest(self) -> None:
        rows, self._buffer = np.frombuffer(self._buffer, ROW), bytearray()
        if not len(rows):
            return
        self._on_rows(rows, subject_keys(rows))
        self.samples = np.concatenate([self.samples, self._sampled(rows)], dtype=ROW)
        while len(self.samples) > _SAMPLES:
            self.stride *= 2
            self.samples = self._sampled(self.samples)
        new = np.empty(len(rows), SPAN)
        new["id"], new["name"], new["class_id"] = rows["id"], rows["name"], rows["class_id"]
        new["first_frame"] = new["last_frame"] = rows["frame"]
        new["start"], new["end"], new["seconds"] = rows["time"], rows["time"] + 1 / self.fps, 1 / self.fps
        spans = np.concatenate([self._spans, new])
        spans = spans.take(np.argsort(spans["id"], kind="stable"))
        spans = _joined(spans, spans["id"])
        is_over = (spans["end"] < rows["time"][-1] - VISIT_GAP) & (spans["last_frame"] < rows["frame"][-1])
        self._closed += spans[is_over].tobytes()
        self._spans = spans[~is_over]


def subject_keys(rows: Array) -> Array:
    """For rows or spans: the track's id, or for an individual -1 less the index of its name."""
    return np.where(rows["name"] >= 0, -1 - rows["name"].astype(np.int64), rows["id"])


def _joined(spans: Array, owners: Array) -> Array:
    """Join each owner's successive spans, where they have one name and only a short gap between them."""
    if not len(spans):
        return spans
    gaps = spans["start"][1:] - spans["end"][:-1]
    adjacent = spans["first_frame"][1:] - spans["last_frame"][:-1] <= 1
    goes_on = (owners[1:] == owners[:-1]) & (spans["name"][1:] == spans["name"][:-1]) & (gaps < VISIT_GAP + adjacent)
    firsts = np.flatnonzero(np.append(True, ~goes_on))
    joined = spans.take(firsts)
    joined["class_id"] = spans["class_id"][np.append(firsts[1:], len(spans)) - 1]
    for field in ("last_frame", "end"):
        joined[field] = np.maximum.reduceat(spans[field], firsts)
    # Frames need not be evenly spaced, so the time between adjacent ones counts as in view.
    joined["seconds"] = np.add.reduceat(spans["seconds"] + np.append(gaps * (goes_on & adjacent), 0), firsts)
    return joined


def _covered(visits: Array) -> float:
    """Seconds in which at least one of the visits is going on."""
    visits = visits[np.argsort(visits["start"])]
    reached = np.append(-np.inf, np.maximum.accumulate(visits["end"])[:-1])
    new = np.maximum(0, visits["end"] - np.maximum(visits["start"], reached))
    return float((new * visits["seconds"] / (visits["end"] - visits["start"])).sum())
