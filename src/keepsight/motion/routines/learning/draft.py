"""Describe a movement of the reference as a step: which joints make it, from where to where, and how exactly."""

import numpy as np

from keepsight.motion.routines.body import MOVERS, Body, distances
from keepsight.motion.routines.learning.segment import Move
from keepsight.motion.routines.learning.words import name_step
from keepsight.motion.routines.routine import Step, to_pose

ACTIVE_SHARE, ACTIVE_LEGS = 0.45, 0.27
"""A limb is active if it moves this share of what the leading one does; so are two legs that move this far."""

REACH_BY_SIZE = (0.6, 0.9, 1.2, 1.5), (0.55, 0.45, 0.45, 0.6)
"""People differ most in middling movements, such as a squat's depth; half of an arm raise is another movement."""
SWAY = 0.75
"""In a movement of the legs, arms and trunk may go this many arm lengths just to keep balance."""


def is_hidden(body: Body, filled: Body, move: Move) -> bool:
    """Whether the joint that leads a movement is too often unobserved for it to be learnt."""
    lead = distances(filled.joints[move.start], filled.joints[move.peak]).argmax()
    return bool(_hidden_joints(body, move)[lead])


def _hidden_joints(body: Body, move: Move) -> np.ndarray:
    return np.isnan(body.joints[move.start : move.end + 1, :, 0]).mean(axis=0) > 0.3


def draft_step(body: Body, filled: Body, move: Move) -> Step | None:
    """A movement as a step, before its timing is measured. `filled` is the body without gaps."""
    start, target, end = filled.joints[[move.start, move.peak, move.end]]
    moved = distances(start, target)
    if move.returns:
        moved = np.minimum(moved, distances(end, target))
    moved[_hidden_joints(body, move)] = 0
    if moved.max() < 0.3 * move.size:
        return None
    active = _active(filled, move, moved)
    rest = (start + end) / 2 if move.returns and distances(start, end)[active].max() < 0.15 else start
    step = Step(
        name="step",
        joints=[joint for joint, on in zip(MOVERS, active, strict=True) if on],
        start=to_pose(rest, active),
        target=to_pose(target, active),
        end=to_pose(end, active) if move.returns else None,
        posture=to_pose(target, ~active),
        seconds=max(float(body.times[move.end] - body.times[move.start]), 0.1),
        reach=round(float(np.interp(moved.max(), *REACH_BY_SIZE)), 2),
        tolerance=round(0.25 + 0.25 * float(moved.max()), 2),
    )
    return step.changed(name=name_step(step.shape))


def _active(body: Body, move: Move, moved: np.ndarray) -> np.ndarray:
    """Which joints make a movement, given how far each goes. Swaying and balancing are a person's own style."""
    limbs = moved.reshape(-1, 2).max(axis=1)
    lead, legs = int(moved.argmax()), limbs[2:4]
    span = body.joints[move.start : move.end + 1]
    inside = np.flatnonzero(distances(span[:, lead], body.joints[move.peak, lead]) < 0.85 * moved[lead])
    in_step = distances(span[inside[[0, -1]]], body.joints[move.peak])  # Not a change of stance before or after.
    in_step = (in_step.min(axis=0) if move.returns else in_step[0]).reshape(-1, 2).max(axis=1)
    needed = np.full(len(limbs), ACTIVE_SHARE * limbs.max())
    if legs.max() >= max(0.7 * limbs.max(), 0.4):
        needed[[0, 1, 4]] = max(needed[0], SWAY)
    busy = (limbs >= needed) & (in_step >= 0.5 * limbs)
    busy[2:4] |= legs.max() >= ACTIVE_LEGS and legs.min() > 0.5 * legs.max()
    busy[lead // 2] = True
    return np.repeat(busy, 2) & (moved >= 0.3 * np.repeat(limbs, 2)) & (moved > 0)
