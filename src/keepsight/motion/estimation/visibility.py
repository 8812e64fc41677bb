"""Which joints were really seen. The network claims about half of all covered joints, so its word is not enough."""

import numpy as np

from keepsight.motion.estimation.blazepose import Body
from keepsight.motion.poses import INDEX, JOINTS, MIN_CONFIDENCE

SEEN, SEEN_AGAIN = 0.66, 0.76
"""The evidence that a joint needs to stay observed, and to become observed after it was not."""

BLANK_RADIUS, BLANK_RANGE = 0.06, 4
"""A limb has edges: it is not in a patch of this share of the body's radius that spans so few grey levels."""

_BODY = slice(INDEX["left_shoulder"], None)
_LIMBS = [index for index, name in enumerate(JOINTS) if name.endswith(("elbow", "wrist", "knee", "ankle"))]


def joint_confidence(image: np.ndarray, body: Body, was_hidden: np.ndarray) -> np.ndarray:
    """17 confidences, which reach `MIN_CONFIDENCE` only for joints that can be seen in the image.

    The evidence for a joint is the network's claim, scaled by how much the spot looks like that joint compared
    with the clearer joints of the same body: blur and distance weaken them all, a cover only some.
    """
    clear_heat = max(np.sort(body.heat[_BODY])[-3], MIN_CONFIDENCE)
    evidence = body.visibility * np.sqrt(np.minimum(body.heat / clear_heat, 1))
    needed = np.where(was_hidden, SEEN_AGAIN, SEEN)
    above = MIN_CONFIDENCE + (1 - MIN_CONFIDENCE) * (evidence - needed) / (1 - needed)
    confidence = np.where(evidence >= needed, above, 0.9 * MIN_CONFIDENCE * evidence / needed)
    confidence *= ((body.points >= 0) & (body.points < image.shape[1::-1])).all(axis=1)
    reach = max(round(BLANK_RADIUS * body.region.radius), 2)
    for joint in _LIMBS:
        if confidence[joint] >= MIN_CONFIDENCE and _is_blank(image, body.points[joint], reach):
            confidence[joint] = 0
    return confidence


def _is_blank(image: np.ndarray, point: np.ndarray, reach: int) -> bool:
    x, y = int(point[0]), int(point[1])
    patch = image[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
    return bool(np.abs(patch - patch[0, 0].astype(np.int16)).max() < BLANK_RANGE)
