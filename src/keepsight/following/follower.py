"""Follow one target from frame to frame."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import fft

from keepsight.following.features import Features
from keepsight.following.filter import PositionFilter, recentre, refine_peak
from keepsight.following.patches import CELL, cut_patch
from keepsight.following.settings import BICF
from keepsight.following.size import SizeFilter
from keepsight.types import Image


class Follower:
    """Follows one target, with the interface of OpenCV's trackers."""

    def __init__(self, method: str = "fast") -> None:
        self.method, self.settings, self.confidence = method, BICF, 1.0
        self.hashes: dict[str, str] = {}

    def init(self, image: Image, box: Sequence[float]) -> None:
        """Start on the target in ``box``: x, y, width and height in pixels."""
        self.size = np.array(box[2:], float)
        self.centre = np.array(box[:2]) + self.size / 2
        self.target = self.size / np.sqrt(self.size.prod()) * 40
        self.features = Features(40, image.ndim == 2, s=self.settings)
        patch = cut_patch(image, self.centre, self.size / self.target, (160, 160))
        self.filter = PositionFilter(self.features(patch), self.target / CELL, self.settings)
        self.scale = SizeFilter(self.target, (1, 1), 17, 1.03 ** (33 / 17))
        self.scale.learn(self.scale.sample(cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY), np.full(2, 80), self.target), 0, 1)

    def update(self, image: Image) -> tuple[bool, tuple[float, ...]]:
        """Return whether the target is held, and its box."""
        step = self.size / self.target
        patch = cut_patch(image, self.centre, step, (160, 160))
        sample = fft.rfft2(self.features(patch))
        response = self.filter.respond(sample)
        shift, _ = refine_peak(response, *divmod(int(fft.irfft2(response).argmax()), 40))
        self.centre += shift * CELL * step
        ladder = self.scale.sample(cv2.cvtColor(patch, cv2.COLOR_BGR2GRAY), 80 + shift * CELL, self.target)
        rung = self.scale.locate(ladder)
        self.scale.learn(ladder, rung, 0.027)
        self.size *= np.exp(self.scale.direction * rung)
        self.filter.learn(recentre(sample, shift), self.settings.rate)
        return True, (*(self.centre - self.size / 2).tolist(), *self.size.tolist())
