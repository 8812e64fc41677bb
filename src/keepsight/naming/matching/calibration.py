"""From cosines to a score that means the same for any species and model, with no threshold to set.

A crop has a *distance* to each individual, and each individual a *reach*. At the reach the score is CANDIDATE.
The reach starts from a *prior*, until the gallery has enough individuals to tell.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np

from keepsight.naming.embedding import colours
from keepsight.naming.matching.neighbours import SHORTLIST, Entry
from keepsight.naming.tracks.fusion import CANDIDATE
from keepsight.types import Array

_PRIOR_REACH, _ONE_PHOTO_EXTRA = 0.067, 0.042
_GROWTH = 0.1
_REACH_PER_GAP, _WIDE_GAP_SLOPE = (0.195, 0.33), 0.95
_PAIR_CAUTION = 0.25
_NEAR_COPY = 0.93
_SUBSPACE_WEIGHT = 0.8
_CLEAR_LEAD = 1.05
_STEEPNESS = 4.0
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
        reference = cat()[: -colours.WIDTH]
        is_cat = np.array([np.mean(_network_part(own) @ reference) > _CAT_COSINE for own in individuals])
    return Prior(-colours.WIDTH, np.where(is_cat, 1.0, share**0.6))


def own_model_prior(nothing: Array, kind: Hashable, individuals: Sequence[Sequence[Entry]]) -> Prior:
    """For a model that the user brings, from its embeddings of pictures of `nothing`.

    The more those resemble the gallery, the more the model crowds everything together. The prior gives way to the
    gallery's own gap as there are more individuals to measure that on.
    """
    unrelated = np.mean([(_network_part(own) @ nothing[:, : -colours.WIDTH].T).mean() for own in individuals])
    return Prior(-colours.WIDTH, float(1 - np.clip(unrelated, 0, 0.99)) ** 2 * math.sqrt(len(individuals)))


def _network_part(entries: Sequence[Entry]) -> Array:
    return np.array([entry.views[0, : -colours.WIDTH] for entry in entries[:16]])


def distances(cosines: Array, prototypes: Array) -> Array:
    """How unlike a crop is each of these individuals, given its cosines with their unit prototypes.

    A poor or unusual view lowers all cosines together, whereas a stranger changes their pattern. So most of the weight
    is on the angle within the space that the prototypes span, and only a little on the cosine itself.
    """
    overlap = prototypes @ prototypes.T + 1e-4 * np.eye(len(prototypes))
    length = math.sqrt(max(float(cosines @ np.linalg.solve(overlap, cosines)), 1e-12))
    return -np.log(np.clip(cosines / length**_SUBSPACE_WEIGHT, 1e-3, 1 - 1e-6))


def distinct_photos(embeddings: Array) -> float:
    """How many different photos these are worth: a burst of near copies counts as one."""
    return float((1 / (embeddings @ embeddings.T > _NEAR_COPY).sum(axis=1).clip(1)).sum())


def reaches(photos: Array, gap: float | None, scale: Array | float = 1.0) -> Array:
    """Each individual's reach, from its number of distinct `photos`.

    The prior suits animals that look different, such as cats. One photo lies further from strangers than the best of
    many does, so it reaches a little further, as do all when more individuals add to every distance.

    The gallery draws the reach in if its own individuals look alike: `gap` is the usual 1 - cosine between a photo and
    the nearest other individual, if there is another.
    """
    prior = scale * (np.clip(len(photos), 2, SHORTLIST) / 5) ** _GROWTH * (_PRIOR_REACH + _ONE_PHOTO_EXTRA / photos)
    if gap is None:
        return prior
    few = 1 - _PAIR_CAUTION / max(1, len(photos) - 1) ** 2  # two individuals may differ by luck
    return np.minimum(prior, few * gap * np.clip(_WIDE_GAP_SLOPE * gap, *_REACH_PER_GAP))


def score(distance: Array, reach: Array, cosine: Array, rival_cosine: Array) -> Array:
    """From 0 to 1. To pass CANDIDATE, a crop must be within reach and clearly nearer than to its best rival."""
    lead = (1 - rival_cosine).clip(1e-6) / (1 - cosine).clip(1e-6) / _CLEAR_LEAD
    odds = CANDIDATE / (1 - CANDIDATE) * np.minimum(reach / distance, lead**2) ** _STEEPNESS
    return odds / (1 + odds)
