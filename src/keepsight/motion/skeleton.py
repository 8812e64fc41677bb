"""Drawing a person's skeleton, on their video or on a blank canvas."""

import cv2
import numpy as np

from keepsight.motion.poses import JOINTS, MIN_CONFIDENCE, SKELETON, Poses
from keepsight.types import Image

Colour = tuple[int, int, int]
LEFT, RIGHT, MIDDLE = (0, 159, 230), (233, 180, 86), (200, 200, 200)  # BGR: orange, sky blue, grey
BACKGROUND, OUTLINE = (48, 36, 31), (20, 20, 20)

_SIDES = [{"left": LEFT, "right": RIGHT}.get(name.partition("_")[0], MIDDLE) for name in JOINTS]
_FACE = JOINTS.index("left_shoulder")  # joints before this one are small dots, which leave the face visible
_SHIFT = 3  # OpenCV draws at eighths of a pixel


def draw_skeleton(image: Image, points: np.ndarray, confidence: np.ndarray, colour: Colour | None = None) -> Image:
    """Draw the observed ones of 17 x 2 joints on a BGR image, in place; by default, each side has its colour."""
    observed = (confidence >= MIN_CONFIDENCE) & np.isfinite(points).all(axis=1)
    if not observed.any():
        return image
    width = int(np.clip(np.ptp(points[observed], axis=0).max() / 90, 2, 8))
    at = (np.nan_to_num(points).clip(-1e5, 1e5) * 2**_SHIFT).astype(int).tolist()
    bones = [(a, b) for a, b in SKELETON if observed[a] and observed[b] and a >= _FACE]
    for a, b in bones:
        cv2.line(image, at[a], at[b], OUTLINE, width + 2, cv2.LINE_AA, _SHIFT)
    for a, b in bones:
        side = _SIDES[a] if _SIDES[a] == _SIDES[b] else MIDDLE
        cv2.line(image, at[a], at[b], colour or side, width, cv2.LINE_AA, _SHIFT)
    for joint in np.flatnonzero(observed):
        radius = width + 1 if joint >= _FACE else width // 2
        cv2.circle(image, at[joint], radius << _SHIFT, colour or _SIDES[joint], -1, cv2.LINE_AA, _SHIFT)
    return image


def blank_canvas(size: tuple[int, int]) -> Image:
    """A dark BGR image of this width and height."""
    return np.repeat(np.full((1, size[0], 3), BACKGROUND, np.uint8), size[1], axis=0)


def fit_to_canvas(poses: Poses, size: tuple[int, int], margin: float = 0.12) -> Poses:
    """The poses moved and scaled, all alike, to fill a canvas of this width and height."""
    seen = poses.points[poses.observed]
    if not len(seen):
        return poses
    low, high = np.percentile(seen, (0.1, 99.9), axis=0)
    scale = (np.array(size) * (1 - 2 * margin) / np.maximum(high - low, 1e-9)).min()
    return Poses(poses.times, (poses.points - (low + high) / 2) * scale + np.array(size) / 2, poses.confidence)
