"""What every detector gives: N x 6 arrays of x1 y1 x2 y2 in pixels, a score from 0 to 1, and a class."""

from collections.abc import Mapping, Sequence
from typing import Protocol

import cv2
import numpy as np

from keepsight.types import Array, Image

MIN_SCORE = 0.1
"""Weak detections are kept, because they keep a partly hidden object's track alive."""

Seen = tuple[Array, Image]
"""Detections in a frame's own pixels, and the frame at the size at which they were found."""


class Detector(Protocol):
    @property
    def classes(self) -> Sequence[str]:
        """The names that the class column indexes."""

    @property
    def hashes(self) -> Mapping[str, str]:
        """What identifies its weights, by name."""

    def __call__(self, image: Image) -> Array: ...


def from_softmax(probability: Array, is_person: Array) -> Array:
    """DETR's probabilities run high, and highest for people. This moves 0.9, or 0.95 for a person, to 0.5."""
    odds = (probability / np.maximum(1 - probability, 1e-6) / np.where(is_person, 19, 9)) ** 0.7
    return odds / (1 + odds)


def suppress(found: Array, overlap: float, groups: Array | None = None) -> Array:
    """Drop each detection whose IoU with a stronger one of its class, or of its group, is above `overlap`."""
    boxes = np.hstack([found[:, :2], found[:, 2:4] - found[:, :2]]).tolist()
    labels = (found[:, 5] if groups is None else groups).astype(int).tolist()
    return found[np.asarray(cv2.dnn.NMSBoxesBatched(boxes, found[:, 4].tolist(), labels, 0, overlap), int)]
