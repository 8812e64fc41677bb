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

from keepsight.tracking.core.compiled import Record, helper

X, Y, WIDTH, HEIGHT = range(4)

FIRST_JITTER = 0.1
FIRST_AGILITY = 500.0
FIRST_SIZE_AGILITY = 70.0
CORRELATION = 0.82  # the target for the centre, at a usual jitter and a high frame rate
SIZE_CORRELATION = 0.87
CORRELATION_SLOPE = 0.21  # how far the target falls when the jitter grows by a factor of e
ERROR_SECONDS = 0.097  # how long a detector's error lasts
RIGID_CORRELATION = 0.15  # the target if sizes are exact
FIRST_FOOT = 0.15
GREATEST_RATE = 0.5  # for all the matches of one frame
LEARNING_RATE = 0.044  # for each match, at first; it settles at a tenth of this
LEAST_AGILITY = 0.31
_USUAL_JITTER = 0.04
_CLIPPED_POWER = 0.7  # the mean square of a standardised innovation, once outliers are clipped

_SUMS = np.dtype(
    [("count", "f8"), ("products", "f8", 4), ("squares", "f8", 4), ("speeds", "f8", 2), ("foot", "f8")], align=True
)
NOISE = np.dtype(
    [
        ("jitter", "f8", 4),  # in box sizes
        ("process", "f8", 4),  # jitters squared per second cubed
        ("speed", "f8", 2),  # mean square, in box sizes per second
        ("rigidity", "f8", 2),  # 0 if the size jitters at least as much as the centre; 1 if it is exact
        ("foot", "f8"),  # how far a box's lower edge strays from its recent level, in heights
        ("matches", "f8"),
        ("sums", _SUMS),  # of the matches since the last adjustment
    ],
    align=True,
)


def first_noise() -> np.ndarray:
    """The starting guess, as an array of one record."""
    noise = np.zeros(1, NOISE)
    noise["jitter"], noise["foot"] = FIRST_JITTER, FIRST_FOOT
    noise["process"] = FIRST_AGILITY, FIRST_AGILITY, FIRST_SIZE_AGILITY, FIRST_SIZE_AGILITY
    return noise


@helper
def retune(noise: Record, interval: float) -> None:
    """Adjust the noise by the matches noted in its sums, which came `interval` seconds after the ones before."""
    sums = noise.sums
    if sums.count < 4:
        return
    noise.matches += sums.count
    rate = min(GREATEST_RATE / sums.count, LEARNING_RATE * (0.1 + 100 / (noise.matches + 100)))
    persistence = 1 / (1 + (interval / ERROR_SECONDS) ** 2)
    for axis in range(4):
        target = CORRELATION if axis < WIDTH else SIZE_CORRELATION
        target -= CORRELATION_SLOPE * math.log(noise.jitter[axis] / _USUAL_JITTER)
        if axis < WIDTH:
            target += noise.rigidity[axis] * (RIGID_CORRELATION - target)
        lag = sums.products[axis] - min(target, 0.95) * persistence * sums.squares[axis]
        surprise = sums.squares[axis] - _CLIPPED_POWER * sums.count
        if sums.squares[axis] < 0.01 * sums.count:  # far too generous, which the linear rule would be slow to mend
            surprise *= 4
        noise.process[axis] = _nudged(noise.process[axis], 4 * rate * lag, LEAST_AGILITY, 1e5)
        noise.jitter[axis] = _nudged(noise.jitter[axis], rate * surprise / 2, 0.002, 0.5)
        sums.products[axis] = sums.squares[axis] = 0.0
    for axis in range(2):
        noise.speed[axis] += rate * (sums.speeds[axis] - sums.count * noise.speed[axis])
        noise.rigidity[axis] = max(1 - (noise.jitter[WIDTH + axis] / noise.jitter[axis]) ** 2, 0.0)
        sums.speeds[axis] = 0.0
    noise.foot = _nudged(noise.foot, rate * (sums.foot - sums.count), 0.01, 10.0)
    sums.count = sums.foot = 0.0


@helper
def _nudged(value: float, change: float, low: float, high: float) -> float:
    """Multiply by about e to the power of a small `change`, within limits."""
    return min(max(value * (1 + change if change > 0 else 1 / (1 - change)), low), high)
