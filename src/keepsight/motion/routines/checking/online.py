"""Check a performance frame by frame, and hear of each step as it is completed."""

from array import array
from dataclasses import replace

import numpy as np

from keepsight.errors import InputError
from keepsight.motion.poses import JOINTS, Poses
from keepsight.motion.routines.body import standardise
from keepsight.motion.routines.checking import timing
from keepsight.motion.routines.checking.align import choose_matches
from keepsight.motion.routines.checking.attempts import Kind, find_attempts
from keepsight.motion.routines.checking.check import check, measure, prepare
from keepsight.motion.routines.result import Result, StepResult, StepVerdict
from keepsight.motion.routines.routine import Routine, Step

LOOK_SECONDS = 0.15
"""How often the recent frames are searched."""
AHEAD = 3
"""How many steps are looked for at once, so that a skipped one does not block those after it."""
CONTEXT_SECONDS, WAITING_SECONDS = 5.0, 300.0
"""Earlier frames that show the person's build; and how much of the wait for the first step is kept."""


class Checker:
    """Feed it poses with `update`. `result` gives what `check` would for the frames so far.

    Attributes:
        done: the steps announced so far. They are provisional: the result sees them with hindsight.
    """

    def __init__(self, routine: Routine, *, joints: list[str] | None = None, mirror: bool | None = None) -> None:
        self.routine = prepare(routine, joints, mirror)
        self.done: list[StepResult] = []
        self._rows = array("d")
        self._now = self._looked = self._used = -np.inf

    @property
    def pending(self) -> list[Step]:
        """The steps after the last one announced."""
        return self.routine.steps[self.done[-1].number if self.done else 0 :]

    @property
    def finished(self) -> bool:
        """Whether the performance is over: no further step, or extra repetition, can still come in time."""
        awaited = self.pending[:AHEAD] or self.routine.steps[-1:]
        return bool(self.done) and self._now - self._used > self._patience(awaited)

    def update(self, time: float, points: np.ndarray, confidence: np.ndarray | None = None) -> StepResult | None:
        """Add a frame: seconds, 17 x 2 pixels (NaN for unseen) and 17 confidences. Returns the step it completes."""
        confidence = np.ones(len(JOINTS)) if confidence is None else confidence
        if np.shape(points) != (len(JOINTS), 2) or np.shape(confidence) != (len(JOINTS),):
            raise InputError(f"a pose is 17 x 2 points and 17 confidences, not {np.shape(points)}: use COCO's joints")
        if not self._now < time < np.inf:
            raise InputError(f"time goes from {self._now:g} s to {time:g} s: give frames in order, one for each time")
        self._now = time
        self._rows.extend([time, *np.ravel(points), *confidence])
        if time - self._looked < LOOK_SECONDS or not self.pending:
            return None
        self._looked = time
        if not self.done and time - self._rows[0] > 2 * WAITING_SECONDS + self._patience(self.pending[:AHEAD]):
            del self._rows[: len(self._rows) // _WIDTH // 2 * _WIDTH]
        return self._completed()

    def poses(self, since: float = -np.inf) -> Poses:
        """The frames kept, from a time on."""
        rows = np.frombuffer(self._rows).reshape(-1, _WIDTH)
        rows = rows[np.searchsorted(rows[:, 0], since) :].copy()
        return Poses(rows[:, 0], rows[:, 1 : -len(JOINTS)].reshape(-1, len(JOINTS), 2), rows[:, -len(JOINTS) :])

    def result(self) -> Result:
        return check(self.routine, self.poses())

    def _patience(self, steps: list[Step]) -> float:
        return sum(
            (step.wait + step.seconds + 2 * step.hold) / step.tempo[0] + self.routine.max_pause for step in steps
        )

    def _completed(self) -> StepResult | None:
        steps = self.pending[:AHEAD]
        recent = self.poses(max(self._used, self._now - self._patience(steps)) - CONTEXT_SECONDS)
        body = standardise(recent.mirrored() if self.routine.mirror else recent)
        attempts = [find_attempts(body, step, dips=False) for step in steps]
        attempts = [found[(found.kinds == Kind.DONE) & (found.cores[:, 0] > self._used)] for found in attempts]
        for offset, (step, match) in enumerate(zip(steps, choose_matches(attempts), strict=True)):
            if match is None:
                continue
            last = len(body.times) - 1
            returning = step.returns and match.span["after"] > step.end_progress + 0.15 and match.span["end"] == last
            if returning or match.grade["dwell"] < step.hold:
                return None
            verdict = StepVerdict(len(self.routine.steps) - len(self.pending) + offset + 1, step.name)
            timing.judge_step(body, step, match, last, self.routine.max_pause, verdict)
            result = verdict.on(measure(body, verdict.number, step, match))
            assert result.start is not None and result.end is not None
            unused = float(body.times[np.searchsorted(body.times, self._used, "right")])
            self._used = max(result.end, float(match.core[1]))
            result = replace(result, start=max(result.start, unused))
            self.done.append(result)
            return result
        return None


_WIDTH = 1 + 3 * len(JOINTS)
