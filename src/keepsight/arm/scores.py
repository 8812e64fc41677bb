"""Scoring a run from its true trajectory, whatever its controller sensed, and comparing runs."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from keepsight.arm.disturbances import World
from keepsight.arm.model import JOINTS, TIMESTEP
from keepsight.arm.result import Errors, Measures, Recovery, Score, ScoreSummary
from keepsight.arm.simulate import Plan, Rollout

RECOVERED_FOR = 0.2
"""Seconds that the arm must stay on target after a push."""

ERRORS = [each.name for each in fields(Errors)]
MEASURES = (*ERRORS, "limit_violation_s", "limit_violation_deg", "recovery_s", "unrecovered_pushes")


def score(rollout: Rollout, plan: Plan, world: World, tolerance_deg: float) -> Score:
    """Every measure of one run. One that diverged has None for its errors, and its later pushes are censored."""
    q = np.degrees(np.ascontiguousarray(rollout.q.T))
    errors = abs(q - np.degrees(plan.q.T))
    within = errors <= tolerance_deg
    on_target = within.all(axis=0)
    recoveries = _recoveries(on_target, world)
    saturated = np.ascontiguousarray(abs(rollout.torque).T) >= world.torque_cap[:, None]
    beyond = np.maximum(world.build.limits_deg[:, :1] - q, q - world.build.limits_deg[:, 1:]).max(axis=0)
    diverged = rollout.diverged
    return Score(
        **Errors() if diverged else _errors(errors.ravel(), on_target, saturated.max(axis=0)),
        limit_violation_s=None if diverged else round(float((beyond > 0).sum() * TIMESTEP), 3),
        limit_violation_deg=None if diverged else max(float(beyond.max()), 0.0),
        recovery_s=float(np.mean([each.seconds for each in recoveries])) if recoveries else None,
        unrecovered_pushes=sum(each.censored for each in recoveries),
        joints={n: Errors() if diverged else _errors(errors[j], within[j], saturated[j]) for j, n in enumerate(JOINTS)},
        diverged=diverged,
        diverged_at_s=round(rollout.steps * TIMESTEP, 3) if diverged else None,
        timed_out=not diverged and not on_target[-1],
        recoveries=recoveries,
    )


def error_curve(rollout: Rollout, plan: Plan, slices: int = 600) -> np.ndarray:
    """Rows of seconds and the worst joint's error in degrees: the peak in each of about this many slices of time."""
    starts = np.arange(0, len(plan.q), max(1, len(plan.q) // slices))
    peaks = np.maximum.reduceat(abs(rollout.q - plan.q), starts).max(axis=1)
    return np.column_stack([starts * TIMESTEP, np.degrees(peaks)])


def difference(first: Score, second: Score) -> Measures:
    """The first run's measures minus the second's; None where either has none."""

    def minus(a: Errors, b: Errors, keys: Sequence[str]) -> dict[str, Any]:
        return {key: None if a[key] is None or b[key] is None else a[key] - b[key] for key in keys if key in a}

    joints = {joint: Errors(**minus(first.joints[joint], second.joints[joint], ERRORS)) for joint in JOINTS}
    return Measures(**minus(first, second, (*MEASURES, "steps_completed")), joints=joints)


def summarise(scores: Sequence[Score]) -> ScoreSummary:
    """One controller over a condition's seeds. In the medians, a diverged run counts as the worst possible."""

    def median(key: str, worst: float) -> float | None:
        middle = float(np.median([worst if each[key] is None else each[key] for each in scores]))
        return middle if np.isfinite(middle) else None

    return ScoreSummary(
        rms_deg=median("rms_deg", np.inf),
        p95_deg=median("p95_deg", np.inf),
        max_deg=median("max_deg", np.inf),
        within_tolerance_share=median("within_tolerance_share", 0),
        steps_completed=median("steps_completed", 0) if "steps_completed" in scores[0] else None,
        runs=len(scores),
        pushes=sum(len(each.recoveries) for each in scores),
        **{key: sum(each[key] for each in scores) for key in ("unrecovered_pushes", "timed_out", "diverged")},
    )


def _errors(errors: np.ndarray, within: np.ndarray, saturated: np.ndarray) -> Errors:
    rank = int(np.ceil(0.95 * len(errors))) - 1
    rms, p95, integral = np.sqrt(np.square(errors).mean()), np.partition(errors, rank)[rank], errors.sum() * TIMESTEP
    return Errors(*map(float, (rms, p95, errors.max(), integral, within.mean(), saturated.mean())))


def _recoveries(on_target: np.ndarray, world: World) -> list[Recovery]:
    """From each push's end until the arm stays on target; censored at the next push or the run's end."""
    hold = round(RECOVERED_FOR / TIMESTEP)
    ends = [push.start for push in world.pushes[1:]] + [len(on_target)]
    recoveries = []
    for push, end in zip(world.pushes, ends, strict=False):
        count = np.concatenate([[0], on_target[push.stop : end].cumsum()])
        settled = np.flatnonzero(count[hold:] - count[:-hold] == hold)
        steps = settled[0] if len(settled) else len(count) - 1
        recoveries.append(Recovery(round(float(steps * TIMESTEP), 3), censored=not len(settled)))
    return recoveries
