"""Follow one target from frame to frame."""

from collections.abc import Sequence

import numpy as np

from keepsight.errors import InputError
from keepsight.following import confidence
from keepsight.following.camera import CameraShift
from keepsight.following.checks import checked_box, checked_image, visible_part
from keepsight.following.model import Sighting, TargetModel
from keepsight.following.search import Search
from keepsight.following.settings import Settings, method_settings
from keepsight.types import Image

Box = tuple[float, float, float, float]

_SMALLEST = 4.0
"""Pixels. A thinner target is followed with some of its surroundings."""
_VELOCITY_RATE = 0.3
_MOMENTUM = 1.0
_FAINT = 0.35


class Follower:
    """Follows one target, with the interface of OpenCV's trackers. Images are BGR or grey; boxes are x, y, w, h.

    `method` is "fast", "accurate", "bicf", "bawcf" or "bawcf-cn", or `Settings` of your own.
    """

    confidence: float
    """From 0 to 1: how much the last box looks like the target."""
    hashes: dict[str, str]
    """The SHA-256 of each model used, by name."""

    def __init__(self, method: str | Settings = "fast") -> None:
        self.settings = method if isinstance(method, Settings) else method_settings(method)
        self.confidence, self.hashes = 0.0, {}
        self._network = None
        self._started = False
        if self.settings.layers:
            from keepsight.models.resnet import ResNetMaps

            self._network = ResNetMaps(self.settings.layers)
            self.hashes = self._network.hashes

    def init(self, image: Image, box: Sequence[float]) -> None:
        """Start on the target in `box`. Call it again at any time to correct the follower or to change the target."""
        image = checked_image(image)
        visible = visible_part(checked_box(box), image)
        self._frame_size = np.array(image.shape[1::-1], float)
        self._centre, self._size = visible[:2] + visible[2:] / 2, np.maximum(visible[2:], _SMALLEST)
        self._share = visible[2:] / self._size
        self._velocity = np.zeros(2)
        self._model = TargetModel(image, self._centre, self._size, self.settings, self._network)
        self._judge = confidence.Judge(self._model.look(image, self._centre, self._size))
        self._camera = CameraShift(image) if self.settings.predicts else None
        self._search: Search | None = None
        self._started, self.confidence = True, 1.0

    def update(self, image: Image) -> tuple[bool, Box]:
        """Return whether the target is held in the next frame, and its box: the best guess while it is lost."""
        if not self._started:
            raise InputError("the follower has no target yet: call init(image, box) before update(image)")
        image = checked_image(image)
        carried = self._carry(image)
        expected = self._in_frame(carried + _MOMENTUM * self._velocity)
        sighting = self._model.look(image, expected, self._size)
        quality = self._judge.quality(sighting)
        held = quality >= (confidence.FOUND if self._search else confidence.LOST)
        if not self.settings.recovers:
            self._accept(sighting, quality, carried, trust=1)
        elif held:
            self._accept(sighting, quality, carried, self._judge.trust(quality))
        elif found := self._find_elsewhere(image, expected):
            held, quality, self._velocity = True, self._judge.quality(found), np.zeros(2)
            self._accept(found, quality, found.centre, self._judge.trust(quality))
        else:
            self._centre = self._in_frame(sighting.centre) if quality > _FAINT else expected
            self._velocity *= 0.97
            self._judge.lost(quality)
        self.confidence = self._judge.confidence
        self._debug = (quality, sighting.peak, sighting.likeness, sighting.first_likeness)
        return held, self._box()

    def _carry(self, image: Image) -> np.ndarray:
        """Where the target is in this frame if only the camera moved, or the frame changed its size."""
        if (scale := image.shape[1::-1] / self._frame_size).tolist() != [1, 1]:
            self._centre, self._size, self._velocity = self._centre * scale, self._size * scale, self._velocity * scale
            self._frame_size = np.array(image.shape[1::-1], float)
        return self._centre + self._camera(image) if self._camera else self._centre

    def _accept(self, sighting: Sighting, quality: float, carried: np.ndarray, trust: float) -> None:
        centre, size = self._model.learn(sighting, self._size, trust)
        self._centre, self._size = self._in_frame(centre), np.maximum(np.minimum(size, self._frame_size), _SMALLEST)
        if self.settings.predicts:
            self._velocity += _VELOCITY_RATE * trust * (sighting.centre - carried - self._velocity)
        self._judge.held(sighting, quality)
        self._search = None

    def _find_elsewhere(self, image: Image, expected: np.ndarray) -> Sighting | None:
        """Look in a few more places, and then closely at the best of them."""
        self._search = self._search or Search()
        places = self._search.places(expected, float(np.sqrt(self._size.prod())), self._frame_size)
        best = max((self._model.look(image, place, self._size) for place in places), key=self._judge.quality)
        if self._judge.quality(best) < _FAINT:
            return None
        best = self._model.look(image, self._in_frame(best.centre), self._size)
        return best if self._judge.quality(best) >= confidence.FOUND_ELSEWHERE else None

    def _in_frame(self, point: np.ndarray) -> np.ndarray:
        return np.minimum(np.maximum(point, 0), self._frame_size)

    def _box(self) -> Box:
        centre, size = self._model.outline.around(self._centre, self._size)
        (x, y), (width, height) = centre.tolist(), (size * self._share).tolist()
        return x - width / 2, y - height / 2, width, height
