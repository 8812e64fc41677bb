"""Altered views of an enrolment photo.

They show how an embedding changes when the individual does not, which one photo alone cannot.
"""

import cv2

from keepsight.naming.crops import shrunk
from keepsight.types import Image

_DISTANT_SIDE = 64
_BACKDROP = (150, 160, 170)


def altered_views(crop: Image) -> list[Image]:
    """The crop mirrored and tilted, from far away, in a loose box, and with only its top or its bottom in view."""
    height, width = crop.shape[:2]
    tilt = cv2.getRotationMatrix2D((width / 2, height / 2), 35, 1)
    small = shrunk(crop, min(0.7, _DISTANT_SIDE / (height * width) ** 0.5))
    distant = cv2.imdecode(cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 50])[1], cv2.IMREAD_COLOR)
    assert distant is not None
    margins = (height // 8, height // 2, width // 8, width // 2)
    return [
        cv2.warpAffine(cv2.flip(crop, 1), tilt, (width, height), borderMode=cv2.BORDER_REFLECT),
        distant,
        cv2.copyMakeBorder(crop, *margins, cv2.BORDER_CONSTANT, None, _BACKDROP),
        crop[: height - height // 3, width // 6 : width - width // 6],
        crop[height // 2 :],
    ]
