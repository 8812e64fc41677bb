"""Writing hindsight into rows: one name on one body per frame, and one id for all of an individual's visits."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from keepsight.naming.tracks.hindsight import Chunks, Segment
from keepsight.types import Array

_RIVAL_FRAMES, _RIVAL_DOUBT = 15, 1.3


def relabel(chunks: Chunks, segments: Mapping[int, list[Segment]]) -> Iterator[Array]:
    """The rows with their names, and with ids that count from 1 in order of appearance."""
    table = _Table(segments)
    for (loser, winner), frames in table.all_clashes(chunks, table.names_of).items():
        if frames >= _RIVAL_FRAMES and 1 - table.scores[loser] >= _RIVAL_DOUBT * (1 - table.scores[winner]):
            table.names[loser] = -1  # seen beside the real one, so a look-alike all along

    named = {body: name for body, name in zip(table.bodies, table.names.tolist(), strict=False) if name >= 0}
    owners = np.array([*(named.get(body, -1) for body in table.bodies), -1])
    for loser, _ in table.all_clashes(chunks, lambda _, places: owners[places]):
        named.pop(table.bodies[loser], None)  # an id cannot be in two places either

    ids: dict[object, int] = {}
    for chunk in chunks():
        rows, places = chunk.copy(), table.places(chunk)
        names = table.names_of(rows, places)
        names[table.clashes(rows, places, names)[0]] = -1
        rows["name"], rows["name_score"] = names, np.where(names >= 0, table.scores[places], 0)
        keys = np.where(places >= 0, places, -1 - rows["id"])
        _, firsts, index = np.unique(keys, return_index=True, return_inverse=True)
        numbers = np.zeros(len(firsts), np.int64)
        for each in np.argsort(firsts):
            place = places[firsts[each]]
            body = table.bodies[place] if place >= 0 else (int(rows["id"][firsts[each]]), 0)
            numbers[each] = ids.setdefault(named.get(body, body), len(ids) + 1)
        rows["id"] = numbers[index]
        yield rows[np.lexsort((rows["id"], rows["frame"]))]


class _Table:
    """All segments as columns. Place -1 stands for the tracks that were never matched."""

    def __init__(self, segments: Mapping[int, list[Segment]]) -> None:
        flat = [segment for own in segments.values() for segment in own]
        starts = np.cumsum([0, *map(len, segments.values())]).tolist()
        self._firsts = {
            track: (start, np.array([segment.first for segment in own]))
            for (track, own), start in zip(segments.items(), starts, strict=False)
        }
        self._named_from = np.array([*(segment.named_from for segment in flat), 0])
        self.bodies = [segment.body for segment in flat]
        self.names = np.array([*(segment.name for segment in flat), -1])
        self.scores = np.array([*(segment.score for segment in flat), 0.0])

    def places(self, rows: Array) -> Array:
        """Each row's segment."""
        places, ids = np.full(len(rows), -1), np.ascontiguousarray(rows["id"])
        for track in self._firsts.keys() & np.unique(ids).tolist():
            (start, firsts), own = self._firsts[track], ids == track
            places[own] = start + np.searchsorted(firsts, rows["frame"][own], side="right") - 1
        return places

    def names_of(self, rows: Array, places: Array) -> Array:
        return np.where(rows["frame"] >= self._named_from[places], self.names[places], -1)

    def clashes(self, rows: Array, places: Array, names: Array) -> tuple[Array, Array]:
        """The rows that share a name and a frame with a stronger row, and for each that row."""
        order = np.lexsort((-self.scores[places], names, rows["frame"]))
        order = order[names[order] >= 0]
        repeats = (np.diff(rows["frame"][order], prepend=-1) == 0) & (np.diff(names[order], prepend=-1) == 0)
        leaders = np.maximum.accumulate(np.where(repeats, 0, np.arange(len(order))))
        return order[repeats], order[leaders[repeats]]

    def all_clashes(self, chunks: Chunks, names: Callable[[Array, Array], Array]) -> Counter[tuple[int, int]]:
        """On how many frames each segment loses a name to each other one."""
        frames: Counter[tuple[int, int]] = Counter()
        for rows in chunks():
            places = self.places(rows)
            losers, winners = self.clashes(rows, places, names(rows, places))
            frames.update(zip(places[losers].tolist(), places[winners].tolist(), strict=True))
        return frames
