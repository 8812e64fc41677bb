"""One-pass evaluation of a single target (Wu et al., OTB). Boxes are N x 4: x, y, width and height in pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from keepsight.metrics.results import FollowFigures
from keepsight.tables.follow_boxes import has_box

DISTANCES = np.arange(51)
"""The precision curve's thresholds on the distance between centres, in pixels."""
OVERLAPS = np.linspace(0, 1, 21)
"""The success curve's thresholds on IoU."""


@dataclass(frozen=True)
class Curves:
    """The share of frames within each of `DISTANCES`, and above each of `OVERLAPS`."""

    precision: np.ndarray
    success: np.ndarray
    frames: int

    def figures(self, sequences: int | None = None) -> FollowFigures:
        shares = float(self.precision[20]), float(self.success.mean()), float(self.success[10])
        return FollowFigures(*shares, self.frames, sequences=sequences)


def overlaps(boxes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each frame's IoU; 0 where either box is missing or empty."""
    far = np.minimum(boxes[:, :2] + boxes[:, 2:], truth[:, :2] + truth[:, 2:])
    shared = np.maximum(far - np.maximum(boxes[:, :2], truth[:, :2]), 0).prod(axis=1)
    union = boxes[:, 2:].prod(axis=1) + truth[:, 2:].prod(axis=1) - shared
    return np.minimum(np.divide(shared, union, out=np.zeros(len(boxes)), where=shared > 0), 1)


def score(boxes: np.ndarray, truth: np.ndarray, published: bool = False) -> Curves:
    """Score the frames that have a target; a missing box is a miss.

    The `published` rule is the OTB toolkit's: frames with no target, or whose true box has a coordinate below 1, count
    as precise but not successful; the first box is the true one; and a missing box repeats the one before.
    """
    present = has_box(truth)
    if published:
        present &= (truth[:, :2] > 0).all(axis=1)
        boxes = np.concatenate([truth[:1], boxes[1:]])
        boxes = boxes[np.maximum.accumulate(np.arange(len(boxes)) * has_box(boxes))]
    offsets = boxes[:, :2] + boxes[:, 2:] / 2 - truth[:, :2] - truth[:, 2:] / 2
    distance = np.where(present, np.where(has_box(boxes), np.hypot(*offsets.T), np.inf), 0)
    overlap = np.where(present, overlaps(boxes, truth), 0)
    if not published:
        distance, overlap = distance[present], overlap[present]
    within = np.searchsorted(np.sort(distance), DISTANCES, side="right")
    above = len(overlap) - np.searchsorted(np.sort(overlap), OVERLAPS, side="right")
    return Curves(within / len(distance), above / len(overlap), len(overlap))


def combine(sequences: Sequence[Curves]) -> Curves:
    """The mean curves: each sequence counts the same, whatever its length."""
    return Curves(
        np.mean([each.precision for each in sequences], axis=0),
        np.mean([each.success for each in sequences], axis=0),
        sum(each.frames for each in sequences),
    )
