"""Checks on the images and boxes that a user hands to the follower."""

from typing import Any

import cv2
import numpy as np

from keepsight import limits
from keepsight.errors import InputError
from keepsight.types import Image

_LONGEST_SIDE = 32_766
"""OpenCV's limit for warping."""


def checked_box(box: Any) -> np.ndarray:
    """Return x, y, width and height as floats."""
    try:
        values = np.array(box, dtype=float).reshape(4)
    except (TypeError, ValueError, OverflowError):
        shown = ",".join(map(str, box)) if isinstance(box, list | tuple) else box
        raise InputError(f"the box {shown} is not four numbers: give x,y,w,h, such as 410,220,38,64") from None
    if not (np.abs(values) < 1e6).all() or values[2:].min() <= 0:
        raise InputError(f"the box {_shown(values)} is not usable: give x,y,w,h in pixels, with w and h above 0")
    return values


def visible_part(box: np.ndarray, image: Image) -> np.ndarray:
    """Return the part of a box that lies in the image."""
    height, width = image.shape[:2]
    near, far = np.maximum(box[:2], 0), np.minimum(box[:2] + box[2:], (width, height))
    if (far <= near).any():
        raise InputError(
            f"the box {_shown(box)} lies wholly outside the {width} x {height} frame: "
            "give its left, top, width and height in the frame's pixels"
        )
    return np.concatenate([near, far - near])


def checked_image(image: Any) -> Image:
    """Return an image as BGR or grey bytes."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"the image is {type(image).__name__}, not an array: check that the frame was read")
    if image.dtype != np.uint8:
        raise InputError(f"the image holds {image.dtype}: convert it to uint8, from 0 to 255")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise InputError(f"the image has shape {image.shape}: give height x width x 3 (BGR), or height x width (grey)")
    if image.shape[0] * image.shape[1] > limits.FRAME_PIXELS or max(image.shape) > _LONGEST_SIDE:
        raise InputError(f"the image has shape {image.shape}, above the limit of 8192 x 8192: scale it down")
    if image.shape[2:] == (4,):
        return cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)
    return np.ascontiguousarray(image[..., 0] if image.shape[2:] == (1,) else image)


def _shown(box: np.ndarray) -> str:
    return ",".join(f"{value:g}" for value in box)
