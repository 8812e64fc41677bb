"""The overlap of boxes, compiled. These functions can be called from Python and from other Numba code alike."""

import numpy as np

from keepsight.boxes import Box
from keepsight.jit import kernel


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
