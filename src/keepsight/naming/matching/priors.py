"""What to assume about a kind of subject and a model, until the gallery has enough individuals to tell."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from keepsight.naming.embedding import clothes
from keepsight.naming.matching.neighbours import Entry
from keepsight.types import Array

_ENOUGH_INDIVIDUALS = 5
_CAT_COSINE = 0.2


class Prior(NamedTuple):
    """How many of an embedding's values are compared, and by what each individual's prior reach is multiplied."""

    width: int | None = None
    scales: Array | float = 1.0


PriorOf = Callable[[Hashable, Sequence[Sequence[Entry]]], Prior]
"""From a kind, and the photos of each of its individuals."""


def default_model_prior(cat: Callable[[], Array], kind: Hashable, individuals: Sequence[Sequence[Entry]]) -> Prior:
    """The prior reach was measured on cats, which are easy to tell apart. Other subjects start with less of it.

    `cat` gives the embedding of some cat, to recognise those that were enrolled without a class.
    """
    share = min(1.0, len(individuals) / _ENOUGH_INDIVIDUALS)
    if kind == "person":
        return Prior(None, 0.58 * share**0.15)
    is_cat: Array | bool = kind == "cat"
    if kind is None and share < 1:
        reference = cat()[: -clothes.WIDTH]
        is_cat = np.array([np.mean(_network_part(own) @ reference) > _CAT_COSINE for own in individuals])
    return Prior(-clothes.WIDTH, np.where(is_cat, 1.0, share**0.6))


def own_model_prior(nothing: Array, kind: Hashable, individuals: Sequence[Sequence[Entry]]) -> Prior:
    """For a model that the user brings, from its embeddings of pictures of `nothing`.

    The more those resemble the gallery, the more the model crowds everything together. The prior gives way to the
    gallery's own gap as there are more individuals to measure that on.
    """
    unrelated = np.mean([(_network_part(own) @ nothing[:, : -clothes.WIDTH].T).mean() for own in individuals])
    return Prior(-clothes.WIDTH, float(1 - np.clip(unrelated, 0, 0.99)) ** 2 * math.sqrt(len(individuals)))


def _network_part(entries: Sequence[Entry]) -> Array:
    return np.array([entry.views[0, : -clothes.WIDTH] for entry in entries[:16]])
