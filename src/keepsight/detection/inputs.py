"""Detections as users have them, turned into checked arrays. supervision and ultralytics are known by shape alone."""

import copy
from typing import Any

import numpy as np

from keepsight import limits
from keepsight.errors import InputError

_LAYOUT = "N x 5 or N x 6 (x1 y1 x2 y2 score [class])"
_FLOAT = np.dtype(np.float64)
LARGEST = 1e9  # a coordinate or class beyond this is no measurement
HIGHEST_SCORE = 1.01  # leaves room for rounding


def as_detections(found: Any) -> np.ndarray:
    """A checked N x 6 array from an array, a list, a tensor, `supervision.Detections` or an ultralytics result."""
    boxes = as_array(found)
    check(boxes)
    return boxes if boxes.shape[1] == 6 else np.column_stack([boxes, np.zeros(len(boxes))])


def as_array(found: Any) -> np.ndarray:
    """A new N x 5 or N x 6 float64 array, whose values are still to be checked."""
    boxes = found.copy() if type(found) is np.ndarray and found.dtype is _FLOAT else _converted(_unwrapped(found))
    if boxes.ndim != 2 or boxes.shape[1] not in (5, 6):
        if boxes.ndim and not len(boxes):
            return np.empty((0, 6))
        raise InputError(f"detections must be {_LAYOUT}, but their shape is {boxes.shape}")
    if len(boxes) > limits.OBJECTS_PER_FRAME:
        raise InputError(
            f"{len(boxes):,} detections is above the limit of {limits.OBJECTS_PER_FRAME:,}: drop the weakest"
        )
    return boxes


def check(boxes: np.ndarray) -> None:
    """Raise an error that names the first row that cannot be a detection."""
    for wrong, problem in (
        (~(np.abs(boxes) <= LARGEST).all(axis=1), "holds NaN, infinity or a huge value: drop such rows"),
        ((boxes[:, 2:4] < boxes[:, :2]).any(axis=1), "has a negative size: give corners, x1 y1 x2 y2"),
        ((boxes[:, 4] < 0) | (boxes[:, 4] > HIGHEST_SCORE), "has a score outside 0 to 1: rescale the scores"),
    ):
        if wrong.any():
            row = int(wrong.argmax())
            raise InputError(f"detection {row} ({' '.join(f'{value:g}' for value in boxes[row])}) {problem}")


def as_affine(camera: Any) -> np.ndarray:
    affine = np.array(camera, np.float64, order="C")
    if affine.shape != (2, 3) or not np.isfinite(affine).all():
        raise InputError("camera must be a finite 2 x 3 affine transform from the previous frame to this one")
    return affine


def is_supervision(found: Any) -> bool:
    return hasattr(found, "tracker_id") and hasattr(found, "xyxy")


def with_ids(found: Any, table: np.ndarray) -> Any:
    """A copy of `supervision.Detections` with `tracker_id` set: -1 for a detection on no confirmed track."""
    tracked = copy.copy(found)
    tracked.tracker_id, tracked.data = np.full(len(found.xyxy), -1), dict(found.data)
    tracked.tracker_id[table[:, 7].astype(int)] = table[:, 4]
    return tracked


def plain(values: Any) -> Any:
    """A PyTorch tensor as an array, wherever it lives; anything else as it is."""
    return values.detach().cpu().double().numpy() if hasattr(values, "detach") else values


def _converted(found: Any) -> np.ndarray:
    try:
        return np.array(found, _FLOAT, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"detections must be numbers, {_LAYOUT}: {error}") from error


def _unwrapped(found: Any) -> Any:
    if type(found) is np.ndarray:
        return found
    if isinstance(found, list) and len(found) == 1 and hasattr(found[0], "boxes"):
        found = found[0]  # an ultralytics model returns a list, even for one image
    if hasattr(found, "boxes"):
        if found.boxes is None:
            raise InputError("this ultralytics result has no upright boxes: use a detection, segment or pose model")
        found = found.boxes
    if is_supervision(found):
        count = len(found.xyxy)
        scores = np.ones(count) if found.confidence is None else found.confidence
        return np.column_stack([found.xyxy, scores, np.zeros(count) if found.class_id is None else found.class_id])
    if hasattr(found, "xyxy") and hasattr(found, "conf"):
        return np.column_stack([plain(found.xyxy), plain(found.conf), plain(found.cls)])
    return () if found is None else plain(found)
