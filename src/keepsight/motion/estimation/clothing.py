"""The colours of a person's clothes, sampled along their skeleton: enough to tell them from a passer-by."""

from typing import NamedTuple

import cv2
import numpy as np

from keepsight.motion.poses import INDEX, JOINTS

SAMPLES = 15  # per part
LIGHTNESS_WEIGHT = 0.6  # shade changes lightness far more than hue


def _patch(*corners: str, rows: tuple[float, float] = (0.15, 0.85)) -> np.ndarray:
    """Weights over the joints for a 5 x 3 grid inside a quadrilateral: two top corners, then two bottom ones."""
    down, across = (grid.ravel() for grid in np.meshgrid(np.linspace(*rows, 5), (0.25, 0.5, 0.75)))
    shares = ((1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across)
    weights = np.zeros((SAMPLES, len(JOINTS)))
    for corner, share in zip(corners, shares, strict=True):
        weights[:, INDEX[corner]] += share
    return weights


_TORSO = [
    _patch("left_shoulder", "right_shoulder", "left_hip", "right_hip", rows=rows) for rows in ((0.1, 0.45), (0.55, 0.9))
]
_LEGS = [
    _patch(*[f"{side}_{top}"] * 2, *[f"{side}_{bottom}"] * 2)
    for top, bottom in (("hip", "knee"), ("knee", "ankle"))
    for side in ("left", "right")
]
_PARTS = np.stack([*_TORSO, *_LEGS])
_PART_WEIGHTS = np.array([1.5, 1.5, 1, 1, 0.75, 0.75])


class Clothing(NamedTuple):
    """The mean BGR (0 to 1; NaN if unseen) of chest, belly, thighs and shins, and the scene's brightness."""

    colours: np.ndarray
    brightness: float

    @classmethod
    def of(cls, image: np.ndarray, points: np.ndarray, observed: np.ndarray) -> "Clothing":
        """Sample a BGR image between 17 x 2 joints. A leg counts only when both its ends are observed."""
        height, width = image.shape[:2]
        x, y = (_PARTS @ points).astype(int).transpose(2, 0, 1)
        colours = image[y.clip(0, height - 1), x.clip(0, width - 1)].mean(axis=1) / 255
        colours[len(_TORSO) :][_PARTS[len(_TORSO) :, 0] @ ~observed > 0] = np.nan
        scene = image[:: max(height // 12, 1), :: max(width // 12, 1)]
        return cls(colours, max(float(scene.mean()), 1.0))

    def distance(self, other: "Clothing") -> float:
        """The mean colour difference in CIELAB units, forgiving a change of light that the whole scene shares."""
        relit = other.colours * (self.brightness / other.brightness)
        colours = np.stack([self.colours, other.colours, relit]).astype(np.float32)
        shared = np.isfinite(colours).all(axis=(0, 2))
        lab = _lab(colours[:, shared].clip(0, 1))
        differences = np.linalg.norm(lab[1:] - lab[0], axis=2)
        return float((differences @ _PART_WEIGHTS[shared]).min() / _PART_WEIGHTS[shared].sum())

    def blended(self, other: "Clothing", share: float) -> "Clothing":
        """These colours moved a share of the way toward another. A part that only one of them has is kept."""
        mixed = self.colours + share * (other.colours - self.colours)
        colours = np.where(np.isnan(mixed), np.fmax(self.colours, other.colours), mixed)
        return Clothing(colours, self.brightness + share * (other.brightness - self.brightness))


def _lab(colours: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colours, cv2.COLOR_BGR2Lab) * (LIGHTNESS_WEIGHT, 1, 1)
