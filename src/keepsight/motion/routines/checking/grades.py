"""Measure how well each attempt at a step was made. Distances are in arm lengths."""

import numpy as np

from keepsight.jit import kernel
from keepsight.motion.routines.body import BLIND_SECONDS

GRADE = np.dtype(
    [(index, np.int64) for index in ("best", "worst")]
    + [
        (measure, np.float64)
        for measure in ("gain", "error", "dwell", "observed", "lag", "stray", "posture", "wander", "still")
    ]
)
"""One attempt's measures.

best: the frame nearest the target. error: the distance of the `worst` joint from its target in that frame.
gain: the movement's size over the reference's. dwell: observed seconds within tolerance of the target.
observed: the share of the time in which the least visible active limb was seen.
lag: how far the laziest active limb fell short. stray: how much an idle limb copied its active twin, as a share.
wander: how far from the target the joints went between first and last being within tolerance.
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
    shape: tuple[np.ndarray, np.ndarray, np.ndarray],
    returns: bool,
    tolerance: float,
    spans: np.ndarray,
    grades: np.ndarray,
) -> None:
    """Fill `grades` with the measures of each span."""
    start, target, active = shape
    arms = np.arange(len(active)) < KNEES[0]
    idle_arms, idle_others = arms & ~active, ~arms & ~active
    for i in range(len(spans)):
        span, result = spans[i], grades[i]
        result.gain = span.top - max(min(span.before, span.after) if returns else span.before, -0.25)
        result.error, result.dwell, result.best, result.worst = np.inf, 0.0, span.peak, 0
        result.wander, away = 0.0, -np.inf
        for t in range(span.rise, len(times)):
            stretch = min(max(signal[t], STRETCH[0]), STRETCH[1]) if returns else 1.0
            error, worst = _error(joints, t, start, target, active, stretch)
            if t > max(span.fall, span.peak) and (returns or not _stays(signal, t, span.top, error, tolerance)):
                break
            if error < result.error and (returns or times[t] <= times[span.end] + SETTLING_SECONDS):
                result.error, result.best, result.worst = error, t, worst
            away = 0.0 if away < 0 and error <= tolerance else error if 0 <= away < error else away
            if error <= tolerance:
                result.wander = away
            if error <= tolerance and _seen(joints, t, start, target, active):
                result.dwell += _frame_seconds(times, t)
        result.observed = _observed(times, joints, span.start, span.end, start, target, active)
        result.lag, result.stray = _limbs(joints, span.start, result.best, span.end, start, target, active)
        result.posture = np.fmax(
            _error(joints, result.best, target, target, idle_arms, 1.0)[0] * (1.0 if active[arms].any() else FREE_ARMS),
            _error(joints, result.best, target, target, idle_others, 1.0)[0] * STANCE,
        )
        result.still = _standstill(times, signal, span.start, span.end, 0.05 * max(result.gain, 0.5))


@kernel(inline="always")
def _stays(signal: np.ndarray, t: int, top: float, error: float, tolerance: float) -> bool:
    """Whether a one-way step's target is still being held, or out of sight."""
    return np.isnan(signal[t]) or (error <= tolerance and signal[t] > 0.55 * top)


@kernel(inline="always")
def _frame_seconds(times: np.ndarray, t: int) -> float:
    """The time that a frame stands for. Missing frames before it are no evidence."""
    seconds = times[t] - times[t - 1] if t else 0.0
    return seconds if seconds <= BLIND_SECONDS else 0.0


@kernel(inline="always")
def _error(
    joints: np.ndarray, t: int, start: np.ndarray, target: np.ndarray, among: np.ndarray, stretch: float
) -> tuple[float, int]:
    """The worst observed joint's distance from its target, and its index. NaN if none is observed."""
    most, worst = -1.0, 0
    knee_dx = knee_dy = np.nan
    for j in range(len(among)):
        if among[j]:
            dx = joints[t, j, 0] - start[j, 0] - stretch * (target[j, 0] - start[j, 0])
            dy = joints[t, j, 1] - start[j, 1] - stretch * (target[j, 1] - start[j, 1])
            if dx * dx + dy * dy > most:
                most, worst = dx * dx + dy * dy, j
            if j in KNEES:
                knee_dx, knee_dy = dx, dy
            elif j - 1 in KNEES and among[j - 1]:
                bend = (1.0 if among[KNEES[0]] and among[KNEES[1]] else BEND**2) * (
                    (dx - knee_dx) ** 2 + (dy - knee_dy) ** 2
                )
                if bend > most:
                    most, worst = bend, j - 1
    return (np.sqrt(most) if most >= 0 else np.nan), worst


@kernel(inline="always")
def _seen(joints: np.ndarray, t: int, start: np.ndarray, target: np.ndarray, active: np.ndarray) -> bool:
    """Whether each active limb shows the joints that carry most of its movement."""
    for limb in range(len(active) // 2):
        balance = 0.0
        for j in (2 * limb, 2 * limb + 1):
            if active[j]:
                square = (target[j, 0] - start[j, 0]) ** 2 + (target[j, 1] - start[j, 1]) ** 2
                balance += -square if np.isnan(joints[t, j, 0]) else 1.5 * square
        if balance < 0:
            return False
    return True


@kernel
def seen_frames(joints: np.ndarray, start: np.ndarray, target: np.ndarray, active: np.ndarray) -> np.ndarray:
    """T flags: whether the step could be judged in each frame."""
    seen = np.empty(len(joints), np.bool_)
    for t in range(len(joints)):
        seen[t] = _seen(joints, t, start, target, active)
    return seen


@kernel(inline="always")
def _observed(
    times: np.ndarray, joints: np.ndarray, first: int, last: int, start: np.ndarray, target: np.ndarray, on: np.ndarray
) -> float:
    seconds = 0.0
    for t in range(first + 1, last + 1):
        if _seen(joints, t, start, target, on):
            seconds += _frame_seconds(times, t)
    return seconds / (times[last] - times[first]) if last > first else 1.0 * _seen(joints, first, start, target, on)


@kernel
def _limbs(
    joints: np.ndarray, first: int, best: int, last: int, start: np.ndarray, target: np.ndarray, active: np.ndarray
) -> tuple[float, float]:
    """The `lag` and the `stray` of an attempt."""
    lag = stray = 0.0
    for limb in range(4):
        along = square = own = other = 0.0
        twin = 2 * (limb ^ 1)
        for j in (2 * limb, 2 * limb + 1):
            if active[j] and not np.isnan(joints[best, j, 0]):
                dx, dy = target[j, 0] - start[j, 0], target[j, 1] - start[j, 1]
                gone = (joints[best, j, 0] - start[j, 0]) * dx + (joints[best, j, 1] - start[j, 1]) * dy
                for foot in (first, last):
                    moved = (joints[best, j, 0] - joints[foot, j, 0]) * dx + (
                        joints[best, j, 1] - joints[foot, j, 1]
                    ) * dy
                    gone = moved if moved > gone else gone
                along, square = along + gone, square + dx * dx + dy * dy
                own = max(own, _excursion(joints, j, first, best, last))
            if not (active[twin] or active[twin + 1]):
                other = max(other, _excursion(joints, twin + j % 2, first, best, last))
        if square:
            lag = max(lag, (LIMB_REACH - along / square) * np.sqrt(square))
            stray = max(stray, other / max(own, 0.5))
    return lag, stray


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
