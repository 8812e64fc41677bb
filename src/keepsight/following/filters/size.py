"""A one-dimensional correlation filter over sizes or shapes (Danelljan et al.'s DSST)."""

import cv2
import numpy as np

from keepsight.following.filters.hog import fhog
from keepsight.following.filters.patches import CELL, centred_axis

_REGULARISER = 0.01
_AREA = 512
"""Pixels in each sample."""
_SIGMA = 17 / 16
"""The label's width, in rungs."""


class SizeFilter:
    """Finds how far the target has stretched along one direction in log (width, height)."""

    def __init__(self, grey: np.ndarray, target: np.ndarray, direction: tuple[int, int], rungs: int, step: float):
        """Learn a ladder of sizes, a factor ``step`` apart, around the ``target`` size in the middle of a grey patch.

        A ``direction`` of (1, 1) is scale, and (1, -1) is aspect ratio.
        """
        self.direction = np.array(direction) * np.log(step)
        self.rungs = centred_axis(rungs)
        width, height = np.round(target * np.sqrt(_AREA / target.prod()) / CELL).astype(int) * CELL
        self.shape = (rungs, height, width)
        steps = np.exp(self.rungs[:, None] * self.direction) * target / (width, height)
        grid = np.array(np.meshgrid(centred_axis(width), centred_axis(height)))
        self.across, self.down = (steps.T[..., None, None] * grid[:, None]).astype(np.float32).reshape(2, -1, width)

        # Ladders are so short that their Fourier transforms are quickest as matrices.
        self.transform = np.fft.rfft(np.eye(rungs, dtype=np.float32), axis=0)
        windowed = self.transform * np.hanning(rungs + 2)[1:-1].astype(np.float32)
        self.analysis = np.stack([windowed.real, windowed.imag], axis=1).reshape(-1, rungs).T.copy()
        self.fine = np.linspace(self.rungs[0], self.rungs[-1], 16 * (rungs - 1) + 1)
        self.series = np.exp(2j * np.pi / rungs * np.outer(self.fine - self.rungs[0], np.arange(len(windowed))))

        self.numerator, self.denominator = self._terms(self._sample(grey, np.array(grey.shape) / 2), 0, 1)

    def follow(self, grey: np.ndarray, centre: np.ndarray, nudge: np.ndarray, trust: float, rate: float) -> np.ndarray:
        """Return the change in log size for the target at ``centre``, with this direction's part of ``nudge`` added.

        The result is learned, at the share ``trust`` of ``rate``.
        """
        sample = self._sample(grey, centre)
        response = (self.series @ (np.vecdot(self.numerator, sample) / (self.denominator + _REGULARISER))).real
        rung = float(self.fine[response.argmax()]) if response.max() > 0.01 else 0.0
        rung = trust * rung + float(nudge @ self.direction / (self.direction @ self.direction))
        rate *= trust
        numerator, denominator = self._terms(sample, rung, rate)
        self.numerator *= 1 - rate
        self.numerator += numerator
        self.denominator = (1 - rate) * self.denominator + denominator
        return rung * self.direction

    def _sample(self, grey: np.ndarray, centre: np.ndarray) -> np.ndarray:
        """The ladder's spectrum, frequencies x features."""
        across, down = self.across + float(centre[0] - 0.5), self.down + float(centre[1] - 0.5)
        ladder = cv2.remap(grey, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        features = fhog(ladder.reshape(self.shape)).reshape(len(self.rungs), -1)
        return (features.T @ self.analysis).view(np.complex64).T.copy()

    def _terms(self, sample: np.ndarray, rung: float, rate: float) -> tuple[np.ndarray, np.ndarray]:
        label = self.transform @ np.exp(-0.5 * ((self.rungs - rung) / _SIGMA) ** 2)
        return sample * (rate * label.conj()[:, None]), rate * np.vecdot(sample, sample).real
