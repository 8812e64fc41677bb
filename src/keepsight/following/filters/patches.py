"""Cut fixed-size patches out of a frame, at a cost that does not depend on the frame's size.

Coordinates are continuous pixels: pixel ``i`` covers ``[i, i + 1)``. Pairs are ``(x, y)``.
"""

from functools import cache

import cv2
import numpy as np

CELL = 4
"""Patch pixels along the side of one feature cell."""

_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


def cut_patch(image: np.ndarray, centre: np.ndarray, step: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """Return a BGR patch of ``shape`` (width, height) around ``centre``, ``step`` frame pixels per patch pixel.

    The frame's edge is repeated outside it. Steps past 2 are supersampled once, against aliasing.
    """
    factor = 2 if step[0] * step[1] > 4 else 1
    width, height = shape[0] * factor, shape[1] * factor
    step_x, step_y = step[0] / factor, step[1] / factor
    left, top = centre[0] - 0.5 - step_x * (width - 1) / 2, centre[1] - 0.5 - step_y * (height - 1) / 2
    matrix = np.array([[step_x, 0, left], [0, step_y, top]])
    patch = cv2.warpAffine(image, matrix, (width, height), flags=_WARP, borderMode=cv2.BORDER_REPLICATE)
    if factor > 1:
        patch = cv2.resize(patch, shape, interpolation=cv2.INTER_AREA)
    return patch if patch.ndim == 3 else cv2.cvtColor(patch, cv2.COLOR_GRAY2BGR)


def centred_axis(length: int) -> np.ndarray:
    """Return the offsets of ``length`` samples from their middle."""
    return np.arange(length, dtype=np.float32) - np.float32((length - 1) / 2)


@cache
def wrapped_axis(length: int) -> np.ndarray:
    """Return the circular offsets of ``length`` samples from the first: 0, 1, ..., -2, -1."""
    return np.fft.fftfreq(length, 1 / length).astype(np.float32)
