"""Where to look for a lost target: a few places on each frame, which in time cover all of it."""

import math

import numpy as np

_SPREAD = np.array([0.7548776662, 0.5698402910])
"""Multiples of these fill the unit square evenly (the R2 sequence)."""
_NEAR_PLACES = 2
_WHOLE_FRAME_AFTER = 8


class Search:
    """One search, from the frame on which the target was lost."""

    def __init__(self) -> None:
        self.frames = 0

    def places(self, expected: np.ndarray, size: float, frame_size: np.ndarray) -> list[np.ndarray]:
        """The next frame's places: in a widening ring around where the target is expected, and later anywhere."""
        self.frames += 1
        reach = min(1.5 + self.frames / 4, 6)
        places = []
        for index in range(self.frames * _NEAR_PLACES, (self.frames + 1) * _NEAR_PLACES):
            share, turn = index * _SPREAD % 1
            radius, angle = size * math.sqrt(1 + share * (reach**2 - 1)), 2 * math.pi * turn
            places.append(np.clip(expected + radius * np.array([math.cos(angle), math.sin(angle)]), 0, frame_size))
        if self.frames > _WHOLE_FRAME_AFTER:
            places.append(self.frames * _SPREAD % 1 * frame_size)
        return places
