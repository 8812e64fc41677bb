"""Every attempt at a step that a performance holds, each sorted into a kind: done, too small, hidden and so on."""

from dataclasses import dataclass
from enum import IntEnum
from functools import reduce
from operator import add

import numpy as np

from keepsight.motion.routines.body import BLIND_SECONDS, LEGS, TWINS, Body, blind_spans
from keepsight.motion.routines.checking.grades import GRADE, grade, seen_frames
from keepsight.motion.routines.checking.peaks import CUT, HIDDEN, SPAN, WHOLE, find_peaks, join_peaks, progress
from keepsight.motion.routines.routine import Shape, Step

MIN_OBSERVED, MAX_OVERSHOOT = 0.6, 2.0
MAX_SHORTFALL, MAX_OVERFLOW, MAX_POSTURE = 0.03, 0.5, 1.25
"""Limits on the measures that `grades.GRADE` describes."""
MIN_JOINED = 0.8
"""Steps larger than this many arm lengths may dip on their way."""
HIDING_SHARE = 0.35
"""A step could have been made in a blind stretch of this share of its duration."""


class Kind(IntEnum):
    """What an attempt is, from the one that explains most to the one that explains least."""

    DONE = 0
    PARTLY_SEEN = 1  # seen at the target, but not all the way there and back
    TURNED = 2  # as it would look to a camera on the person's other side
    OTHER_SIDE = 3
    UNFINISHED = 4
    SMALL = 5
    GLIMPSED = 6  # something began, and went out of sight
    BLIND = 7  # nothing could be seen
    DIFFERENT = 8


UNSEEN = (Kind.PARTLY_SEEN, Kind.GLIMPSED, Kind.BLIND)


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


def find_attempts(body: Body, step: Step, shape: Shape | None = None, dips: bool = True) -> Attempts:
    """Every attempt at a step that can be seen, or at another `shape` of it.

    With `dips`, several rises with no full return between them may also count as one attempt.
    """
    start, target, _, active = shape = shape or step.shape
    signal = progress(body.tracks, start, target, active, step.returns)
    spans = np.empty(len(signal) // 2 + 1, SPAN)
    patience = min(max(0.2 * (step.seconds - step.still), 0.2), 1.0)
    blind = max(HIDING_SHARE * (step.seconds - step.hold), BLIND_SECONDS)
    count = find_peaks(body.times, signal, step.returns, patience, blind, spans)
    spans = spans[
        : join_peaks(body.times, spans, count) if dips and step.returns and step.size > MIN_JOINED else count
    ].copy()
    grades = np.empty(len(spans), GRADE)
    grade(body.times, body.joints, signal, shape, step.returns, step.tolerance, spans, grades)
    stuck = (spans["closing"] == CUT) & (spans["top"] < 0.8)
    cores = body.times[np.stack([spans["rise"], np.where(stuck, spans["end"], spans["fall"])], axis=1)]
    found = Attempts(_kinds(step, spans, grades), cores, spans, grades)
    return found[found.kinds >= 0]


def _kinds(step: Step, spans: np.ndarray, grades: np.ndarray) -> np.ndarray:
    gain = grades["gain"]
    alone = (grades["overflow"] <= MAX_OVERFLOW) & ~(grades["posture"] > MAX_POSTURE)
    reached = (gain >= step.reach) & (grades["error"] <= step.tolerance) & (grades["shortfall"] <= MAX_SHORTFALL)
    reached &= (spans["top"] <= MAX_OVERSHOOT) & (grades["drift"] <= step.leeway)
    kinds = np.full(len(spans), Kind.DIFFERENT)
    kinds[alone & ((spans["top"] < 0.8) | (gain < step.reach) | (grades["shortfall"] > MAX_SHORTFALL))] = Kind.SMALL
    kinds[alone & reached] = Kind.DONE
    if step.returns:
        left = np.minimum(spans["after"], 1 - (spans["top"] - spans["after"]) / np.maximum(gain, 1e-6))
        kinds[(kinds != Kind.DIFFERENT) & (spans["closing"] == CUT)] = Kind.UNFINISHED
        kinds[(kinds == Kind.DONE) & (left > step.end_progress + 0.35)] = Kind.UNFINISHED
    unseen = (spans["opening"] == HIDDEN) | (spans["closing"] == HIDDEN) | (grades["observed"] < MIN_OBSERVED)
    kinds[unseen | (reached & (grades["dwell"] == 0))] = Kind.GLIMPSED
    begun = spans["opening"] == CUT  # The recording starts in mid-movement, which matters only if it is this step's.
    kinds[begun] = np.where(alone & reached & (spans["closing"] == WHOLE), Kind.GLIMPSED, -1)[begun]
    kinds[unseen & alone & reached & (spans["opening"] + spans["closing"] <= HIDDEN)] = Kind.PARTLY_SEEN
    return kinds


def hiding_places(body: Body, step: Step) -> Attempts:
    """The stretches in which a step could have been made out of sight."""
    length = max(HIDING_SHARE * step.seconds, 0.1)
    starts = [
        np.linspace(first, last - length, int(min(3 * (last - first) / length, 2000)))
        for first, last in blind_spans(body.times, seen_frames(body.joints, step.shape)).tolist()
        if last - first > length
    ]
    cores = np.concatenate([*starts, []])[:, None] + (0, length)
    return Attempts(np.full(len(cores), Kind.BLIND), cores, np.zeros(len(cores), SPAN), np.zeros(len(cores), GRADE))


def other_sides(body: Body, step: Step) -> Attempts:
    """Where a step was made on the other side of the body, or seen from there."""
    _, target, _, active = shape = step.shape
    level = step.side == "both" and not (np.abs(target - target[list(TWINS)])[active, 1] > 0.15).any()  # as in a squat
    variants = [(shape.other_side(), Kind.TURNED if level and active[LEGS].any() else Kind.OTHER_SIDE)]
    if step.side != "both":
        variants.append((shape.other_side(1), Kind.OTHER_SIDE))
    if step.lead.endswith(("knee", "ankle")):
        variants.append((shape.turned(), Kind.TURNED))
    found = []
    for variant, kind in variants:
        other = find_attempts(body, step, variant)
        seen = seen_frames(body.joints[other.spans["peak"]], shape)
        found.append(other[(other.kinds == Kind.DONE) & seen])
        found[-1].kinds[:] = kind
    return reduce(add, found)
