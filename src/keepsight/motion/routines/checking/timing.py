"""Judge the tempo, holds and pauses of steps that were found."""

import numpy as np

from keepsight.motion.routines.body import Body, blind_spans
from keepsight.motion.routines.checking.align import Match
from keepsight.motion.routines.checking.grades import seen_frames
from keepsight.motion.routines.result import StepVerdict
from keepsight.motion.routines.routine import Step

SLACK_SHARE, SLACK_SECONDS = 0.1, 0.06
"""A step's ends are found no more exactly than this, so a tempo must be out of range by more."""


def duration(body: Body, match: Match) -> float:
    return float(body.times[match.span["end"]] - body.times[match.span["start"]])


def slowness(body: Body, step: Step, match: Match) -> float:
    """Time taken over the reference's. Holding longer is not slowness, so the moving time counts if it is kinder."""
    taken = duration(body, match)
    whole = taken / step.seconds
    moving = (taken - match.grade["still"]) / max(step.seconds - step.still, 0.25 * step.seconds, 1e-3)
    return float(min(whole, max(moving, 1.0)))


def allowed(expected: float, slow: float, step: Step, max_pause: float) -> float:
    """The longest that a wait of `expected` seconds may last: at the person's tempo plus a pause, or at the slowest."""
    longest = 1 / step.tempo[0]
    return max(expected * min(max(slow, 1.0), longest) + max_pause, expected * longest * (1 + SLACK_SHARE))


def unseen_seconds(body: Body, step: Step, first: int, last: int) -> float:
    """How long, between two frames, the step's joints were out of sight."""
    part = body[first : last + 1]
    return float(np.diff(blind_spans(part.times, seen_frames(part.joints, step.shape))).sum())


def judge_step(body: Body, step: Step, match: Match, until: int, max_pause: float, verdict: StepVerdict) -> None:
    """Blame a completed step for its tempo, hold or pause. Its target could be held up to the frame `until`."""
    began, taken = float(body.times[match.span["start"]]), duration(body, match)
    still, dwell, slow = float(match.grade["still"]), float(match.grade["dwell"]), slowness(body, step, match)
    dwell = min(dwell, float(body.times[until] - body.times[match.span["rise"]]))
    slowest, fastest = step.tempo
    pace = f"{1 / max(slow, 1e-3):.2g}x the reference's tempo, and {slowest:g}x to {fastest:g}x is allowed"
    if still > allowed(max(step.still, step.hold), slow, step, max_pause):
        verdict.blame("paused", "was paused", began, f"for {still:.1f} s, and {max_pause:g} s is allowed")
    elif slow > (1 + SLACK_SHARE) / slowest + SLACK_SECONDS / step.seconds:
        verdict.blame("too slow", "was too slow", began, pace)
    elif taken * (1 + SLACK_SHARE) + SLACK_SECONDS < step.seconds / fastest and not step.hold:
        verdict.blame("too fast", "was too fast", began, pace)
    elif dwell < step.hold:
        detail = f"seen held for {dwell:.1f} s of {step.hold:g} s"
        unseen = unseen_seconds(body, step, match.span["start"], until) + (1 - match.grade["observed"]) * taken
        if dwell + unseen >= step.hold:
            verdict.blame("not seen", "was not seen in full", began, detail)
        elif until == len(body.times) - 1 and body.times[until] - body.times[match.span["rise"]] < step.hold:
            verdict.blame("unfinished", "was unfinished", float(body.times[until]), detail)
        else:
            verdict.blame("too fast", "was let go too soon", began, detail)
    elif step.hold and (taken - still) * (1 + SLACK_SHARE) + 0.2 < (step.seconds - step.still) / fastest:
        verdict.blame("too fast", "was too fast", began, "the way to the target was rushed")


def judge_wait(
    body: Body, step: Step, first: int, last: int, limit: float, max_pause: float, verdict: StepVerdict
) -> None:
    """Blame a step that began too long after the one before. Only time in sight is evidence of a pause."""
    waited, since = float(body.times[last] - body.times[first]), float(body.times[first])
    if waited <= limit:
        return
    if waited - unseen_seconds(body, step, first, last) > limit:
        detail = f"it began {waited:.1f} s after the step before, and pauses of {max_pause:g} s are allowed"
        verdict.blame("paused", "came after a pause", since, detail)
    else:
        verdict.blame("not seen", "came after a stretch out of sight", since, f"{waited:.1f} s cannot be accounted for")
