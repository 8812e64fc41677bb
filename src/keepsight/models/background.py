"""Finding whatever moves before a fixed camera, by subtracting the background. It needs no model."""

from collections.abc import Sequence

import cv2
import numpy as np

from keepsight.types import Array, Image
from keepsight.video.frame import Size, fit

_LONGEST_SIDE = 960
_LEAST_CONTRAST = 14.0
"""In grey levels. Compression and sensor noise stay below it in good light; in poor light the threshold rises."""
_NOISE_FACTOR = 4.5
_LEARNING_RATE = 0.02
_LEAST_AREA = 6
_MOST_OBJECTS = 2000


class MotionDetector:
    """Called with successive frames. Something that stops stays detected, for as long as it stands out."""

    classes = ("object",)

    def __init__(self) -> None:
        self.hashes: dict[str, str] = {}
        self._background: Array | None = None
        self._noise: Array = np.zeros((1, 1), np.float32)

    def input_size(self, size: Size) -> Size:
        return fit(size, _LONGEST_SIDE)

    def prime(self, samples: Sequence[Image]) -> None:
        """Take as the background the median of frames from all over the video, so that objects show from the start."""
        median = np.median([self._prepared(image) for image in samples], axis=0)
        self._background = median.astype(np.float32)
        self._noise = np.zeros(median.shape[:2], np.float32)

    def __call__(self, image: Image) -> Array:
        size = image.shape[1], image.shape[0]
        return self.detect(cv2.resize(image, self.input_size(size), interpolation=cv2.INTER_AREA), size)

    def detect(self, resized: Image, size: Size) -> Array:
        """Detect on an image that is at its `input_size` already, and give boxes for the original `size`."""
        image = self._prepared(resized)
        if self._background is None or self._background.shape != image.shape:
            self.prime([resized])
        assert self._background is not None
        self._background *= np.median((image[::8, ::8] + 1.0) / (self._background[::8, ::8] + 1))  # exposure
        background = cv2.convertScaleAbs(self._background)
        blue, green, red = cv2.split(cv2.absdiff(image, background))
        contrast = cv2.max(cv2.max(blue, green), red)
        threshold = np.maximum(self._noise * _NOISE_FACTOR, max(_LEAST_CONTRAST, 5 * np.median(contrast[::8, ::8])))
        moving = (contrast > threshold).view(np.uint8)
        if cv2.countNonZero(moving) > moving.size / 2:  # the camera or the light has changed, not an object
            self.prime([resized])
            return np.empty((0, 6))

        reach = 2 * round(max(moving.shape) / 300) + 1
        moving = cv2.morphologyEx(moving, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
        found = self._blobs(moving, contrast, image, background)
        still = 1 - cv2.dilate(moving, np.ones((5, 5), np.uint8))
        cv2.accumulateWeighted(image, self._background, _LEARNING_RATE, still)
        cv2.accumulateWeighted(contrast, self._noise, _LEARNING_RATE, still)
        found[:, :4] *= np.tile(np.divide(size, resized.shape[1::-1]), 2)
        return found

    def _blobs(self, moving: Array, contrast: Array, image: Image, background: Image) -> Array:
        assert self._background is not None
        _, labels, stats, _ = cv2.connectedComponentsWithStats(moving)
        found = []
        for label in np.argsort(-stats[1:, 4])[:_MOST_OBJECTS] + 1:
            x, y, width, height, area = stats[label]
            if area < _LEAST_AREA:
                break
            left, top = max(0, x - 3), max(0, y - 3)
            around = np.s_[top : y + height + 3, left : x + width + 3]
            blob = labels[around] == label
            if _is_ghost(blob, image[around], background[around]):
                self._background[around][blob] = image[around][blob]
                continue
            strength = float(np.median(contrast[around][blob]))
            # Blur spreads a blob's edge, so the box is drawn where the contrast is half the blob's own.
            dx, dy, width, height = cv2.boundingRect((blob & (contrast[around] >= strength / 2)).view(np.uint8))
            evidence = (strength / _LEAST_CONTRAST) ** 2 * min(1.0, area / 40) / 2
            found.append(
                (left + dx, top + dy, left + dx + width, top + dy + height, evidence / (1 + evidence), 0, area)
            )
        table = np.array(found, float).reshape(-1, 7)
        if len(table):  # specks beside much larger objects are their shadows, tails and reflections
            typical = np.average(table[:, 6], weights=table[:, 6])
            table[:, 4] *= np.minimum(1, table[:, 6] / (0.08 * typical))
        return table[:, :6]

    @staticmethod
    def _prepared(image: Image) -> Image:
        return cv2.blur(image, (3, 3))


def _is_ghost(blob: Array, image: Image, background: Image) -> bool:
    """Whether a blob is the place that something has left: its outline shows in the background, not in the frame."""
    cross = np.ones((3, 3), np.uint8)
    outline = cv2.morphologyEx(blob.view(np.uint8), cv2.MORPH_GRADIENT, cross)
    now, before = (sum(cv2.mean(cv2.morphologyEx(x, cv2.MORPH_GRADIENT, cross), outline)) for x in (image, background))
    return before > 1.6 * now
