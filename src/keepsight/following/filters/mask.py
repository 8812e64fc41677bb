"""Which cells belong to the target, by a linear classifier on the filter's features that is learned as it goes.

It tells apart what colour cannot, such as dark trousers from their shadow, and it does not care where in the box a
part lies, so it still knows a target that has turned or bent.
"""

import cv2
import numpy as np

from keepsight.following.filters.colours import GRID, HALF, SHARES, TARGET_CHANCE
from keepsight.following.filters.patches import CELL, centred_axis

_SIDE = GRID // 2
_SHARES = SHARES.reshape(2, _SIDE, 2, _SIDE, 2).sum(axis=(2, 4)).reshape(2, -1)
_RATE = 0.03
_FIRST = 0.2
"""The weight of the first frame, which is never forgotten, against that of all later ones."""
_RIDGE = 0.05


def on_grid(features: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Resample channels x cells x cells in and around a box, in patch pixels, as channels x points with a bias."""
    cells = np.arange(features.shape[-1])
    places = (centre[:, None] + centred_axis(_SIDE) * size[:, None] / HALF) / CELL - 0.5
    across, down = np.maximum(1 - np.abs(np.clip(places, 0, cells[-1])[..., None] - cells), 0).astype(np.float32)
    points = (down @ features @ across.T).reshape(len(features), -1)
    return np.concatenate([points, np.full((1, _SIDE**2), 10, np.float32)])


class MaskModel:
    """Ridge regression to 1 in the box and 0 around it. Samples come from `on_grid`."""

    def __init__(self, sample: np.ndarray) -> None:
        self.gram, self.moment = _terms(sample)
        self.first_gram = _FIRST * self.gram + _RIDGE * np.eye(len(sample), dtype=np.float32)
        self.first_moment = _FIRST * self.moment
        self._solve()

    def learn(self, sample: np.ndarray, trust: float) -> None:
        """Blend a sample in, at the share ``trust`` of the usual rate."""
        gram, moment = _terms(sample)
        self.gram += _RATE * trust * (gram - self.gram)
        self.moment += _RATE * trust * (moment - self.moment)
        self._solve()

    def similarity(self, sample: np.ndarray) -> float:
        """How much more like the target the box is than its surroundings, from 0 to 1."""
        inside, outside = _SHARES @ np.clip(self.weights @ sample, 0, 1)
        return max(float(inside - outside), 0)

    def profiles(self, sample: np.ndarray) -> np.ndarray:
        """As `ColourModel.profiles`."""
        chance = cv2.resize((self.weights @ sample).reshape(_SIDE, _SIDE), (GRID, GRID))
        mask = np.clip((chance - TARGET_CHANCE) / (1 - TARGET_CHANCE), 0, 1)
        box = slice(GRID // 2 - HALF, GRID // 2 + HALF)
        return np.array([mask[box].mean(axis=0), mask[:, box].mean(axis=1)])

    def _solve(self) -> None:
        self.weights = np.linalg.solve(self.gram + self.first_gram, self.moment + self.first_moment)


def _terms(sample: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    weighted = sample * np.sqrt(_SHARES.sum(axis=0))
    return weighted @ weighted.T, sample @ _SHARES[0]
