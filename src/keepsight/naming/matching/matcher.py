"""Scoring a crop's embedding against the individuals of a gallery."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np

from keepsight.naming.matching import calibration
from keepsight.naming.matching.calibration import Prior, PriorOf
from keepsight.naming.matching.neighbours import SHORTLIST, Entry, Neighbours, Whitening
from keepsight.naming.tracks.fusion import Match
from keepsight.types import Array, unit

_GAP_PHOTOS = 128
_BATCH = 64


class KindMatcher:
    """Individuals of one kind, who compete for a crop, with the photos that count against them."""

    def __init__(self, names: Sequence[str], entries: Iterable[Entry], kind: Hashable, prior_of: PriorOf | None):
        pools: dict[tuple[str | None, bool], list[Entry]] = {(name, False): [] for name in names}
        for entry in entries:
            if entry.name is None or (entry.name, False) in pools:
                pools.setdefault((entry.name, entry.negative), []).append(entry)
        self.width, scales = prior_of(kind, list(pools.values())[: len(names)]) if prior_of else Prior()
        pools = {key: [e._replace(views=self.compared(e.views)) for e in pool] for key, pool in pools.items()}
        own = list(pools.values())[: len(names)]
        place = {key: index for index, key in enumerate(pools)}
        self.count = len(names)
        self.whiten = Whitening(own)
        self.neighbours = Neighbours(list(pools.values()), self.whiten)
        self._against = [[place[key] for key in ((None, False), (name, True)) if key in place] for name in names]
        self.gap = self._gap(own, place.get((None, False)))
        photos = [calibration.distinct_photos(np.array([entry.views[0] for entry in each[:64]])) for each in own]
        self.reaches = calibration.reaches(np.array(photos), self.gap, scales)

    def compared(self, embeddings: Array) -> Array:
        """The part of embeddings that tells these individuals apart."""
        return unit(embeddings) if self.width is None else embeddings[..., : self.width]

    def cosines(self, embeddings: Array) -> tuple[Array, Array]:
        """The whitened embeddings, and their cosines with every vector of the gallery."""
        queries = self.whiten(embeddings[..., : len(self.neighbours.vectors.T)])
        return queries, queries @ self.neighbours.vectors.T

    def scores(self, query: Array, cosines: Array) -> Array:
        """One query's score for each individual, from what `cosines` gave."""
        result = np.zeros(self.count, np.float32)
        shortlist, prototypes = self._shortlist(cosines)
        if len(shortlist):
            near = prototypes @ query
            second, first = np.sort(np.append(near, -1))[-2:]
            rivals = np.maximum(np.where(near == first, second, first), self._objections(query, cosines, shortlist))
            distances = calibration.distances(near, prototypes)
            result[shortlist] = calibration.score(distances, self.reaches[shortlist], near, rivals)
        return result

    def _shortlist(self, cosines: Array) -> tuple[Array, Array]:
        best = self.neighbours.best(cosines)[: self.count]
        shortlist = np.argsort(-best)[: min(SHORTLIST, np.isfinite(best).sum())]
        return shortlist, np.array([self.neighbours.vote(cosines, pool) for pool in shortlist])

    def _objections(self, query: Array, cosines: Array, individuals: Iterable[int]) -> list[float]:
        """For each individual, the query's cosine with the known strangers or the photos that are not of it."""
        votes = ([query @ self.neighbours.vote(cosines, pool) for pool in self._against[i]] for i in individuals)
        return [float(max(each, default=-1)) for each in votes]

    def _gap(self, own: list[list[Entry]], strangers: int | None) -> float | None:
        photos = [(index, entry.views[0]) for index, entries in enumerate(own) for entry in entries]
        gaps = []
        for index, embedding in photos[:: -(-len(photos) // _GAP_PHOTOS)]:
            query, cosines = self.cosines(embedding)
            cosines[self.neighbours.starts[index] : self.neighbours.starts[index + 1]] = -np.inf
            others = [query @ prototype for prototype in self._shortlist(cosines)[1]]
            others += [] if strangers is None else [query @ self.neighbours.vote(cosines, strangers)]
            if (nearest := max(others or self._objections(query, cosines, [index]))) > -1:
                gaps.append(max(1 - nearest, 1e-3))
        return float(np.median(gaps)) if gaps else None


class Matcher:
    """A gallery, ready for matching.

    `kinds` gives each name's kind, such as its class; a crop is matched only within its own. None matches any kind.
    """

    def __init__(self, kinds: Mapping[str, Hashable], entries: Sequence[Entry], prior_of: PriorOf | None = None):
        self.kinds, self.names = kinds, list(kinds)
        members: dict[Hashable, list[int]] = {}
        for index, kind in enumerate(kinds.values()):
            members.setdefault(kind, []).append(index)
        self._groups = {
            kind: (np.array(indices), KindMatcher([self.names[i] for i in indices], entries, kind, prior_of))
            for kind, indices in members.items()
        }

    @property
    def gap(self) -> float | None:
        """The usual 1 - cosine between two individuals, in the kind where that is least."""
        return min((group.gap for _, group in self._groups.values() if group.gap is not None), default=None)

    def knows(self, kind: Hashable) -> bool:
        """Whether a crop of this kind could be anybody in the gallery."""
        return kind is None or kind in self._groups or None in self._groups

    def scores(self, embeddings: Array, kinds: Sequence[Hashable], without: Sequence[int] | None = None) -> Array:
        """Crops x names, from 0 to 1. `without` gives for each crop a gallery photo to leave out."""
        result = np.zeros((len(embeddings), len(self.names)), np.float32)
        for kind, (indices, group) in self._groups.items():
            rows = [row for row, each in enumerate(kinds) if kind is None or each in (None, kind)]
            for batch in (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH)):
                for row, query, cosines in zip(batch, *group.cosines(embeddings[batch]), strict=True):
                    if without is not None:
                        cosines[group.neighbours.photos == without[row]] = -np.inf
                    result[row, indices] = group.scores(query, cosines)
        return result

    def appearance(self, embedding: Array, kind: Hashable) -> Array:
        """An embedding without the values that are not compared for its kind, for telling whether a body changed."""
        group = self._groups.get(kind, next(iter(self._groups.values())))[1]
        part = group.compared(embedding)
        return np.pad(part, (0, len(embedding) - len(part)))

    def nearest(self, scores: Array) -> Match:
        """The best of one crop's scores, however low it is."""
        best = int(scores.argmax())
        return Match(self.names[best], float(scores[best]))

    def nearest_photos(self, embedding: Array, kind: Hashable, count: int) -> list[tuple[int, float]]:
        """The gallery photos most like a crop, with their cosines, nearest first."""
        found: dict[int, float] = {}
        for each, (_, group) in self._groups.items():
            if each is None or kind in (None, each):
                cosines = group.cosines(embedding)[1]
                for row in np.argsort(-cosines)[: 8 * count]:
                    found.setdefault(int(group.neighbours.photos[row]), float(cosines[row]))
        return sorted(found.items(), key=lambda item: -item[1])[:count]
