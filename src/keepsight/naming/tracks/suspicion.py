"""Cheap signs that the body in a track may have changed, so that it is matched at once."""

from typing import NamedTuple

import cv2
import numpy as np

from keepsight.naming.crops import cut
from keepsight.types import Array, Image

GLANCE_SIDE = 320
"""The longer side, in pixels, of the frame that glances are taken from."""

_CROSSING_BEGINS, _CROSSING_ENDS = 0.3, 0.1
_LEAST_JUMP, _JUMP_OVER_USUAL = 16.0, 1.5
_FORGETTING = 0.96
_COLOUR_STEP, _COLOUR_DRIFT = 0.24, 0.35


class Glance(NamedTuple):
    """A box's look, at a thousandth of an embedding's cost."""

    layout: Array
    colours: Array

    @classmethod
    def of(cls, image: Image, box: Array) -> "Glance | None":
        if min((crop := cut(image, box)).shape[:2]) < 2:
            return None
        small = cv2.resize(crop, (24, 24))
        counts = cv2.calcHist([small[3:-3, 3:-3]], [0, 1, 2], None, [4, 4, 4], [0, 256] * 3).ravel()
        layout = cv2.resize(small, (6, 6), interpolation=cv2.INTER_AREA).astype(np.float32)
        return cls(layout, np.sqrt(counts / counts.sum()))

    def jump(self, other: "Glance") -> float:
        """The mean difference between the two coarse pictures, in levels from 0 to 255."""
        return float(np.abs(self.layout - other.layout).mean())

    def drift(self, other: "Glance") -> float:
        """The Hellinger distance between the two sets of colours, from 0 to 1. Movement hardly changes it."""
        return max(0.0, 1 - float(self.colours @ other.colours)) ** 0.5


def is_jump(jump: float, usual: float) -> bool:
    """Whether a change between glances stands out from the largest of a track's usual ones."""
    return jump > max(_LEAST_JUMP, _JUMP_OVER_USUAL * usual)


def overlaps(boxes: Array) -> Array:
    """For each box, the most that it shares with another, as a share of the smaller one's area."""
    sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    shared = sides.clip(0).prod(axis=2)
    areas = shared.diagonal().clip(1e-6)
    np.fill_diagonal(shared, 0)
    return (shared / np.minimum(areas[:, None], areas)).max(axis=1, initial=0)


class Suspicion:
    """What has happened to one track since its last match."""

    def __init__(self) -> None:
        self.raised = False
        self._step: int | None = None
        self._missed = False
        self._crossing = False
        self._glance: Glance | None = None
        self._matched_glance: Glance | None = None
        self._usual_jump = 0.0

    def seen(self, step: int, observed: bool, detector_ran: bool) -> None:
        """Note the track on the `step`th frame. Coming back after an absence or a miss is a recovered gap."""
        self.raised |= (self._step is not None and step > self._step + 1) or (observed and self._missed)
        self._step = step
        if detector_ran:
            self._missed = not observed

    def overlapped(self, share: float) -> None:
        """Note the box's overlap with others. Two bodies may have changed boxes by the time that they part."""
        crossing = share > (_CROSSING_ENDS if self._crossing else _CROSSING_BEGINS)
        self.raised |= self._crossing and not crossing
        self._crossing = crossing

    def glanced(self, glance: Glance | None) -> None:
        """Note the box's look, which may have jumped since the last glance or drifted since the last match."""
        if glance and self._glance:
            jump = glance.jump(self._glance)
            self._matched_glance = self._matched_glance or self._glance
            self.raised |= is_jump(jump, self._usual_jump) or glance.drift(self._glance) > _COLOUR_STEP
            self.raised |= glance.drift(self._matched_glance) > _COLOUR_DRIFT
            self._usual_jump = max(jump, _FORGETTING * self._usual_jump)
        self._glance = glance

    def clear(self) -> bool:
        """Start afresh after a match, and say whether there was a suspicion."""
        raised, self.raised, self._matched_glance = self.raised, False, self._glance
        return raised
