"""Scores for three-way verdicts. "Positive" means compliant, and a rate with nothing to divide by is None."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

VERDICTS = ("pass", "fail", "unknown")
MIN_PERFORMERS = 5
"""With fewer people, resampling them says little about other people."""

Counts = dict[str, dict[str, int]]
Interval = tuple[float, float]


def share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def count(truths: Sequence[str], verdicts: Sequence[str]) -> Counts:
    """The 3 x 3 table, as counts[truth][verdict]."""
    pairs = Counter(zip(truths, verdicts, strict=True))
    return {truth: {verdict: pairs[truth, verdict] for verdict in VERDICTS} for truth in VERDICTS}


def rates(counts: Counts) -> dict[str, float | None]:
    """Shares from 0 to 1. Unknown verdicts stay in the denominators, except in those named `decided_`."""
    (tp, fn, right_unknown), (fp, tn, wrong_unknown), unjudgeable = ([*counts[truth].values()] for truth in VERDICTS)
    right, wrong = tp + fn + right_unknown, fp + tn + wrong_unknown
    return {
        "correct_acceptance": share(tp, right),
        "false_rejection": share(fn, right),
        "unknown_when_right": share(right_unknown, right),
        "violation_detection": share(tn, wrong),
        "false_acceptance": share(fp, wrong),
        "unknown_when_wrong": share(wrong_unknown, wrong),
        "decision_coverage": share(tp + fn + fp + tn, right + wrong),
        "unsupported_pass": share(unjudgeable[0], sum(unjudgeable)),
        "unsupported_fail": share(unjudgeable[1], sum(unjudgeable)),
        "decided_precision": share(tp, tp + fp),
        "decided_recall": share(tp, tp + fn),
        "decided_f1": share(2 * tp, 2 * tp + fp + fn),
    }


def bootstrap(
    truths: Sequence[str], verdicts: Sequence[str], performers: Sequence[str], rounds: int = 2000
) -> dict[str, Interval | None] | None:
    """95% intervals of the rates, from resampling whole performers. None if there are too few of them."""
    people = {name: index for index, name in enumerate(sorted(set(performers)))}
    if len(people) < MIN_PERFORMERS:
        return None
    tables = np.zeros((len(people), 3, 3), int)
    for truth, verdict, performer in zip(truths, verdicts, performers, strict=True):
        tables[people[performer], VERDICTS.index(truth), VERDICTS.index(verdict)] += 1
    draws = np.random.default_rng(0).multinomial(len(people), np.full(len(people), 1 / len(people)), rounds)
    samples = [
        rates({truth: dict(zip(VERDICTS, row, strict=True)) for truth, row in zip(VERDICTS, table, strict=True)})
        for table in np.tensordot(draws, tables, 1).tolist()
    ]
    known = {name: [value for sample in samples if (value := sample[name]) is not None] for name in samples[0]}
    return {name: tuple(np.percentile(v, (2.5, 97.5)).tolist()) if v else None for name, v in known.items()}


def outcome(truth: str, verdict: str) -> str:
    """TP, FN, FP or TN; "unknown" for an abstention; "unsupported" for a verdict on what cannot be judged."""
    if verdict == "unknown":
        return "unknown"
    return {"pass": ("TP", "FN"), "fail": ("FP", "TN"), "unknown": ("unsupported",) * 2}[truth][verdict == "fail"]


def boundary_errors(labelled: Sequence[Interval], found: Sequence[Interval]) -> list[Interval]:
    """Seconds by which the start and end are off, for each labelled step that a found one of its own overlaps."""
    overlaps = [
        (min(label[1], step[1]) - max(label[0], step[0]), i, j)
        for i, label in enumerate(labelled)
        for j, step in enumerate(found)
    ]
    pairs: dict[int, int] = {}
    for overlap, i, j in sorted(overlaps, reverse=True):
        if overlap > 0 and i not in pairs and j not in pairs.values():
            pairs[i] = j
    return [(abs(labelled[i][0] - found[j][0]), abs(labelled[i][1] - found[j][1])) for i, j in sorted(pairs.items())]
