"""Cutting a box out of an image, and judging whether the crop is worth matching."""

import cv2
import numpy as np

from keepsight.types import Array, Image

MIN_SIDE = 24
"""Pixels: a crop needs the area of a square of this side, and half of it across."""
MIN_SHARPNESS = 0.35

_JUDGED_SIDE = 96
_REBLUR = 7


def cut(image: Image, box: Array) -> Image:
    """The part of an x1 y1 x2 y2 box that lies inside the image, which may be empty."""
    left, top, right, bottom = (max(0, round(value)) for value in box.tolist())
    return image[top:bottom, left:right]


def overlaps(boxes: Array) -> Array:
    """For each box, the most that it shares with another, as a share of the smaller one's area."""
    sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas = shared.diagonal().clip(1e-6)
    np.fill_diagonal(shared, 0)
    return (shared / np.minimum(areas[:, None], areas)).max(axis=1, initial=0)


def shrunk(image: Array, scale: float, least: int = 1) -> Array:
    """The image at a `scale`, if that is below 1, with sides of `least` pixels or more."""
    size = [max(least, round(side * scale)) for side in image.shape[1::-1]]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA) if scale < 1 else image


def large_enough(width: float, height: float) -> bool:
    return min(width, height) >= MIN_SIDE / 2 and width * height >= MIN_SIDE**2


def sharpness(crop: Image) -> float:
    """The share of a crop's edge energy that blurring it again removes, across or down, whichever is less.

    An image that is blurred already has little to lose. Being a ratio, it does not mistake a pale or dark coat for
    blur, as the variance of the Laplacian does. It is taken near the size that the network sees.
    """
    step = max(1, min(crop.shape[:2]) // (3 * _JUDGED_SIDE))
    grey: Array = cv2.cvtColor(crop[::step, ::step], cv2.COLOR_BGR2GRAY).astype(np.float32)
    grey = shrunk(grey, _JUDGED_SIDE / grey.size**0.5, 2)
    shares = []
    for edges, window in ((np.diff(grey, axis=1), (_REBLUR, 1)), (np.diff(grey, axis=0), (1, _REBLUR))):
        energy = float(np.square(edges).sum())
        shares.append(1 - float(np.square(cv2.blur(edges, window)).sum()) / energy if energy else 0.0)
    return min(shares)


def flaw(crop: Image) -> str | None:
    """Why a crop cannot be matched, if it cannot."""
    if not large_enough(*crop.shape[:2]):
        return "too small"
    return "blurred" if sharpness(crop) < MIN_SHARPNESS else None
