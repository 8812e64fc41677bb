"""How far the whole picture has slid since the last frame, from thumbnails of a fixed size."""

import cv2
import numpy as np

THUMBNAIL = (128, 72)


class CameraShift:
    """Phase correlation between consecutive frames."""

    def __init__(self, image: np.ndarray) -> None:
        self.window = cv2.createHanningWindow(THUMBNAIL, cv2.CV_32F)
        self.previous = self._thumbnail(image)

    def _thumbnail(self, image: np.ndarray) -> np.ndarray:
        """Each pixel is the mean of four samples, so that only a fixed number of the frame's pixels is read."""
        samples = cv2.resize(image, (2 * THUMBNAIL[0], 2 * THUMBNAIL[1]))
        samples = samples if samples.ndim == 2 else cv2.cvtColor(samples, cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(samples, THUMBNAIL, interpolation=cv2.INTER_AREA)
        return (grey - np.float32(cv2.mean(grey)[0])) * self.window

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """Return the background's (x, y) shift in pixels, or zeros if the frames do not agree on one."""
        previous, self.previous = self.previous, self._thumbnail(image)
        shift, agreement = cv2.phaseCorrelate(previous, self.previous)
        return np.array(shift) * image.shape[1::-1] / THUMBNAIL if agreement > 0.15 else np.zeros(2)
