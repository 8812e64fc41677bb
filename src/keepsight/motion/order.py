"""Explain the movements that the ordered chain left over: steps made at the wrong time, and extra ones."""

import numpy as np

from keepsight.motion import paths, timing
from keepsight.motion.align import Attempts, Kind, Match
from keepsight.motion.body import LEGS, MOVERS, Body, distances
from keepsight.motion.result import StepResult
from keepsight.motion.routine import Routine, Step
from keepsight.motion.segment import find_excursions

MIN_EXTRA_GAIN = 0.7
"""A repetition is extra from this share of the step's size; less is an after-swing."""
FOREIGN_ARMS, FOREIGN_LEGS = 1.3, 0.6
"""A movement between steps that is none of them is extra from this many arm lengths."""


def judge_order(
    routine: Routine, body: Body, matches: list[Match | None], attempts: list[Attempts], results: list[StepResult]
) -> set[int]:
    """Blame steps for wrong order and extra movements. Returns the steps that allowed repetitions come before."""
    spare = spare_attempts(matches, attempts)
    for k, match in enumerate(matches):
        if (not match or match.kind != Kind.DONE) and (found := next((m for j, m in spare if j == k), None)):
            results[k].blame("out of order", "was out of order", float(found.core[0]), _place(matches, found))
            spare = [(j, other) for j, other in spare if not _overlap(found, other)]
            if match and match.kind != Kind.OTHER_SIDE:
                matches[k] = None
        elif match and match.kind == Kind.DONE and _is_reversed(body, routine.steps[k], match):
            results[k].blame("out of order", "went the wrong way round", float(match.core[0]))
    busy: set[int] = set()
    spare = [(k, found) for k, found in spare if is_repetition(body, routine.steps[k], found)]
    while spare:
        k, found = min(spare, key=lambda pair: _seconds_apart(matches[pair[0]], pair[1]))
        spare = [(j, other) for j, other in spare if not _overlap(found, other)]
        busy.add(next((j for j, m in enumerate(matches) if m and m.core[0] > found.core[0]), -1))
        if not routine.extra_repetitions:
            results[k].blame("extra", "was done an extra time", float(found.core[0]))
    for k in set(range(1, len(matches))) - busy:
        if (when := _foreign_movement(body, routine.steps[k], matches[k - 1], matches[k])) is not None:
            results[k].blame("extra", "came after an extra movement", when, "it is not part of the routine")
    return busy


def spare_attempts(matches: list[Match | None], attempts: list[Attempts]) -> list[tuple[int, Match]]:
    """Completed attempts, with their step's index, that lie outside every match."""
    firm = [m for m in matches if m and m.kind in (Kind.DONE, Kind.OTHER_SIDE, Kind.GLIMPSED)]
    starts, ends = np.array([*(m.core for m in firm), (np.inf, np.inf)]).T
    spare = []
    for k, found in enumerate(attempts):
        free = starts[np.searchsorted(ends, found.cores[:, 0])] > found.cores[:, 1]
        spare += [(k, Match.of(found, index)) for index in np.flatnonzero(free & (found.kinds == Kind.DONE))]
    return spare


def is_repetition(body: Body, step: Step, found: Match) -> bool:
    """Whether a spare attempt is the step again, and not an after-swing, a pose passed through or a way of waiting."""
    whole = found.grade["gain"] >= MIN_EXTRA_GAIN and found.grade["dwell"] >= step.hold
    return bool(
        whole and (step.returns or step.hold) and timing.duration(body, found) <= 1.5 * step.seconds / step.tempo[0]
    )


def _overlap(first: Match, second: Match) -> bool:
    return bool(first.core[0] <= second.core[1] and second.core[0] <= first.core[1])


def _seconds_apart(match: Match | None, found: Match) -> float:
    return float(abs(match.core[0] - found.core[0])) if match else np.inf


def _place(matches: list[Match | None], found: Match) -> str:
    done = [(k, m) for k, m in enumerate(matches, 1) if m and m.kind == Kind.DONE]
    earlier = [k for k, m in done if m.core[0] < found.core[0]]
    return f"it came after step {earlier[-1]}" if earlier else "it came first"


def _is_reversed(body: Body, step: Step, match: Match) -> bool:
    if not step.path:
        return False
    track = body.joints[match.span["start"] : match.span["end"] + 1, MOVERS.index(step.lead)]
    return paths.is_reversed(track, np.array(step.path))


def _foreign_movement(body: Body, step: Step, before: Match | None, match: Match | None) -> float | None:
    """When a large movement was made between two completed steps, in time that the reference does not take."""
    if not (before and match and before.kind == match.kind == Kind.DONE):
        return None
    between = body[before.span["end"] : match.span["start"] + 1]
    if not len(between.times) or np.ptp(between.times) < step.wait * max(timing.slowness(body, step, match), 1) + 0.6:
        return None
    for move in find_excursions(between):
        legs = distances(between.joints[[move.start, move.end], LEGS], between.joints[move.peak, LEGS])
        if move.size >= FOREIGN_ARMS or legs.min(axis=0).max() >= FOREIGN_LEGS:
            return float(between.times[move.start])
    return None
