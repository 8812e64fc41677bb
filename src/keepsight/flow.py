"""Sparse optical flow between two grey images: points, boxes and the camera. Everything is in their pixels."""

import cv2
import numpy as np

from keepsight.types import Array, Image

_BOX_GRID = np.array([(x, y) for x in (0.35, 0.5, 0.65) for y in (0.2, 0.35, 0.5, 0.65)])
"""Where a box is sampled: its upper middle, which holds the least background and the fewest swinging limbs."""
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


def camera_motion(before: Image, after: Image) -> Array | None:
    """The 2 x 3 shift, turn and zoom that takes `before` to `after`, or None if the images show too little."""
    return scene_motion(before, after, np.empty((0, 4)))[1]


def scene_motion(before: Image, after: Image, boxes: Array) -> tuple[Array, Array | None]:
    """Where N x 4 boxes went (NaN where the flow has no answer), and the camera's motion, in one pass."""
    inside = boxes[:, None, :2] + _BOX_GRID * (boxes[:, None, 2:] - boxes[:, None, :2])
    around = _CAMERA_GRID * before.shape[1::-1]
    covered = ((around[:, None] >= boxes[:, :2]) & (around[:, None] <= boxes[:, 2:])).all(axis=2).any(axis=1)
    around = around[~covered]
    moved, found = track_points(before, after, np.concatenate([around, inside.reshape(-1, 2)]), window=11)
    n = len(around)
    shifts = _median_shifts(moved[n:].reshape(inside.shape) - inside, found[n:].reshape(inside.shape[:2]))
    return boxes + np.tile(shifts, 2), _fit_camera(around[found[:n]], moved[:n][found[:n]])


def _median_shifts(shifts: Array, found: Array) -> Array:
    count = found.sum(axis=1)
    ordered = np.sort(np.where(found[..., None], shifts, np.inf), axis=1)
    each = np.arange(len(shifts))
    median = (ordered[each, (count - 1) // 2] + ordered[each, count // 2]) / 2
    return np.where(count[:, None] >= 3, median, np.nan)


def _fit_camera(points: Array, moved: Array) -> Array | None:
    if len(points) < 8:
        return None
    affine, agree = cv2.estimateAffinePartial2D(points.astype(np.float32), moved, ransacReprojThreshold=1, maxIters=200)
    return affine if affine is not None and agree.sum() >= max(6, 0.3 * len(points)) else None
