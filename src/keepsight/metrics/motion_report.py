"""The report of `eval motion`, from each case's labels and results."""

from collections import Counter
from dataclasses import field
from statistics import fmean, median

from keepsight.metrics import motion as scores
from keepsight.metrics.motion_labels import Case
from keepsight.metrics.motion_lock import LockStatus
from keepsight.motion.routines.result import Result, StepResult
from keepsight.records import Record

_COMPLETED = (None, "too slow", "too fast", "paused", "extra")


class CaseResult(Record):
    candidate: str
    reference: str
    performer: str
    change: str
    truth: str
    verdict: str
    cause: str | None
    dtw: str
    dtw_distance: float | None
    against_dtw: str | None
    reasons: list[str]
    observed: dict[str, float]
    steps: list[StepResult]


class StepScores(Record):
    """Completion and visibility over all cases; the rest only where steps or faults are labelled."""

    completed: float | None
    observed: float | None
    labelled: int
    recall: float | None
    false_detections: int | None
    mean_boundary_error: float | None
    median_boundary_error: float | None
    boundaries_beyond_uncertainty: float | None
    first_reason_located: float | None


class VerdictScores(Record):
    counts: scores.Counts
    rates: dict[str, float | None]


class BaselineScores(VerdictScores):
    changes: dict[str, int]


class MotionReport(VerdictScores):
    performers: int
    bootstrap: dict[str, scores.Interval | None] | None
    steps: StepScores
    causes: dict[str, Counter[str]]
    dtw: BaselineScores
    cases: list[CaseResult]
    seconds: dict[str, float] = field(default_factory=dict)
    lock: LockStatus | None = None


def summarise(cases: list[Case], results: list[Result], baselines: list[Result]) -> MotionReport:
    truths, performers = [case.truth for case in cases], [case.performer for case in cases]
    verdicts = [result.verdict for result in results]
    counts, dtw_counts = scores.count(truths, verdicts), scores.count(truths, [result.verdict for result in baselines])
    rows = [_row(*three) for three in zip(cases, results, baselines, strict=True)]
    changes = Counter(row.against_dtw for row in rows if row.against_dtw)
    kinds = sorted({case.change for case in cases if case.change})
    causes = {kind: Counter(row.cause or "pass" for row in rows if row.change == kind) for kind in kinds}
    dtw = BaselineScores(dtw_counts, scores.rates(dtw_counts), dict(changes.most_common()))
    intervals, steps = scores.bootstrap(truths, verdicts, performers), _step_scores(cases, results)
    return MotionReport(counts, scores.rates(counts), len(set(performers)), intervals, steps, causes, dtw, rows)


def _first_blamed(result: Result) -> StepResult | None:
    return next((step for step in result.steps if step.cause and step.status == result.verdict), None)


def _row(case: Case, result: Result, baseline: Result) -> CaseResult:
    before, after = scores.outcome(case.truth, baseline.verdict), scores.outcome(case.truth, result.verdict)
    blamed = _first_blamed(result)
    return CaseResult(
        **{key: getattr(case, key) for key in ("candidate", "reference", "performer", "change", "truth")},
        **{key: result[key] for key in ("verdict", "reasons", "observed", "steps")},
        cause=blamed.cause if blamed else None if result.verdict == "pass" else "not seen",
        dtw=baseline.verdict,
        dtw_distance=baseline.distance,
        against_dtw=None if before == after else f"{before} -> {after}",
    )


def _step_scores(cases: list[Case], results: list[Result]) -> StepScores:
    steps = [step for result in results for step in result.steps]
    labelled = found = 0
    errors: list[float] = []
    beyond, located = [], []
    for case, result in zip(cases, results, strict=True):
        if case.steps:
            done = [(s.start, s.end) for s in result.steps if s.cause in _COMPLETED and s.start is not None and s.end]
            offsets = [offset for pair in scores.boundary_errors(case.steps, done) for offset in pair]
            labelled, found = labelled + len(case.steps), found + len(done)
            errors += offsets
            beyond += [offset > case.uncertainty for offset in offsets if case.uncertainty]
        if case.fault and case.truth == result.verdict == "fail" and (blamed := _first_blamed(result)):
            twins = [step for step in result.steps if _bare_name(step) == _bare_name(blamed)]
            located.append(
                any(case.fault[0] <= (s.reference_start + s.reference_end) / 2 <= case.fault[1] for s in twins)
            )
    return StepScores(
        completed=scores.share(sum(step.cause in _COMPLETED for step in steps), len(steps)),
        observed=fmean(step.observed for step in steps) if steps else None,
        labelled=labelled,
        recall=scores.share(len(errors) // 2, labelled),
        false_detections=found - len(errors) // 2 if labelled else None,
        mean_boundary_error=fmean(errors) if errors else None,
        median_boundary_error=median(errors) if errors else None,
        boundaries_beyond_uncertainty=scores.share(sum(beyond), len(beyond)),
        first_reason_located=scores.share(sum(located), len(located)),
    )


def _bare_name(step: StepResult) -> str:
    """A step's name without its count, which its repetitions share."""
    return step.name.rpartition(", ")[0] if " of " in step.name.rpartition(", ")[2] else step.name
