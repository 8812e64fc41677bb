"""The correlation filter that finds the target's position."""

import numpy as np
from scipy import fft

from keepsight.following import solver
from keepsight.following.patches import wrapped_axis
from keepsight.following.settings import Settings
from keepsight.following.weights import AdaptiveWeight, BoxWeight
from keepsight.jit import kernel


class PositionFilter:
    """BiCF, or BAWCF if the settings ask for the adaptive weight. Sizes and shifts are (x, y) in cells."""

    def __init__(self, features: np.ndarray, target: np.ndarray, settings: Settings) -> None:
        """Learn from the features of a patch centred on a target of the given size."""
        self.settings = settings
        cells = features.shape[-1]
        bell = np.exp(-0.5 * (wrapped_axis(cells) / float(np.sqrt(target.prod()) * settings.sigma)) ** 2)
        self.label = np.ascontiguousarray(fft.rfft2(np.outer(bell, bell)).real)
        self.weight = AdaptiveWeight(cells, target, settings) if settings.adaptive else BoxWeight(cells, target)
        self.appearance = fft.rfft2(features)
        self.spectrum, _ = solver.solve(
            self.appearance, self.appearance, self.appearance, self.label, 0, settings.penalties, self.weight.cost
        )

    def respond(self, sample: np.ndarray) -> np.ndarray:
        """Return the response's spectrum for a sample's spectrum; a target that has not moved peaks at (0, 0)."""
        return solver.correlate(self.spectrum, sample)

    def learn(self, sample: np.ndarray, rate: float) -> None:
        """Blend the spectrum of a sample centred on the target into the appearance, and solve for the filter."""
        old_appearance, old_spectrum = self.appearance, self.spectrum
        self.appearance = sample - old_appearance
        self.appearance *= rate
        self.appearance += old_appearance
        self.spectrum, _ = solver.solve(
            self.appearance, old_appearance, old_spectrum, self.label,
            self.settings.gamma, self.settings.penalties, self.weight.cost,
        )  # fmt: skip
        if isinstance(self.weight, AdaptiveWeight):
            self.weight.advance(solver.incongruity(self.spectrum, old_spectrum, self.appearance, old_appearance))


def recentre(spectrum: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Return the spectrum of a sample moved so that what lay ``shift`` cells from its centre is centred."""
    rows, columns = spectrum.shape[-2:]
    phase = wrapped_axis(rows)[:, None] * shift[1] + np.arange(columns) * shift[0]
    return spectrum * np.exp(2j * np.pi / rows * phase).astype(np.complex64)


def refine_peak(spectrum: np.ndarray, row: int, column: int) -> tuple[np.ndarray, float]:
    """Return the (x, y) shift and height of the peak near a cell, by Newton steps on the response's Fourier series."""
    x, y, height = _climb(spectrum, float(column), float(row))
    cells = len(spectrum)
    return (np.array([x, y]) + cells / 2) % cells - cells / 2, height


@kernel(fastmath=True)
def _climb(spectrum: np.ndarray, start_x: float, start_y: float) -> tuple[float, float, float]:
    x, y, height = start_x, start_y, 0.0
    for _ in range(5):
        height, dx, dy, dxx, dxy, dyy = _derivatives(spectrum, x, y)
        determinant = dxx * dyy - dxy * dxy
        if determinant <= 0 or dxx >= 0:
            break
        x = min(max(x - (dyy * dx - dxy * dy) / determinant, start_x - 1), start_x + 1)
        y = min(max(y - (dxx * dy - dxy * dx) / determinant, start_y - 1), start_y + 1)
    return x, y, height


@kernel(fastmath=True)
def _derivatives(spectrum: np.ndarray, x: float, y: float) -> tuple[float, float, float, float, float, float]:
    """Return the series' value, gradient and Hessian at a point, leaving out the ambiguous Nyquist terms."""
    cells = len(spectrum)
    unit = 2 * np.pi / cells
    turn = np.exp(1j * unit * x)
    value = dx = dy = dxx = dxy = dyy = 0.0
    for row in range(1 - cells // 2, cells // 2):
        wave, v = np.exp(1j * unit * row * y) / cells**2, unit * row
        for column in range(cells // 2):
            term, u = spectrum[row, column] * wave * (2 if column else 1), unit * column
            value, dx, dy = value + term.real, dx - u * term.imag, dy - v * term.imag
            dxx, dxy, dyy = dxx - u * u * term.real, dxy - u * v * term.real, dyy - v * v * term.real
            wave *= turn
    return value, dx, dy, dxx, dxy, dyy
