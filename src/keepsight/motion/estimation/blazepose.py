"""Google's BlazePose: one network finds people, a second places joints in a square around one of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

FINDER_SIZE, JOINTS_SIZE = 224, 256
MARGIN = 1.25  # the networks were trained on squares this much larger than the body's circle
MIN_SCORE = 0.5
COCO = np.array([0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28])
"""Where COCO's 17 joints are among BlazePose's 39 points."""
HIPS, CROWN = 33, 34  # two further points, which frame the body
HEAT_RADIUS = 3

Network = Callable[[np.ndarray], Sequence[np.ndarray]]


class Region(NamedTuple):
    """The circle around a body, in pixels: its centre between the hips, and the vector from there past the head."""

    centre: np.ndarray
    up: np.ndarray

    @property
    def radius(self) -> float:
        return float(np.hypot(*self.up))

    @classmethod
    def around(cls, box: np.ndarray) -> "Region":
        """The region of an upright person who fills the box x1 y1 x2 y2."""
        return cls((box[:2] + box[2:]) / 2, np.array([0.0, -0.55 * max(box[2:] - box[:2])]))

    def turn_from(self, other: "Region") -> float:
        """Degrees, from 0 to 180, between the two regions' directions."""
        return abs(float(np.angle(complex(*self.up) * complex(*other.up).conjugate(), deg=True)))

    def is_near(self, other: "Region") -> bool:
        """Whether two regions have about the same place, size and direction."""
        small, large = sorted((self.radius, other.radius))
        apart = np.hypot(*(self.centre - other.centre))
        return bool(apart < 0.35 * large and small > 0.6 * large and self.turn_from(other) < 60)

    def to_image(self, size: int) -> np.ndarray:
        """The 2 x 3 map from an upright square of `size` pixels around the region into the image."""
        x, y = self.up * (2 * MARGIN / size)
        turn = np.array([[-y, -x], [x, -y]])
        return np.column_stack([turn, self.centre - turn.sum(axis=1) * size / 2])


class Body(NamedTuple):
    """What the joint network says about one region.

    Attributes:
        score: the probability that a person is there.
        points: 17 x 2 pixels, in COCO's order.
        visibility: 17 probabilities that the joint is in the picture and not covered, as the network claims.
        heat: 17 heat-map peaks at the joints, from 0 to 1: how much each spot looks like its joint.
        region: where to look in the next frame.
    """

    score: float
    points: np.ndarray
    visibility: np.ndarray
    heat: np.ndarray
    region: Region


def _anchors() -> np.ndarray:
    """The finder's 2254 anchor centres, in pixels of its input."""
    layers = []
    for stride, per_cell in ((8, 2), (16, 2), (32, 6)):
        centres = np.arange(stride / 2, FINDER_SIZE, stride)
        layers.append(np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2).repeat(per_cell, axis=0))
    return np.concatenate(layers)


def _cut(image: np.ndarray, to_image: np.ndarray, size: int, border: int) -> np.ndarray:
    """A batch of one RGB square, with values from 0 to 1."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    square = cv2.warpAffine(image, to_image, (size, size), flags=flags, borderMode=border)
    return np.multiply(cv2.cvtColor(square, cv2.COLOR_BGR2RGB), np.float32(1 / 255))[None]


def _sharpen(points: np.ndarray, heat_maps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Move each of 39 points to the centre of the heat around it, where that is clear. Also return the peaks."""
    size = len(heat_maps)
    cell = JOINTS_SIZE / size
    cells = (points / cell).astype(int)[:, :, None] + np.arange(-HEAT_RADIUS, HEAT_RADIUS + 1)
    inside, (xs, ys) = (cells >= 0) & (cells < size), cells.clip(0, size - 1).transpose(1, 0, 2)
    heat = expit(heat_maps[ys[:, :, None], xs[:, None, :], np.arange(len(points))[:, None, None]])
    heat *= inside[:, 1, :, None] & inside[:, 0, None, :]
    peaks = heat.max(axis=(1, 2))
    moments = np.column_stack([(heat.sum(axis=1) * xs).sum(axis=1), (heat.sum(axis=2) * ys).sum(axis=1)])
    centres = moments * cell / np.maximum(heat.sum(axis=(1, 2)), 1e-9)[:, None]
    return np.where(peaks[:, None] >= MIN_SCORE, centres, points), peaks


class BlazePose:
    """Both networks, with the geometry around them. It keeps no state between frames."""

    def __init__(self, finder: Network, joints: Network) -> None:
        self._finder, self._joints = finder, joints
        self._anchors = _anchors()

    def find(self, image: np.ndarray) -> list[Region]:
        """A region for each person in a BGR image, the surest first."""
        height, width = image.shape[:2]
        scale = max(height, width) / FINDER_SIZE
        corner = (np.array([width, height]) - max(height, width)) / 2
        square = _cut(image, np.column_stack([np.eye(2) * scale, corner]), FINDER_SIZE, cv2.BORDER_CONSTANT)
        offsets, logits = self._finder(square * 2 - 1)
        scores = expit(logits.ravel())
        kept = np.flatnonzero(scores >= MIN_SCORE)
        kept = kept[np.argsort(-scores[kept])]
        offsets, scores = offsets[0, kept].reshape(-1, 6, 2), scores[kept]
        face_sizes, points = offsets[:, 1].mean(axis=1), offsets + self._anchors[kept, None]
        regions, free = [], np.ones(len(kept), bool)
        for best in range(len(kept)):
            if free[best]:
                same_face = free & (np.hypot(*(points[:, 0] - points[best, 0]).T) <= 0.6 * abs(face_sizes[best]))
                hips, crown = np.average(points[same_face, 2:4], axis=0, weights=scores[same_face]) * scale + corner
                regions.append(Region(hips, crown - hips))
                free &= ~same_face
        return regions

    def body(self, image: np.ndarray, region: Region) -> Body:
        """The joints of the person in a region of a BGR image."""
        to_image = region.to_image(JOINTS_SIZE)
        values, score, heat_maps = self._joints(_cut(image, to_image, JOINTS_SIZE, cv2.BORDER_REPLICATE))
        values = values.reshape(-1, 5).astype(np.float64)
        points, peaks = _sharpen(values[:, :2], heat_maps[0])
        points = points @ to_image[:, :2].T + to_image[:, 2]
        visibility = expit(values[COCO, 3:].min(axis=1))
        following = Region(points[HIPS], points[CROWN] - points[HIPS])
        return Body(float(score.item()), points[COCO], visibility, peaks[COCO], following)
