"""The solver and its parts against direct computation, with no Fourier transform in the references."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import fft, optimize

from keepsight.following.filters import solver, weights
from keepsight.following.filters.filter import recentre
from keepsight.following.filters.hog import fhog
from keepsight.following.filters.patches import wrapped_axis
from keepsight.following.filters.peak import refine_peak
from keepsight.following.settings import BAWCF

N, GAMMA = 6, 0.3
random = np.random.default_rng(0)
X, OLD_X, OLD_F = random.normal(size=(3, 2, N, N)).astype(np.float32) * np.float32([1, 1, 0.05])[:, None, None, None]
Y = np.exp(-np.add.outer(wrapped_axis(N) ** 2, wrapped_axis(N) ** 2))


def correlation_matrix(x):
    """Times a flattened f, this gives f ⋆ x."""
    return np.array([np.roll(x, (-i, -j), (0, 1)).ravel() for i in range(N) for j in range(N)], float)


A, B = (np.array([correlation_matrix(x) for x in each]) for each in (X, X + OLD_X))


def correlated(matrices, f):
    return np.einsum("dij,dj->di", matrices, f.reshape(2, -1))


def solved(cost, monkeypatch):
    monkeypatch.setattr(solver, "TOLERANCE", 0)
    label = np.ascontiguousarray(fft.rfft2(Y).real)
    return fft.irfft2(solver.solve(*map(fft.rfft2, (X, OLD_X, OLD_F)), label, GAMMA, [30] * 400, cost)[0])


def test_bicf_reaches_the_minimum(monkeypatch):
    cost = random.uniform(0.1, 100, (N, N)).astype(np.float32)
    for found, a, b, old_f in zip(solved(lambda _: cost, monkeypatch), A, B, OLD_F, strict=True):
        left, right = a.T @ a + GAMMA * b.T @ b, a.T @ Y.ravel() + GAMMA * b.T @ b @ old_f.ravel()
        np.testing.assert_allclose(found.ravel(), np.linalg.solve(left + np.diag(cost.ravel()), right), atol=1e-4)


def test_bawcf_reaches_the_joint_minimum_over_filter_and_weight(monkeypatch):
    settings = replace(BAWCF, bowl_power=2, stiffness=1)
    weight = weights.AdaptiveWeight(N, np.array([4, 4]), settings)
    found = solved(weight.cost, monkeypatch)
    kappa = settings.kappa / (weights.LAMBDA * weight.energy_scale)  # in the units of this objective

    def residuals(values):
        f, w = np.split(values.reshape(3, N, N), [2])
        terms = (
            correlated(A, f) - Y.ravel(),
            GAMMA**0.5 * correlated(B, f - OLD_F),
            w * f,
            kappa**0.5 * (w - weight.bowl),
        )
        return np.concatenate([term.ravel() for term in terms])

    best = optimize.least_squares(residuals, np.append(0 * X, weight.bowl).astype(float), method="lm").x
    np.testing.assert_allclose(np.append(found, weight.values), best, rtol=1e-2, atol=1e-3)
    assert (weight.values / weight.bowl).min() < 0.9


def test_incongruity_and_response_equal_direct_correlation():
    f = random.normal(size=X.shape).astype(np.float32)
    epsilon = np.sum(correlated(B, f - OLD_F) ** 2)
    assert solver.incongruity(*map(fft.rfft2, (f, OLD_F, X, OLD_X))) == pytest.approx(epsilon, rel=1e-4)
    direct = correlated(A, f).sum(axis=0)
    np.testing.assert_allclose(fft.irfft2(solver.correlate(fft.rfft2(f), fft.rfft2(X))).ravel(), direct, atol=1e-4)


def test_inertia_is_the_published_sigmoid():
    for error in (0, 1, 3, 10):
        assert weights.inertia(error, BAWCF) == pytest.approx(0.8 + 0.2 / (1 + np.exp(0.5 * (error - 3))))
    assert weights.inertia(1e30, BAWCF) == 0.8


def test_the_weight_settles_under_a_steady_filter_rather_than_decaying():
    weight, filter_ = weights.AdaptiveWeight(N, np.array([4, 4]), BAWCF), np.ones((1, N, N), np.float32)
    for _ in range(500):
        weight.cost(filter_)
        weight.advance(1.0)
    np.testing.assert_allclose(weight.values / weight.bowl, 0.1 / 1.1, rtol=1e-3)


@given(st.floats(-12, 12), st.floats(-12, 12))
@example(0.5, 0.5)
def test_the_peak_is_found_between_cells(x, y):
    narrowest = np.outer(abs(wrapped_axis(32)) < 16, np.arange(17) < 16).astype(np.complex64) * (32 / 31) ** 2
    spectrum = recentre(narrowest, -np.array([x, y]))
    shift, height = refine_peak(spectrum, *divmod(int(fft.irfft2(spectrum).argmax()), 32))
    assert [*shift, height] == pytest.approx([x, y, 1], abs=0.01)


def test_fhog_equals_its_definition():
    patch = random.integers(0, 256, (24, 32, 3), np.uint8)
    dy, dx = (2 * np.gradient(patch.astype(float), axis=axis) for axis in (0, 1))
    strongest = (dx**2 + dy**2).argmax(axis=2)[..., None]
    dx, dy = (np.take_along_axis(each, strongest, 2)[..., 0] for each in (dx, dy))
    angles = np.arctan2(dy, dx) / (np.pi / 9)
    votes = np.eye(18)[np.where(dx == 0, np.trunc(angles), np.round(angles)).astype(int) % 18]
    rows, columns = (np.maximum(1 - abs((np.arange(n) - 1.5) / 4 - np.arange(n // 4)[:, None]), 0) for n in (24, 32))
    cells = np.einsum("iy,jx,yx,yxo->ijo", rows, columns, np.hypot(dx, dy), votes)
    unsigned = cells[..., :9] + cells[..., 9:]
    norms = [np.sqrt((unsigned[i : i + 2, j : j + 2] ** 2).sum()) for i in (2, 3) for j in (2, 3)]
    clipped = np.array([np.minimum(np.concatenate([cells[3, 3], unsigned[3, 3]]) / norm, 0.2) for norm in norms])
    expected = [*clipped.sum(axis=0) / 2, *clipped[:, :18].sum(axis=1) * 0.2357]
    np.testing.assert_allclose(fhog(patch[None])[0, :, 3, 3], expected, atol=1e-3)
