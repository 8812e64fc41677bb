"""Lay a file's boxes on frames of a known size, or refuse them if they were made on another."""

from pathlib import Path

import numpy as np

from keepsight.errors import InputError
from keepsight.types import Array

Size = tuple[int, int]

_MOST_OUTSIDE = 0.05
"""Boxes often overhang the frame, but hardly any lie wholly beyond it."""


def are_fractions(boxes: Array) -> bool:
    return bool(len(boxes) and 0 < max(boxes.max(), -boxes.min()) <= 1.5)


def refuse_fractions(path: Path, boxes: Array, fix: str = "multiply them by its width and height") -> None:
    if are_fractions(boxes):
        raise InputError(f"{path} gives boxes as fractions of the image: {fix}")


def frame_scale(path: Path, boxes: Array, made_on: Size | None, frame: Size | None) -> Array:
    """What to multiply boxes by, if they were `made_on` images of that size, or by default on the frames."""
    if frame and made_on != (1, 1):
        refuse_fractions(path, boxes, "add --image-size 1x1")
    elif not frame:
        refuse_fractions(path, boxes)
    if made_on and not frame:
        raise InputError(f"--image-size scales {path} to a video, and there is none to give the size: leave it out")
    if frame is None or made_on == frame:
        return np.ones(4)
    width, height = size = made_on or frame
    outside = np.count_nonzero((boxes[:, 0] > width) | (boxes[:, 1] > height))
    if outside > _MOST_OUTSIDE * len(boxes) and outside >= min(3, len(boxes)):
        raise InputError(
            f"{path} has boxes as far as {boxes[:, 2].max():.0f} x {boxes[:, 3].max():.0f}, and "
            f"{outside / len(boxes):.0%} lie outside the image of {width} x {height}: "
            "give the size that they were made on with --image-size"
        )
    return np.tile(np.divide(frame, size), 2)
