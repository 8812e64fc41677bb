"""Telling touching animals apart, where all are about one size, as in a lab arena."""

from collections import deque

import numpy as np

from keepsight.types import Array

_ALIKE = 1.5
"""Objects are about one size if the upper quartile of their areas is within this factor of the lower."""
_LEAST_MERGED = 1.2
"""A blob of less than this many usual areas is one object, or hides the other."""
_LEAST_SEEN = 10


class BlobSplitter:
    """Splits a blob among the objects that were in its place on the frame before."""

    def __init__(self) -> None:
        self._areas: deque[int] = deque(maxlen=2000)
        self._usual = np.inf
        self._before = np.empty((0, 2))
        self._now: list[Array] = []

    def next_frame(self) -> None:
        self._before, self._now = np.reshape(self._now, (-1, 2)), []
        if len(self._areas) >= _LEAST_SEEN:
            low, middle, high = np.quantile(self._areas, [0.25, 0.5, 0.75])
            self._usual = middle if high < _ALIKE * low else np.inf

    def split(self, pixels: Array) -> list[Array]:
        """The objects in a blob, each given like the blob as N x 2 pixel coordinates."""
        parts = [pixels]
        if len(pixels) >= _LEAST_MERGED * self._usual:
            inside = ((self._before >= pixels.min(axis=0)) & (self._before <= pixels.max(axis=0))).all(axis=1)
            if 1 < inside.sum() <= 2 * len(pixels) / self._usual:
                parts = _clusters(pixels, self._before[inside])
        if len(parts) == 1:
            self._areas.append(len(pixels))
        self._now += [part.mean(axis=0) for part in parts if len(part) > 0.3 * self._usual or self._usual == np.inf]
        return parts


def _clusters(pixels: Array, centres: Array) -> list[Array]:
    """A few steps of k-means from the given centres, so that each part stays with its own object."""
    for _ in range(3):
        owners = ((pixels[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
        parts = [pixels[owners == owner] for owner in np.unique(owners)]
        centres = np.array([part.mean(axis=0) for part in parts])
    return parts
