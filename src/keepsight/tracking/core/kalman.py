"""The position-velocity Kalman filter for one coordinate. A box uses four: centre x, centre y, width and height.

A filter is one record of an array of `FILTER`. The functions work in place, from Python or from Numba code, in any
consistent units of length and time.
"""

from keepsight.jit import kernel
from keepsight.tracking.core.compiled import Record, struct

FILTER = struct(position="f8", velocity="f8", position_var="f8", covariance="f8", velocity_var="f8")

_inlined = kernel(fastmath={"arcp", "contract"}, forceinline=True)


@_inlined
def start(state: Record, position: float, position_var: float, velocity_var: float) -> None:
    """Begin at a measured position, with an unknown velocity around zero."""
    state.position, state.velocity = position, 0.0
    state.position_var, state.covariance, state.velocity_var = position_var, 0.0, velocity_var


@_inlined
def predict(state: Record, step: float, noise: float) -> None:
    """Advance by ``step`` under white acceleration: the velocity's variance grows by ``noise`` per unit of time."""
    state.position += step * state.velocity
    state.position_var += step * (2 * state.covariance + step * (state.velocity_var + step * noise / 3))
    state.covariance += step * (state.velocity_var + step * noise / 2)
    state.velocity_var += step * noise


@_inlined
def correct(state: Record, position: float, variance: float) -> float:
    """Take in a position measured with ``variance``, and return the innovation: measured minus predicted."""
    innovation = position - state.position
    weight = 1 / (state.position_var + variance)
    position_gain, velocity_gain = state.position_var * weight, state.covariance * weight
    state.position += position_gain * innovation
    state.velocity += velocity_gain * innovation
    state.velocity_var -= velocity_gain * state.covariance
    state.covariance *= 1 - position_gain
    state.position_var *= 1 - position_gain
    return innovation


@_inlined
def look_back(state: Record, step: float, predicted: Record, smoothed: Record) -> None:
    """Improve a position and velocity by the `smoothed` ones a `step` later, for which `state` had `predicted`."""
    position, velocity = smoothed.position - predicted.position, smoothed.velocity - predicted.velocity
    determinant = predicted.position_var * predicted.velocity_var - predicted.covariance**2
    first = (predicted.velocity_var * position - predicted.covariance * velocity) / determinant
    second = (predicted.position_var * velocity - predicted.covariance * position) / determinant + step * first
    state.position += state.position_var * first + state.covariance * second
    state.velocity += state.covariance * first + state.velocity_var * second
