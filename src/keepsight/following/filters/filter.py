"""The correlation filter that finds the target's position."""

import numpy as np
from scipy import fft

from keepsight.following.filters import solver
from keepsight.following.filters.patches import wrapped_axis
from keepsight.following.filters.weights import AdaptiveWeight, BoxWeight
from keepsight.following.settings import Settings


class PositionFilter:
    """BiCF, or BAWCF if the settings ask for the adaptive weight. Sizes and shifts are (x, y) in cells."""

    def __init__(self, features: np.ndarray, target: np.ndarray, settings: Settings) -> None:
        """Learn from the features of a patch centred on a target of the given size."""
        self.settings = settings
        cells = features.shape[-1]
        bell = np.exp(-0.5 * (wrapped_axis(cells) / float(np.sqrt(target.prod()) / 16)) ** 2)
        self.label = np.ascontiguousarray(fft.rfft2(np.outer(bell, bell)).real)
        self.weight = AdaptiveWeight(cells, target, settings) if settings.adaptive else BoxWeight(cells, target)
        self.appearance = self.solved_appearance = fft.rfft2(features)
        self.frames = 0
        self.spectrum, _ = solver.solve(
            self.appearance, self.appearance, self.appearance, self.label, 0, settings.penalties, self.weight.cost
        )

    def respond(self, sample: np.ndarray) -> np.ndarray:
        """Return the response's spectrum for a sample's spectrum; a target that has not moved peaks at (0, 0)."""
        return solver.correlate(self.spectrum, sample)

    def learn(self, sample: np.ndarray, trust: float) -> None:
        """Blend in the spectrum of a sample centred on the target, at the share ``trust`` of the usual rate."""
        rate = max(self.settings.rate, 1 / (self.frames + self.settings.first_weight))
        self.appearance = self.appearance + (sample - self.appearance) * (rate * trust)
        self.frames += 1
        if self.frames % self.settings.solve_every == 0:
            self._solve()

    def _solve(self) -> None:
        old_appearance, old_spectrum = self.solved_appearance, self.spectrum
        self.solved_appearance = self.appearance
        self.spectrum, _ = solver.solve(
            self.appearance, old_appearance, old_spectrum, self.label,
            self.settings.gamma, self.settings.penalties, self.weight.cost,
        )  # fmt: skip
        if isinstance(self.weight, AdaptiveWeight):
            self.weight.advance(solver.incongruity(self.spectrum, old_spectrum, self.appearance, old_appearance))


def recentre(spectrum: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Return the spectrum of a sample moved so that what lay ``shift`` cells from its centre is centred."""
    rows, columns = spectrum.shape[-2:]
    turn_x, turn_y = (2j * np.pi / rows * shift).astype(np.complex64)
    return spectrum * np.outer(np.exp(wrapped_axis(rows) * turn_y), np.exp(np.arange(columns, dtype="f4") * turn_x))
