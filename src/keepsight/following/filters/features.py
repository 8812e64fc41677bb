"""The channels that the correlation filter sees: fHOG, grey, colour names and, optionally, a network's maps."""

import math
from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from keepsight.following.filters.hog import fhog
from keepsight.following.filters.patches import CELL
from keepsight.following.settings import Settings

Network = Callable[[np.ndarray], list[np.ndarray]]
"""Turns a BGR patch into blocks of feature maps, each channels x rows x columns."""

_COMPONENTS = 48
"""Channels kept of each of a network's layers."""

_WHITENING = 0.7
"""How far their variances are evened out, from 0 to 1. With 0, a few channels drown the rest."""

# Black, blue, brown, grey, green, orange, pink, purple, red, white and yellow as outdoor footage shows them.
_BASIC_COLOURS_BGR = [
    (20, 20, 20), (170, 90, 40), (45, 75, 115), (128, 128, 128), (60, 140, 70), (40, 130, 230),
    (185, 150, 235), (140, 55, 115), (40, 40, 190), (235, 235, 235), (60, 210, 225),
]  # fmt: skip


@cache
def colour_table(grey: bool) -> np.ndarray:
    """Return, for each 5-bit BGR colour, its soft share in 11 basic colours (Lab), or in 5 intensities if grey."""
    levels = np.arange(4, 256, 8, dtype=np.uint8)
    colours = np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), axis=-1).reshape(1, -1, 3)
    names = np.linspace(0, 255, 5).repeat(3).reshape(5, 3) if grey else np.array(_BASIC_COLOURS_BGR)
    lab, names_lab = (cv2.cvtColor((bgr / 255).astype("f4"), cv2.COLOR_BGR2Lab)[0] for bgr in (colours, names[None]))
    distance = (names_lab**2).sum(axis=1) - 2 * lab @ names_lab.T
    shares = np.exp((distance.min(axis=1, keepdims=True) - distance) / np.float32(2 * 20**2))
    return shares / shares.sum(axis=1, keepdims=True)


def colour_index(patch: np.ndarray) -> np.ndarray:
    """Return each BGR pixel's row in the colour table."""
    return (patch >> 3) @ np.array([1024, 32, 1], np.int32)


def denoise(patch: np.ndarray, strength: float) -> np.ndarray:
    """Apply non-local means with 3 x 3 patches in a 5 x 5 window; ``strength`` is h for an image from 0 to 1."""
    return cv2.fastNlMeansDenoising(patch, None, strength * 255, 3, 5)


class Features:
    """Describes square patches of ``cells`` x ``cells`` feature cells."""

    def __init__(self, cells: int, grey: bool, settings: Settings, network: Network | None) -> None:
        self.cells, self.settings, self.network = cells, settings, network
        self.table = colour_table(grey)
        hann = np.hanning(cells + 2)[1:-1].astype(np.float32)
        self.window = np.outer(hann, hann)
        self.projections: list[np.ndarray] = []

    def __call__(self, patch: np.ndarray) -> np.ndarray:
        """Return channels x cells x cells features: each block with a mean square of 1, then a Hann window."""
        blocks = self._hand_crafted(denoise(patch, self.settings.denoising) if self.settings.denoising else patch)
        gains = [1.0] * len(blocks) + [self.settings.network_gain] * len(self.settings.layers)
        if self.network:
            blocks += self._learned(self.network(patch))
        features = np.empty((sum(map(len, blocks)), self.cells, self.cells), np.float32)
        start = 0
        for block, gain in zip(blocks, gains, strict=True):
            scale = gain / (float(np.vdot(block, block)) / block.size + 1e-6) ** 0.5
            np.multiply(block, self.window * scale, out=features[start : start + len(block)])
            start += len(block)
        return features

    def _hand_crafted(self, patch: np.ndarray) -> list[np.ndarray]:
        means = cv2.resize(patch, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(means, cv2.COLOR_BGR2GRAY)[None] / np.float32(255) - np.float32(0.5)
        names = np.ascontiguousarray(self.table.take(colour_index(means), axis=0).transpose(2, 0, 1))
        return [fhog(patch[None])[0], grey, names]

    def _learned(self, layers: list[np.ndarray]) -> list[np.ndarray]:
        """Each layer less its mean, on the first patch's principal components, and resampled to the cells."""
        flat = [maps.reshape(len(maps), -1) - maps.mean(axis=(1, 2))[:, None] for maps in layers]
        self.projections = self.projections or [_principal_axes(maps) for maps in flat]
        blocks = []
        for maps, projection, layer in zip(flat, self.projections, layers, strict=True):
            resample = _resampling(layer.shape[1], self.cells)
            blocks.append(resample @ (projection @ maps).reshape(-1, *layer.shape[1:]) @ resample.T)
        return blocks


def _principal_axes(maps: np.ndarray) -> np.ndarray:
    """The directions in which channels x positions vary most near the middle, where the target is."""
    hann = np.hanning(math.isqrt(maps.shape[1]) + 2)[1:-1].astype(np.float32)
    weighted = maps * np.outer(hann, hann).ravel()
    variances, axes = np.linalg.eigh(weighted @ weighted.T)
    evened = axes * (variances / (variances[-1] + 1e-9) + 0.01) ** (-_WHITENING / 2)
    return evened[:, -_COMPONENTS:].T.copy()


@cache
def _resampling(positions: int, cells: int) -> np.ndarray:
    """The matrix that interpolates a network's positions, the first of which is on pixel 0, at the cells' centres."""
    places = (np.arange(cells) + (CELL - 1) / (2 * CELL)) / round(cells / positions)
    return np.array([np.interp(places, np.arange(positions), row) for row in np.eye(positions)], np.float32).T.copy()
