"""A track's class, voted by its detections in a fixed amount of memory."""

from keepsight.tracking.core.compiled import Record, helper, struct

_PLACES = 4

BALLOT = struct(winner="i8", classes=("i8", _PLACES), votes=("f8", _PLACES))


@helper
def clear(ballot: Record) -> None:
    for place in range(_PLACES):
        ballot.classes[place], ballot.votes[place] = 0, 0.0


@helper
def vote(ballot: Record, class_id: int, weight: float) -> None:
    """Count a vote. When all places are taken, a new class replaces the one with the fewest."""
    chosen = 0
    for place in range(_PLACES):
        if ballot.classes[place] == class_id:
            chosen = place
            break
        if ballot.votes[place] < ballot.votes[chosen]:
            chosen = place
    if ballot.classes[chosen] != class_id:
        ballot.classes[chosen], ballot.votes[chosen] = class_id, 0.0
    ballot.votes[chosen] += weight
    for place in range(_PLACES):
        if ballot.votes[place] > ballot.votes[chosen]:
            chosen = place
    ballot.winner = ballot.classes[chosen]
