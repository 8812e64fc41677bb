"""The optional appearance cost. It learns how well the embeddings tell objects apart, and counts only that much."""

from typing import Any

import numpy as np

from keepsight.detection.inputs import plain
from keepsight.errors import InputError
from keepsight.tracking.parameters import P
from keepsight.types import unit


class Appearance:
    """Each track's template (its running mean embedding), and the cosine similarities of matches and of other pairs."""

    def __init__(self) -> None:
        self._serials = np.empty(0, np.int64)
        self._templates = np.empty((0, 0))
        self._same, self._other = np.array(P.first_same), np.array(P.first_other)

    def checked(self, embeddings: Any, count: int) -> np.ndarray:
        """The embeddings of `count` detections at unit length. A row of zeros stands for none."""
        vectors = np.asarray(plain(embeddings), np.float64)
        size = self._templates.shape[1]
        if vectors.ndim != 2 or len(vectors) != count or size not in (0, vectors.shape[1]):
            raise InputError(f"embeddings must be {count} x {size or 'D'}, a row a detection, not {vectors.shape}")
        if not np.isfinite(vectors).all():
            raise InputError("embeddings hold NaN or infinity: give a row of zeros for a detection that has none")
        return unit(vectors)

    def gains(self, serials: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """What each track, given by its serial number, gains by its similarity to each detection."""
        similarity, known = _compare(self._templates_of(serials, vectors.shape[1]), vectors)
        (same, same_variance), (other, other_variance) = _moments(self._same), _moments(self._other)
        gap = max(same - other, 1e-3)
        trust = gap**2 / (gap**2 + same_variance + other_variance)
        return known * P.appearance * trust * np.clip(1 + (1 + P.stranger) * (similarity - same) / gap, -P.stranger, 1)

    def learn(self, tracks: np.ndarray, vectors: np.ndarray) -> None:
        """Take in the embeddings of the detections that the live `tracks` have just taken."""
        templates = self._templates_of(tracks["serial"], vectors.shape[1])
        matched = np.flatnonzero(tracks["misses"] == 0)
        taken = vectors[tracks["detection"]["index"][matched]]
        (similarity, known), own = _compare(templates[matched], taken), np.eye(len(matched), dtype=bool)
        self._same = _noted(self._same, similarity[known & own])
        self._other = _noted(self._other, similarity[known & ~own])
        share = np.maximum(1 / tracks["motion"]["hits"][matched], P.template_rate)[:, None]
        templates[matched] = unit((1 - share) * templates[matched] + share * taken)
        self._serials, self._templates = tracks["serial"].copy(), templates

    def _templates_of(self, serials: np.ndarray, size: int) -> np.ndarray:
        templates = np.zeros((len(serials), size))
        _, wanted, known = np.intersect1d(serials, self._serials, assume_unique=True, return_indices=True)
        if len(known):
            templates[wanted] = self._templates[known]
        return templates


def _compare(templates: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All cosine similarities, and for which pairs both sides have an embedding."""
    return templates @ vectors.T, np.outer(templates.any(axis=1), vectors.any(axis=1))


def _noted(sums: np.ndarray, known: np.ndarray) -> np.ndarray:
    return sums * P.similarity_memory + [len(known), known.sum(), known @ known] if len(known) else sums


def _moments(sums: np.ndarray) -> tuple[float, float]:
    mean = sums[1] / sums[0]
    return mean, max(sums[2] / sums[0] - mean**2, 0)
