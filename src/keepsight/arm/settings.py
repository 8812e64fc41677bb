"""What an experiment is: its conditions, gains, seeds and tolerance."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator

from keepsight.arm.model import JOINTS
from keepsight.errors import InputError

MAX_SEEDS = 100


def _for_each_joint(value: Any) -> Any:
    """One number serves all joints, and two serve the shoulders and the elbows."""
    values = value if isinstance(value, list | tuple) else [value]
    if len(values) not in (1, 2, len(JOINTS)):
        raise ValueError("give one number, two (shoulders, elbows) or four")
    return tuple(values) * (len(JOINTS) // len(values))


Amount = Annotated[float, Field(ge=0, le=1e6, strict=True)]
PerJoint = Annotated[tuple[Amount, ...], BeforeValidator(_for_each_joint)]


class _Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Gains(_Strict):
    """Controller B's gains: `kp` in N m/rad and `kd` in N m s/rad. The defaults were set on development seeds."""

    kp: PerJoint = (800.0, 200.0) * 2
    kd: PerJoint = (14.0, 3.5) * 2


class Condition(_Strict):
    """What goes wrong in a run. A seed draws the actual disturbances within these bounds."""

    push_n: Amount = 0.0
    """The strongest push on a forearm. Each is from half of this to all of it, in any direction in the plane."""
    push_s: Amount = Field(default=0.15, ge=0.01, le=10)
    push_every_s: Amount = Field(default=3.0, ge=0.5)
    mass_error: Amount = Field(default=0.0, le=0.9)
    """Each link's mass and inertia are off by up to this share."""
    damping_error: Amount = Field(default=0.0, le=1)
    dry_friction_nm: Amount = Field(default=0.0, le=100)
    """Each joint has up to this much dry friction, of which the nominal model has none."""
    angle_noise_deg: Amount = 0.0
    """The standard deviation of each encoder reading."""
    speed_noise_deg_s: Amount = 0.0
    delay_s: Amount = Field(default=0.0, le=10)
    torque_cap_share: Amount | None = None
    """Caps the shoulders and the elbows at this share of the most that feedforward asks of them in this clip."""
    torque_cap_nm: PerJoint | None = None


_FAULTS: dict[str, dict[str, Any]] = {
    "pushes": {"push_n": 40.0},
    "model_error": {"mass_error": 0.2, "damping_error": 0.3, "dry_friction_nm": 0.5},
    "sensor": {"angle_noise_deg": 0.1, "speed_noise_deg_s": 3.0, "delay_s": 0.006},
    "torque_cap": {"torque_cap_share": 0.6},
}
CONDITIONS = {
    "nominal": Condition(),
    **{name: Condition(**fault) for name, fault in _FAULTS.items()},
    "all": Condition(**{key: value for fault in _FAULTS.values() for key, value in fault.items()}),
}


class ArmSettings(_Strict):
    """An experiment. Every condition is run with every seed."""

    format_version: Literal[1] = 1
    seeds: tuple[Annotated[int, Field(ge=0, lt=2**63, strict=True)], ...] = Field(
        default=(0, 1, 2, 3, 4), min_length=1, max_length=MAX_SEEDS
    )
    tolerance_deg: Amount = Field(default=2.0, gt=0)
    """The arm is on target while all four joints are within this."""
    gains: Gains = Gains()
    conditions: dict[str, Condition] = Field(default=CONDITIONS, min_length=1, max_length=12)

    def reseeded(self, first: int | None, count: int | None) -> "ArmSettings":
        """These settings with `count` seeds in a row from `first`. None keeps the present value."""
        if first is None and count is None:
            return self
        first, count = self.seeds[0] if first is None else first, len(self.seeds) if count is None else count
        if not (1 <= count <= MAX_SEEDS and 0 <= first < 2**62):
            raise InputError(f"give a --seed of 0 or more, and from 1 to {MAX_SEEDS} --seeds")
        return self.model_copy(update={"seeds": tuple(range(first, first + count))})

    @field_validator("seeds", "conditions")
    @classmethod
    def _distinct(cls, given: Any) -> Any:
        if len({str(item).casefold() for item in given}) < len(given):
            raise ValueError("give each only once")
        return given

    @field_validator("conditions")
    @classmethod
    def _fit_for_file_names(cls, given: dict[str, Condition]) -> dict[str, Condition]:
        if bad := [name for name in given if not re.fullmatch(r"\w[\w -]{0,39}", name)]:
            raise ValueError(f"the name {bad[0]!r} may hold only letters, digits, spaces, _ and -, and at most 40")
        return given

    @field_validator("conditions", mode="before")
    @classmethod
    def _built_in_values(cls, given: Any) -> Any:
        """A condition with a built-in name starts from that one's values."""
        if not isinstance(given, dict):
            return given
        return {
            name: {**CONDITIONS[name].model_dump(), **values}
            if name in CONDITIONS and isinstance(values, dict)
            else values
            for name, values in given.items()
        }
