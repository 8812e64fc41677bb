"""Cheap signs that the body in a track may have changed, so that it is matched at once."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.naming.crops import cut
from keepsight.types import Array
from keepsight.video.frame import Frame, fit

_FRAME_SIDE = 320
_CROSSING_BEGINS, _CROSSING_ENDS = 0.3, 0.1
_LEAST_JUMP, _JUMP_OVER_USUAL = 16.0, 1.5
_FORGETTING = 0.96
_COLOUR_STEP, _COLOUR_DRIFT = 0.24, 0.35


class Signature(NamedTuple):
    """A box's look, at a thousandth of an embedding's cost."""

    layout: Array
    colours: Array

    def jump(self, other: "Signature") -> float:
        """The mean difference between the two coarse pictures, in levels from 0 to 255."""
        return float(np.abs(self.layout - other.layout).mean())

    def drift(self, other: "Signature") -> float:
        """The Hellinger distance between the two sets of colours, from 0 to 1. Movement hardly changes it."""
        return max(0.0, 1 - float(self.colours @ other.colours)) ** 0.5


def signatures(frame: Frame, boxes: Array) -> Iterator[Signature | None]:
    """The signature of each box, from a small copy of the frame. A box of under 2 pixels there has none."""
    image = frame.scaled(fit(frame.size, _FRAME_SIDE))
    for box in boxes * (image.shape[1] / frame.size[0]):
        if min((crop := cut(image, box)).shape[:2]) < 2:
            yield None
            continue
        small = cv2.resize(crop, (24, 24))
        counts = cv2.calcHist([small[3:-3, 3:-3]], [0, 1, 2], None, [4, 4, 4], [0, 256] * 3).ravel()
        layout = cv2.resize(small, (6, 6), interpolation=cv2.INTER_AREA).astype(np.float32)
        yield Signature(layout, np.sqrt(counts / counts.sum()))


def is_jump(jump: float, usual: float) -> bool:
    """Whether a change between signatures stands out from the largest of a track's usual ones."""
    return jump > max(_LEAST_JUMP, _JUMP_OVER_USUAL * usual)


class ChangeDetector:
    """What has happened to one track since its last match."""

    def __init__(self) -> None:
        self.raised = self._missed = self._crossing = False
        self._step: int | None = None
        self._last: Signature | None = None
        self._at_match: Signature | None = None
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

    def compare(self, signature: Signature | None) -> None:
        """Note the box's look, which may have jumped since the last signature or drifted since the last match."""
        if signature and self._last:
            jump = signature.jump(self._last)
            self._at_match = self._at_match or self._last
            self.raised |= is_jump(jump, self._usual_jump) or signature.drift(self._last) > _COLOUR_STEP
            self.raised |= signature.drift(self._at_match) > _COLOUR_DRIFT
            self._usual_jump = max(jump, _FORGETTING * self._usual_jump)
        self._last = signature

    def clear(self) -> bool:
        """Start afresh after a match, and say whether a change was suspected."""
        raised, self.raised, self._at_match = self.raised, False, self._last
        return raised
