"""Cuts doubtful ends off tracks: weak detections, often beyond a gap, that a track picked up as it came or went."""

import numpy as np

from keepsight.jit import kernel
from keepsight.tracking.core.compiled import helper
from keepsight.tracking.core.state import NONE
from keepsight.tracking.hindsight.chains import EARLIER, LATER

TRIM_CONFIDENCE = 0.16  # a detection pays for its place by how far its confidence is above this
TRIM_MISS = 0.05  # what each missed detection costs
TRIM_SECONDS = 1.0  # no more than this much detection is cut from an end


@kernel
def trim(nodes: np.ndarray, shot_starts: np.ndarray) -> None:
    """Unlink each end at the place that sheds the most cost. An end at the edge of its shot is no end of the object."""
    for place in range(len(nodes)):
        node = nodes[place]
        if node.links[LATER] == NONE and node.frame < shot_starts[node.shot + 1] - 1:
            _trim_from(nodes, place, EARLIER)
    for place in range(len(nodes) - 1, -1, -1):  # in these orders, no end that trimming makes is trimmed again
        node = nodes[place]
        if node.links[EARLIER] == NONE and node.frame > shot_starts[node.shot]:
            _trim_from(nodes, place, LATER)


@helper
def _trim_from(nodes: np.ndarray, place: int, inward: int) -> None:
    worth = lowest = seconds = 0.0
    last = NONE
    while nodes[place].links[inward] != NONE and not nodes[place].locked[inward]:
        node, inner = nodes[place], nodes[place].links[inward]
        seconds += node.step
        if seconds > TRIM_SECONDS:
            break
        misses = max(abs(nodes[inner].time - node.time) / nodes[min(place, inner)].step - 1, 0.0)
        worth += node.confidence - TRIM_CONFIDENCE - TRIM_MISS * misses
        if worth < lowest:
            lowest, last = worth, place
        place = inner
    if last != NONE and worth + nodes[place].confidence - TRIM_CONFIDENCE > lowest:  # or the track is just faint
        nodes[nodes[last].links[inward]].links[1 - inward] = NONE
        nodes[last].links[inward] = NONE
