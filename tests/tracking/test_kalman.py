import numpy as np
import pytest

from keepsight.tracking.core import kalman


def test_filter_and_smoother_equal_the_matrix_equations():
    rng, noise, variance = np.random.default_rng(0), 3.0, 0.5
    states, predicted = np.zeros(10, kalman.FILTER), np.zeros(10, kalman.FILTER)
    kalman.start(states[0], 1.0, variance, 4.0)
    mean, covariance, history = np.array([1.0, 0]), np.diag([variance, 4.0]), []
    for n in range(1, 10):
        step, position = rng.uniform(0.1, 2), rng.normal()
        states[n] = states[n - 1]
        kalman.predict(states[n], step, noise)
        predicted[n] = states[n]
        kalman.correct(states[n], position, variance)

        move = np.array([[1, step], [0, 1]])
        prior = move @ covariance @ move.T + noise * np.array([[step**3 / 3, step**2 / 2], [step**2 / 2, step]])
        history.append((step, mean, move @ mean, covariance @ move.T @ np.linalg.inv(prior)))
        gain = prior[:, 0] / (prior[0, 0] + variance)
        mean, covariance = move @ mean + gain * (position - (move @ mean)[0]), prior - np.outer(gain, prior[0])
        assert states[n].tolist() == pytest.approx([*mean, *covariance[np.triu_indices(2)]])
    for n, (step, filtered, expected, gain) in reversed(list(enumerate(history))):
        kalman.look_back(states[n], step, predicted[n + 1], states[n + 1])
        mean = filtered + gain @ (mean - expected)
        assert states[n].tolist()[:2] == pytest.approx(mean)
