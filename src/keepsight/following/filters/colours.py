"""The target's colours against those of its surroundings.

Pixels are sampled on a grid that stretches with the box. The box covers its middle ``2 * HALF`` points each way.
"""

import numpy as np

from keepsight.jit import kernel
from keepsight.types import Array

GRID, HALF = 56, 12
_BINS = 16 * 2 * 16 * 16
"""Brightness, flat or textured, and two of chroma."""
TARGET_CHANCE = 0.4
"""A point begins to count as the target's at this chance."""
_CHROMA = np.clip((np.arange(256) - 60) // 8, 0, 15)
"""Each chroma value's bin. Grey, 128, is in the middle of one."""
_TEXTURED = 15
_RATE, _SLOW_RATE = 0.04, 0.005


def _shares() -> Array:
    """Each grid point's share of the target (most at its centre) and of the surroundings."""
    axis = np.abs(np.arange(GRID) + 0.5 - GRID / 2) / HALF
    reach = np.maximum.outer(axis, axis)
    inside = (reach < 1) * np.maximum(1 - 0.8 * np.add.outer(axis**2, axis**2), 0)
    outside = reach > 1.1
    return np.array([inside / inside.sum(), outside / outside.sum()], np.float32)


SHARES = _shares()


class ColourSample:
    """The colours in and around one box of a YCrCb patch."""

    def __init__(self, patch: Array, centre: Array, size: Array) -> None:
        self.bins = np.empty((GRID, GRID), np.uint16)
        self.histograms = np.zeros((2, _BINS), np.float32)
        _sample(patch, centre, size, SHARES, self.bins, self.histograms)
        inside, outside = self.histograms.reshape(2, 8, 4, -1).sum(axis=2).reshape(2, -1)
        self.signature = np.sqrt(np.maximum(inside - 0.9 * outside, 0))
        """Coarse colours, by how much more of them the box holds than its surroundings."""


class ColourModel:
    """Running histograms of the target and its surroundings, and what has set the target apart since the start."""

    def __init__(self, sample: ColourSample) -> None:
        self.histograms = sample.histograms.copy()
        self.recent, self.lasting, self.first = (sample.signature.copy() for _ in range(3))

    def learn(self, sample: ColourSample, trust: float) -> None:
        """Blend a sample in, at the share ``trust`` of the usual rates."""
        _blend(self.histograms.reshape(-1), sample.histograms.reshape(-1), np.float32(_RATE * trust))
        _blend(self.recent, sample.signature, np.float32(_RATE * trust))
        _blend(self.lasting, sample.signature, np.float32(_SLOW_RATE * trust))

    def similarity(self, sample: ColourSample) -> tuple[float, float]:
        """How much a sample resembles the target, lately or over the long run, and on the first frame: 0 to 1."""
        recent, lasting, first = (_cosine(sample.signature, each) for each in (self.recent, self.lasting, self.first))
        return max(recent, lasting), first

    def profiles(self, sample: ColourSample) -> Array:
        """The share of target-coloured pixels in each grid column and row, counted across the box."""
        profiles = np.zeros((2, GRID), np.float32)
        _profiles(sample.bins, self.histograms, profiles)
        return profiles


def _cosine(a: Array, b: Array) -> float:
    return float(a @ b) / (float(a @ a) * float(b @ b) + 1e-12) ** 0.5


@kernel(fastmath=True)
def _blend(average: Array, new: Array, rate: np.float32) -> None:
    for i in range(len(average)):
        value = average[i] + rate * (new[i] - average[i])
        average[i] = value if value > 1e-12 else 0  # numbers that decay for ever become slow to compute with


@kernel
def _sample(patch: Array, centre: Array, size: Array, weights: Array, bins: Array, counts: Array) -> None:
    last = len(patch) - 2
    for y in range(GRID):
        v = min(max(int(centre[1] + (y + 0.5 - GRID / 2) * size[1] / (2 * HALF)), 1), last)
        above, row, below = patch[v - 1], patch[v], patch[v + 1]
        for x in range(GRID):
            u = min(max(int(centre[0] + (x + 0.5 - GRID / 2) * (size[0] / (2 * HALF))), 1), last)
            slope = abs(np.int32(row[u + 1, 0]) - np.int32(row[u - 1, 0]))
            slope += abs(np.int32(below[u, 0]) - np.int32(above[u, 0]))
            red, blue = _CHROMA[row[u, 1]], _CHROMA[row[u, 2]]
            bins[y, x] = index = (((np.int32(row[u, 0]) >> 4) * 2 + (slope > _TEXTURED)) * 16 + red) * 16 + blue
            counts[0, index] += weights[0, y, x]
            counts[1, index] += weights[1, y, x]


@kernel(fastmath=True)
def _profiles(bins: Array, histograms: Array, profiles: Array) -> None:
    for along in range(GRID):
        for across in range(GRID // 2 - HALF, GRID // 2 + HALF):
            for axis in range(2):
                index = bins[along, across] if axis else bins[across, along]
                chance = histograms[0, index] / (histograms[0, index] + histograms[1, index] + np.float32(1e-5))
                profiles[axis, along] += max(chance - TARGET_CHANCE, 0) / (1 - TARGET_CHANCE) / (2 * HALF)
