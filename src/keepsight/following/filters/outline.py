"""Moves the box's edges to where the target's colours end.

The filters say where the target went and how it stretched, but their errors add up, and they cannot see a part that
comes into view. Colour can, but spreads into shadows and look-alikes. So the outline is kept as a correction to the
filters' box, which fades unless colour keeps confirming it.
"""

import numpy as np

from keepsight.following.filters.colours import GRID, HALF
from keepsight.jit import kernel

_GAIN = 0.3
_FADE = 0.03
_HANDOVER = 0.02
"""The share of the correction that the filters take over on each frame."""
_FIRST_BOX = 0.5
"""How much of the user's margin around the colours is kept."""


class Outline:
    """The box relative to the filters' box: ``offset`` in its widths and heights, and ``stretch`` in log size."""

    def __init__(self, profiles: np.ndarray) -> None:
        self.offset, self.stretch = np.zeros(2), np.zeros(2)
        self.margins = _edges(profiles)[0] * _FIRST_BOX

    def around(self, centre: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centre and size of the outline for the filters' box."""
        return centre + self.offset * size, size * np.exp(self.stretch)

    def fit(self, profiles: np.ndarray, trust: float) -> None:
        """Move towards the edges in the colour profiles of the current outline."""
        moves, clarity = _edges(profiles)
        before, after = ((moves - self.margins) * clarity * (_GAIN * trust)).T
        self.offset = (1 - _FADE) * self.offset + np.exp(self.stretch) * (after - before) / 4
        self.stretch = (1 - _FADE) * self.stretch + (after + before) / 2

    def relax(self) -> None:
        """Let the correction fade on a frame without the target."""
        self.offset, self.stretch = 0.9 * self.offset, 0.9 * self.stretch

    def hand_over(self) -> tuple[np.ndarray, np.ndarray]:
        """Give up a little of the offset and stretch, for the filters' box to take on."""
        offset, stretch = _HANDOVER * self.offset, _HANDOVER * self.stretch
        self.offset, self.stretch = self.offset - offset, self.stretch - stretch
        return offset, stretch


@kernel(fastmath=True)
def _edges(profiles: np.ndarray) -> np.ndarray:
    """For each axis and side: how far out the edge lies, in half boxes, and how clear it is, from 0 to 1."""
    result = np.empty((2, 2, 2))
    middle, beyond = GRID // 2, GRID // 2 - HALF - 3
    inside = _mean(profiles[0], middle - HALF, middle + HALF)
    outside = sum([_mean(profiles[a], start, start + beyond) for a in range(2) for start in (0, GRID - beyond)]) / 4
    contrast = max(inside - outside, 0.0)
    for axis in range(2):
        for side in range(2):
            clutter = max(_mean(profiles[axis], side * (GRID - beyond), side * (GRID - beyond) + beyond), outside)
            result[0, axis, side] = _edge(profiles[axis], side, outside + 0.3 * contrast, contrast)
            result[1, axis, side] = max(0.0, 1 - 2 * clutter / (inside + 1e-6)) * min(1.0, contrast / 0.3)
    return result


@kernel(fastmath=True)
def _edge(profile: np.ndarray, side: int, level: float, contrast: float) -> float:
    """The expected place of an edge: likelier where it takes in more of the profile above ``level``, and moves less."""
    gathered = total = moment = 0.0
    for step in range(HALF // 2, 3 * HALF // 2):
        gathered += (profile[GRID // 2 + step if side else GRID // 2 - 1 - step] - level) / (contrast + 0.05)
        move = (step + 1 - HALF) / HALF
        weight = np.exp(2 * gathered - 0.5 * (move / 0.3) ** 2)
        total, moment = total + weight, moment + weight * move
    return moment / total


@kernel(fastmath=True)
def _mean(profile: np.ndarray, start: int, end: int) -> float:
    total = 0.0
    for i in range(start, end):
        total += profile[i]
    return total / (end - start)
