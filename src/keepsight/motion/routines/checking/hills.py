"""Find every stretch of a performance that could be an attempt at a step.

A step defines a signal, its progress: 0 at the start pose and 1 at the target. An attempt is a hill in that signal.
Its height is taken from its own foot, so a person's habitual stance does not count for or against them.
"""

import numpy as np

from keepsight.jit import kernel

WHOLE, HIDDEN, CUT, HIGHER = 0, 1, 2, 3
"""How the side of a hill ends: at its foot, out of sight, with the recording, or at a higher hill."""

SPAN = np.dtype(
    [(frame, np.int64) for frame in ("start", "rise", "peak", "fall", "end")]
    + [(level, np.float64) for level in ("before", "top", "after")]
    + [(fact, np.int64) for fact in ("opening", "closing", "joined")]
)
"""A hill: the frames at 15%, 50% and 100% of its height and down again; its progress levels; how its sides end;
and whether it joins several hills."""

MIN_HILL = 0.15
MIN_SEEN = 0.15
"""Progress is unknown where the observed joints carry less than this share of the movement."""


@kernel
def progress(
    tracks: np.ndarray, start: np.ndarray, target: np.ndarray, active: np.ndarray, returns: bool
) -> np.ndarray:
    """Progress in each frame of 10 x 2 x T tracks.

    A one-way step counts nearness to its target, as the next step may carry on past it.
    """
    moved, full, whole = np.zeros(tracks.shape[2]), np.zeros(tracks.shape[2]), 0.0
    for j in range(len(active)):
        if not active[j]:
            continue
        x0, y0, x1, y1 = start[j, 0], start[j, 1], target[j, 0], target[j, 1]
        square = (x1 - x0) ** 2 + (y1 - y0) ** 2
        whole += square
        xs, ys = tracks[j, 0], tracks[j, 1]
        for t in range(len(xs)):
            x, y = xs[t], ys[t]
            gone = (x - x0) * (x1 - x0) + (y - y0) * (y1 - y0) if returns else (x - x1) ** 2 + (y - y1) ** 2
            full[t] += 0.0 if np.isnan(x) else square
            moved[t] += 0.0 if np.isnan(x) else gone
    for t in range(len(moved)):
        moved[t] = moved[t] / full[t] if full[t] > MIN_SEEN * whole else np.nan
    return moved if returns else 1 - np.sqrt(moved)


@kernel
def hills(
    times: np.ndarray, signal: np.ndarray, returns: bool, patience: float, blind: float, found: np.ndarray
) -> int:
    """Fill `found` with the signal's hills in order, and count them.

    A hill's side ends after `patience` seconds of no descent, or `blind` seconds of no signal.
    """
    count = 0
    for peak in range(len(signal)):
        top = signal[peak]
        if not top >= MIN_HILL or (peak and signal[peak - 1] >= top):
            continue
        if peak + 1 < len(signal) and signal[peak + 1] > top:
            continue
        first, opening = _descend(times, signal, peak, -1, patience, blind)
        if opening == HIGHER or (opening == CUT and (top < 0.8 or not returns)):
            continue
        last, closing = _descend(times, signal, peak, 1, patience, blind)
        if closing == HIGHER or (top < 2 * MIN_HILL and (opening != WHOLE or closing != WHOLE)):
            continue
        hill = found[count]
        hill.joined = 0
        hill.peak, hill.before, hill.top, hill.after = peak, signal[first], top, signal[last]
        hill.opening, hill.closing = opening, closing if returns else WHOLE
        hill.start, hill.rise = _crossing(signal, first, peak, 0.15), _crossing(signal, first, peak, 0.5)
        if not returns:
            hill.fall = hill.end = max(_crossing(signal, first, peak, 0.85), hill.rise)
        elif closing == CUT:
            hill.fall, hill.end = _crossing(signal, first, peak, 0.85), last
        else:
            hill.fall, hill.end = _crossing(signal, last, peak, 0.5), _crossing(signal, last, peak, 0.15)
        if opening != WHOLE:
            hill.start = hill.rise = first if opening == HIDDEN else 0
        if returns and closing == HIDDEN:
            hill.fall = hill.end = last
        count += 1
    return count


@kernel
def ridges(times: np.ndarray, found: np.ndarray, count: int) -> int:
    """Add a span for each run of hills with no full descent between them, such as a wave. Returns the new count."""
    total, first = count, 0
    for last in range(count):
        hill = found[last]
        unbroken = last + 1 < count and times[found[last + 1].start] - times[hill.end] < 0.6
        if unbroken and hill.closing == WHOLE and hill.after > max(found[first].before, -0.1) + MIN_HILL:
            continue
        if last > first and total < len(found) and found[last - 1].after > hill.after + MIN_HILL:
            found[total] = found[first]
            ridge = found[total]
            ridge.fall, ridge.end, ridge.after, ridge.closing = hill.fall, hill.end, hill.after, hill.closing
            for other in range(first, last + 1):
                if found[other].top > ridge.top:
                    ridge.peak, ridge.top = found[other].peak, found[other].top
            ridge.joined, total = 1, total + 1
        first = last + 1
    return total


@kernel
def _descend(
    times: np.ndarray, signal: np.ndarray, peak: int, way: int, patience: float, blind: float
) -> tuple[int, int]:
    """Walk down one side of a hill. Returns the lowest frame, and how the side ends."""
    top = signal[peak]
    needed = min(max(0.45 * top, 0.8 * MIN_HILL), 0.45)
    foot = seen = mark = peak
    for t in range(peak + way, len(signal) if way > 0 else -1, way):
        level, dropped = signal[t], top - signal[foot] >= needed
        if abs(times[t] - times[seen]) > blind:
            return (foot, WHOLE) if dropped and signal[foot] < 0.3 else (seen, HIDDEN)
        if np.isnan(level):
            continue
        seen = t
        if not dropped and (level > top or (level == top and way < 0)):
            return foot, HIGHER
        if dropped and level > signal[foot] + 0.2 * (top - signal[foot]):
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
