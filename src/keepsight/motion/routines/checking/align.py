"""Give each step at most one attempt, in order and without sharing frames, so that most is explained."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import TypeGuard

import numpy as np

from keepsight.motion.routines.body import Body
from keepsight.motion.routines.checking.attempts import Attempts, Kind, find_attempts, hiding_places, other_sides
from keepsight.motion.routines.routine import Step

WORTH = np.array([1, 1 - 5e-5, 7e-4, 6e-4, 5e-4, 4e-4, 3e-4, 2e-4, 1e-4])
"""What each `Kind` of attempt explains. Doubtful ones do not add up to a step that was seen at its target."""
NEAR = 12
"""The wrong side is looked for this many steps around a missing one, since a repetition may have taken its place."""


def _choose(attempts: list[Attempts], repeats: list[int]) -> list[int | None]:
    """For each step, the index of its attempt in the best ordered chain, or None.

    The frontier holds each chain that no other beats while ending as early. Of two equal chains the earlier
    wins, so in a swap it is the step that was passed over that is reported. Of repetitions, the last are missing.
    """
    ends, worths, links = np.array([-np.inf]), np.zeros(1), np.array([-1])
    parents, offsets = [], [0]
    for found, repeat in zip(attempts, repeats, strict=True):
        before = np.searchsorted(ends, found.cores[:, 0]) - 1
        parents.append(links[before])
        ends = np.concatenate([ends, found.cores[:, 1]])
        worth = WORTH[found.kinds] * (1 + 1e-3 * found.spans["joined"]) - 1e-8 * repeat
        worths = np.concatenate([worths, worths[before] + worth])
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
    span: np.void
    grade: np.void

    @property
    def time(self) -> float:
        return float(self.core[0])

    @classmethod
    def of(cls, found: Attempts, index: int) -> "Match":
        return cls(Kind(found.kinds[index]), found.cores[index], found.spans[index], found.grades[index])


def is_done(match: Match | None) -> TypeGuard[Match]:
    return match is not None and match.kind == Kind.DONE


def choose_matches(attempts: list[Attempts], repeats: list[int] | None = None) -> list[Match | None]:
    """Each step's match. `repeats` counts, for each step, the steps just before it that look the same."""
    chosen = _choose(attempts, repeats or [0] * len(attempts))
    return [None if index is None else Match.of(found, index) for found, index in zip(attempts, chosen, strict=True)]


def align(body: Body, steps: list[Step]) -> tuple[list[Match | None], list[Attempts]]:
    """Each step's match, and all the attempts that it was chosen from."""
    again = [False, *(step.looks_like(before) for before, step in pairwise(steps)), False]
    repeats = list(accumulate(again[1:-1], lambda count, same: count + 1 if same else 0, initial=0))
    attempts = [find_attempts(body, step, dips=not (again[k] or again[k + 1])) for k, step in enumerate(steps)]
    matches = choose_matches(attempts, repeats)
    missing = np.array([not is_done(match) for match in matches])
    if not missing.any():
        return matches, attempts
    near = np.convolve(missing, np.ones(2 * NEAR + 1))[NEAR:-NEAR] > 0
    for k, step in enumerate(steps):
        if len((hidden := hiding_places(body, step)).kinds):
            attempts[k] += hidden
        if near[k]:
            attempts[k] += other_sides(body, step)
    return choose_matches(attempts, repeats), attempts
