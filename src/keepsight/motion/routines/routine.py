"""What a routine asks for: its steps and its rules. Positions are in arm lengths, as `body.Body` describes."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from keepsight.errors import InputError, unknown_choice
from keepsight.motion.poses import JOINTS
from keepsight.motion.routines.body import MOVERS, TWINS

MAX_STEPS = 2000


def _known_joint(name: str, known: Sequence[str]) -> str:
    joint = "_".join(name.lower().replace("-", " ").split())
    if joint not in known:
        raise unknown_choice("joint", name, known)
    return joint


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if not 0 < bounds[0] <= bounds[1]:
        raise ValueError("give the slowest tempo and then the fastest, both above 0, such as [0.5, 2.0]")
    return bounds


Joint = Annotated[str, AfterValidator(lambda name: _known_joint(name, MOVERS))]
Coordinate = Annotated[float, Field(ge=-100, le=100)]
Pose = dict[Joint, tuple[Coordinate, Coordinate]]
Seconds = Annotated[float, Field(ge=0)]
Tempo = Annotated[tuple[float, float], AfterValidator(_ordered)]


class Shape(NamedTuple):
    """A step as arrays: 10 x 2 poses with NaN for the joints left out, and which 10 joints are active."""

    start: np.ndarray
    target: np.ndarray
    end: np.ndarray
    active: np.ndarray

    def other_side(self, x_sign: int = -1) -> "Shape":
        """The same step on the other side of the body. A forward movement keeps its x, and a sideways one does not."""
        start, target, end = (pose[list(TWINS)] * (x_sign, 1) for pose in self[:3])
        return Shape(start, target, end, self.active[list(TWINS)])

    def turned(self) -> "Shape":
        """The same forward or backward movement, seen from the person's other side."""
        return Shape(self.start * (-1, 1), self.target * (-1, 1), self.end * (-1, 1), self.active)


def to_array(pose: Pose) -> np.ndarray:
    return np.array([pose.get(joint, (np.nan, np.nan)) for joint in MOVERS], np.float64)


def to_pose(joints: np.ndarray, keep: np.ndarray) -> Pose:
    rows = zip(MOVERS, np.round(joints, 2).tolist(), keep, strict=True)
    return {joint: (x + 0.0, y + 0.0) for joint, (x, y), kept in rows if kept and np.isfinite(x)}


class _Model(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)

    def changed(self, **fields: Any) -> Self:
        """A validated copy with other values for these fields."""
        return type(self)(**{**{name: getattr(self, name) for name in type(self).model_fields}, **fields})

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.model_dump() == other.model_dump()


class Step(_Model):
    """A movement from `start` to `target`, held there for `hold` seconds, and on to `end` if there is one."""

    name: str = Field(min_length=1, max_length=200)
    joints: list[Joint] = Field(min_length=1)
    start: Pose
    target: Pose
    end: Pose | None = None
    posture: Pose = {}
    loop: Literal["clockwise", "anticlockwise"] | None = None
    hold: Seconds = 0.0
    seconds: float = Field(gt=0)
    still: Seconds = 0.0
    wait: Seconds = 0.0
    tempo: Tempo = (0.5, 2.0)
    reach: float = Field(default=0.5, gt=0, le=1)
    tolerance: float = Field(default=0.5, gt=0)
    leeway: float = Field(default=100.0, gt=0)
    at: float = 0.0

    @model_validator(mode="after")
    def _moves(self) -> Self:
        for field, pose in (("start", self.start), ("target", self.target), ("end", self.end or self.start)):
            if missing := [joint for joint in self.joints if joint not in pose]:
                raise ValueError(f"{field} has no position for {missing[0]}: add one, or take it out of joints")
        if all(self.start[joint] == self.target[joint] for joint in self.joints):
            raise ValueError("start and target are the same, so nothing moves: change one of them")
        return self

    @cached_property
    def shape(self) -> Shape:
        active = np.array([joint in self.joints for joint in MOVERS])
        target = {**self.posture, **{joint: self.target[joint] for joint in self.joints}}
        return Shape(to_array(self.start), to_array(target), to_array(self.end or self.target), active)

    @property
    def returns(self) -> bool:
        return self.end is not None

    @cached_property
    def end_progress(self) -> float:
        """How much of the way from start to target is left at the end."""
        start, target, end = (pose[self.shape.active] for pose in self.shape[:3])
        return float(((end - start) * (target - start)).sum() / ((target - start) ** 2).sum())

    def looks_like(self, other: "Step") -> bool:
        """Whether one movement could pass for both steps."""
        if self.returns != other.returns or other.lead not in self.joints or self.lead not in other.joints:
            return False
        both = self.shape.active & other.shape.active
        apart = np.linalg.norm(self.shape.target - other.shape.target, axis=1)[both].max()
        return bool(self.side == other.side and apart <= 0.8 * min(self.tolerance, other.tolerance))

    @cached_property
    def lead(self) -> str:
        """The joint that goes furthest, and draws the `loop`."""
        return max(self.joints, key=lambda joint: math.dist(self.start[joint], self.target[joint]))

    @cached_property
    def size(self) -> float:
        """How far the leading joint goes, in arm lengths."""
        return math.dist(self.start[self.lead], self.target[self.lead])

    @cached_property
    def side(self) -> str:
        sides = {joint.split("_")[0] for joint in self.joints if "shoulder" not in joint}
        return sides.pop() if len(sides) == 1 else "both"

    @property
    def direction(self) -> str:
        """Where the leading joint goes, in the picture."""
        dx, dy = np.subtract(self.target[self.lead], self.start[self.lead])
        if self.side == "both" and self.lead.endswith(("knee", "ankle")):
            dy = -dy  # The feet stay on the ground, so it is the hips that move.
        return ("up" if dy > 0 else "down") if abs(dy) >= abs(dx) else "right" if dx > 0 else "left"

    def mirrored(self) -> "Step":
        """The step as a mirror shows it."""
        twin = {joint: MOVERS[other] for joint, other in zip(MOVERS, TWINS, strict=True)}
        poses = {field: getattr(self, field) for field in ("start", "target", "end", "posture")}
        flipped = {field: pose and {twin[j]: (-x, y) for j, (x, y) in pose.items()} for field, pose in poses.items()}
        loop = {"clockwise": "anticlockwise", "anticlockwise": "clockwise", None: None}[self.loop]
        return self.changed(joints=[twin[j] for j in self.joints], loop=loop, **flipped)


class Routine(_Model):
    """Steps in order, and the rules that hold for all of them."""

    name: str = "routine"
    coverage: Literal["full", "partial"] = "full"
    view: float | None = None
    max_pause: Seconds = 3.0
    extra_repetitions: bool = False
    mirror: bool = False
    reference: str = ""
    notes: list[str] = []
    steps: list[Step] = Field(min_length=1, max_length=MAX_STEPS)

    def restricted(self, joints: Sequence[str]) -> "Routine":
        """The part of the routine that these joints perform. The time of the other steps becomes waiting."""
        wanted = {_known_joint(joint, JOINTS) for joint in joints}
        steps, waited = [], 0.0
        for step in self.steps:
            if active := [joint for joint in step.joints if joint in wanted]:
                posture = {joint: place for joint, place in step.posture.items() if joint in wanted}
                loop = step.loop if step.lead in active else None
                steps.append(step.changed(joints=active, posture=posture, loop=loop, wait=step.wait + waited))
            waited = 0.0 if active else waited + step.wait + step.seconds
        if not steps:
            raise InputError(f"no step of {self.name} moves {', '.join(joints)}: choose joints that it moves")
        return self.changed(steps=steps, coverage="partial", view=None)
