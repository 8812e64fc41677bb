"""Sparse optical flow between two grey images: points, boxes and the camera. Everything is in their pixels."""

from collections.abc import Callable

import cv2
import numpy as np

from keepsight.types import Array, Image

_BOX_GRID = np.array([(x, y) for x in (0.35, 0.5, 0.65) for y in (0.2, 0.35, 0.5, 0.65)])
"""Where a box is sampled: its upper middle, which holds the least background and the fewest swinging limbs."""
_MARGIN = np.array([-3, -3, 4, 4])
_CAMERA_GRID = np.array([(x, y) for x in np.linspace(0.06, 0.94, 9) for y in np.linspace(0.08, 0.92, 6)])


def track_points(
    before: Image, after: Image, points: Array, *, window: int = 15, levels: int = 3
) -> tuple[Array, Array]:
    """Pyramidal Lucas-Kanade: where N x 2 points went, and which of them could be followed."""
    start = np.ascontiguousarray(points, np.float32).reshape(-1, 1, 2)
    if not len(start):
        return np.empty((0, 2), np.float32), np.empty(0, bool)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, start, start.copy(), winSize=(window, window), maxLevel=levels, criteria=stop
    )
    return moved.reshape(-1, 2), found.ravel().astype(bool)


def landmarks(grey: Image) -> Array:
    """N x 2 corners, well apart, that are good to follow."""
    corners = cv2.goodFeaturesToTrack(grey, 60, 0.01, max(grey.shape) / 16)
    return np.empty((0, 2)) if corners is None else corners.reshape(-1, 2)


def camera_motion(before: Image, after: Image, points: Array | None = None) -> Array | None:
    """The 2 x 3 shift, turn and zoom that takes `before` to `after`, or None if the images show too little.

    It is measured at `points`, or on a grid.
    """
    points = _CAMERA_GRID * before.shape[1::-1] if points is None else points
    moved, found = track_points(before, after, points, window=11)
    return _fit_camera(points[found], moved[found])


def scene_motion(before: Image, after: Image, boxes: Array) -> tuple[Array, Array | None]:
    """Where N x 4 boxes went (NaN where the flow has no sure answer), and the camera's motion, in one pass."""
    inside = boxes[:, None, :2] + _BOX_GRID * (boxes[:, None, 2:] - boxes[:, None, :2])
    around = _CAMERA_GRID * before.shape[1::-1]
    cover = _cover(boxes, before.shape)
    around, own = around[cover(around) == 0], cover(inside) == 1  # where boxes overlap, a point may be on either
    moved, found = track_points(before, after, np.concatenate([around, inside[own]]), window=11)
    n = len(around)
    shifts = np.full(inside.shape, np.inf)
    shifts[own] = np.where(found[n:, None], moved[n:] - inside[own], np.inf)
    return boxes + np.tile(_agreed(shifts), 2), _fit_camera(around[found[:n]], moved[:n][found[:n]])


def _cover(boxes: Array, shape: tuple[int, ...]) -> Callable[[Array], Array]:
    """A function that says how many of the boxes lie on or next to each of some points."""
    counts = np.zeros(shape, np.uint8)
    for left, top, right, bottom in (boxes + _MARGIN).clip(0, max(shape)).astype(int).tolist():
        counts[top:bottom, left:right] += 1
    return lambda points: counts[tuple(points[..., 1 - i].clip(0, shape[i] - 1).astype(int) for i in range(2))]


def _agreed(shifts: Array) -> Array:
    """The median of each box's shifts, which are infinite where unknown, if half of its points are close to that."""
    count, each = np.isfinite(shifts[..., 0]).sum(axis=1), np.arange(len(shifts))
    ordered = np.sort(shifts, axis=1)
    median = np.nan_to_num((ordered[each, (count - 1) // 2] + ordered[each, count // 2]) / 2, posinf=0)
    close = np.abs(shifts - median[:, None]).sum(axis=2) < 1 + 0.3 * np.abs(median).sum(axis=1, keepdims=True)
    return np.where(close.mean(axis=1, keepdims=True) >= 0.5, median, np.nan)


def _fit_camera(points: Array, moved: Array) -> Array | None:
    if len(points) < 8:
        return None
    affine, agree = cv2.estimateAffinePartial2D(points.astype(np.float32), moved, ransacReprojThreshold=1, maxIters=200)
    return affine if affine is not None and agree.sum() >= max(6, 0.3 * len(points)) else None
