"""How well the part of a track before a moment fits a part after it, when both can be seen."""

import math

import numpy as np

from keepsight.boxes import Box, corners
from keepsight.tracking.core import kalman, votes
from keepsight.tracking.core.compiled import Record, helper
from keepsight.tracking.core.motion import MOTION, absorb, advance, begin, momentum_seconds, size_along, variance_of
from keepsight.tracking.core.noise import HEIGHT, WIDTH, X, Y
from keepsight.tracking.core.scores import weakness
from keepsight.tracking.core.similarity import (
    box_misfit,
    class_change_cost,
    error_weights,
    level_misfit,
    overlap_gain,
    vagueness,
)
from keepsight.tracking.hindsight.chains import measured_at

# What a join gains...
JOIN_BASE = 0.17
JOIN_OVERLAP_SHARE = 0.3
ESTABLISHED = 0.75  # if both parts have much more evidence than the next number
HALF_ESTABLISHED = 0.86
# ...and loses.
JOIN_MISFIT = 0.025  # times the logarithm of the boxes' misfit
JOIN_LEVEL = 0.02  # of the slow averages'
JOIN_VELOCITY = 0.056  # of the velocities'
JOIN_TREND = 0.024  # of the trends'
JOIN_VAGUE = 0.0085  # of the vagueness
JOIN_CONFIDENCE = 0.32  # times the change in confidence
JOIN_WEAK = 0.1  # if either part ends weakly
GAP = 0.24  # for a gap much longer than the next number of seconds
HALF_GAP = 0.47
GAP_RATE = 0.18  # for each second

TREND_AGILITY = 0.048  # the trend is a second set of filters, this much stiffer
TREND_SHARE = 0.52  # how far it takes over the prediction in a gap much longer than the next number of seconds
TREND_SECONDS = 0.84
TREND_SPREAD = 0.049  # in box sizes
TREND_SPEED = 0.42  # in box sizes a second
JOIN_MOMENTUM = 1.8  # times the online tracker's
JOIN_TRUST = 2.6  # likewise, the weight of a detection
JOIN_FIRST_SPEED = 5.1  # likewise, as a variance
JOIN_VARIANCE = 0.05  # the least of a difference in position, in the filters' units

PART = np.dtype(
    [("motion", MOTION), ("trend", kalman.FILTER, 4), ("ballot", votes.BALLOT), ("evidence", "f8"), ("momentum", "f8")],
    align=True,
)
"""A chain of nodes, filtered from its far end to one node. For a part after the moment, time runs backwards."""


@helper
def begin_part(part: Record, node: Record, noise: Record) -> None:
    begin(part.motion, noise, measured_at(node), node.confidence)
    for axis in range(4):
        part.motion.axes[axis].velocity_var *= JOIN_FIRST_SPEED
        part.trend[axis] = part.motion.axes[axis]
    votes.clear(part.ballot)
    part.evidence = 0.0
    _count(part, node, noise)


@helper
def extend_part(part: Record, node: Record, noise: Record, seconds: float) -> None:
    advance(part.motion, noise, seconds)
    absorb(part.motion, noise, measured_at(node), node.confidence, node.step, 1 / JOIN_TRUST)
    for axis in range(4):
        kalman.predict(part.trend[axis], seconds, TREND_AGILITY * noise.process[axis])
        kalman.correct(part.trend[axis], node.measured[axis], variance_of(node.confidence))
    _count(part, node, noise)


@helper
def _count(part: Record, node: Record, noise: Record) -> None:
    votes.vote(part.ballot, node.class_id, node.score)
    part.evidence += node.confidence
    part.momentum = JOIN_MOMENTUM * momentum_seconds(part.motion, noise)


@helper
def project(part: Record, seconds: float, gap: float) -> Box:
    """The centre and size expected `seconds` on, where the whole join has `gap` seconds of missed detections."""
    travel, share = seconds / (1 + gap / 2 / part.momentum), TREND_SHARE * gap / (gap + TREND_SECONDS)
    growth = _growing(seconds, gap)
    width, height = _ahead(part, WIDTH, growth, share), _ahead(part, HEIGHT, growth, share)
    return _ahead(part, X, travel, share), _ahead(part, Y, travel, share), max(width, 1e-6), max(height, 1e-6)


@helper
def _ahead(part: Record, axis: int, seconds: float, share: float) -> float:
    quick, trend = part.motion.axes[axis], part.trend[axis]
    position = quick.position + seconds * quick.velocity
    return position + share * (trend.position + seconds * trend.velocity - position)


@helper
def join_gain(a: Record, b: Record, noise: Record, seconds: float, gap: float) -> float:
    """The gain of joining two parts that end `seconds` apart. Each is projected to the middle."""
    one, other = project(a, seconds / 2, gap), project(b, seconds / 2, gap)
    boxes = corners(*one), corners(*other)
    gain = _prior_gain(a, b, gap) + JOIN_OVERLAP_SHARE * overlap_gain(*boxes)
    if a.ballot.winner != b.ballot.winner:
        gain -= class_change_cost(*boxes)
    size = 0.0, 0.0, (one[WIDTH] + other[WIDTH]) / 2, (one[HEIGHT] + other[HEIGHT]) / 2
    weights = error_weights(noise, size, _variances(a, b, noise, seconds / 2, gap))
    gain -= JOIN_MISFIT * math.log(box_misfit(one, other, weights)) + JOIN_VAGUE * math.log(vagueness(weights, size))
    if gain <= 0:
        return gain
    level = level_misfit(noise, a.motion, b.motion.foot, b.motion.height)
    level *= level_misfit(noise, b.motion, a.motion.foot, a.motion.height)
    gain -= JOIN_LEVEL / 2 * math.log(level) + JOIN_VELOCITY * math.log(_velocity_misfit(a, b, noise, size, seconds))
    return gain - JOIN_TREND * math.log(_trend_misfit(a, b, size, seconds, weights))


@helper
def _prior_gain(a: Record, b: Record, gap: float) -> float:
    """What a join gains wherever the boxes are."""
    evidence = a.evidence * b.evidence / (a.evidence + b.evidence + 1e-9)
    gain = JOIN_BASE + ESTABLISHED * evidence / (evidence + HALF_ESTABLISHED)
    gain -= JOIN_CONFIDENCE * abs(a.motion.confidence - b.motion.confidence)
    gain -= JOIN_WEAK * weakness(min(a.motion.confidence, b.motion.confidence))
    return gain - GAP * gap / (gap + HALF_GAP) - GAP_RATE * gap


@helper
def _growing(seconds: float, gap: float) -> float:
    """For how long a size is taken to go on changing. Before a gap, it changes mostly by being covered."""
    return seconds / (1 + 15 * gap)


@helper
def _variances(a: Record, b: Record, noise: Record, seconds: float, gap: float) -> Box:
    growing = _growing(seconds, gap)
    x, y = _variance(a, b, noise, X, seconds), _variance(a, b, noise, Y, seconds)
    return x, y, _variance(a, b, noise, WIDTH, growing), _variance(a, b, noise, HEIGHT, growing)


@helper
def _variance(a: Record, b: Record, noise: Record, axis: int, seconds: float) -> float:
    """The variance of the difference of two positions, each projected by `seconds`."""
    one, other = a.motion.axes[axis], b.motion.axes[axis]
    speed = one.velocity_var + other.velocity_var + 2 * seconds * noise.process[axis] / 3
    growth = seconds * (2 * (one.covariance + other.covariance) + seconds * speed)
    return JOIN_VARIANCE + one.position_var + other.position_var + growth


@helper
def _velocity_misfit(a: Record, b: Record, noise: Record, size: Box, seconds: float) -> float:
    product = 1.0
    for axis in range(2):
        one, other = a.motion.axes[axis], b.motion.axes[axis]
        variance = (one.velocity_var + other.velocity_var + seconds * noise.process[axis]) * noise.jitter[axis] ** 2
        product *= 1 + (one.velocity + other.velocity) ** 2 / (3 * variance * size_along(size, axis) ** 2)
    return product


@helper
def _trend_misfit(a: Record, b: Record, size: Box, seconds: float, weights: Box) -> float:
    product = 1.0
    for axis in range(4):
        one, other, length = a.trend[axis], b.trend[axis], size_along(size, axis)
        apart = one.position - other.position
        if axis < WIDTH:
            apart += (one.velocity - other.velocity) * seconds / 2
            spread = TREND_SPEED**2 + (one.velocity_var + other.velocity_var) * 0.005
            product *= 1 + (one.velocity + other.velocity) ** 2 / (spread * length**2)
        product *= 1 + apart**2 / (4 / weights[axis] + (TREND_SPREAD * length) ** 2)
    return product
