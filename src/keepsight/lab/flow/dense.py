"""Optical flow for a whole picture. A field is height x width x 2 shifts in pixels, NaN where there is no answer."""

import cv2
import numpy as np

from keepsight.flow import track_points
from keepsight.types import Array, Image

_MIN_TEXTURE = 2.0
"""Lucas-Kanade needs this mean squared gradient in a window's weakest direction, in (grey levels per pixel) squared."""
_SMALLEST_LEVEL = 24


def lucas_kanade(before: Image, after: Image, *, window: int = 11, levels: int = 3, rounds: int = 2) -> Array:
    """Solve for one shift in the window around each pixel, from coarse to fine.

    A window that is flat, or holds one straight edge, leaves the equations without one solution: the aperture problem.
    """
    pyramid: list[tuple[Array, Array]] = [(before.astype(np.float32), after.astype(np.float32))]
    while len(pyramid) < levels and min(pyramid[-1][0].shape) >= 2 * _SMALLEST_LEVEL:
        pyramid.append((cv2.pyrDown(pyramid[-1][0]), cv2.pyrDown(pyramid[-1][1])))
    u: Array = np.zeros(pyramid[-1][0].shape, np.float32)
    v = u
    for first, second in reversed(pyramid):
        if u.shape != first.shape:
            u, v = (2 * cv2.resize(each, first.shape[::-1]) for each in (u, v))
        u, v, solvable = _refine(first, second, u, v, window, rounds)
    field = cv2.merge([u, v])
    field[~solvable] = np.nan
    return field


def _refine(first: Array, second: Array, u: Array, v: Array, window: int, rounds: int) -> tuple[Array, Array, Array]:
    def mean(image: Array) -> Array:
        return cv2.blur(image, (window, window))

    dx, dy = (cv2.Sobel(first, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    xx, xy, yy = mean(dx * dx), mean(dx * dy), mean(dy * dy)
    solvable = (xx + yy) / 2 - cv2.magnitude((xx - yy) / 2, xy) >= _MIN_TEXTURE  # the smaller eigenvalue
    damping = _MIN_TEXTURE / 10  # holds a window without texture to the coarser level's answer
    xx, yy = xx + damping, yy + damping
    determinant = xx * yy - xy * xy
    xs, ys = np.arange(first.shape[1], dtype=np.float32), np.arange(first.shape[0], dtype=np.float32)[:, None]
    for _ in range(rounds):
        warped = cv2.remap(second, xs + u, ys + v, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        change = first - warped + dx * u + dy * v  # each pixel's equation, about its own present shift
        along_x, along_y = mean(dx * change) + damping * u, mean(dy * change) + damping * v
        u, v = (yy * along_x - xy * along_y) / determinant, (xx * along_y - xy * along_x) / determinant
    return u, v, solvable


def farneback(before: Image, after: Image) -> Array:
    """Farnebäck's polynomial expansion, which gives every pixel an answer, right or not."""
    field = np.zeros((*before.shape, 2), np.float32)
    return cv2.calcOpticalFlowFarneback(before, after, field, 0.5, 3, 15, 3, 5, 1.2, 0)


def corner_flow(before: Image, after: Image, count: int = 400) -> tuple[Array, Array]:
    """Sparse flow: up to `count` corners as N x 2 points, and their shifts by pyramidal Lucas-Kanade."""
    corners = cv2.goodFeaturesToTrack(before, count, 0.01, max(3, max(before.shape) // 80))
    points = np.empty((0, 2), np.float32) if corners is None else corners.reshape(-1, 2)
    moved, found = track_points(before, after, points)
    return points[found], (moved - points)[found]


DENSE_METHODS = {"lucas-kanade": lucas_kanade, "farneback": farneback}
