"""Which true boxes count, and which are distractors: things that a tracker may report without penalty."""

import numpy as np

from keepsight.types import Array

PEDESTRIAN = 1
_LAST_CLASS = 13
_PEOPLE_WHO_DO_NOT_COUNT = (7, 8, 12)  # static person, distractor, reflection
DISTRACTORS = {
    "mot17": (2, *_PEOPLE_WHO_DO_NOT_COUNT),  # 2: person on a vehicle
    "mot20": (2, 6, *_PEOPLE_WHO_DO_NOT_COUNT),  # 6: vehicle without a motor
    "plain": (),
}
ALIASES = {"mot15": "plain", "mot16": "mot17", "none": "plain"}


def guess_protocol(classes: Array | None, considered: Array) -> str:
    """``mot17`` if the class numbers are used as MOTChallenge uses them, otherwise ``plain``."""
    if classes is None or classes.min() < PEDESTRIAN or classes.max() > _LAST_CLASS:
        return "plain"
    others = classes != PEDESTRIAN
    if not considered[others].any():
        return "mot17"
    # MOTChallenge marks every other class as ignored. Without that, 1, 2 and 3 are more likely the user's own classes.
    marked = not considered[others].all() and np.isin(classes, _PEOPLE_WHO_DO_NOT_COUNT).any()
    return "mot17" if marked and not others.all() else "plain"
