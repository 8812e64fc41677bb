"""Box geometry. Boxes are ``x1 y1 x2 y2`` in pixels unless a name says otherwise.

The compiled functions can be called from Python and from other Numba code alike.
"""

import numpy as np
from numpy.typing import ArrayLike

from keepsight.jit import kernel

Box = tuple[float, float, float, float]


def xywh_to_xyxy(boxes: ArrayLike) -> np.ndarray:
    """Turn ``left top width height`` on the last axis into corners."""
    result = np.array(boxes, dtype=np.float64)
    result[..., 2:4] += result[..., :2]
    return result


def xyxy_to_xywh(boxes: ArrayLike) -> np.ndarray:
    """Turn corners on the last axis into ``left top width height``."""
    result = np.array(boxes, dtype=np.float64)
    result[..., 2:4] -= result[..., :2]
    return result


def xyxy_to_cxcywh(boxes: ArrayLike) -> np.ndarray:
    """Turn corners on the last axis into ``centre-x centre-y width height``."""
    result = xyxy_to_xywh(boxes)
    result[..., :2] += result[..., 2:4] / 2
    return result


def cxcywh_to_xyxy(boxes: ArrayLike) -> np.ndarray:
    """Turn ``centre-x centre-y width height`` on the last axis into corners."""
    result = np.array(boxes, dtype=np.float64)
    result[..., :2] -= result[..., 2:4] / 2
    return xywh_to_xyxy(result)


def paired_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the IoU of each of N boxes with the box in the same row of another N."""
    shared = np.maximum(np.minimum(a[:, 2:], b[:, 2:]) - np.maximum(a[:, :2], b[:, :2]), 0).prod(axis=1)
    union = (a[:, 2:] - a[:, :2]).prod(axis=1) + (b[:, 2:] - b[:, :2]).prod(axis=1) - shared
    return shared / np.where(shared > 0, union, 1)


@kernel
def corners(x: float, y: float, width: float, height: float) -> Box:
    """Return the corners of one box given by its centre and size."""
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


@kernel
def box_at(boxes: np.ndarray, row: int) -> Box:
    """Return one row's first four columns as a tuple, which compiled code keeps in registers."""
    return boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]


@kernel
def area(box: Box) -> float:
    """Return the area of one box."""
    return (box[2] - box[0]) * (box[3] - box[1])


@kernel
def intersection(a: Box, b: Box) -> float:
    """Return the area that two boxes share."""
    width = min(a[2], b[2]) - max(a[0], b[0])
    height = min(a[3], b[3]) - max(a[1], b[1])
    return max(width, 0.0) * max(height, 0.0)


@kernel
def iou(a: Box, b: Box) -> float:
    """Return intersection over union of two boxes: 0 if either is empty."""
    shared = intersection(a, b)
    return shared / (area(a) + area(b) - shared) if shared > 0 else 0.0


@kernel
def iou_matrix(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return the N x M IoUs of two float arrays of boxes. Columns after the fourth are ignored."""
    result = np.empty((len(a), len(b)))
    for i in range(len(a)):
        box = box_at(a, i)
        for j in range(len(b)):
            result[i, j] = iou(box, box_at(b, j))
    return result
