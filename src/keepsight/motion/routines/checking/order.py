"""Explain the movements that the ordered chain left over: steps made at the wrong time, and extra ones."""

import numpy as np

from keepsight.motion.routines.body import LEGS, MOVERS, Body, distances
from keepsight.motion.routines.checking import timing
from keepsight.motion.routines.checking.align import Match, is_done
from keepsight.motion.routines.checking.attempts import Attempts, Kind
from keepsight.motion.routines.learning.segment import find_excursions
from keepsight.motion.routines.result import StepVerdict
from keepsight.motion.routines.routine import Routine, Step

MIN_EXTRA_GAIN = 0.7
"""A repetition is extra from this share of the step's size, as this person does it; less is an after-swing."""
FOREIGN_ARMS, FOREIGN_LEGS = 1.3, 0.45
"""A movement between steps that is none of them is extra from this many arm lengths."""

MIN_WRONG_LOOP = 0.25
"""A loop the wrong way round must enclose this many square arm lengths."""
SWAP_SHARE, SWAP_MARGIN = 0.6, 0.15
"""Two similar steps are swapped if that leaves this share of their error, and this many arm lengths less."""
_FIRM = (Kind.DONE, Kind.OTHER_SIDE, Kind.GLIMPSED, Kind.PARTLY_SEEN, Kind.TURNED)

Spare = list[tuple[int, Match]]
"""Attempts that no step was given, each with the index of the step that it resembles."""


def judge_order(
    routine: Routine, body: Body, matches: list[Match | None], attempts: list[Attempts], verdicts: list[StepVerdict]
) -> set[int]:
    """Blame steps for wrong order and extra movements. Returns the steps that such a movement comes before.

    A step made at the wrong time loses its match.
    """
    spare = spare_attempts(matches, attempts, Kind.DONE)
    busy: set[int] = set()
    for k, match in enumerate(matches):
        if is_done(match):
            if (step := routine.steps[k]).loop and loop_of(body, step, match, MIN_WRONG_LOOP) not in (None, step.loop):
                verdicts[k].blame("out of order", "went the wrong way round", match.time)
        elif found := next((other for j, other in spare if j == k), None):
            matches[k], spare = None, _without(spare, found)
            verdicts[k].blame("out of order", "was out of order", found.time, _place(matches, found))
            busy.add(passed := _next_step(matches, found))
            if passed < k:
                verdicts[passed].blame("out of order", "was passed over", found.time, f"step {k + 1} came first")
    for k in range(len(matches) - 1):
        if is_done(first := matches[k]) and is_done(second := matches[k + 1]):
            own = first.grade["error"] + second.grade["error"]
            swapped = (
                _error_at(attempts[k], second) + _error_at(attempts[k + 1], first) if own > SWAP_MARGIN else np.inf
            )
            if swapped < min(SWAP_SHARE * own, own - SWAP_MARGIN):
                verdicts[k].blame("out of order", "was out of order", second.time, f"it came after step {k + 2}")
    spare += spare_attempts(matches, attempts, Kind.PARTLY_SEEN)
    busy |= _judge_repetitions(routine, body, matches, spare, verdicts)
    for k in set(range(1, len(matches))) - busy:
        if (when := _foreign_movement(body, routine.steps[k], matches[k - 1], matches[k])) is not None:
            verdicts[k].blame("extra", "came after an extra movement", when, "it is not part of the routine")
    return busy


def _judge_repetitions(
    routine: Routine, body: Body, matches: list[Match | None], spare: Spare, verdicts: list[StepVerdict]
) -> set[int]:
    """Lay each extra repetition to the nearest step that it repeats."""
    spare = [(k, found) for k, found in spare if is_repetition(body, routine.steps[k], found, matches[k])]
    spare.sort(key=lambda pair: (pair[1].kind != Kind.DONE, _seconds_apart(matches[pair[0]], pair[1])))
    busy = set()
    while spare:
        (k, found), spare = spare[0], _without(spare, spare[0][1])
        busy.add(following := _next_step(matches, found))
        instead = following > 0 and k not in (following - 2, following) and _is_absent(matches[following - 1])
        if routine.extra_repetitions or instead:  # A movement made in place of a step is that step's fault.
            continue
        if found.kind == Kind.DONE:
            verdicts[k].blame("extra", "was done an extra time", found.time)
        else:
            verdicts[k].blame("not seen", "may have been done an extra time", found.time, "it was partly hidden")
    return busy


def spare_attempts(matches: list[Match | None], attempts: list[Attempts], kind: Kind) -> Spare:
    """The attempts of one kind that lie outside every match."""
    firm = [match for match in matches if match and match.kind in _FIRM]
    starts, ends = np.array([*(match.core for match in firm), (np.inf, np.inf)]).T
    spare = []
    for k, found in enumerate(attempts):
        if (wanted := found.kinds == kind).any():
            free = starts[np.searchsorted(ends, found.cores[:, 0])] > found.cores[:, 1]
            spare += [(k, Match.of(found, index)) for index in np.flatnonzero(free & wanted).tolist()]
    return spare


def is_repetition(body: Body, step: Step, found: Match, own: Match | None) -> bool:
    """Whether a spare attempt is the step again, and not an after-swing, a pose passed through or a way of waiting."""
    usual = min(own.grade["gain"], 1.0) if is_done(own) else 1.0
    whole = found.grade["gain"] >= MIN_EXTRA_GAIN * usual and found.grade["dwell"] >= step.hold
    return bool(
        whole and (step.returns or step.hold) and timing.duration(body, found) <= 1.5 * step.seconds / step.tempo[0]
    )


def _without(spare: Spare, used: Match) -> Spare:
    first, last = used.core.tolist()
    return [(k, other) for k, other in spare if other.core[0] > last or other.core[1] < first]


def _is_absent(match: Match | None) -> bool:
    return match is None or match.kind in (Kind.SMALL, Kind.DIFFERENT)


def _next_step(matches: list[Match | None], found: Match) -> int:
    """The first step that was done after an attempt, or the number of steps."""
    return next((k for k, match in enumerate(matches) if is_done(match) and match.time > found.time), len(matches))


def _seconds_apart(match: Match | None, found: Match) -> float:
    return abs(match.time - found.time) if match else np.inf


def _place(matches: list[Match | None], found: Match) -> str:
    done = [(k, m) for k, m in enumerate(matches, 1) if is_done(m)]
    earlier = [k for k, m in done if m.time < found.time]
    return f"it came after step {earlier[-1]}" if earlier else "it came first"


def _error_at(found: Attempts, other: Match) -> float:
    """A step's error in the movement that another step was given; infinite if it would not pass there."""
    there = (found.kinds == Kind.DONE) & (found.cores[:, 0] <= other.core[1]) & (found.cores[:, 1] >= other.core[0])
    return float(found.grades["error"][there].min(initial=np.inf))


def loop_of(body: Body, step: Step, match: Match, least: float) -> str | None:
    """Which way round the leading joint went, if it enclosed at `least` this area."""
    track = body.joints[match.span["start"] : match.span["end"] + 1, MOVERS.index(step.lead)]
    x, y = track[np.isfinite(track[:, 0])].T
    area = (x * np.roll(y, -1) - y * np.roll(x, -1)).sum() / 2
    return None if abs(area) < least else "anticlockwise" if area > 0 else "clockwise"


def _foreign_movement(body: Body, step: Step, before: Match | None, match: Match | None) -> float | None:
    """When a large movement was made between two completed steps, in time that the reference does not take."""
    if not (is_done(before) and is_done(match)):
        return None
    between = body[before.span["end"] : match.span["start"] + 1]
    if not len(between.times) or np.ptp(between.times) < step.wait * max(timing.slowness(body, step, match), 1) + 0.6:
        return None
    for move in find_excursions(between):
        legs = distances(between.joints[[move.start, move.end], LEGS], between.joints[move.peak, LEGS])
        if move.size >= FOREIGN_ARMS or legs.min(axis=0).max() >= FOREIGN_LEGS:
            return float(between.times[move.start])
    return None
