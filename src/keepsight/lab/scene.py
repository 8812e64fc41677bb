"""Bouncing balls with exact truth, their pictures, and a simulated detector."""

from typing import NamedTuple

import cv2
import numpy as np

from keepsight.lab.settings import LabSettings
from keepsight.metrics.overlaps import Trajectories
from keepsight.types import Array, Image

FALSE = -1
"""Stands in for the ball of a false detection."""
_SPEED_SPREAD = 0.35
_BACKGROUND = 30
_SCORE = 0.9
_LOOK_SIZE = 16
_LOOK_NOISE = {"distinct": 0.2, "identical": 0.2, "noisy": 2.0}
"""The length of the noise in a detection's appearance vector, beside the ball's own vector of length 1."""


class Scene(NamedTuple):
    boxes: Array
    """Frames x balls x 4: x1 y1 x2 y2."""
    field: int
    textures: Array
    """Balls x side x side grey levels, a little wider than a ball."""

    def truth(self) -> Trajectories:
        frames, balls = np.indices(self.boxes.shape[:2]).reshape(2, -1) + 1
        return Trajectories(frames, balls, self.boxes.reshape(-1, 4))

    def picture(self, frame: int) -> Image:
        """A grey picture of a frame, counted from 0, with each ball at its exact place between pixels."""
        image = np.full((self.field, self.field), _BACKGROUND, np.float32)
        for (left, top, right, bottom), surface in zip(self.boxes[frame], self.textures, strict=True):
            x, y = max(0, int(left)), max(0, int(top))
            patch = image[y : int(bottom) + 1, x : int(right) + 1]
            offset = np.array([y - top, x - left], np.float32)
            down, across = np.indices(patch.shape, np.float32) + offset[:, None, None]
            radius = (right - left) / 2
            cover = np.clip(radius + 0.5 - np.hypot(across + 0.5 - radius, down + 0.5 - radius), 0, 1)
            patch += cover * (cv2.remap(surface, across + 2, down + 2, cv2.INTER_CUBIC) - patch)
        return np.clip(image.round(), 0, 255).astype(np.uint8)


class Detections(NamedTuple):
    """The detections on one frame, in random order."""

    boxes: Array
    """N x 5: x1 y1 x2 y2 score."""
    balls: Array
    looks: Array | None


def texture(rng: np.random.Generator, side: int) -> Array:
    """A square of smooth blotches a few pixels wide, with grey levels from 60 to 255."""
    noise = cv2.GaussianBlur(rng.normal(size=(side, side)).astype(np.float32), (0, 0), 1.5)
    return np.clip(160 + 45 * noise / noise.std(), 60, 255)


def make_scene(settings: LabSettings, seed: int) -> Scene:
    """Balls that start anywhere, fly straight through each other, and bounce off the walls."""
    rng = np.random.default_rng([seed, 0])
    balls, room = settings.balls or 5, settings.field - settings.size
    starts, angles = rng.uniform(0, room, (balls, 2)), rng.uniform(0, 2 * np.pi, balls)
    speeds = (1.9 if settings.speed is None else settings.speed) * (1 + rng.uniform(-1, 1, balls) * _SPEED_SPREAD)
    velocities = speeds[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    unfolded = starts + np.arange(settings.frames)[:, None, None] * velocities
    return scene_along(room - np.abs(unfolded % (2 * room) - room), settings, rng)


def scene_along(corners: Array, settings: LabSettings, rng: np.random.Generator) -> Scene:
    """A scene from frames x balls x 2 top left corners."""
    side, balls = settings.size + 5, corners.shape[1]
    plain = settings.texture == "plain"
    textures = np.array([np.full((side, side), 200) if plain else texture(rng, side) for _ in range(balls)], np.float32)
    return Scene(np.concatenate([corners, corners + settings.size], axis=2), settings.field, textures)


def detect(scene: Scene, settings: LabSettings, seed: int) -> list[Detections]:
    """Each fault has its own random numbers, so changing one leaves the others as they were."""
    shake, drop, invent, look_noise, shuffle = np.random.default_rng([seed, 1]).spawn(5)
    frames, balls = scene.boxes.shape[:2]
    shaken = scene.boxes + np.tile(shake.normal(0, settings.jitter or 0, (frames, balls, 2)), 2)
    seen = drop.random((frames, balls)) >= (settings.miss_rate or 0)
    own_looks = look_noise.normal(size=(balls, _LOOK_SIZE))
    own_looks = own_looks[[0] * balls] if settings.looks == "identical" else own_looks
    detections = []
    for boxes, visible in zip(shaken, seen, strict=True):
        corners = invent.uniform(0, scene.field - settings.size, (invent.poisson(settings.false_boxes), 2))
        found = np.vstack([boxes[visible], np.hstack([corners, corners + settings.size])])
        owners = np.concatenate([np.flatnonzero(visible), np.full(len(corners), FALSE)])
        order = shuffle.permutation(len(found))
        looks = None
        if settings.looks != "none":
            looks = np.vstack([own_looks[visible], look_noise.normal(size=(len(corners), _LOOK_SIZE))])[order]
            looks += look_noise.normal(0, _LOOK_NOISE[settings.looks], looks.shape)
        scored = np.column_stack([found[order], np.full(len(found), _SCORE)])
        detections.append(Detections(scored, owners[order], looks))
    return detections
