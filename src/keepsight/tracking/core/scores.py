"""Puts any detector's scores on one scale, on which its typical sound detection has a confidence of 0.5.

One detector gives a clear object 0.99 and a shadow 0.9, and another gives them 0.6 and 0.2. The typical score is a
running mean that favours high scores, kept for each class because small things score lower than large ones.
"""

from keepsight.tracking.core.compiled import Record, helper, struct
from keepsight.tracking.parameters import P

_CLASS_SLOTS = 128

_MEAN = struct(mean="f8", weight="f8")
SCALE = struct(overall=_MEAN, classes=(_MEAN, _CLASS_SLOTS), range="f8")
"""All zeros is a scale that has seen nothing. `range` is one minus the lowest score."""


@helper
def note_score(scale: Record, score: float, class_id: int) -> None:
    scale.range = max(scale.range, 1 - score)
    if score > P.counted_score:
        _include(scale.overall, score)
        _include(scale.classes[class_id % _CLASS_SLOTS], score)


@helper
def confidence_of(scale: Record, score: float, class_id: int) -> float:
    """Divide the score's odds by those of the typical score."""
    own = scale.classes[class_id % _CLASS_SLOTS]
    overall = scale.overall.mean if scale.overall.weight else P.usual_score
    typical = min((own.mean * own.weight + overall * P.class_prior) / (own.weight + P.class_prior), P.greatest_typical)
    typical += P.usual_share * (P.usual_score - typical)
    zero = P.cutoff_share * min(1 - scale.range, typical / 2)
    favour, against = max(score - zero, 0.0) * (1 - typical), max(1 - score, 0.001) * (typical - zero)
    return favour / (favour + against)


@helper
def weakness(confidence: float) -> float:
    """1 for a detection with no confidence, falling quickly to about 0."""
    return P.weak_confidence**2 / (P.weak_confidence**2 + confidence**2)


@helper
def _include(running: Record, score: float) -> None:
    weight = score**P.typical_power
    running.weight = min(running.weight + weight, P.typical_memory)
    running.mean += (score - running.mean) * (weight / running.weight)
