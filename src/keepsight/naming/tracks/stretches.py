"""Hindsight for one track: which of its matches show whom, given all of them."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from keepsight.naming.tracks.fusion import CANDIDATE, LOCK, RELEASE, State
from keepsight.types import Array

TOP = 3
MATCH = np.dtype(
    [
        ("frame", np.int64),
        ("time", np.float64),
        ("names", np.int32, (TOP,)),  # the best-scoring individuals, best first
        ("scores", np.float32, (TOP,)),
        ("change", np.float32),  # in appearance since the track's match before: from 1, it may be another body
    ]
)
"""What hindsight keeps in memory of one match."""

_SWITCH_COST, _SWITCH_COST_AT_BREAK = 4.0, 0.5
_EVIDENCE_RANGE = (-1.5, 2.5)
_SPREAD = 3.0


class Stretch(NamedTuple):
    """Matches `start` up to `stop` of a track, which show one individual; `name` is -1 if that is nobody known."""

    start: int
    stop: int
    name: int
    score: float


def find_stretches(matches: Array) -> list[Stretch]:
    """Divide a track's matches, in time order, among the individuals that they show."""
    candidates = np.unique(matches["names"][matches["scores"] >= CANDIDATE])
    if not len(candidates):
        return [Stretch(0, len(matches), -1, 0.0)]
    scores = np.column_stack([(matches["scores"] * (matches["names"] == name)).sum(axis=1) for name in candidates])
    labels = _best_path(matches, scores)
    runs = [(start, stop, labels[start]) for start, stop in _runs(labels) if labels[start] >= 0]
    sure = [(start, stop, own) for start, stop, own in runs if _convincing(scores[start:stop, own], matches, start)]
    labels[:] = -1
    for start, stop, label in sure:
        labels[start:stop] = label
    for start, stop, label in sure:
        _spread(matches, labels, start, stop, candidates[label])

    stretches = []
    for start, stop in _runs(labels):
        own = scores[start:stop, labels[start]]
        name, score = (candidates[labels[start]], own[own >= RELEASE].mean()) if labels[start] >= 0 else (-1, 0)
        stretches.append(Stretch(start, stop, int(name), float(score)))
    return stretches


def _best_path(matches: Array, scores: Array) -> Array:
    """The likeliest column of `scores` at each match, or -1, by Viterbi's method. Changing is cheap at a break."""
    seconds = np.diff(matches["time"], append=matches["time"][-1] + State.Unknown.value)
    weights = (seconds / State.Unknown.value).clip(0.5, 4)  # close matches say much the same thing
    evidence = (_log_odds(scores) - _log_odds(np.array(RELEASE))).clip(*_EVIDENCE_RANGE) * weights[:, None]
    evidence = np.column_stack([evidence, np.zeros(len(evidence))])
    costs = np.interp(matches["change"], [0.5, 1], [_SWITCH_COST, _SWITCH_COST_AT_BREAK])
    states = np.arange(evidence.shape[1])
    totals, came_from = evidence[0], np.zeros(evidence.shape, np.int32)
    for index in range(1, len(evidence)):
        switched = totals.max() - costs[index]
        came_from[index] = np.where(totals >= switched, states, totals.argmax())
        totals = np.maximum(totals, switched) + evidence[index]
    path = np.full(len(evidence), totals.argmax())
    for index in range(len(evidence) - 1, 0, -1):
        path[index - 1] = came_from[index, path[index]]
    return np.where(path == states[-1], -1, path)


def _convincing(scores: Array, matches: Array, start: int) -> bool:
    """One lucky match does not name a long stretch, nor does one that the next contradicts at once."""
    passed, seconds = int((scores >= CANDIDATE).sum()), np.diff(matches["time"][start : start + 2])
    if len(scores) == 1:
        return passed == 1 and bool((seconds > State.Unknown.value - 0.02).all())
    return passed >= max(min(2, len(scores) / 2), len(scores) / 10) or bool(scores.max() >= LOCK and len(scores) < 10)


def _spread(matches: Array, labels: Array, start: int, stop: int, name: int) -> None:
    """Carry a name over the poor views around a sure stretch, for as long as it is plainly the same body."""
    times = matches["time"]
    held = min(times[min(stop, len(times) - 1)] - times[stop - 1], State.Locked.value)
    limit = _SPREAD * (times[stop - 1] - times[start] + max(held, State.Unknown.value))
    for edge, step in ((start, -1), (stop - 1, 1)):
        index = edge + step
        while 0 <= index < len(labels) and labels[index] < 0 and abs(times[index] - times[edge]) <= limit:
            another = matches["names"][index, 0] != name and matches["scores"][index, 0] >= RELEASE
            if another or matches["change"][max(index, index - step)] >= 1:
                break
            labels[index] = labels[edge]
            index += step


def _runs(labels: Array) -> list[tuple[int, int]]:
    return list(pairwise([0, *(np.flatnonzero(np.diff(labels)) + 1).tolist(), len(labels)]))


def _log_odds(scores: Array) -> Array:
    return np.log(scores.clip(1e-4) / (1 - scores).clip(1e-4))
