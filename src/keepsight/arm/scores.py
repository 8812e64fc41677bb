"""Scoring a run from its true trajectory, whatever its controller sensed, and comparing runs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from keepsight.arm.disturbances import World
from keepsight.arm.model import JOINTS, LIMITS_DEG, TIMESTEP
from keepsight.arm.simulate import Plan, Rollout

RECOVERED_FOR = 0.2
"""Seconds that the arm must stay on target after a push."""

ERRORS = ("rms_deg", "p95_deg", "max_deg", "iae_deg_s", "within_tolerance_share", "saturated_share")
"""Given overall and for each joint."""
MEASURES = (*ERRORS, "limit_violation_s", "limit_violation_deg", "recovery_s", "unrecovered_pushes")

Score = dict[str, Any]


def score(rollout: Rollout, plan: Plan, world: World, tolerance_deg: float) -> Score:
    """Every measure of one run. One that diverged has None for its errors, and its later pushes are censored."""
    q = np.degrees(np.ascontiguousarray(rollout.q.T))
    errors = abs(q - np.degrees(plan.q.T))
    within = errors <= tolerance_deg
    on_target = within.all(axis=0)
    recoveries = _recoveries(on_target, world)
    outcome = {
        "diverged": rollout.diverged,
        "diverged_at_s": round(rollout.steps * TIMESTEP, 3) if rollout.diverged else None,
        "timed_out": not rollout.diverged and not on_target[-1],
        "recovery_s": float(np.mean([each["seconds"] for each in recoveries])) if recoveries else None,
        "unrecovered_pushes": sum(each["censored"] for each in recoveries),
        "recoveries": recoveries,
    }
    if rollout.diverged:
        return {**dict.fromkeys(MEASURES), **outcome, "joints": {joint: dict.fromkeys(ERRORS) for joint in JOINTS}}
    saturated = np.ascontiguousarray(abs(rollout.torque).T) >= world.torque_cap[:, None]
    beyond = np.maximum(LIMITS_DEG[:, :1] - q, q - LIMITS_DEG[:, 1:]).max(axis=0)
    return {
        **_errors(errors.ravel(), on_target, saturated.max(axis=0)),
        "limit_violation_s": round(float((beyond > 0).sum() * TIMESTEP), 3),
        "limit_violation_deg": max(float(beyond.max()), 0.0),
        **outcome,
        "joints": {joint: _errors(errors[j], within[j], saturated[j]) for j, joint in enumerate(JOINTS)},
    }


def error_curve(rollout: Rollout, plan: Plan, slices: int = 600) -> np.ndarray:
    """Rows of seconds and the worst joint's error in degrees: the peak in each of about this many slices of time."""
    starts = np.arange(0, len(plan.q), max(1, len(plan.q) // slices))
    peaks = np.maximum.reduceat(abs(rollout.q - plan.q), starts).max(axis=1)
    return np.column_stack([starts * TIMESTEP, np.degrees(peaks)])


def difference(first: Score, second: Score) -> Score:
    """The first run's measures minus the second's; None where either has none."""

    def minus(a: Score, b: Score, keys: Sequence[str]) -> Score:
        return {key: None if a[key] is None or b[key] is None else a[key] - b[key] for key in keys if key in a}

    joints = {joint: minus(first["joints"][joint], second["joints"][joint], ERRORS) for joint in JOINTS}
    return {**minus(first, second, (*MEASURES, "steps_completed")), "joints": joints}


def summarise(scores: Sequence[Score]) -> Score:
    """One controller over a condition's seeds. In the medians, a diverged run counts as the worst possible."""

    def median(key: str, worst: float) -> float | None:
        middle = float(np.median([worst if each[key] is None else each[key] for each in scores]))
        return middle if np.isfinite(middle) else None

    return {
        **{key: median(key, np.inf) for key in ("rms_deg", "p95_deg", "max_deg")},
        "within_tolerance_share": median("within_tolerance_share", 0),
        **({"steps_completed": median("steps_completed", 0)} if "steps_completed" in scores[0] else {}),
        "runs": len(scores),
        "pushes": sum(len(each["recoveries"]) for each in scores),
        **{key: sum(each[key] for each in scores) for key in ("unrecovered_pushes", "timed_out", "diverged")},
    }


def _errors(errors: np.ndarray, within: np.ndarray, saturated: np.ndarray) -> Score:
    rank = int(np.ceil(0.95 * len(errors))) - 1
    return {
        "rms_deg": float(np.sqrt(np.square(errors).mean())),
        "p95_deg": float(np.partition(errors, rank)[rank]),
        "max_deg": float(errors.max()),
        "iae_deg_s": float(errors.sum() * TIMESTEP),
        "within_tolerance_share": np.count_nonzero(within) / len(within),
        "saturated_share": np.count_nonzero(saturated) / len(saturated),
    }


def _recoveries(on_target: np.ndarray, world: World) -> list[Score]:
    """From each push's end until the arm stays on target; censored at the next push or the run's end."""
    hold = round(RECOVERED_FOR / TIMESTEP)
    ends = [push.start for push in world.pushes[1:]] + [len(on_target)]
    recoveries = []
    for push, end in zip(world.pushes, ends, strict=False):
        count = np.concatenate([[0], on_target[push.stop : end].cumsum()])
        settled = np.flatnonzero(count[hold:] - count[:-hold] == hold)
        steps = settled[0] if len(settled) else len(count) - 1
        recoveries.append({"seconds": round(float(steps * TIMESTEP), 3), "censored": not len(settled)})
    return recoveries
