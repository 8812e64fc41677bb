"""Give each step at most one attempt, in order and without sharing frames, so that most is explained."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from keepsight.motion.attempts import CUT, HIDDEN, SPAN, hills, progress
from keepsight.motion.body import Body, blind_spans
from keepsight.motion.grades import GRADE, grade, seen_frames
from keepsight.motion.routine import Shape, Step

MIN_OBSERVED = 0.6
MAX_LAG, MAX_STRAY, MAX_POSTURE = 0.03, 0.6, 1.25
"""Limits on the measures that `grades.GRADE` describes."""
HIDING_SHARE = 0.35
"""A step could have been made in a blind stretch of this share of its duration."""


class Kind(IntEnum):
    DONE = 0
    UNFINISHED = 1
    OTHER_SIDE = 2
    SMALL = 3
    GLIMPSED = 4
    BLIND = 5
    DIFFERENT = 6


WORTH = np.array([1, 6e-4, 5e-4, 4e-4, 3e-4, 2e-4, 1e-4])
"""What each kind of attempt explains. No number of doubtful ones outweighs a step that was seen done."""


@dataclass(frozen=True, eq=False)
class Attempts:
    """N attempts at one step. `cores` are the seconds from half-way out to half-way back, which no two may share."""

    kinds: np.ndarray
    cores: np.ndarray
    spans: np.ndarray
    grades: np.ndarray

    def __add__(self, other: "Attempts") -> "Attempts":
        return Attempts(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    def __getitem__(self, which: np.ndarray) -> "Attempts":
        return Attempts(*(column[which] for column in vars(self).values()))


def find_attempts(body: Body, step: Step, shape: Shape | None = None) -> Attempts:
    """Every attempt at a step that can be seen, or at another `shape` of it."""
    start, target, _, active = shape = shape or step.shape
    signal = progress(body.joints, start, target, active, step.returns)
    spans = np.empty(len(signal) // 2 + 1, SPAN)
    patience = min(max(0.2 * (step.seconds - step.still), 0.2), 1.0)
    spans = spans[: hills(body.times, signal, step.returns, patience, spans)].copy()
    grades = np.empty(len(spans), GRADE)
    grade(body.times, body.joints, signal, (start, target, active), step.returns, step.tolerance, spans, grades)
    cores = np.stack([body.times[spans["rise"]], body.times[spans["fall"]]], axis=1)
    return Attempts(_kinds(step, spans, grades), cores, spans, grades)


def _kinds(step: Step, spans: np.ndarray, grades: np.ndarray) -> np.ndarray:
    gain = grades["gain"]
    alone = (grades["stray"] <= MAX_STRAY) & ~(grades["posture"] > MAX_POSTURE)
    reached = (gain >= step.reach) & (grades["error"] <= step.tolerance) & (grades["lag"] <= MAX_LAG)
    kinds = np.full(len(spans), Kind.DIFFERENT)
    kinds[alone & ((spans["top"] < 0.8) | (gain < step.reach) | (grades["lag"] > MAX_LAG))] = Kind.SMALL
    kinds[alone & reached] = Kind.DONE
    if step.returns:
        left = np.minimum(spans["after"], 1 - (spans["top"] - spans["after"]) / gain)
        kinds[(kinds != Kind.DIFFERENT) & (spans["closing"] == CUT)] = Kind.UNFINISHED
        kinds[(kinds == Kind.DONE) & (left > step.end_progress + 0.35)] = Kind.UNFINISHED
    unseen = (spans["opening"] == HIDDEN) | (spans["closing"] == HIDDEN) | (grades["observed"] < MIN_OBSERVED)
    kinds[unseen | (reached & (grades["dwell"] == 0))] = Kind.GLIMPSED
    return kinds


def find_excuses(body: Body, step: Step) -> Attempts:
    """What could explain a step that is not found: it was made on the other side, or out of sight."""
    start, target, _, active = step.shape
    length = max(HIDING_SHARE * step.seconds, 0.1)
    starts = [
        np.linspace(first, last - length, min(int(3 * (last - first) / length), 2000))
        for first, last in blind_spans(body.times, seen_frames(body.joints, start, target, active)).tolist()
        if last - first > length
    ]
    cores = np.concatenate([*starts, []])[:, None] + (0, length)
    excuses = Attempts(np.full(len(cores), Kind.BLIND), cores, np.zeros(len(cores), SPAN), np.zeros(len(cores), GRADE))
    for x_sign in (-1, 1) if step.side != "both" else (-1,):
        other = find_attempts(body, step, step.shape.other_side(x_sign))
        other = other[other.kinds == Kind.DONE]
        other.kinds[:] = Kind.OTHER_SIDE
        excuses += other
    return excuses


def _choose(attempts: list[Attempts]) -> list[int | None]:
    """For each step, the index of its attempt in the best ordered chain, or None.

    The frontier holds each chain that no other beats while ending as early. Of two equal chains the earlier
    wins, so in a swap it is the step that was passed over that is reported.
    """
    ends, worths, links = np.array([-np.inf]), np.zeros(1), np.array([-1])
    parents, offsets = [], [0]
    for found in attempts:
        before = np.searchsorted(ends, found.cores[:, 0]) - 1
        parents.append(links[before])
        ends = np.concatenate([ends, found.cores[:, 1]])
        worths = np.concatenate([worths, worths[before] + WORTH[found.kinds]])
        links = np.concatenate([links, offsets[-1] + np.arange(len(before))])
        offsets.append(offsets[-1] + len(before))
        order = np.argsort(ends, kind="stable")
        record = np.maximum.accumulate(worths[order])
        keep = order[np.concatenate([[True], record[1:] > record[:-1] + 1e-9])]
        ends, worths, links = ends[keep], worths[keep], links[keep]
    chosen: list[int | None] = [None] * len(attempts)
    link = int(links[-1])
    for step in reversed(range(len(attempts))):
        if link >= offsets[step]:
            chosen[step] = index = link - offsets[step]
            link = int(parents[step][index])
    return chosen


@dataclass(frozen=True, eq=False)
class Match:
    """The attempt that a step was given."""

    kind: Kind
    core: np.ndarray
    span: np.ndarray
    grade: np.ndarray

    @classmethod
    def of(cls, found: Attempts, index: int) -> "Match":
        return cls(Kind(found.kinds[index]), found.cores[index], found.spans[index], found.grades[index])


def choose_matches(attempts: list[Attempts]) -> list[Match | None]:
    return [None if i is None else Match.of(found, i) for found, i in zip(attempts, _choose(attempts), strict=True)]


def align(body: Body, steps: list[Step]) -> tuple[list[Match | None], list[Attempts]]:
    """Each step's match, and all the attempts that it was chosen from."""
    attempts = [find_attempts(body, step) for step in steps]
    matches = choose_matches(attempts)
    if not all(match and match.kind == Kind.DONE for match in matches):
        attempts = [found + find_excuses(body, step) for found, step in zip(attempts, steps, strict=True)]
        matches = choose_matches(attempts)
    return matches, attempts
