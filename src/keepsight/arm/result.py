"""What an `arm` run says of its robot, its targets and each pair of simulations. A name ends in its unit."""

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
    filter: str
    limit_margin_deg: float
    max_speed_deg_s: float
    max_acceleration_deg_s2: float
    settle_s: float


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
