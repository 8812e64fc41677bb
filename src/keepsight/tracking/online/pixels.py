"""The camera's motion, for a tracker that is given images."""

import cv2
import numpy as np

from keepsight.errors import InputError
from keepsight.flow import camera_motion
from keepsight.types import Array, Image

_SIDE = 640


def small_grey(image: Image) -> Image:
    """A grey copy whose longer side is at most 640 pixels."""
    shape: tuple[int, ...] = getattr(image, "shape", ())
    if len(shape) < 2 or shape[2:] not in ((), (3,)) or image.dtype != np.uint8 or not image.size:
        raise InputError("image must be an array of bytes, height x width x 3 (BGR) or height x width (grey)")
    scale = min(_SIDE / max(shape[:2]), 1)
    small = cv2.resize(image, (max(round(shape[1] * scale), 1), max(round(shape[0] * scale), 1)))
    return cv2.cvtColor(small, cv2.COLOR_BGR2GRAY) if small.ndim == 3 else small


def motion_between(before: Image, after: Image, width: int) -> Array | None:
    """The affine transform between two small images, in the pixels of frames that are `width` wide."""
    affine = camera_motion(before, after) if before.shape == after.shape else None
    return None if affine is None else affine * [1, 1, width / after.shape[1]]
