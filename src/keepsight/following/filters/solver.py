"""The ADMM solver of BiCF and BAWCF. Spectra are unnormalised real FFTs, channels x n x (n/2 + 1).

With N = n² cells, appearance x, the previous frame's x' and f', and spatial weight w, it minimises over f

    Σ_d ‖y − f_d ⋆ x_d‖² + (λ/N) Σ_d ‖w·f_d‖² + γ Σ_d ‖(f_d − f'_d) ⋆ (x_d + x'_d)‖²
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import fft

from keepsight.jit import kernel
from keepsight.types import Array

TOLERANCE = 1e-3
"""The solver stops once ‖f − g‖ is this share of ‖f‖."""


def solve(
    appearance: Array,
    previous_appearance: Array,
    previous_filter: Array,
    label: Array,
    gamma: float,
    penalties: Sequence[float],
    spatial_cost: Callable[[Array | None], Array],
) -> tuple[Array, Array]:
    """Return the filter's spectrum f̂ and its spatial copy g.

    ``label`` is the real spectrum of y, and ``penalties`` holds μ for each iteration. ``spatial_cost`` is the
    w step: given the latest g (None at first), it returns λw²/N.
    """
    numerator, denominator = np.empty_like(appearance), np.empty_like(appearance)
    x, old_x, old_f = map(_rows, (appearance, previous_appearance, previous_filter))
    _normal_equations(x, old_x, old_f, label.ravel(), np.float32(gamma), _rows(numerator), _rows(denominator))
    spectrum, mixed = np.empty_like(appearance), np.zeros_like(appearance)
    copy_spectrum = np.zeros_like(appearance)
    copy, last_mu = None, 0.0
    for iteration, mu in enumerate(penalties):
        terms = map(_floats, (numerator, denominator, copy_spectrum, mixed, spectrum))
        residual = _filter_step(np.float32(last_mu), np.float32(mu), *terms)
        if copy is not None and (iteration == len(penalties) - 1 or residual < TOLERANCE**2):
            break
        gain = 1 / (spatial_cost(copy) + np.float32(mu))
        copy = fft.irfft2(mixed)
        copy *= gain
        copy_spectrum, last_mu = fft.rfft2(copy), mu
    assert copy is not None
    return spectrum, copy


def _floats(spectrum: Array) -> Array:
    return spectrum.view(np.float32).reshape(-1)


def _rows(spectrum: Array) -> Array:
    """View a spectrum as one row per channel, real and imaginary parts alternating."""
    return spectrum.view(np.float32).reshape(len(spectrum), -1)


@kernel(fastmath=True)
def _normal_equations(
    x: Array, old_x: Array, old_f: Array, y: Array, gamma: np.float32, top: Array, bottom: Array
) -> None:
    """Fill in x̂ŷ + γUf̂' and |x̂|² + γU, where U = |x̂ + x̂'|²."""
    for d in range(len(x)):
        for i in range(len(y)):
            re, im = 2 * i, 2 * i + 1
            both = gamma * ((x[d, re] + old_x[d, re]) ** 2 + (x[d, im] + old_x[d, im]) ** 2)
            top[d, re] = x[d, re] * y[i] + both * old_f[d, re]
            top[d, im] = x[d, im] * y[i] + both * old_f[d, im]
            bottom[d, re] = bottom[d, im] = x[d, re] ** 2 + x[d, im] ** 2 + both


@kernel(fastmath=True)
def _filter_step(
    last_mu: np.float32, mu: np.float32, top: Array, bottom: Array, g: Array, mixed: Array, f: Array
) -> float:
    """Update the multiplier and f̂ in place, keeping ``mixed`` = μf̂ + ζ̂; return ‖f − g‖² / ‖f‖²."""
    gap = norm = np.float32(0)
    for i in range(len(f)):
        multiplier = mixed[i] - last_mu * g[i]
        f[i] = (top[i] + mu * g[i] - multiplier) / (bottom[i] + mu)
        mixed[i] = mu * f[i] + multiplier
        gap += (f[i] - g[i]) ** 2
        norm += f[i] ** 2
    return float(gap) / (float(norm) + 1e-30)


def correlate(filter_spectrum: Array, sample: Array) -> Array:
    """Return the spectrum of the response Σ_d f_d ⋆ z_d."""
    response = np.zeros(sample.shape[1:], np.complex64)
    _correlate(_rows(filter_spectrum), _rows(sample), _floats(response))
    return response


@kernel(fastmath=True)
def _correlate(f: Array, z: Array, out: Array) -> None:
    for d in range(len(f)):
        for i in range(len(out) // 2):
            re, im = 2 * i, 2 * i + 1
            out[re] += f[d, re] * z[d, re] + f[d, im] * z[d, im]
            out[im] += f[d, re] * z[d, im] - f[d, im] * z[d, re]


def incongruity(f: Array, old_f: Array, x: Array, old_x: Array) -> float:
    """Return ε = Σ_d ‖(f_d − f'_d) ⋆ (x_d + x'_d)‖² from the four spectra."""
    power = np.zeros(f.shape[1:], np.float32)
    _incongruity(_rows(f), _rows(old_f), _rows(x), _rows(old_x), power.reshape(-1))
    mirrored = power[:, 1:-1].sum()  # the real FFT leaves out these columns' twins
    return float(power.sum() + mirrored) / len(power) ** 2


@kernel(fastmath=True)
def _incongruity(f: Array, old_f: Array, x: Array, old_x: Array, power: Array) -> None:
    for d in range(len(f)):
        for i in range(len(power)):
            re, im = 2 * i, 2 * i + 1
            change = (f[d, re] - old_f[d, re]) ** 2 + (f[d, im] - old_f[d, im]) ** 2
            power[i] += change * ((x[d, re] + old_x[d, re]) ** 2 + (x[d, im] + old_x[d, im]) ** 2)
