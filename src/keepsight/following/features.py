"""The channels that the correlation filter sees: fHOG, grey, colour names and, optionally, a network's maps."""

from collections.abc import Callable
from functools import cache

import cv2
import numpy as np

from keepsight.following.hog import fhog
from keepsight.following.patches import CELL

Network = Callable[[np.ndarray], list[np.ndarray]]
"""Turns a BGR patch into blocks of feature maps, each channels x rows x columns."""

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
    lab, names_lab = (cv2.cvtColor(np.float32(bgr / 255), cv2.COLOR_BGR2Lab)[0] for bgr in (colours, names[None]))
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

    def __init__(self, cells: int, grey: bool, denoising: float = 0, network: Network | None = None, s=None) -> None:
        self.cells = cells
        self.table = colour_table(grey)
        self.denoising = denoising
        self.network = network
        self.s = s
        hann = np.hanning(cells + 2)[1:-1].astype(np.float32)
        self.window = np.outer(hann, hann)

    def __call__(self, patch: np.ndarray) -> np.ndarray:
        """Return channels x cells x cells features: each block with a mean square of 1, then a Hann window."""
        blocks = self._hand_crafted(denoise(patch, self.denoising) if self.denoising else patch)
        if self.network:
            blocks += self.network(patch)
        features = np.empty((sum(map(len, blocks)), self.cells, self.cells), np.float32)
        start = 0
        for block, gain in zip(blocks, self.s.gains):
            mean_square = float(np.vdot(block, block)) / block.size
            np.multiply(block, self.window * (gain * (mean_square + 1e-6) ** -0.5), out=features[start : start + len(block)])
            start += len(block)
        return features

    def _hand_crafted(self, patch: np.ndarray) -> list[np.ndarray]:
        means = cv2.resize(patch, None, fx=1 / CELL, fy=1 / CELL, interpolation=cv2.INTER_AREA)
        grey = cv2.cvtColor(means, cv2.COLOR_BGR2GRAY)[None] / np.float32(255) - np.float32(0.5)
        names = np.ascontiguousarray(self.table.take(colour_index(means), axis=0).transpose(2, 0, 1))
        if self.s.centre:
            grey -= grey.mean()
            names -= names.mean(axis=(1, 2), keepdims=True)
        return [fhog(patch[None])[0], grey, names]
