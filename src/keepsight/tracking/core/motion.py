"""What the detections so far say about one object's box: four Kalman filters and a few slower averages.

Positions and velocities are in pixels and seconds. Variances are in units of (jitter x box size) squared, so they
stay right when an object comes closer or the jitter is measured anew.
"""

import math

import numpy as np

from keepsight.boxes import Box, corners
from keepsight.tracking.core import kalman
from keepsight.tracking.core.compiled import Record, helper
from keepsight.tracking.core.noise import HEIGHT, WIDTH, X, Y
from keepsight.tracking.core.scores import weakness

LEAST_DOUBT = 0.38  # a detection's error is in proportion to this plus one minus its confidence
WEAK_DOUBT = 0.7  # plus this if it is weak
SQUARENESS = 0.33  # errors across a box scale with its width, drawn this far towards its height
FIRST_SPEED = 1.2  # the spread of a new object's velocity in box sizes per second, besides that seen in the scene
FIRST_CLIMB = 0.12  # the same for its vertical velocity
FREE_SPEED = 2.0  # more on both axes for a box that is not upright, and so no pedestrian
FIRST_GROWTH = 0.063  # and its change of size
OUTLIER = 4.4  # an innovation of this many standard deviations counts half
TURN_SURPRISE = 6.0  # two successive innovations with a greater product are no outliers: the object has turned
TURN_GAIN = 0.06  # how far such a turn loosens the filter
LEVEL_SECONDS = 0.17  # the memory of the slow averages
CONFIDENCE_GAIN = 0.3  # how far one detection moves the motion's confidence
MOMENTUM_SECONDS = 0.76  # how long an unseen, slow object keeps its velocity, at unit acceleration noise
MOMENTUM_SPEED = 3.1  # faster objects keep it longer
SMALL_JITTER = 0.025  # a more precise detector has few outliers, so its surprises are more likely turns
_TINY = 1e-6

MOTION = np.dtype(
    [
        ("axes", kalman.FILTER, 4),
        ("innovations", "f8", 4),  # the latest, standardised and clipped
        ("hits", "i8"),
        ("confidence", "f8"),  # of the last few detections
        ("foot", "f8"),  # the recent level of the lower edge: on a floor, it tells near from far
        ("height", "f8"),
    ],
    align=True,
)


@helper
def centre_and_size(box: Box) -> Box:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]


@helper
def estimate(motion: Record) -> Box:
    """The centre and size that the filters hold."""
    axes = motion.axes
    return axes[X].position, axes[Y].position, max(axes[WIDTH].position, _TINY), max(axes[HEIGHT].position, _TINY)


@helper
def box_of(motion: Record) -> Box:
    x, y, width, height = estimate(motion)
    return corners(x, y, width, height)


@helper
def size_along(measured: Box, axis: int) -> float:
    """The length in pixels with which errors on an axis scale."""
    return measured[HEIGHT] if axis % 2 else measured[WIDTH] + SQUARENESS * (measured[HEIGHT] - measured[WIDTH])


@helper
def variance_of(confidence: float) -> float:
    """A detection's variance."""
    return (LEAST_DOUBT + 1 - confidence + WEAK_DOUBT * weakness(confidence)) ** 2


@helper
def first_velocity_variance(noise: Record, measured: Box, axis: int) -> float:
    if axis >= WIDTH:
        return (FIRST_GROWTH / noise.jitter[axis]) ** 2
    squat = min(measured[WIDTH] / measured[HEIGHT], 1.0) ** 4
    return (((FIRST_SPEED if axis == X else FIRST_CLIMB) + FREE_SPEED * squat) ** 2 + noise.speed[axis]) / noise.jitter[
        axis
    ] ** 2


@helper
def begin(motion: Record, noise: Record, measured: Box, confidence: float) -> None:
    for axis in range(4):
        kalman.start(
            motion.axes[axis], measured[axis], variance_of(confidence), first_velocity_variance(noise, measured, axis)
        )
        motion.innovations[axis] = 0.0
    motion.hits, motion.confidence = 1, confidence
    motion.foot, motion.height = measured[Y] + measured[HEIGHT] / 2, measured[HEIGHT]


@helper
def advance(motion: Record, noise: Record, seconds: float) -> None:
    for axis in range(4):
        kalman.predict(motion.axes[axis], seconds, noise.process[axis])


@helper
def momentum_seconds(motion: Record, noise: Record) -> float:
    """How long the velocity stays a useful guess: briefly for a dancer, long for a car."""
    speed = (motion.axes[X].velocity ** 2 + motion.axes[Y].velocity ** 2) / estimate(motion)[HEIGHT] ** 2
    return MOMENTUM_SECONDS * (1 + MOMENTUM_SPEED * speed) / (math.sqrt(noise.process[X]) * noise.jitter[X])


@helper
def slow_down(motion: Record, noise: Record, seconds: float) -> None:
    """Let the velocity of an unseen object fade. Its size stops changing at once."""
    fading = 1 / (1 + seconds / momentum_seconds(motion, noise))
    for axis in range(4):
        state, kept = motion.axes[axis], fading if axis < WIDTH else 0.0
        state.velocity *= kept
        state.covariance *= kept
        state.velocity_var *= kept * kept


@helper
def absorb(motion: Record, noise: Record, measured: Box, confidence: float, interval: float, doubt: float) -> None:
    """Correct the filters with a detection, whose variance is multiplied by `doubt`."""
    variance = variance_of(confidence)
    for axis in range(4):
        state = motion.axes[axis]
        spread = size_along(measured, axis) * noise.jitter[axis] * math.sqrt(state.position_var + variance)
        innovation, distrust = (measured[axis] - state.position) / spread, doubt
        roughness = min(noise.jitter[axis] / SMALL_JITTER, 1.0) ** 2 * (1 - noise.rigidity[axis % 2])
        if roughness < 1 and innovation * motion.innovations[axis] > TURN_SURPRISE and abs(innovation) > 2:
            _loosen(state, TURN_GAIN * (1 - roughness) * (min(innovation**2, 1e4) - 4) * variance, interval)
        else:
            distrust *= 1 + (innovation / OUTLIER) ** 2 * roughness
        kalman.correct(state, measured[axis], variance * distrust)
        motion.innovations[axis] = min(max(innovation, -2.0), 2.0)
    motion.hits += 1
    motion.confidence += CONFIDENCE_GAIN * (confidence - motion.confidence)
    share = min(max(1 / motion.hits, confidence * interval / LEVEL_SECONDS), 1.0)
    motion.foot += share * (measured[Y] + measured[HEIGHT] / 2 - motion.foot)
    motion.height += share * (measured[HEIGHT] - motion.height)


@helper
def _loosen(state: Record, variance: float, interval: float) -> None:
    """Allow for a change of velocity that would have added `variance` to the position within two intervals."""
    seconds = 2 * max(interval, 0.01)
    state.position_var += variance
    state.covariance += variance / seconds
    state.velocity_var += variance / seconds**2


@helper
def absorb_and_note(
    motion: Record, noise: Record, measured: Box, confidence: float, interval: float, doubt: float
) -> None:
    """As `absorb`, for an object that was also seen the time before, and so tells something about the noise."""
    sums, innovations = noise.sums, motion.innovations
    before = innovations[X], innovations[Y], innovations[WIDTH], innovations[HEIGHT]
    stray = abs(measured[Y] + measured[HEIGHT] / 2 - motion.foot) / measured[HEIGHT]
    absorb(motion, noise, measured, confidence, interval, doubt)
    if motion.hits <= 2:
        return
    sums.count += 1
    sums.foot += min(stray / noise.foot, 3.0)
    for axis in range(4):
        sums.products[axis] += innovations[axis] * before[axis]
        sums.squares[axis] += innovations[axis] ** 2
    for axis in range(2):
        sums.speeds[axis] += (motion.axes[axis].velocity / size_along(measured, axis)) ** 2
