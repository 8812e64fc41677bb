"""Who was seen when, and how steady each track's name was."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from keepsight.types import Array

VISIT_GAP = 5.0
"""Seconds out of sight that end a visit."""


@dataclass
class Visit:
    """`start` and `end` are the times, in seconds, of its first and last frame."""

    name: int
    start: float
    end: float


def find_visits(chunks: Iterable[Array]) -> list[Visit]:
    """Each individual's visits, in order of their start."""
    visits: list[Visit] = []
    latest: dict[int, Visit] = {}
    for rows in chunks:
        for name in np.unique(rows["name"][rows["name"] >= 0]).tolist():
            times = rows["time"][rows["name"] == name]
            for start, stop in pairwise([0, *(np.flatnonzero(np.diff(times) > VISIT_GAP) + 1), len(times)]):
                if name not in latest or times[start] - latest[name].end > VISIT_GAP:
                    latest[name] = Visit(name, float(times[start]), 0.0)
                    visits.append(latest[name])
                latest[name].end = float(times[stop - 1])
    return sorted(visits, key=lambda visit: (visit.start, visit.name))


def name_stability(chunks: Iterable[Array], names: Sequence[str]) -> list[dict[str, Any]]:
    """For each track that ever had a name: its dominant one, that name's share of its frames, and its name changes.

    Gaining or losing a name counts as a change.
    """
    frames: dict[int, Counter[int]] = defaultdict(Counter)
    changes: Counter[int] = Counter()
    last: dict[int, int] = {}
    for rows in chunks:
        ordered = rows[np.argsort(rows["id"], kind="stable")]
        starts = np.flatnonzero(np.diff(ordered["id"], prepend=-1) | np.diff(ordered["name"], prepend=-2))
        runs = (ordered["id"][starts], ordered["name"][starts], np.diff(starts, append=len(rows)))
        for track, name, length in zip(*(column.tolist() for column in runs), strict=True):
            frames[track][name] += length
            changes[track] += last.get(track, name) != name
            last[track] = name
    result = []
    for track, counts in sorted(frames.items()):
        if max(counts) >= 0:
            name, count = next(item for item in counts.most_common() if item[0] >= 0)
            share = round(count / counts.total(), 3)
            result.append({"id": track, "name": names[name], "share": share, "changes": changes[track]})
    return result
