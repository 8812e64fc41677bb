"""Exact nearest-neighbour voting among a gallery's embeddings, in a space that plays down pose and picture quality."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keepsight.types import Array, unit

NEIGHBOURS = 12
"""How many of an individual's embeddings vote for it: two photos' worth, with their altered views."""
SHORTLIST = 8
"""How many individuals are compared closely. The rest cannot win."""

_WHITENING_FLOOR = 0.003
_WHITENING_PHOTOS = 600


class Entry(NamedTuple):
    """One gallery photo: of `name`; if `negative`, not of `name`; with no name, of a known stranger.

    `views` holds its embedding, then those of any altered views of it.
    """

    photo: int
    name: str | None
    negative: bool
    views: Array


class Whitening:
    """Shrinks the directions along which one individual's own photos and views differ."""

    def __init__(self, individuals: Sequence[Sequence[Entry]]) -> None:
        step = -(-sum(map(len, individuals)) // _WHITENING_PHOTOS)
        deviations = []
        for entries in individuals[:: -(-2 * len(individuals) // _WHITENING_PHOTOS)]:
            chosen = entries[: max(2, len(entries) // step)]
            means = np.array([entry.views.mean(axis=0) for entry in chosen])
            deviations += [entry.views - mean for entry, mean in zip(chosen, means, strict=True)]
            deviations.append(means - means.mean(axis=0))
        rows = np.vstack(deviations)
        if len(rows) < rows.shape[1]:
            _, spreads, axes = np.linalg.svd(rows, full_matrices=False)
            variances = spreads**2
        else:
            variances, columns = np.linalg.eigh(rows.T @ rows)
            axes = columns.T
        shrink = 1 - (1 + variances.clip(0) / len(rows) / _WHITENING_FLOOR) ** -0.5
        self._matrix = (np.eye(rows.shape[1]) - (axes.T * shrink) @ axes).astype(np.float32)

    def __call__(self, vectors: Array) -> Array:
        return unit(vectors @ self._matrix)


class Neighbours:
    """Pools of embeddings, such as one for each individual, searched exactly."""

    def __init__(self, pools: Sequence[Sequence[Entry]], whiten: Whitening) -> None:
        entries = [entry for pool in pools for entry in pool]
        self.vectors = whiten(np.vstack([entry.views for entry in entries]))
        self.photos = np.repeat([entry.photo for entry in entries], [len(entry.views) for entry in entries])
        self.starts = np.cumsum([0, *(sum(len(entry.views) for entry in pool) for pool in pools)])

    def best(self, cosines: Array) -> Array:
        """Each pool's highest value, from a query's cosine with every vector."""
        return np.maximum.reduceat(cosines, self.starts[:-1])

    def vote(self, cosines: Array, pool: int) -> Array:
        """The direction of the sum of a pool's nearest vectors. Those whose cosine is -inf are left out."""
        start, own = self.starts[pool], cosines[self.starts[pool] : self.starts[pool + 1]]
        nearest = np.argpartition(own, -NEIGHBOURS)[-NEIGHBOURS:] if len(own) > NEIGHBOURS else np.arange(len(own))
        return unit(self.vectors[start + nearest[own[nearest] > -np.inf]].sum(axis=0))
