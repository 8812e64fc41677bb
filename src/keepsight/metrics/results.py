"""What `eval mot` and `eval follow` give."""

from typing import Literal

from keepsight.records import Record, optional


class Switch(Record):
    frame: int
    true_id: int
    old_id: int
    new_id: int
    cause: str
    """A key of `keepsight.metrics.switches.CAUSES`."""
    missed: int
    """The number of frames without a matched box just before the switch."""


class MotFigures(Record):
    """Shares from 0 to 100, and counts, under TrackEval's names."""

    HOTA: float
    DetA: float
    AssA: float
    DetRe: float
    DetPr: float
    AssRe: float
    AssPr: float
    LocA: float
    MOTA: float
    MOTP: float
    IDF1: float
    IDP: float
    IDR: float
    Purity: float
    FP: int
    FN: int
    IDFP: int
    IDFN: int
    TP: int
    IDSW: int
    Frag: int
    MT: int
    PT: int
    ML: int
    IDTP: int
    GT_Dets: int
    Dets: int
    GT_IDs: int
    IDs: int
    switch_causes: dict[str, int]


class MotSequence(MotFigures):
    protocol: str
    switches: list[Switch]


class MotEvaluation(Record):
    combined: MotFigures
    sequences: dict[str, MotSequence]
    notes: list[str]


class FollowFigures(Record):
    """Shares from 0 to 1: precision at 20 px, the success curve's mean, and success at an IoU of 0.5."""

    precision: float
    auc: float
    success: float
    frames: int
    sequences: int | None = optional()  # how many a mean is over


class FollowScores(Record):
    combined: FollowFigures
    sequences: dict[str, FollowFigures]
    attributes: dict[str, FollowFigures]


class FollowEvaluation(FollowScores):
    """The scores of the first results given. `trackers` has those of all."""

    rule: Literal["published", "visible"]
    trackers: dict[str, FollowScores]
    notes: list[str]
