"""Learn a routine from one performance of it."""

from collections import Counter

import numpy as np

from keepsight.clock import clock
from keepsight.errors import InputError
from keepsight.motion.poses import Poses
from keepsight.motion.routines.body import MOVERS, Body, blind_spans, bridge, standardise
from keepsight.motion.routines.checking import timing
from keepsight.motion.routines.checking.align import Match, align, is_done
from keepsight.motion.routines.checking.attempts import Kind, find_attempts
from keepsight.motion.routines.checking.check import judge
from keepsight.motion.routines.checking.order import is_repetition, loop_of, spare_attempts
from keepsight.motion.routines.learning.draft import draft_step, is_hidden
from keepsight.motion.routines.learning.segment import Move, find_moves
from keepsight.motion.routines.routine import MAX_STEPS, Routine, Step

MIN_JOINT_SEEN = 0.5
"""A joint that the reference shows for less than this share of the time is left out."""
MAX_ABSENCE_SECONDS = 1.5
MIN_HOLD_SECONDS = 1.0
"""A shorter standstill at the target is the turn of the movement, not a hold."""
MIN_LOOP = 0.4
"""A path that encloses this many square arm lengths has a way round."""
_TRIM = "choose a part with --start and --end, or film it again"


def learn(poses: Poses, name: str = "routine") -> Routine:
    """The routine that these poses perform. They are sure to pass it.

    Raises:
        InputError: with the reason, if the reference is unusable.
    """
    whole = standardise(poses)
    body = _usable_part(whole)
    lines = bridge(body.times, body.joints, np.isfinite(body.joints[:, :, 0]), np.inf)
    filled = Body(body.times, lines, lines, body.view)
    moves = find_moves(filled)
    if len(moves) > MAX_STEPS:
        raise InputError(f"the reference has {len(moves)} steps and the limit is {MAX_STEPS}: learn it in parts")
    drafts = [(move, draft_step(body, filled, move)) for move in moves]
    timed = [(move, step and _timed(body, step, move)) for move, step in drafts]
    steps = _settle(body, [step for _, step in timed if step])
    for move, step in timed:
        if not step and move.size > 1 and is_hidden(body, filled, move):
            raise InputError(f"the reference's movement at {clock(body.times[move.start])} is partly hidden: {_TRIM}")
    if not steps:
        raise InputError("the reference shows no clear movement: film the whole person making large, distinct moves")
    notes = [f"The movement at {clock(body.times[m.start])} is unclear, and is not a step." for m, s in timed if not s]
    unseen = [joint for joint, track in zip(MOVERS, body.joints[:, :, 0].T, strict=True) if np.isnan(track).all()]
    if unseen:
        notes.insert(0, f"Partial: the reference does not show {', '.join(unseen)}, so they are not checked.")
    view = round(float(body.view), 2) if np.isfinite(body.view) else None
    routine = Routine(
        name=name,
        coverage="partial" if unseen else "full",
        view=view,
        steps=_numbered(steps),
        notes=notes + _alike(steps),
    )
    result = judge(routine, whole)
    if result.verdict != "pass":
        raise InputError(
            f"the reference is too unclear to pass its own routine ({result.reasons[0]}): trim or refilm it"
        )
    return routine


def _usable_part(body: Body) -> Body:
    """The body with its rarely seen joints left out."""
    seen = np.isfinite(body.joints[:, :, 0])
    present = seen.any(axis=1)
    if present.sum() < 3:
        raise InputError(
            "the reference shows no person, or too few joints: it needs a shoulder and arm, or a hip and leg"
        )
    for first, last in blind_spans(body.times[present], present[present]):
        if last - first > MAX_ABSENCE_SECONDS:
            raise InputError(
                f"the reference loses the person from {clock(first)} to {clock(last)}, where steps may be: {_TRIM}"
            )
    mask = np.where(seen[present].mean(axis=0) >= MIN_JOINT_SEEN, 0, np.nan)[:, None]
    return Body(body.times, body.joints + mask, body.bridged + mask, body.view)


def _timed(body: Body, step: Step, move: Move) -> Step | None:
    """The step as the matcher measures it in the reference; None if the matcher does not find it there."""
    found = find_attempts(body, step)
    first, last = body.times[[move.start, move.end]]
    overlap = np.minimum(found.cores[:, 1], last) - np.maximum(found.cores[:, 0], first)
    overlap[found.kinds != Kind.DONE] = -1
    return _measured(body, step, Match.of(found, int(overlap.argmax()))) if (overlap >= 0).any() else None


def _measured(body: Body, step: Step, match: Match) -> Step:
    return step.changed(
        at=round(float(body.times[match.span["start"]]), 2),
        seconds=max(round(timing.duration(body, match), 2), 0.05),
        leeway=round(max(1.7 * step.tolerance, float(match.grade["drift"]) + step.tolerance), 2),
        still=round(float(match.grade["still"]), 2),
        loop=loop_of(body, step, match, MIN_LOOP) if step.returns else None,
    )


def _settle(body: Body, steps: list[Step]) -> list[Step]:
    """Match the steps together as a check would, until each has its own movement and none is left over."""
    for _ in range(5):
        if not steps:
            break
        matches, attempts = align(body, steps)
        done = [(step, m) for step, m in zip(steps, matches, strict=True) if is_done(m)]
        missed = [
            (steps[k], m)
            for k, m in spare_attempts(matches, attempts, Kind.DONE)
            if is_repetition(body, steps[k], m, matches[k])
        ]
        settled = len(done) == len(steps) and not missed
        for step, match in missed:
            if all(match.core[0] > other.core[1] or match.core[1] < other.core[0] for _, other in done):
                done.append((step, match))
        done.sort(key=lambda pair: pair[1].core[0])
        ends = [body.times[match.span["end"]] for _, match in done]
        steps = []
        for k, (step, match) in enumerate(done):
            wait = max(float(body.times[match.span["start"]] - ends[k - 1]), 0.0) if k else 0.0
            following = body.times[done[k + 1][1].span["start"]] if k + 1 < len(done) else ends[k]
            held = min(match.grade["still"] if step.returns else following - ends[k], match.grade["dwell"])
            hold = round(float(held) / step.tempo[1] - 0.05, 1) if held >= MIN_HOLD_SECONDS else 0.0
            steps.append(_measured(body, step, match).changed(wait=round(wait, 2), hold=hold))
        if settled:
            break
    return steps


def _numbered(steps: list[Step]) -> list[Step]:
    """Tell steps of one name apart by count."""
    totals = Counter(step.name for step in steps)
    so_far: Counter[str] = Counter()
    named = []
    for step in steps:
        so_far[step.name] += 1
        count = f", {so_far[step.name]} of {totals[step.name]}" if totals[step.name] > 1 else ""
        named.append(step.changed(name=step.name + count))
    return named


def _alike(steps: list[Step]) -> list[str]:
    groups: list[list[int]] = []
    for k, step in enumerate(steps):
        if group := next((group for group in groups if step.looks_like(steps[group[0]])), None):
            group.append(k)
        else:
            groups.append([k])
    lists = [", ".join(str(k + 1) for k in group) for group in groups if len(group) > 1]
    return [f"Steps {numbers} look alike: only their order and count tell them apart." for numbers in lists]
