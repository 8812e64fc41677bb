"""A gap in a recording is never evidence: a fault that one could explain makes its step unknown."""

from dataclasses import replace

import numpy as np

from keepsight.clock import clock
from keepsight.motion.routines.body import BLIND_SECONDS, Body, blind_spans
from keepsight.motion.routines.result import StepResult
from keepsight.motion.routines.routine import Step

NEIGHBOURS = 3
"""Look-alike steps this near to a step may have taken its movement, because their own fell in a gap."""


def find_gaps(body: Body) -> np.ndarray:
    """N x 2 seconds: the stretches with no frames, or with nobody in them."""
    return blind_spans(body.times, np.isfinite(body.joints[:, :, 0]).any(axis=1))


def excuse_gaps(body: Body, steps: list[Step], results: list[StepResult]) -> list[StepResult]:
    """The results, with "not seen" for each failed step that has a gap in the time on which its fault rests."""
    failed = [k for k, result in enumerate(results) if result.status == "fail"]
    gaps, excused = find_gaps(body) if failed else np.empty((0, 2)), results.copy()
    for k in failed if len(gaps) else ():
        first, last = _evidence(steps, results, k)
        for begin, end in gaps[(gaps[:, 1] > first) & (gaps[:, 0] < last)][:1]:
            gap = f"nothing was seen from {clock(begin, tenths=True)} to {clock(end, tenths=True)}"
            reason = f"step {k + 1} ({steps[k].name}) cannot be judged: {gap}"
            excused[k] = replace(results[k], status="unknown", cause="not seen", reason=reason)
    return excused


def _evidence(steps: list[Step], results: list[StepResult], k: int) -> tuple[float, float]:
    """The seconds that must have been in sight for step k's fault to stand."""
    result = results[k]
    if result.start is not None and result.end is not None and result.cause != "out of order":
        following = next((other.start for other in results[k + 1 :] if other.start is not None), np.inf)
        # A movement that returns is over when it has. A one-way movement may go on until the next begins.
        return result.start - BLIND_SECONDS, result.end + BLIND_SECONDS if steps[k].returns else following
    if result.cause == "out of order" and not any(
        _has_twin(steps, j) for j in range(len(steps))[max(k - 1, 0) : k + 2]
    ):
        return np.inf, -np.inf  # it was seen at the wrong time, whatever else was missed
    ends = (end for j in reversed(range(k)) if (end := results[j].end) is not None and not _has_twin(steps, j))
    starts = (at for j in range(k + 1, len(steps)) if (at := results[j].start) is not None and not _has_twin(steps, j))
    return next(ends, -np.inf), next(starts, np.inf)


def _has_twin(steps: list[Step], k: int) -> bool:
    return any(steps[k].looks_like(other) for other in (*steps[:k][-NEIGHBOURS:], *steps[k + 1 : k + 1 + NEIGHBOURS]))
