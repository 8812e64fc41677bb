"""Optical flow drawn as colour or as arrows. No answer shows as grey stripes, or pink under arrows."""

from functools import lru_cache

import cv2
import numpy as np

from keepsight.types import Array, Image

_TINT = np.column_stack([0.55 * np.eye(3), 0.45 * np.array([170, 130, 215])])
"""Mixes pink into a BGR pixel."""
_ARROW = (80, 255, 255)
_ARROWS_ACROSS = 32
_SUBPIXEL_BITS = 4


def flow_colours(shifts: Array, full: float) -> Image:
    """Hue for the direction (red right, green down-left, blue up-left) and brightness for the length, up to `full`."""
    u, v = (cv2.patchNaNs(np.ascontiguousarray(shifts[..., axis], np.float32), 0) for axis in (0, 1))
    length, angle = cv2.cartToPolar(u, v, angleInDegrees=True)
    hue, value = cv2.convertScaleAbs(angle, alpha=0.5), cv2.convertScaleAbs(cv2.sqrt(length), alpha=255 / full**0.5)
    return cv2.cvtColor(cv2.merge([hue, np.full_like(hue, 255), value]), cv2.COLOR_HSV2BGR)


def draw_field(image: Image, field: Array, style: str, full: float, stretch: float = 4) -> Image:
    """A dense field over a BGR image of any size. `full` is the shift that gets the brightest colour.

    Arrows are `stretch` times as long as the shifts.
    """
    size = image.shape[1], image.shape[0]
    unknown = np.isnan(field[..., 0]).view(np.uint8)
    if style == "colour":
        layer = flow_colours(field, full)
        cv2.copyTo(_stripes(*unknown.shape), unknown, layer)
        return cv2.addWeighted(image, 0.35, cv2.resize(layer, size), 0.9, 0)
    tinted = cv2.transform(image, _TINT)
    marked = cv2.copyTo(tinted, cv2.resize(unknown, size, interpolation=cv2.INTER_NEAREST), image.copy())
    step = max(4, max(field.shape) // _ARROWS_ACROSS)
    points = np.mgrid[step // 2 : field.shape[1] : step, step // 2 : field.shape[0] : step].reshape(2, -1).T
    shifts = field[points[:, 1], points[:, 0]]
    known = ~np.isnan(shifts[:, 0])
    return draw_points(marked, points[known], shifts[known], size[0] / field.shape[1], style, full, stretch)


def draw_points(
    image: Image, points: Array, shifts: Array, scale: float, style: str, full: float, stretch: float = 4
) -> Image:
    """Points and their shifts, in place, on an image `scale` times the size that they were measured at."""
    starts = (points + 0.5) * scale * 2**_SUBPIXEL_BITS
    steps = stretch * shifts * scale * 2**_SUBPIXEL_BITS
    if style == "colour" and len(points):
        colours = flow_colours(shifts[None], full)[0].tolist()
        for start, colour in zip(starts.astype(int).tolist(), colours, strict=True):
            cv2.circle(image, start, 4 << _SUBPIXEL_BITS, colour, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
    elif len(points):
        ends, across = starts + steps, steps[:, ::-1] * [0.2, -0.2]
        arrows = np.stack([starts, ends, ends - 0.3 * steps + across, ends, ends - 0.3 * steps - across], axis=1)
        for colour, width in (((0, 0, 0), 3), (_ARROW, 1)):
            cv2.polylines(image, list(arrows.astype(np.int32)), False, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)
    return image


@lru_cache(1)
def _stripes(height: int, width: int) -> Image:
    return np.dstack([np.where(np.indices((height, width)).sum(axis=0) % 8 < 2, 70, 0)] * 3).astype(np.uint8)
