"""A cheap description of how a detection looks, which keeps people apart when they cross."""

import cv2
import numpy as np

from keepsight.types import Array, Image

_BANDS, _ROWS, _COLUMNS = 3, 8, 8
_LAB_BINS = (([20, 60, 110, 160, 215], 35), ([116, 128, 146], 11), ([112, 128, 146], 11))
"""The centres and the width of the soft bins on each axis of OpenCV's 8-bit Lab."""


def _memberships(centres: list[int], width: int) -> Array:
    weights = np.exp(-(((np.arange(256)[:, None] - centres) / width) ** 2))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


_TABLES = [_memberships(*bins) for bins in _LAB_BINS]


def colour_embeddings(image: Image, boxes: Array) -> Array:
    """For N > 0 boxes in shares of the image's size: the colours in the top, middle and bottom of each one's core."""
    height, width = image.shape[:2]
    x = boxes[:, :1] + np.linspace(0.28, 0.72, _COLUMNS) * (boxes[:, 2:3] - boxes[:, :1])
    y = boxes[:, 1:2] + np.linspace(0.12, 0.88, _BANDS * _ROWS) * (boxes[:, 3:4] - boxes[:, 1:2])
    rows, columns = ((at * length).clip(0, length - 1).astype(int) for at, length in ((y, height), (x, width)))
    pixels = image[rows[:, :, None], columns[:, None]].reshape(-1, _ROWS * _COLUMNS, 3)
    lab = cv2.cvtColor(pixels, cv2.COLOR_BGR2LAB)
    light, red, yellow = (table[lab[..., axis]] for axis, table in enumerate(_TABLES))
    hues = (red[..., None] * yellow[..., None, :]).reshape(*red.shape[:2], -1)
    return np.sqrt(light.transpose(0, 2, 1) @ hues).reshape(len(boxes), -1)
