"""The colours of a standing person's clothes. The network is trained to ignore colour, and people differ most by it."""

import cv2
import numpy as np

from keepsight.types import Array, Image, unit

_ROWS, _COLUMNS, _BANDS = 24, 12, 4
_BINS = ((np.linspace(30, 220, 4), 35), (np.linspace(113, 163, 4), 9), (np.linspace(98, 163, 5), 9))
"""Centres and width along L, a and b."""
WIDTH = _BANDS * 4 * 4 * 5


def _soft_bins(values: Array, centres: Array, width: float) -> Array:
    distances = ((values[:, None] - centres) / width) ** 2
    weights = np.exp(-0.5 * (distances - distances.min(axis=1, keepdims=True)))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _band_weights() -> Array:
    """Bands x pixels: each band's share of each pixel, which is most down the middle, away from the background."""
    rows, columns = np.indices((_ROWS, _COLUMNS)).reshape(2, -1) + 0.5
    middle = np.exp(-0.5 * ((columns - _COLUMNS / 2) / 2.2) ** 2)
    return (_soft_bins(rows / _ROWS, np.linspace(0.2, 0.8, _BANDS), 0.1).T * middle).astype(np.float32)


_BAND_WEIGHTS = _band_weights()
_LEVELS = [_soft_bins(np.arange(256), *bins) for bins in _BINS]


def histogram(crop: Image) -> Array:
    """A unit vector of WIDTH values: a colour histogram for each of four bands from head to foot."""
    step = max(1, min(crop.shape[:2]) // (4 * _COLUMNS))
    small = cv2.resize(crop[::step, ::step], (_COLUMNS, _ROWS), interpolation=cv2.INTER_AREA)
    lab: Array = cv2.cvtColor(small, cv2.COLOR_BGR2LAB).reshape(-1, 3)
    joint = np.einsum("pl,pa,pb->plab", *(levels[lab[:, axis]] for axis, levels in enumerate(_LEVELS)))
    counts = np.sqrt(_BAND_WEIGHTS @ joint.reshape(len(lab), -1)).ravel()
    return unit(counts - counts.mean())
