"""Check a performance against a routine, and say why it did not pass."""

from dataclasses import replace

import numpy as np

from keepsight.motion.poses import Poses
from keepsight.motion.routines.body import MOVERS, Body, standardise
from keepsight.motion.routines.checking import timing
from keepsight.motion.routines.checking.align import Match, align, is_done
from keepsight.motion.routines.checking.attempts import UNSEEN, Kind
from keepsight.motion.routines.checking.gaps import excuse_gaps
from keepsight.motion.routines.checking.grades import seen_frames
from keepsight.motion.routines.checking.order import judge_order
from keepsight.motion.routines.checking.peaks import CUT
from keepsight.motion.routines.result import Result, StepResult, StepVerdict, Verdict
from keepsight.motion.routines.routine import Routine, Step

VIEW_SHARE, VIEW_SLACK = 0.55, 0.25
"""The shoulders' width in the picture may differ from the reference's by this share, or by this many arm lengths."""


def check(routine: Routine, poses: Poses, *, joints: list[str] | None = None, mirror: bool | None = None) -> Result:
    """Judge one performance.

    Args:
        joints: judge only these joints, and only the steps that move them.
        mirror: whether the person must move as the reference's mirror image. None takes the routine's rule.
    """
    routine = prepare(routine, joints, mirror)
    return judge(routine, standardise(poses.mirrored() if routine.mirror else poses))


def prepare(routine: Routine, joints: list[str] | None, mirror: bool | None) -> Routine:
    """The routine with a caller's options applied."""
    routine = routine if joints is None else routine.restricted(joints)
    return routine if mirror is None else routine.model_copy(update={"mirror": mirror})


def judge(routine: Routine, body: Body) -> Result:
    """Judge a standardised performance, which has been mirrored already if the routine asks for that."""
    shares = np.isfinite(body.joints[:, :, 0]).sum(axis=0) / max(len(body.times), 1)
    used = {joint for step in routine.steps for joint in step.joints}
    observed = {joint: round(share, 3) for joint, share in zip(MOVERS, shares.tolist(), strict=True) if joint in used}
    if doubt := _unjudgeable(routine, body, observed):
        steps = [
            replace(_unmeasured(number, step), status="unknown", cause="not seen", reason=doubt)
            for number, step in enumerate(routine.steps, 1)
        ]
        return Result("unknown", [doubt], steps, routine.coverage, routine.mirror, observed=observed)
    matches, attempts = align(body, routine.steps)
    verdicts = [StepVerdict(number, step.name) for number, step in enumerate(routine.steps, 1)]
    busy = judge_order(routine, body, matches, attempts, verdicts)
    steps = excuse_gaps(body, routine.steps, _judge_matches(routine, body, matches, busy, verdicts))
    faults, doubts = ([s.reason for s in steps if s.reason and s.status == status] for status in ("fail", "unknown"))
    verdict: Verdict = "fail" if faults else "unknown" if doubts else "pass"
    return Result(verdict, faults + doubts, steps, routine.coverage, routine.mirror, observed=observed)


def _unmeasured(number: int, step: Step) -> StepResult:
    return StepResult(number, step.name, reference_start=step.at, reference_end=round(step.at + step.seconds, 3))


def _unjudgeable(routine: Routine, body: Body, observed: dict[str, float]) -> str | None:
    if not any(observed.values()):
        if np.isnan(body.joints).all():
            return "no person was seen, or too few joints: show at least a shoulder with its arm, or a hip with its leg"
        return f"too few joints were seen: the routine needs {', '.join(observed)}, with their shoulders or hips"
    if len(body.times) < 3:
        return f"there are only {len(body.times)} frames: give a recording of the whole routine"
    if routine.view is not None and _too_unlike(body.view, routine.view):
        return (
            f"the camera sees the person {_view_words(body.view)} and the reference {_view_words(routine.view)}, "
            "which is too unlike to judge: film from the reference's angle"
        )
    return None


def _too_unlike(view: float, other: float) -> bool:
    return abs(view - other) > max(VIEW_SLACK, VIEW_SHARE * max(abs(view), abs(other)))


def _view_words(width: float) -> str:
    return ("from behind", "side-on", "at an angle", "from the front")[np.searchsorted((-0.2, 0.2, 0.5), width)]


def _judge_matches(
    routine: Routine, body: Body, matches: list[Match | None], busy: set[int], verdicts: list[StepVerdict]
) -> list[StepResult]:
    """Measure each step, and blame those whose match falls short. `busy` steps have another movement before them."""
    seen = [(k, match) for k, match in enumerate(matches) if match and match.kind != Kind.BLIND]
    measured = {}
    for place, (k, match) in enumerate(seen):
        following = seen[place + 1][1] if place + 1 < len(seen) else None
        preceding = seen[place - 1][1] if place else None
        measured[k] = measure(body, k + 1, routine.steps[k], match, preceding, following)
        if match.kind != Kind.DONE:
            continue
        step, before = routine.steps[k], matches[k - 1] if k else None
        if is_done(before) and k not in busy:
            slow = max(timing.slowness(body, step, match), timing.slowness(body, routine.steps[k - 1], before))
            held = 0.0 if routine.steps[k - 1].returns else routine.steps[k - 1].hold
            limit = timing.allowed(max(step.wait, held), slow, step, routine.max_pause)
            timing.judge_wait(
                body, step, before.span["end"], match.span["start"], limit, routine.max_pause, verdicts[k]
            )
        until = match.span["end"] if step.returns else following.span["rise"] if following else len(body.times) - 1
        timing.judge_step(body, step, match, until, routine.max_pause, verdicts[k])
    for k, found in enumerate(matches):
        if not is_done(found):
            measured[k] = _judge_missing(routine, body, matches, k, measured.get(k), verdicts[k])
    return [verdict.on(measured[k]) for k, verdict in enumerate(verdicts)]


def measure(
    body: Body, number: int, step: Step, match: Match, preceding: Match | None = None, following: Match | None = None
) -> StepResult:
    """A step's interval and measures. The interval stops half-way to its neighbours' cores."""
    span, grade = match.span, match.grade
    first, last = int(span["start"]), int(span["end"])
    if not step.returns:
        last = max(last, int(np.searchsorted(body.times, body.times[last] + min(step.hold, grade["dwell"]))) - 1)
    if preceding:
        first = max(first, (preceding.span["fall"] + span["rise"]) // 2 + 1)
    if following:
        last = min(last, (span["fall"] + following.span["rise"]) // 2)
    seen = match.kind not in UNSEEN
    return StepResult(
        number,
        step.name,
        start=round(float(body.times[first]), 3),
        end=round(float(body.times[last]), 3),
        observed=round(float(grade["observed"]), 3),
        worst_joint=MOVERS[grade["worst"]] if seen else None,
        error=round(float(grade["error"]), 2) if seen else None,
        size=round(float(grade["gain"]), 2) if seen else None,
        tempo=round(1 / max(timing.slowness(body, step, match), 0.01), 2) if seen else None,
        held=round(float(grade["dwell"]), 2),
        reference_start=step.at,
        reference_end=round(step.at + step.seconds, 3),
    )


def _judge_missing(
    routine: Routine, body: Body, matches: list[Match | None], k: int, result: StepResult | None, verdict: StepVerdict
) -> StepResult:
    """Blame a step that was not done. Returns its measures: `result`, if it was attempted."""
    step, match = routine.steps[k], matches[k]
    since = next((float(m.core[1]) for m in reversed(matches[:k]) if m), float(body.times[0]))
    until = next((float(m.core[0]) for m in matches[k + 1 :] if m), None)
    if result is None:
        first, last = np.searchsorted(body.times, [since, body.times[-1] if until is None else until])
        seen = seen_frames(body.joints[first : last + 1], step.shape)
        result = replace(_unmeasured(k + 1, step), observed=round(float(seen.mean()), 3))
    when = since if result.start is None else result.start
    joint = (result.worst_joint or "").replace("_", " ")
    if match is None:
        neighbours = [n for n in (k - 1, k + 1) if 0 <= n < len(matches) and step.looks_like(routine.steps[n])]
        twin = f"it looks like step {neighbours[0] + 1}, so either may be the one left out" if neighbours else ""
        if until is None and any(matches):
            verdict.blame("unfinished", "never came, and the routine was unfinished", when, twin)
        else:
            verdict.blame("skipped", "was skipped", when, twin)
    elif match.span["opening"] == CUT:
        verdict.blame("not seen", "was not seen to begin", when, "the recording starts in the middle of it")
    elif match.kind in UNSEEN:
        verdict.blame("not seen", "was not seen", when, f"the {step.lead.replace('_', ' ')} or its limb was hidden")
    elif match.kind == Kind.TURNED:
        verdict.blame("not seen", "went the opposite way in the picture", when, "film from the reference's side")
    elif match.kind == Kind.OTHER_SIDE:
        verdict.blame("wrong side", "was done on the wrong side", when)
    elif match.kind == Kind.UNFINISHED:
        verdict.blame("unfinished", "was unfinished", when, "the person did not return")
    elif match.kind == Kind.SMALL:
        lazy = match.grade["gain"] >= 0.8
        detail = "one limb did not do its part" if lazy else f"{match.grade['gain']:.0%} of the reference's movement"
        verdict.blame("too small", "was too small", when, detail)
    else:
        off = match.grade["error"] > step.tolerance
        detail = f"the {joint} went elsewhere" if off else "the rest of the body did something else"
        verdict.blame("skipped", "was skipped", when, f"another movement was made, in which {detail}")
    return result
