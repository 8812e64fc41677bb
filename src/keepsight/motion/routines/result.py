"""What a check finds: a verdict, its reasons, and how each step went."""

from dataclasses import dataclass, field, replace
from typing import Literal

from keepsight.clock import clock
from keepsight.records import Json, Record

Verdict = Literal["pass", "fail", "unknown"]
Cause = Literal[
    "skipped", "out of order", "wrong side", "too small", "too slow", "too fast", "paused", "extra", "unfinished",
    "not seen",
]  # fmt: skip


class StepResult(Record):
    """How one step went. Times are seconds on the candidate's clock.

    Attributes:
        number: the step's place in the routine, from 1.
        cause: why the step did not pass, or None. "not seen" makes it unknown, and any other makes it fail.
        start, end: when it was performed; None if it was not.
        observed: the share of that time, or of the time where it should have been, in which its joints were seen.
        worst_joint, error: the active joint furthest from its target, and how far in arm lengths.
        size, tempo: the movement's size and speed over the reference's.
        held: observed seconds within tolerance of the target.
        reference_start, reference_end: when the reference performs it, on the reference's clock.
    """

    number: int
    name: str
    status: Verdict = "pass"
    cause: Cause | None = None
    reason: str | None = None
    start: float | None = None
    end: float | None = None
    observed: float = 0.0
    worst_joint: str | None = None
    error: float | None = None
    size: float | None = None
    tempo: float | None = None
    held: float | None = None
    reference_start: float = 0.0
    reference_end: float = 0.0


@dataclass
class StepVerdict:
    """A step's status while the evidence against it is gathered."""

    number: int
    name: str
    status: Verdict = "pass"
    cause: Cause | None = None
    reason: str | None = None

    def blame(self, cause: Cause, what: str, time: float, detail: str = "") -> None:
        """Record why the step did not pass. The first observed fault stands."""
        if self.status != "fail":
            self.status, self.cause = "unknown" if cause == "not seen" else "fail", cause
            self.reason = f"step {self.number} ({self.name}) {what} at {clock(time)}{detail and ': '}{detail}"

    def on(self, measured: StepResult) -> StepResult:
        return replace(measured, **vars(self)) if self.cause else measured


class Result(Record):
    """The outcome for one performance.

    Attributes:
        reasons: sentences, with faults in the routine's order first and doubts after them. Empty for a pass.
        coverage: "partial" if only part of the body was judged.
        observed: for each joint that the routine uses, the share of frames in which it was seen.
        distance: the DTW baseline's score, in arm lengths.
    """

    candidate: str = field(default="", kw_only=True)
    verdict: Verdict
    reasons: list[str]
    steps: list[StepResult]
    coverage: str = "full"
    mirror: bool = False
    method: str = "steps"
    observed: dict[str, float] = field(default_factory=dict)
    distance: float | None = None

    def as_dict(self) -> Json:
        return self.to_dict()


class CheckResult(Result, kw_only=True):
    """A run's result, with the routine's name and the time on the candidate's clock at which its video starts."""

    routine: str
    video_start: float
