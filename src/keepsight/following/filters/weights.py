"""The spatial weight w, which keeps the filter on the target: BiCF's hard box, or BAWCF's adaptive bowl."""

import math
import statistics
from collections import deque

import numpy as np

from keepsight.following.filters.patches import centred_axis
from keepsight.following.settings import Settings

LAMBDA = 0.01
TAU = 3
_RECOVERY = 0.1
"""The w step can only lower the weight, so each frame draws it this far back to the bowl."""


class BoxWeight:
    """A fixed weight: next to nothing on the target's cells and huge elsewhere."""

    def __init__(self, cells: int, target: np.ndarray) -> None:
        """``target`` is the target's width and height in cells."""
        across, down = (np.abs(centred_axis(cells)) <= max(side / 2, 0.5) for side in target)
        self.values = np.where(np.outer(down, across), np.float32(1e-3), np.float32(1e5))

    def cost(self, spatial_filter: np.ndarray | None) -> np.ndarray:
        """Return λw²/N."""
        return self.values**2 * (LAMBDA / self.values.size)


class AdaptiveWeight:
    """A soft weight that eases where the filter needs energy, and keeps its trend as far as the inertia α allows."""

    def __init__(self, cells: int, target: np.ndarray, settings: Settings) -> None:
        """``target`` is the target's width and height in cells."""
        self.settings = settings
        across, down = (np.abs(centred_axis(cells) / float(side / 2)) ** settings.bowl_power for side in target)
        self.bowl = self.values = self.expected = self.earlier = 0.1 + 4.9 * (down[:, None] + across)
        self.energy_scale = 0.0
        """H is measured in tenths of the first filter's highest energy, so that κ suits any features."""
        self.errors: deque[float] = deque(maxlen=30)

    def cost(self, spatial_filter: np.ndarray | None) -> np.ndarray:
        """Take the w step for this filter, if there is one, and return the cost per cell of the filter's energy."""
        self.values = self.expected
        if spatial_filter is not None:
            energy = np.einsum("dij,dij->ij", spatial_filter, spatial_filter)
            self.energy_scale = self.energy_scale or 10 / (float(energy.max()) + 1e-20)
            kappa = self.settings.kappa
            self.values = kappa * self.expected / (kappa + LAMBDA * self.energy_scale * energy)
        return self.settings.stiffness * self.values**2

    def advance(self, incongruity: float) -> None:
        """Predict the next frame's weight, w̃ = w + α(w − w'), drawn back towards the bowl so that it cannot decay."""
        self.errors.append(incongruity)
        alpha = inertia(incongruity / (statistics.median(self.errors) + 1e-20), self.settings)
        trend = self.values + alpha * (self.values - self.earlier)
        self.expected = np.maximum(trend + _RECOVERY * (self.bowl - self.values), 0)
        self.earlier = self.values


def inertia(error: float, settings: Settings) -> float:
    """Return α for an incongruity given in units of its recent median: near 1 when calm, lower in a sudden change."""
    calm = 0.5 - 0.5 * math.tanh(settings.slope * (error - TAU) / 2)
    return settings.least_inertia + (1 - settings.least_inertia) * calm
