import cv2
import numpy as np
import pytest


class Scene:
    """A patterned target on textured ground, seen by a camera that can pan."""

    size = (320, 240)

    def __init__(self, seed=0):
        random = np.random.default_rng(seed)
        ground = random.integers(70, 150, (60, 80, 1)) + random.integers(0, 16, (60, 80, 3))
        self.ground = cv2.resize(ground.astype(np.uint8), (960, 720), interpolation=cv2.INTER_CUBIC)
        self.pattern = random.integers(0, 256, (5, 5, 3), np.uint8)

    def frame(self, box=None, pan=(0, 0)):
        x, y = 320 + pan[0], 240 + pan[1]
        image = self.ground[y : y + self.size[1], x : x + self.size[0]].copy()
        if box is not None:
            left, top, width, height = (round(value) for value in box)
            target = cv2.resize(self.pattern, (width, height), interpolation=cv2.INTER_NEAREST)
            target = target[max(-top, 0) : self.size[1] - top, max(-left, 0) : self.size[0] - left]
            image[max(top, 0) : top + height, max(left, 0) : left + width] = target
        return image


@pytest.fixture(scope="session")
def scene():
    return Scene()
