"""How well the part of a track before a moment fits a part after it, when both can be seen."""

import math

import numpy as np

from keepsight.boxes import Box, corners
from keepsight.tracking import kalman, votes
from keepsight.tracking.chains import measured_at
from keepsight.tracking.compiled import Record, helper
from keepsight.tracking.motion import MOTION, absorb, advance, begin, momentum_seconds, size_along, variance_of
from keepsight.tracking.noise import HEIGHT, WIDTH, X, Y
from keepsight.tracking.similarity import (
    box_misfit,
    class_change_cost,
    error_weights,
    level_misfit,
    overlap_gain,
    vagueness,
)

# What a join gains...
JOIN_BASE = 0.45
JOIN_OVERLAP_SHARE = 0.8
ESTABLISHED = 0.35  # if both parts have much more evidence than the next number
HALF_ESTABLISHED = 0.46
# ...and loses.
JOIN_MISFIT = 0.025  # times the logarithm of the boxes' misfit
JOIN_LEVEL = 0.015  # of the slow averages'
JOIN_VELOCITY = 0.03  # of the velocities'
JOIN_TREND = 0.02  # of the trends'
JOIN_SIZE = 0.02
JOIN_VAGUE = 0.012
JOIN_CONFIDENCE = 0.26
GAP = 0.33  # for a gap much longer than the next number of seconds
HALF_GAP = 0.3
GAP_RATE = 0.1  # for each second

TREND_AGILITY = 0.02  # the trend is a second set of filters, this much stiffer
TREND_SHARE = 0.68  # how far it takes over the prediction in a long gap
TREND_SECONDS = 0.58
TREND_SPREAD = 0.09  # in box sizes
TREND_SPEED = 0.24  # in box sizes a second
JOIN_MOMENTUM = 2.0
JOIN_AGILITY = 1.0
JOIN_FIRST_SPEED = 4.0
JOIN_VARIANCE = 0.1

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
    absorb(part.motion, noise, measured_at(node), node.confidence, node.step, 1 / JOIN_AGILITY)
    for axis in range(4):
        kalman.predict(part.trend[axis], seconds, TREND_AGILITY * noise.agility[axis])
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
    growth = seconds / (1 + 15 * gap)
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
    size = 0.0, 0.0, (one[WIDTH] + other[WIDTH]) / 2, (one[HEIGHT] + other[HEIGHT]) / 2
    boxes = corners(*one), corners(*other)
    evidence = a.evidence * b.evidence / (a.evidence + b.evidence + 1e-9)
    gain = (
        JOIN_BASE + JOIN_OVERLAP_SHARE * overlap_gain(*boxes) + ESTABLISHED * evidence / (evidence + HALF_ESTABLISHED)
    )
    gain -= JOIN_CONFIDENCE * abs(a.motion.confidence - b.motion.confidence) + gap * (GAP / (gap + HALF_GAP) + GAP_RATE)
    if a.ballot.winner != b.ballot.winner:
        gain -= class_change_cost(*boxes)
    half, short = seconds / 2, seconds / 2 / (1 + 15 * gap)
    variances = _variance(a, b, noise, X, half), _variance(a, b, noise, Y, half)
    weights = error_weights(
        noise, size, (*variances, _variance(a, b, noise, WIDTH, short), _variance(a, b, noise, HEIGHT, short))
    )
    gain -= JOIN_MISFIT * math.log(box_misfit(one, other, weights)) + JOIN_VAGUE * math.log(vagueness(weights, size))
    if gain <= 0:
        return gain
    level = level_misfit(noise, a.motion, b.motion.foot, b.motion.height)
    level *= level_misfit(noise, b.motion, a.motion.foot, a.motion.height)
    gain -= JOIN_LEVEL / 2 * math.log(level) + JOIN_VELOCITY * math.log(_velocity_misfit(a, b, noise, size, seconds))
    gain -= JOIN_SIZE * math.log(
        (1 + (one[2] - other[2]) ** 2 * weights[2]) * (1 + (one[3] - other[3]) ** 2 * weights[3])
    )
    return gain - JOIN_TREND * math.log(_trend_misfit(a, b, size, seconds, weights))


@helper
def _variance(a: Record, b: Record, noise: Record, axis: int, seconds: float) -> float:
    """The variance of the difference of two positions, each projected by `seconds`."""
    one, other = a.motion.axes[axis], b.motion.axes[axis]
    speed = one.velocity_var + other.velocity_var + 2 * seconds * noise.agility[axis] / 3
    return (
        JOIN_VARIANCE
        + one.position_var
        + other.position_var
        + seconds * (2 * (one.covariance + other.covariance) + seconds * speed)
    )


@helper
def _velocity_misfit(a: Record, b: Record, noise: Record, size: Box, seconds: float) -> float:
    product = 1.0
    for axis in range(2):
        one, other = a.motion.axes[axis], b.motion.axes[axis]
        variance = (one.velocity_var + other.velocity_var + seconds * noise.agility[axis]) * noise.jitter[axis] ** 2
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
