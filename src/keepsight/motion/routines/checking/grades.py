"""Measure how well each attempt at a step was made. Distances are in arm lengths."""

import numpy as np

from keepsight.jit import kernel
from keepsight.motion.routines.body import BLIND_SECONDS
from keepsight.motion.routines.routine import Shape

_MEASURES = ("gain", "error", "dwell", "observed", "shortfall", "overflow", "posture", "drift", "still")
GRADE = np.dtype([("best", np.int64), ("worst", np.int64), *((measure, np.float64) for measure in _MEASURES)])
"""One attempt's measures.

best: the frame nearest the target. error: the distance of the `worst` joint from its target in that frame.
gain: the movement's size over the reference's. dwell: observed seconds within tolerance of the target.
observed: the share of the time in which the least visible active limb was seen.
shortfall: how far the laziest active limb fell short.
overflow: how much an idle limb copied its active twin, as a share.
drift: how far from the target the joints went between first and last being within tolerance.
posture: the distance of the worst idle joint from its place. still: the longest standstill, in seconds.
"""

LIMB_REACH = 0.35
"""Each active limb must make this share of its own movement."""
KNEES, BEND = (4, 6), 1.5
"""When one leg moves, its shin's own error counts this many times, to tell a bent leg from a straight."""
STANCE, FREE_ARMS = 1.6, 0.8
"""How much posture counts for idle legs and the trunk, and for arms that only keep balance."""
SETTLING_SECONDS = 0.5
"""A one-way step is judged this soon after its arrival, as other limbs may then go on to the next."""
STRETCH = (0.8, 1.3)
"""The target may be this much nearer or further along the same line, since people differ in range."""


@kernel
def grade(
    times: np.ndarray,
    joints: np.ndarray,
    signal: np.ndarray,
    shape: Shape,
    returns: bool,
    tolerance: float,
    spans: np.ndarray,
    grades: np.ndarray,
) -> None:
    """Fill `grades` with the measures of each span. `signal` is the step's progress in each frame."""
    for i in range(len(spans)):
        span, result = spans[i], grades[i]
        baseline = min(span.before, span.after) if returns else span.before
        result.gain = span.top - max(baseline, -0.25)
        _grade_target(times, joints, signal, shape, returns, tolerance, span, result)
        result.observed = _observed_share(times, joints, span.start, span.end, shape)
        result.shortfall, result.overflow = _limb_faults(joints, span.start, result.best, span.end, shape)
        result.posture = _posture_error(joints[result.best], shape)
        result.still = _standstill(times, signal, span.start, span.end, 0.05 * max(result.gain, 0.5))


@kernel(inline="always")
def _grade_target(
    times: np.ndarray,
    joints: np.ndarray,
    signal: np.ndarray,
    shape: Shape,
    returns: bool,
    tolerance: float,
    span: np.record,
    result: np.record,
) -> None:
    """Fill in `best`, `worst`, `error`, `dwell` and `drift`, from half-way out until the target is left."""
    result.error, result.best, result.worst, result.dwell, result.drift = np.inf, span.peak, 0, 0.0, 0.0
    arrived, furthest = False, 0.0
    for t in range(span.rise, len(times)):
        stretch = min(max(signal[t], STRETCH[0]), STRETCH[1]) if returns else 1.0
        error, worst = _worst_joint(joints[t], shape.start, shape.target, shape.active, stretch)
        on_target = error <= tolerance
        held_or_hidden = np.isnan(signal[t]) or (on_target and signal[t] > 0.55 * span.top)
        if t > max(span.fall, span.peak) and (returns or not held_or_hidden):
            break
        if error < result.error and (returns or times[t] <= times[span.end] + SETTLING_SECONDS):
            result.error, result.best, result.worst = error, t, worst
        if arrived and error > furthest:
            furthest = error
        if on_target:
            arrived, result.drift = True, furthest
            result.dwell += _frame_seconds(times, t) if _seen(joints[t], shape) else 0.0


@kernel(inline="always")
def _posture_error(pose: np.ndarray, shape: Shape) -> float:
    """The weighted distance of the worst idle joint from its place."""
    arms, idle, target = np.arange(len(pose)) < KNEES[0], ~shape.active, shape.target
    arm_error = _worst_joint(pose, target, target, idle & arms, 1.0)[0]
    stance_error = _worst_joint(pose, target, target, idle & ~arms, 1.0)[0]
    return np.fmax(arm_error * (1.0 if shape.active[arms].any() else FREE_ARMS), stance_error * STANCE)


@kernel(inline="always")
def _frame_seconds(times: np.ndarray, t: int) -> float:
    """The time that a frame stands for. Missing frames before it are no evidence."""
    seconds = times[t] - times[t - 1] if t else 0.0
    return seconds if seconds <= BLIND_SECONDS else 0.0


@kernel(inline="always")
def _worst_joint(
    pose: np.ndarray, start: np.ndarray, target: np.ndarray, among: np.ndarray, stretch: float
) -> tuple[float, int]:
    """The worst observed joint's distance from `start + stretch (target - start)`, or NaN, and its index."""
    most, worst = -1.0, 0
    knee_dx = knee_dy = np.nan
    shin_weight = 1.0 if among[KNEES[0]] and among[KNEES[1]] else BEND**2
    for j in range(len(among)):
        if among[j]:
            dx = pose[j, 0] - start[j, 0] - stretch * (target[j, 0] - start[j, 0])
            dy = pose[j, 1] - start[j, 1] - stretch * (target[j, 1] - start[j, 1])
            if dx * dx + dy * dy > most:
                most, worst = dx * dx + dy * dy, j
            if j in KNEES:
                knee_dx, knee_dy = dx, dy
            elif j - 1 in KNEES and among[j - 1]:
                shin = shin_weight * ((dx - knee_dx) ** 2 + (dy - knee_dy) ** 2)
                if shin > most:
                    most, worst = shin, j - 1
    return (np.sqrt(most) if most >= 0 else np.nan), worst


@kernel(inline="always")
def _along(point: np.ndarray, origin: np.ndarray, j: int, shape: Shape) -> float:
    """The dot product of joint j's way from one pose to another with its way from the step's start to its target."""
    start, target = shape.start, shape.target
    dx, dy = target[j, 0] - start[j, 0], target[j, 1] - start[j, 1]
    return (point[j, 0] - origin[j, 0]) * dx + (point[j, 1] - origin[j, 1]) * dy


@kernel(inline="always")
def _seen(pose: np.ndarray, shape: Shape) -> bool:
    """Whether each active limb shows the joints that carry 40% of its squared movement."""
    for limb in range(len(pose) // 2):
        balance = 0.0
        for j in (2 * limb, 2 * limb + 1):
            if shape.active[j]:
                balance += _along(shape.target, shape.start, j, shape) * (-1.0 if np.isnan(pose[j, 0]) else 1.5)
        if balance < 0:
            return False
    return True


@kernel
def seen_frames(joints: np.ndarray, shape: Shape) -> np.ndarray:
    """T flags: whether the step could be judged in each frame."""
    return np.array([_seen(joints[t], shape) for t in range(len(joints))])


@kernel(inline="always")
def _observed_share(times: np.ndarray, joints: np.ndarray, first: int, last: int, shape: Shape) -> float:
    seconds = 0.0
    for t in range(first + 1, last + 1):
        seconds += _frame_seconds(times, t) if _seen(joints[t], shape) else 0.0
    return seconds / (times[last] - times[first]) if last > first else 1.0 * _seen(joints[first], shape)


@kernel
def _limb_faults(joints: np.ndarray, first: int, best: int, last: int, shape: Shape) -> tuple[float, float]:
    """The `shortfall` and the `overflow`. A joint's way counts from the step's start or either end of the attempt."""
    shortfall = overflow = 0.0
    for limb in range(4):
        made = needed = own = copied = 0.0
        twin = 2 * (limb ^ 1)
        for j in (2 * limb, 2 * limb + 1):
            if shape.active[j] and not np.isnan(joints[best, j, 0]):
                from_ends = np.fmax(
                    _along(joints[best], joints[first], j, shape), _along(joints[best], joints[last], j, shape)
                )
                made += np.fmax(_along(joints[best], shape.start, j, shape), from_ends)
                needed += _along(shape.target, shape.start, j, shape)
                own = max(own, _excursion(joints, j, first, best, last))
            if not (shape.active[twin] or shape.active[twin + 1]):
                copied = max(copied, _excursion(joints, twin + j % 2, first, best, last))
        if needed:
            shortfall = max(shortfall, (LIMB_REACH - made / needed) * np.sqrt(needed))
            overflow = max(overflow, copied / max(own, 0.5))
    return shortfall, overflow


@kernel
def _excursion(joints: np.ndarray, j: int, first: int, best: int, last: int) -> float:
    """How far a joint went out and back (or just out, if the attempt ends at its best); 0 if unobserved."""
    out = np.hypot(joints[best, j, 0] - joints[first, j, 0], joints[best, j, 1] - joints[first, j, 1])
    back = np.hypot(joints[best, j, 0] - joints[last, j, 0], joints[best, j, 1] - joints[last, j, 1])
    return 0.0 if np.isnan(out + back) else min(out, back) if last > best else out


@kernel
def _standstill(times: np.ndarray, signal: np.ndarray, first: int, last: int, band: float) -> float:
    """The longest time, in seconds, for which the signal stays within `band` of one of its values."""
    longest, t = 0.0, first
    while t < last:
        begin = end = t
        while begin > first and not abs(signal[begin - 1] - signal[t]) > band:
            begin -= 1
        while end < last and not abs(signal[end + 1] - signal[t]) > band:
            end += 1
        if np.isnan(signal[t]):
            t += 1
        else:
            longest = max(longest, times[end] - times[begin])
            t += (end - t) // 2 + 1
    return longest
