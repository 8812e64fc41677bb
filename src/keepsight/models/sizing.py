"""Choosing the default detector's input size from the objects that it finds in a video."""

import math
from collections import deque
from collections.abc import Collection
from statistics import median

import numpy as np

from keepsight.types import Array

_SIDES = (384, 448, 512, 576, 660, 730, 800)
"""Input sizes, each as the side of a square of the same area. Time grows with the area."""
_OBJECT_SIDE = 48
"""The smaller objects should be about this many input pixels across, as the side of a square of their area."""
_MOST_ENLARGEMENT = 1.25
_SURVEY_SECONDS = 8.0


class AutoSize:
    """The smallest input at which the video's small objects stay visible.

    Objects that are too small for the present size go unseen, so now and then one frame is surveyed at the largest.
    """

    def __init__(self, classes: Collection[int] | None) -> None:
        self._classes = classes
        self._surveyed = -math.inf
        self._survey_need = 0.0
        self._needs: deque[float] = deque(maxlen=8)
        self._surveying = False
        self._side = _SIDES[0]

    def side(self, size: tuple[int, int], time: float) -> int:
        """The size at which to detect on a frame of `size` at `time`."""
        largest = max(side for side in _SIDES if side <= max(_SIDES[0], _MOST_ENLARGEMENT * math.sqrt(math.prod(size))))
        self._surveying = time >= self._surveyed + _SURVEY_SECONDS
        if self._surveying:
            self._surveyed = time
            return largest
        need = max(self._survey_need, median(self._needs)) if self._needs else self._survey_need or 512
        if not 0.88 < need / self._side < 1.12:  # a change of size moves every box a little, so changes are rare
            self._side = min(_SIDES, key=lambda side: abs(side - need))
        return min(self._side, largest)

    def note(self, found: Array, size: tuple[int, int]) -> None:
        """Learn from what was found at the size last given."""
        found = found[found[:, 4] >= 0.5]
        if self._classes is not None:
            found = found[np.isin(found[:, 5], list(self._classes))]
        sides = np.sqrt(np.prod(found[:, 2:4] - found[:, :2], axis=1))
        need = _OBJECT_SIDE * math.sqrt(math.prod(size)) / max(1.0, np.quantile(sides, 0.25)) if len(found) else 0.0
        if self._surveying:
            self._survey_need = need
        if need:
            self._needs.append(need)
