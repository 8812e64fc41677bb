"""Find every stretch of a performance that could be an attempt at a step.

A step defines a signal, its progress: 0 at the start pose and 1 at the target. An attempt is a peak in that signal.
Its height is taken from its own base, so a person's habitual stance does not count for or against them.
"""

import numpy as np

from keepsight.jit import kernel

WHOLE, HIDDEN, CUT, HIGHER = 0, 1, 2, 3
"""How the side of a peak ends: at its base, out of sight, with the recording, or at a higher peak."""

SPAN = np.dtype(
    [(frame, np.int64) for frame in ("start", "rise", "peak", "fall", "end")]
    + [(level, np.float64) for level in ("before", "top", "after")]
    + [(fact, np.int64) for fact in ("opening", "closing", "joined")]
)
"""A peak: the frames at 15%, 50% and 100% of its height and down again; its progress levels; how its sides end;
and whether it joins several peaks."""

MIN_HEIGHT = 0.15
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
def find_peaks(
    times: np.ndarray, signal: np.ndarray, returns: bool, patience: float, blind: float, found: np.ndarray
) -> int:
    """Fill `found` with the signal's peaks in order, and count them.

    A peak's side ends after `patience` seconds of no descent, or `blind` seconds of no signal.
    """
    count = 0
    for peak in range(len(signal)):
        top = signal[peak]
        if not top >= MIN_HEIGHT or (peak and signal[peak - 1] >= top):
            continue
        if peak + 1 < len(signal) and signal[peak + 1] > top:
            continue
        first, opening = _descend(times, signal, peak, -1, patience, blind)
        if opening == HIGHER or (opening == CUT and (top < 0.8 or not returns)):
            continue
        last, closing = _descend(times, signal, peak, 1, patience, blind)
        if closing == HIGHER or (top < 2 * MIN_HEIGHT and (opening != WHOLE or closing != WHOLE)):
            continue
        span = found[count]
        span.joined = 0
        span.peak, span.before, span.top, span.after = peak, signal[first], top, signal[last]
        span.opening, span.closing = opening, closing if returns else WHOLE
        span.start, span.rise = _crossing(signal, first, peak, 0.15), _crossing(signal, first, peak, 0.5)
        if not returns:
            span.fall = span.end = max(_crossing(signal, first, peak, 0.85), span.rise)
        elif closing == CUT:
            span.fall, span.end = _crossing(signal, first, peak, 0.85), last
        else:
            span.fall, span.end = _crossing(signal, last, peak, 0.5), _crossing(signal, last, peak, 0.15)
        if opening != WHOLE:
            span.start = span.rise = first if opening == HIDDEN else 0
        if returns and closing == HIDDEN:
            span.fall = span.end = last
        count += 1
    return count


@kernel
def join_peaks(times: np.ndarray, found: np.ndarray, count: int) -> int:
    """Add a span for each run of peaks with no full descent between them, such as a wave. Returns the new count."""
    total, first = count, 0
    for last in range(count):
        span = found[last]
        unbroken = last + 1 < count and times[found[last + 1].start] - times[span.end] < 0.6
        if unbroken and span.closing == WHOLE and span.after > max(found[first].before, -0.1) + MIN_HEIGHT:
            continue
        if last > first and total < len(found) and found[last - 1].after > span.after + MIN_HEIGHT:
            found[total] = found[first]
            joined = found[total]
            joined.fall, joined.end, joined.after, joined.closing = span.fall, span.end, span.after, span.closing
            for other in range(first, last + 1):
                if found[other].top > joined.top:
                    joined.peak, joined.top = found[other].peak, found[other].top
            joined.joined, total = 1, total + 1
        first = last + 1
    return total


@kernel
def _descend(
    times: np.ndarray, signal: np.ndarray, peak: int, way: int, patience: float, blind: float
) -> tuple[int, int]:
    """Walk down one side of a peak. Returns the lowest frame, and how the side ends."""
    top = signal[peak]
    needed = min(max(0.45 * top, 0.8 * MIN_HEIGHT), 0.45)
    base = seen = mark = peak
    for t in range(peak + way, len(signal) if way > 0 else -1, way):
        level, dropped = signal[t], top - signal[base] >= needed
        if abs(times[t] - times[seen]) > blind:
            return (base, WHOLE) if dropped and signal[base] < 0.3 else (seen, HIDDEN)
        if np.isnan(level):
            continue
        seen = t
        if not dropped and (level > top or (level == top and way < 0)):
            return base, HIGHER
        if dropped and level > signal[base] + 0.2 * (top - signal[base]):
            return base, WHOLE
        if level < signal[base]:
            base = t
        if level < signal[mark] - 0.04:
            mark = t
        if dropped and (level < -0.25 or (level < 0.4 and abs(times[t] - times[mark]) > patience)):
            return base, WHOLE
    return base, WHOLE if top - signal[base] >= needed else CUT


@kernel
def _crossing(signal: np.ndarray, base: int, peak: int, share: float) -> int:
    """The frame nearest the base that is at least this share of the way up."""
    level = signal[base] + share * (signal[peak] - signal[base])
    t = base
    while t != peak and not signal[t] >= level:
        t += 1 if peak > base else -1
    return t
