"""Which detection in a photo is its subject."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from keepsight.detection.classes import COCO, LOOKALIKES
from keepsight.naming.crops import overlaps
from keepsight.types import Array

NO_DETECTIONS = np.empty((0, 6))
_LIKELY_SUBJECTS = (
    *("person", "bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe", "teddy bear"),
    *("bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat"),
)
_LEAST_SCORE, _RIVAL_SCORE, _RIVAL_AREA = 0.25, 0.5, 0.6
_PERSON_WEIGHT = 0.2


def kind_of(class_name: str | None) -> str | None:
    """A class, or the first of those that a detector confuses with it. A class with no real name matches any."""
    if class_name is None or class_name == "object" or class_name.isdecimal():
        return None
    return next((group[0] for group in LOOKALIKES if class_name.casefold() in group), class_name.casefold())


def usual_class(photos: Sequence[Array], sizes: Sequence[float]) -> str | None:
    """The class of the subject that most of these photos share, from their N x 6 detections and areas in pixels.

    Being in every photo counts most, then size. Somebody who holds an animal is rarely the subject.
    """
    presence: Counter[str | None] = Counter()
    prominence: dict[str | None, float] = dict.fromkeys(map(kind_of, _LIKELY_SUBJECTS), 0.0)
    classes: Counter[str] = Counter()
    for found, size in zip(photos, sizes, strict=True):
        for kind in prominence:
            if len(own := candidates(found, [kind])):
                presence[kind] += 1
                prominence[kind] += _weights(own)[0] / size
                classes[COCO[int(own[0, 5])]] += 1
    common = [kind for kind, count in presence.items() if count >= max(len(photos) / 2, 0.75 * max(presence.values()))]
    if not common:
        return None
    best = max(common, key=prominence.__getitem__)
    return next(name for name, _ in classes.most_common() if kind_of(name) == best)


def candidates(found: Array, kinds: Sequence[str | None]) -> Array:
    """The detections of these kinds, the most prominent first. None stands for every likely subject."""
    ids = [i for i, name in enumerate(COCO) if kind_of(name) in kinds or (None in kinds and name in _LIKELY_SUBJECTS)]
    own = found[np.isin(found[:, 5], ids) & (found[:, 4] >= _LEAST_SCORE)]
    return own[np.argsort(-_weights(own))]


def is_ambiguous(own: Array) -> bool:
    """Whether the first of the `candidates` has a rival: a separate body of about its size."""
    rivals = (each for each in own[1:] if each[4] >= _RIVAL_SCORE and _areas(each) >= _RIVAL_AREA * _areas(own[0]))
    return any(overlaps(np.array([own[0, :4], rival[:4]]))[0] < 0.7 for rival in rivals)


def _areas(found: Array) -> Array:
    return (found[..., 2] - found[..., 0]) * (found[..., 3] - found[..., 1])


def _weights(found: Array) -> Array:
    return _areas(found) * found[:, 4] * np.where(found[:, 5] == COCO.index("person"), _PERSON_WEIGHT, 1)
