"""What an `arm` run says of its robot, its targets and each pair of simulations. A name ends in its unit."""

from keepsight.clock import clock
from keepsight.records import Record, optional


class Errors(Record):
    """A run against its targets, for one joint or for all. They are None if it diverged."""

    rms_deg: float | None = None
    p95_deg: float | None = None
    max_deg: float | None = None
    iae_deg_s: float | None = None
    within_tolerance_share: float | None = None
    saturated_share: float | None = None


class Measures(Errors, kw_only=True):
    """The numbers by which two runs are compared."""

    limit_violation_s: float | None
    limit_violation_deg: float | None
    recovery_s: float | None
    unrecovered_pushes: int
    joints: dict[str, Errors]
    steps_completed: int | None = optional()


class Recovery(Record):
    seconds: float
    censored: bool


class Score(Measures, kw_only=True):
    """One controller's run. With a routine, it also has the checker's judgement."""

    diverged: bool
    diverged_at_s: float | None
    timed_out: bool
    recoveries: list[Recovery]
    steps: int | None = optional()
    verdict: str | None = optional()
    reasons: list[str] | None = optional()


class DrawnPush(Record):
    start_s: float
    end_s: float
    arm: str
    force_n: list[float]


class DrawnWorld(Record):
    xml_sha256: str
    mass_scale: list[float]
    damping_scale: list[float]
    dry_friction_nm: list[float]
    torque_cap_nm: list[float]
    delay_s: float
    pushes: list[DrawnPush]


class PairName(Record):
    condition: str
    seed: int


class PairResult(PairName):
    """The scores, A minus each other controller, and the disturbances that were drawn."""

    feedforward: Score
    pd: Score
    difference: Measures
    world: DrawnWorld
    custom: Score | None = optional()
    difference_custom: Measures | None = optional()


class ScoreSummary(Record):
    """One controller over a condition's seeds: four medians, then counts."""

    rms_deg: float | None
    p95_deg: float | None
    max_deg: float | None
    within_tolerance_share: float | None
    runs: int
    pushes: int
    unrecovered_pushes: int
    timed_out: int
    diverged: int
    steps_completed: float | None = optional()


class ConditionSummary(Record):
    condition: str
    feedforward: ScoreSummary
    pd: ScoreSummary
    rms_ratio: float | None
    """The median over the seeds of A / B, which is not the ratio of the two medians."""
    custom: ScoreSummary | None = optional()


class Alterations(Record):
    """How much of the targets is not the person's own movement."""

    bridged_share: float
    clipped_share: float
    slowed_share: float


class TargetSummary(Alterations, kw_only=True):
    duration_s: float
    joints: dict[str, Alterations]
    deviation_deg: float
    """The RMS difference between the targets and the person's angles, where those were seen."""
    max_deviation_deg: float | None = optional()
    max_deviation_at_s: float | None = optional()
    far_share: float | None = optional()
    """The share of frames with some target over 30 degrees from the person's angle."""
    filter: str
    limit_margin_deg: float
    max_speed_deg_s: float
    max_acceleration_deg_s2: float
    settle_s: float

    def summary(self) -> str:
        text = (
            f"{self.bridged_share:.1%} bridged, {self.clipped_share:.1%} clipped and {self.slowed_share:.1%} slowed, "
            f"and {self.deviation_deg:.1f}° RMS from the person's angles"
        )
        if self.max_deviation_deg is not None:
            text += f" (at most {self.max_deviation_deg:.0f}°, at {clock(self.max_deviation_at_s, tenths=True)})"
        return text + (f"; in {self.far_share:.1%} of frames one was over 30° off" if self.far_share else "")


class Robot(Record):
    """The nominal robot's constants. Lists are in the order of `joints`."""

    xml_sha256: str
    joints: list[str]
    convention: str
    integrator: str
    timestep_s: float
    gear: int
    limits_deg: list[list[float]]
    torque_limits_nm: list[float]
    damping_nms: list[float]
    rotor_inertia_kgm2: list[float]
    masses_kg: list[float]
    lengths_m: list[float]


class RoutineScore(Record):
    """The checker's judgement of the steps that move the arms."""

    name: str
    steps: int
    steps_completed: int
    verdict: str
    reasons: list[str]


class ArmResult(Record):
    mujoco: str
    model: Robot
    targets: TargetSummary
    routine: RoutineScore | None
    shown: PairName
    conditions: list[ConditionSummary]
    pairs: list[PairResult]
