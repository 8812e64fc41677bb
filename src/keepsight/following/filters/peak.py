"""The peak of a response, between its cells."""

import numpy as np

from keepsight.jit import kernel

_LONGEST_STEP = 0.3
"""In cells."""


def refine_peak(spectrum: np.ndarray, row: int, column: int) -> tuple[np.ndarray, float]:
    """Return the (x, y) shift and height of the peak near a cell, by Newton steps on the response's Fourier series."""
    x, y, height = _climb(spectrum, float(column), float(row))
    cells = len(spectrum)
    return (np.array([x, y]) + cells / 2) % cells - cells / 2, height


@kernel(fastmath=True)
def _climb(spectrum: np.ndarray, start_x: float, start_y: float) -> tuple[float, float, float]:
    """A narrow peak is not concave half a cell away, so steps are short, and go uphill where Newton's would not."""
    x, y, height = start_x, start_y, 0.0
    for _ in range(5):
        height, dx, dy, dxx, dxy, dyy = _derivatives(spectrum, x, y)
        determinant = dxx * dyy - dxy * dxy
        if determinant > 0 and dxx < 0:
            step_x, step_y = (dxy * dy - dyy * dx) / determinant, (dxy * dx - dxx * dy) / determinant
        else:
            step_x, step_y = 1e6 * dx, 1e6 * dy
        shortened = _LONGEST_STEP / max(np.hypot(step_x, step_y), _LONGEST_STEP)
        x, y = x + step_x * shortened, y + step_y * shortened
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
