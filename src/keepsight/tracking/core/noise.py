"""The self-tuning: how much the detector's boxes jitter and how sharply objects turn, measured while tracking.

Each axis has two numbers. `jitter` scales every variance, and moves until innovations are as large as the filters
expect. `process` is the process noise relative to the jitter, and moves until successive innovations are correlated
by a set amount: more means that the filters lag, less that they chase noise. The target is well above zero because
a detector repeats its error from one frame to the next, and it falls as the frames get further apart. Such errors
move single edges, so they show in a box's size. If the size is much steadier than the centre, the centre's
innovations are motion, and the target is low.
"""

import math

import numpy as np

from keepsight.tracking.core.compiled import WIDTH, Record, helper, struct
from keepsight.tracking.parameters import P

_SUMS = struct(count="f8", products="4f8", squares="4f8", speeds="2f8", foot="f8")
NOISE = struct(
    jitter="4f8",  # in box sizes
    process="4f8",  # jitters squared per second cubed
    speed="2f8",  # mean square, in box sizes per second
    rigidity="2f8",  # 0 if the size jitters at least as much as the centre; 1 if it is exact
    foot="f8",  # how far a box's lower edge strays from its recent level, in heights
    matches="f8",
    sums=_SUMS,  # of the matches since the last adjustment
)


def first_noise() -> np.ndarray:
    """The starting guess, as an array of one record."""
    noise = np.zeros(1, NOISE)
    noise["jitter"], noise["foot"] = P.first_jitter, P.first_foot
    noise["process"] = P.first_process, P.first_process, P.first_size_process, P.first_size_process
    return noise


@helper
def retune(noise: Record, interval: float) -> None:
    """Adjust the noise by the matches noted in its sums, which came `interval` seconds after the ones before."""
    sums = noise.sums
    if sums.count < P.least_matches:
        return
    noise.matches += sums.count
    novelty = P.settling_matches / (noise.matches + P.settling_matches)
    rate = min(P.greatest_rate / sums.count, P.learning_rate * (P.settled_rate + novelty))
    persistence = 1 / (1 + (interval / P.error_seconds) ** 2)
    for axis in range(4):
        target = P.correlation if axis < WIDTH else P.size_correlation
        target -= P.correlation_slope * math.log(noise.jitter[axis] / P.usual_jitter)
        if axis < WIDTH:
            target += noise.rigidity[axis] * (P.rigid_correlation - target)
        lag = sums.products[axis] - min(target, P.greatest_correlation) * persistence * sums.squares[axis]
        surprise = sums.squares[axis] - P.clipped_power * sums.count
        if sums.squares[axis] < P.tiny_power * sums.count:  # the linear rule would be slow to mend this
            surprise *= P.quick_rate
        noise.process[axis] = _nudged(noise.process[axis], P.quick_rate * rate * lag, *P.process_limits)
        noise.jitter[axis] = _nudged(noise.jitter[axis], rate * surprise / 2, *P.jitter_limits)
        sums.products[axis] = sums.squares[axis] = 0.0
    for axis in range(2):
        noise.speed[axis] += rate * (sums.speeds[axis] - sums.count * noise.speed[axis])
        noise.rigidity[axis] = max(1 - (noise.jitter[WIDTH + axis] / noise.jitter[axis]) ** 2, 0.0)
        sums.speeds[axis] = 0.0
    noise.foot = _nudged(noise.foot, rate * (sums.foot - sums.count), *P.foot_limits)
    sums.count = sums.foot = 0.0


@helper
def _nudged(value: float, change: float, low: float, high: float) -> float:
    """Multiply by about e to the power of a small `change`, within limits."""
    return min(max(value * (1 + change if change > 0 else 1 / (1 - change)), low), high)
