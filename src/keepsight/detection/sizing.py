"""Running the default detector on a video, at an input size chosen from the objects that it finds."""

import math
from collections import deque
from collections.abc import Collection
from concurrent.futures import Executor, Future
from statistics import median
from typing import TYPE_CHECKING

import numpy as np

from keepsight.detection.detector import Detector, Seen
from keepsight.video.frame import Frame, Size

if TYPE_CHECKING:
    from keepsight.detection.detr import Detr

AT_ONCE = 2
"""Frames of a file that are in the network together. Two on half the cores each waste less than one on all."""

_SIDES = (448, 512, 576, 660, 730, 800)
"""Input sizes, each as the side of a square of the same area. Time grows with the area.

Below these, DETR misses even large objects.
"""
_USUAL_SIDE = 512
_SEARCHING_SIDE = 576
"""For when nothing is found."""
_OBJECT_SIDE = 40
"""The smaller objects should be about this many input pixels across, as the side of a square of their area."""
_CLOSE_UP = 200
"""Only objects that need no more input than this are looked for at less than the usual side."""
_MOST_ENLARGEMENT = 1.25
_SURVEY_SECONDS = 8.0


class AutoSize(Detector):
    """Detects at the smallest input at which the video's small objects of the given classes stay visible.

    Objects that are too small for the present size go unseen, so now and then one frame is surveyed at the largest.
    """

    at_once = AT_ONCE

    def __init__(self, detector: "Detr", classes: Collection[int] | None) -> None:
        self._detector, self._classes = detector, classes
        self._surveyed = -math.inf
        self._survey_need = 0.0
        self._needs: deque[float] = deque(maxlen=5)
        self._started: deque[tuple[Future[Seen], Size, bool]] = deque()
        self.side = _USUAL_SIDE

    def start(self, frame: Frame, pool: Executor, new_shot: bool = False) -> Future[Seen]:
        """Begin to detect. The size rests on results from `AT_ONCE` calls ago, so timing never changes it."""
        if len(self._started) == AT_ONCE:
            self._learn(*self._started.popleft())
        reach = max(_SIDES[0], _MOST_ENLARGEMENT * math.sqrt(math.prod(frame.size)))
        largest = max(side for side in _SIDES if side <= reach)
        if survey := new_shot or frame.time >= self._surveyed + _SURVEY_SECONDS:
            self._surveyed = frame.time
        size = self._detector.input_size(frame.size, largest if survey else min(self.side, largest))
        result = pool.submit(self._detect, frame, size)
        self._started.append((result, frame.size, survey))
        return result

    def detect_frame(self, frame: Frame) -> Seen:
        return self._detect(frame, self._detector.input_size(frame.size, self.side))

    def _detect(self, frame: Frame, size: Size) -> Seen:
        return self._detector.detect(image := frame.scaled(size), frame.size), image

    def _learn(self, result: Future[Seen], size: Size, survey: bool) -> None:
        found, _ = result.result()
        found = found[found[:, 4] >= 0.5]
        if self._classes is not None:
            found = found[np.isin(found[:, 5], list(self._classes))]
        sides = np.sqrt(np.prod(found[:, 2:4] - found[:, :2], axis=1))
        need = _OBJECT_SIDE * math.sqrt(math.prod(size)) / max(1.0, np.quantile(sides, 0.25)) if len(found) else 0.0
        if need > _CLOSE_UP:  # too small an input would hide the very objects that call for a larger one
            need = max(need, _USUAL_SIDE)
        if survey:
            self._survey_need = need
        self._needs.append(need or _SEARCHING_SIDE)
        wanted = max(self._survey_need, median(self._needs))
        if not 0.89 < wanted / self.side < 1.12:  # a change of size moves every box a little, so changes are rare
            self.side = min(_SIDES, key=lambda side: abs(side - wanted))
