"""Cut a performance into movements: excursions that come back, and strokes from one pose to the next."""

from bisect import bisect_right
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from keepsight.jit import kernel
from keepsight.motion.routines.body import ARMS, LEGS, STANDING, Body, distances

MIN_EXCURSION = 0.27
"""Arm lengths that some joint must travel for an excursion to count."""
MIN_STROKE = 0.55
CLOSED = 0.25
"""An excursion is over when the body is back to within this share of its size."""
STILL, STILL_SECONDS = 0.09, 0.3
"""The body is still where no joint moves this many arm lengths within this time."""
HESITATION_SECONDS = 0.35
"""An excursion may be still for this long on its way out and back."""
LEAD_IN_SECONDS, STANCE = 2.0, 0.7
"""Getting ready for an excursion takes no longer, and moves the legs no further, than this."""


class Move(NamedTuple):
    """A movement's first, furthest and last frame, and its size in arm lengths."""

    start: int
    peak: int
    end: int
    size: float

    @property
    def returns(self) -> bool:
        return self.end > self.peak


def find_moves(body: Body) -> list[Move]:
    """All movements in order. Getting into position for an excursion is part of it, not a movement of its own."""
    still = _stillness(body.times, body.joints) < STILL
    excursions = find_excursions(body)
    moves: list[Move] = []
    for following in [*excursions, None]:
        first = moves[-1].end if moves else 0
        strokes = _strokes(body.joints, still, first, following.start if following else len(still) - 1)
        while strokes and following and _is_lead_in(body, strokes[-1], following):
            strokes.pop()
        if strokes and moves and not following and not still[strokes[-1].end :].any():
            strokes.pop()  # The recording stops in mid-movement.
        moves += [*strokes, following] if following else strokes
    return moves


def find_excursions(body: Body) -> list[Move]:
    """The movements that come back to where they began, without overlap."""
    still = _stillness(body.times, body.joints) < STILL
    found = set()
    for part in (slice(None), ARMS, LEGS):  # One half of the body may still be getting ready as the other begins.
        joints = np.ascontiguousarray(body.joints[:, part])
        speed = np.concatenate([[np.inf], _stillness(body.times, joints), [np.inf]])
        rests = np.flatnonzero((speed[1:-1] < speed[:-2]) & (speed[1:-1] <= speed[2:]))
        found |= {Move(*_excursion(body.times, joints, rest)) for rest in {0, *rests.tolist()}}
    simple = sorted(m for m in found if _is_deliberate(body.times, m) and _holds_once(body, still, m))
    starts = [move.start for move in simple]
    inner = (simple[bisect_right(starts, move.start) : bisect_right(starts, move.end)] for move in simple)
    return _best_set(body, [m for m, others in zip(simple, inner, strict=True) if not _wraps(body.joints, m, others)])


@kernel
def _apart(joints: np.ndarray, first: int, second: int) -> float:
    """The distance covered by the joint that differs most between two frames."""
    most = 0.0
    for j in range(joints.shape[1]):
        square = (joints[first, j, 0] - joints[second, j, 0]) ** 2 + (joints[first, j, 1] - joints[second, j, 1]) ** 2
        if square > most:
            most = square
    return np.sqrt(most)


@kernel
def _stillness(times: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """For each frame, twice the furthest that any joint gets from it in the moments around."""
    speed = np.zeros(len(times))
    for t in range(len(times)):
        other = t + 1
        while other < len(times) and (other == t + 1 or times[other] - times[t] <= STILL_SECONDS / 2):
            apart = 2 * _apart(joints, t, other)
            speed[t], speed[other] = max(speed[t], apart), max(speed[other], apart)
            other += 1
    return speed


@kernel
def _excursion(times: np.ndarray, joints: np.ndarray, rest: int) -> tuple[int, int, int, float]:
    """The excursion that leaves the frame `rest`, trimmed to its moving part; of size 0 if none comes back."""
    peak, size, end = rest, 0.0, rest
    while size < MIN_EXCURSION or _apart(joints, rest, end) > CLOSED * size or np.isnan(joints[end, :, 0]).all():
        end += 1
        if end == len(times) or times[end] - times[rest] > (600 if size >= MIN_EXCURSION else 5):
            return rest, rest, rest, 0.0
        if _apart(joints, rest, end) > size:
            peak, size = end, _apart(joints, rest, end)
    lead = 0
    for j in range(joints.shape[1]):
        if _apart(joints[:, j : j + 1], rest, peak) == size:
            lead = j
    track = joints[:, lead : lead + 1]
    start = peak
    while start > rest and not 0 < _apart(joints, rest, start) < CLOSED * size:
        start -= 1
    return _run_out(times, track, peak, start, -1, size), peak, _run_out(times, track, peak, end, 1, size), size


@kernel
def _run_out(times: np.ndarray, track: np.ndarray, peak: int, frame: int, way: int, size: float) -> int:
    """Go on from `frame` while the leading joint keeps drawing away from its peak."""
    other = frame + way
    while 0 <= other < len(times) and (other == frame + way or abs(times[other] - times[frame]) <= STILL_SECONDS / 2):
        if _apart(track, peak, other) > _apart(track, peak, frame) + 0.025 * size:
            frame = other
        other += way
    return frame


def _is_deliberate(times: np.ndarray, move: Move) -> bool:
    """A small movement must also take some time, which a twitch of the pose estimate does not."""
    return bool(move.size >= MIN_EXCURSION and times[move.end] - times[move.start] >= (0.3 if move.size > 0.5 else 0.6))


def _holds_once(body: Body, still: np.ndarray, move: Move) -> bool:
    """Whether all that an excursion holds is its furthest pose. Otherwise it is several movements."""
    frames = slice(move.start, move.end + 1)
    span, moved = body.joints[frames], distances(body.joints[move.start], body.joints[move.peak])
    leading = span[:, moved >= 0.6 * moved.max()]
    from_start, from_peak = (distances(leading, leading[t]).max(axis=1) for t in (0, move.peak - move.start))
    held = still[frames] & (from_start > CLOSED * move.size) & (from_peak > 0.3 + 0.1 * move.size)
    return bool(np.diff(body.times[frames])[held[1:]].sum() <= HESITATION_SECONDS)


def _wraps(joints: np.ndarray, outer: Move, others: list[Move]) -> bool:
    """Whether an excursion only holds its limb in place while another limb makes an excursion."""
    lead = distances(joints[outer.start], joints[outer.peak]).argmax()
    least = max(0.25 * outer.size, 0.6 if LEGS.start <= lead < LEGS.stop else 0)  # Arms and trunk sway with the legs.
    for inner in others:
        if inner.end < outer.end and inner.size > least:
            moved = distances(joints[inner.start : inner.end, lead], joints[inner.start, lead]).max()
            if moved < 0.6 * inner.size:
                return True
    return False


def _best_set(body: Body, moves: list[Move]) -> list[Move]:
    """Weighted interval scheduling. An excursion is worth more if it leaves an upright stance, and if it closes."""
    moves = sorted(moves, key=lambda move: move.end)
    ends = [move.end for move in moves]
    best: list[tuple[float, list[Move]]] = [(0.0, [])]
    for move in moves:
        before, at_peak = distances(body.joints[[move.start, move.peak]], STANDING).sum(axis=1)
        worth, chosen = best[bisect_right(ends, move.start + (move.peak - move.start) // 6)]
        drift = _apart(body.joints, move.start, move.end) / move.size
        worth += move.size * (1.0 if at_peak > before else 0.4) / (1 + max(drift - CLOSED, 0))
        best.append((worth, [*chosen, move]) if worth > best[-1][0] else best[-1])
    return best[-1][1]


def _strokes(joints: np.ndarray, still: np.ndarray, first: int, last: int) -> list[Move]:
    """One-way movements between two frames, each ending in a hold or where the body turns."""
    if last <= first:
        return []
    changes = first + 1 + np.flatnonzero(np.diff(still[first : last + 1]))
    stops = [first, *(t for a, b in pairwise([first, *changes.tolist(), last]) for t in (*_turns(joints, a, b), b))]
    strokes, start = [], first
    for stop in stops:
        size = _apart(joints, start, stop)
        if size >= MIN_STROKE:
            strokes.append(Move(start, stop, stop, size))
        if size >= MIN_STROKE or size < STILL:
            start = stop
    return strokes


def _turns(joints: np.ndarray, first: int, last: int) -> list[int]:
    """The frames at which a path turns sharply, by Douglas and Peucker's splitting."""
    span = joints[first : last + 1]
    out, back = distances(span, span[0]), distances(span, span[-1])
    extra_path = np.where(np.minimum(out, back) >= MIN_STROKE, out + back - 1.45 * out[-1], 0).max(axis=1)
    turn = first + int(extra_path.argmax())
    return [*_turns(joints, first, turn), turn, *_turns(joints, turn, last)] if extra_path.max() > 0 else []


def _is_lead_in(body: Body, stroke: Move, excursion: Move) -> bool:
    legs = distances(body.joints[stroke.start, LEGS], body.joints[stroke.end, LEGS]).max()
    return bool(legs < STANCE and body.times[excursion.start] - body.times[stroke.end] < LEAD_IN_SECONDS)
