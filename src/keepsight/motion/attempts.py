"""Find every stretch of a performance that could be an attempt at a step.

A step defines a signal, its progress: 0 at the start pose and 1 at the target. An attempt is a hill in that signal.
Its height is taken from its own foot, so a person's habitual stance does not count for or against them.
"""

import numpy as np

from keepsight.jit import kernel
from keepsight.motion.body import BLIND_SECONDS

WHOLE, HIDDEN, CUT, HIGHER = 0, 1, 2, 3
"""How the side of a hill ends: at its foot, out of sight, with the recording, or at a higher hill."""

SPAN = np.dtype(
    [(frame, np.int64) for frame in ("start", "rise", "peak", "fall", "end")]
    + [(level, np.float64) for level in ("before", "top", "after")]
    + [(side, np.int64) for side in ("opening", "closing")]
)
"""A hill: the frames at 15%, 50% and 100% of its height and down again; its progress levels; how its sides end."""

MIN_HILL = 0.15
MIN_SEEN = 0.15
"""Progress is unknown where the observed joints carry less than this share of the movement."""


@kernel
def progress(
    joints: np.ndarray, start: np.ndarray, target: np.ndarray, active: np.ndarray, returns: bool
) -> np.ndarray:
    """T values of progress. A one-way step counts nearness to its target, as the next step may carry on past it."""
    moved, full, whole = np.zeros(len(joints)), np.zeros(len(joints)), 0.0
    for j in range(len(active)):
        if not active[j]:
            continue
        x0, y0, x1, y1 = start[j, 0], start[j, 1], target[j, 0], target[j, 1]
        square = (x1 - x0) ** 2 + (y1 - y0) ** 2
        whole += square
        for t in range(len(joints)):
            x, y = joints[t, j, 0], joints[t, j, 1]
            if not np.isnan(x):
                full[t] += square
                moved[t] += (x - x0) * (x1 - x0) + (y - y0) * (y1 - y0) if returns else (x - x1) ** 2 + (y - y1) ** 2
    for t in range(len(joints)):
        share = moved[t] / full[t] if full[t] > MIN_SEEN * whole else np.nan
        moved[t] = share if returns else 1 - np.sqrt(share)
    return moved


@kernel
def hills(times: np.ndarray, signal: np.ndarray, returns: bool, patience: float, found: np.ndarray) -> int:
    """Fill `found` with the signal's hills in order, and count them. `patience` seconds of no descent is a foot."""
    count = 0
    for peak in range(len(signal)):
        top = signal[peak]
        if not top >= MIN_HILL or (peak and signal[peak - 1] >= top):
            continue
        if peak + 1 < len(signal) and signal[peak + 1] > top:
            continue
        first, opening = _descend(times, signal, peak, -1, patience)
        if opening >= CUT:
            continue
        last, closing = _descend(times, signal, peak, 1, patience)
        if closing == HIGHER or (top < 2 * MIN_HILL and (opening != WHOLE or closing != WHOLE)):
            continue
        hill = found[count]
        hill.peak, hill.before, hill.top, hill.after = peak, signal[first], top, signal[last]
        hill.opening, hill.closing = opening, closing if returns else WHOLE
        hill.start, hill.rise = _crossing(signal, first, peak, 0.15), _crossing(signal, first, peak, 0.5)
        if not returns:
            hill.fall = hill.end = max(_crossing(signal, first, peak, 0.85), hill.rise)
        elif closing == CUT:
            hill.fall, hill.end = _crossing(signal, first, peak, 0.85), last
        else:
            hill.fall, hill.end = _crossing(signal, last, peak, 0.5), _crossing(signal, last, peak, 0.15)
        count += 1
    return count


@kernel
def _descend(times: np.ndarray, signal: np.ndarray, peak: int, way: int, patience: float) -> tuple[int, int]:
    """Walk down one side of a hill. Returns the lowest frame, and how the side ends."""
    top = signal[peak]
    needed = min(max(0.45 * top, 0.8 * MIN_HILL), 0.45)
    foot = seen = mark = peak
    for t in range(peak + way, len(signal) if way > 0 else -1, way):
        level, dropped = signal[t], top - signal[foot] >= needed
        if abs(times[t] - times[seen]) > BLIND_SECONDS:
            return foot, WHOLE if dropped and signal[foot] < 0.3 else HIDDEN
        if np.isnan(level):
            continue
        seen = t
        if not dropped and (level > top or (level == top and way < 0)):
            return foot, HIGHER
        if dropped and level > signal[foot] + 0.3 * (top - signal[foot]):
            return foot, WHOLE
        if level < signal[foot]:
            foot = t
        if level < signal[mark] - 0.04:
            mark = t
        if dropped and (level < -0.25 or (level < 0.4 and abs(times[t] - times[mark]) > patience)):
            return foot, WHOLE
    return foot, WHOLE if top - signal[foot] >= needed else CUT


@kernel
def _crossing(signal: np.ndarray, foot: int, peak: int, share: float) -> int:
    """The frame nearest the foot that is at least this share of the way up."""
    level = signal[foot] + share * (signal[peak] - signal[foot])
    t = foot
    while t != peak and not signal[t] >= level:
        t += 1 if peak > foot else -1
    return t
