"""One small record for each of hindsight's tracks: all that is kept in memory from one stretch to the next."""

import math

import numpy as np

from keepsight.jit import kernel
from keepsight.tracking.core import votes
from keepsight.tracking.core.scores import SURE_SCORE
from keepsight.tracking.core.state import NONE
from keepsight.tracking.hindsight.chains import EARLIER
from keepsight.types import Array

REAL_CONFIDENCE = 0.16  # a detection is evidence of a real object by how far its confidence is above this
REAL_EVIDENCE = 1.2  # a track with less is a flicker; a detection counts in full at 10 frames a second
KEPT_SECONDS = 2.0  # unless it has sure scores for this long
KEPT_SHARE = 0.3  # and for this share of its life: in a long video, any poster gathers a few

_END = np.dtype([("frame", "i8"), ("shot", "i8"), ("time", "f8"), ("measured", "f8", 4), ("score", "f8")], align=True)
SUMMARY = np.dtype(
    [
        ("first", _END),  # detection
        ("last", _END),
        ("span", "i8", 2),  # the first and last frames on which it has a row
        ("ballot", votes.BALLOT),
        ("evidence", "f8"),
        ("sure", "f8"),  # seconds
        ("weight", "f8"),  # seconds times confidence
    ],
    align=True,
)


@kernel
def summarise(nodes: np.ndarray, start: int, stop: int, summaries: np.ndarray, count: int) -> int:
    """Give the nodes from `start` on their track, and add those before `stop` to its summary. Return the new count.

    A chain that begins at or after `stop` gets a number all the same, but the next stretch gives it out again.
    """
    spare = count
    for place in range(start, len(nodes)):
        node, before = nodes[place], nodes[place].links[EARLIER]
        node.track = spare if before == NONE else nodes[before].track
        spare += before == NONE
        if place >= stop:
            continue
        count, summary = spare, summaries[node.track]
        summary.last.frame, summary.last.shot, summary.last.time = node.frame, node.shot, node.time
        summary.last.score = node.score
        for axis in range(4):
            summary.last.measured[axis] = node.measured[axis]
        if before == NONE:
            summary.first, summary.span[0] = summary.last, node.frame
        votes.vote(summary.ballot, node.class_id, node.score)
        summary.evidence += (node.confidence - REAL_CONFIDENCE) * math.sqrt(min(node.step, 1.0) / 0.1)
        summary.sure += node.step if node.score >= SURE_SCORE else 0.0
        summary.weight += node.step * node.confidence
    return count


def are_real(summaries: Array, shot_seconds: Array) -> Array:
    """Which tracks are more than flickers. Less is asked of a track whose whole shot lasts under three seconds."""
    share = np.minimum(shot_seconds[summaries["first"]["shot"]] / 3, 1)
    life = summaries["last"]["time"] - summaries["first"]["time"]
    return (summaries["evidence"] >= REAL_EVIDENCE * share) | (
        summaries["sure"] >= np.maximum(KEPT_SECONDS * share, KEPT_SHARE * life)
    )
