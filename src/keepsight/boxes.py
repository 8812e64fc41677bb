"""Box geometry. Boxes are ``x1 y1 x2 y2`` in pixels unless a name says otherwise."""

import numpy as np
from numpy.typing import ArrayLike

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
