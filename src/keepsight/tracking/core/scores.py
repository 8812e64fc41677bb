"""Puts any detector's scores on one scale, on which its typical sound detection has a confidence of 0.5.

One detector gives a clear object 0.99 and a shadow 0.9, and another gives them 0.6 and 0.2. The typical score is a
running mean that favours high scores, kept for each class because small things score lower than large ones.
"""

import numpy as np

from keepsight.tracking.core.compiled import Record, helper

SURE_SCORE = 0.5  # a detection that keeps scoring this is tracked, however well the others score
USUAL_SCORE = 0.88
USUAL_SHARE = 0.2  # how far the typical score is drawn to the usual one
WEAK_CONFIDENCE = 0.11  # the confidence of a detection that is half weak
CUTOFF_SHARE = 0.8  # how far the lowest score seen, which is the detector's own cut, stands in for zero
_LOWEST_COUNTED = 0.3
_MEMORY = 2000.0  # in detections of score 1
_CLASS_PRIOR = 2.0  # likewise: how much of its own a class needs to move away from the others
_CLASS_SLOTS = 128

_MEAN = np.dtype([("mean", "f8"), ("weight", "f8")], align=True)
SCALE = np.dtype([("overall", _MEAN), ("classes", _MEAN, _CLASS_SLOTS), ("range", "f8")], align=True)
"""All zeros is a scale that has seen nothing. `range` is one minus the lowest score."""


@helper
def note_score(scale: Record, score: float, class_id: int) -> None:
    scale.range = max(scale.range, 1 - score)
    if score > _LOWEST_COUNTED:
        _include(scale.overall, score)
        _include(scale.classes[class_id % _CLASS_SLOTS], score)


@helper
def confidence_of(scale: Record, score: float, class_id: int) -> float:
    """Divide the score's odds by those of the typical score."""
    own = scale.classes[class_id % _CLASS_SLOTS]
    overall = scale.overall.mean if scale.overall.weight else USUAL_SCORE
    typical = min((own.mean * own.weight + overall * _CLASS_PRIOR) / (own.weight + _CLASS_PRIOR), 0.98)
    typical += USUAL_SHARE * (USUAL_SCORE - typical)
    zero = CUTOFF_SHARE * min(1 - scale.range, typical / 2)
    favour, against = max(score - zero, 0.0) * (1 - typical), max(1 - score, 0.001) * (typical - zero)
    return favour / (favour + against)


@helper
def weakness(confidence: float) -> float:
    """1 for a detection with no confidence, falling quickly to about 0."""
    return WEAK_CONFIDENCE**2 / (WEAK_CONFIDENCE**2 + confidence**2)


@helper
def _include(running: Record, score: float) -> None:
    weight = score**4
    running.weight = min(running.weight + weight, _MEMORY)
    running.mean += (score - running.mean) * (weight / running.weight)
