"""A one-dimensional correlation filter over sizes or shapes (Danelljan et al.'s DSST)."""

import cv2
import numpy as np

from keepsight.following.hog import fhog
from keepsight.following.patches import CELL, centred_axis

REGULARISER = 0.01


class SizeFilter:
    """Finds how far the target has stretched along one direction in log (width, height)."""

    def __init__(self, target: np.ndarray, direction: tuple[int, int], samples: int, step: float, context=1.0, area=512, sigma=1/16) -> None:
        """Compare ``samples`` sizes, a factor ``step`` apart; ``target`` is the first size in patch pixels.

        A ``direction`` of (1, 1) is scale and (1, -1) is aspect ratio.
        """
        self.direction = np.array(direction) * np.log(step)
        self.rungs = centred_axis(samples)
        self.sigma = samples * sigma
        self.window = np.hanning(samples + 2)[1:-1, None].astype(np.float32)
        cells = np.clip(np.round(target * np.sqrt(area / target.prod()) / CELL), 2, 10).astype(int)
        self.shape = (samples, cells[1] * CELL, cells[0] * CELL)
        stretch = np.exp(self.rungs[:, None] * self.direction) * context
        across, down = (centred_axis(side * CELL) / (side * CELL) for side in cells)
        self.across = np.float32(np.broadcast_to(stretch[:, 0, None, None] * across, self.shape)).reshape(-1, len(across))
        self.down = np.float32(np.broadcast_to(stretch[:, 1, None, None] * down[:, None], self.shape)).reshape(-1, len(across))
        self.transform = np.fft.rfft(np.eye(samples), axis=0).astype(np.complex64)
        self.fine = np.linspace(self.rungs[0], self.rungs[-1], 16 * (samples - 1) + 1)
        self.series = np.exp(2j * np.pi * np.outer(self.fine - self.rungs[0], np.arange(samples // 2 + 1)) / samples)
        self.analysis = np.concatenate([self.transform.real, self.transform.imag]) * self.window.T
        self.numerator: np.ndarray | None = None

    def sample(self, grey: np.ndarray, centre: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return frequencies x features for the ladder of sizes around a box in a grey patch."""
        across = self.across * float(target[0]) + float(centre[0] - 0.5)
        down = self.down * float(target[1]) + float(centre[1] - 0.5)
        ladder = cv2.remap(grey, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        parts = self.analysis @ fhog(ladder.reshape(self.shape)).reshape(len(self.rungs), -1)
        spectrum = np.empty((len(parts) // 2, parts.shape[1]), np.complex64)
        spectrum.real, spectrum.imag = parts[: len(spectrum)], parts[len(spectrum) :]
        return spectrum

    def locate(self, sample: np.ndarray) -> float:
        """Return the rung, between samples, at which the target fits best."""
        response = (self.series @ (np.vecdot(self.numerator, sample) / (self.denominator + REGULARISER))).real
        return float(self.fine[response.argmax()]) if np.ptp(response) > 1e-6 else 0.0

    def learn(self, sample: np.ndarray, rung: float, rate: float) -> None:
        """Blend in a sample in which the target fits at ``rung``."""
        label = self.transform @ np.exp(-0.5 * ((self.rungs - rung) / self.sigma) ** 2)
        if self.numerator is None:
            self.numerator, self.denominator, rate = np.zeros_like(sample), 0, 1
        self.numerator *= 1 - rate
        self.numerator += sample * (rate * label.conj()[:, None])
        self.denominator = (1 - rate) * self.denominator + rate * np.vecdot(sample, sample).real
