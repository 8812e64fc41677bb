"""Cuts doubtful ends off tracks: weak detections, often beyond a gap, that a track picked up as it came or went."""

import numpy as np

from keepsight.tracking.core.compiled import NONE, helper, kernel
from keepsight.tracking.hindsight.chains import EARLIER, LATER
from keepsight.tracking.parameters import P


@kernel
def trim(nodes: np.ndarray, shot_starts: np.ndarray) -> None:
    """Unlink each end at the place that sheds the most cost. An end at the edge of its shot is no end of the object."""
    for place, node in enumerate(nodes):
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
        if seconds > P.trim_seconds:
            break
        misses = max(abs(nodes[inner].time - node.time) / nodes[min(place, inner)].step - 1, 0.0)
        worth += node.confidence - P.trim_confidence - P.trim_miss * misses
        if worth < lowest:
            lowest, last = worth, place
        place = inner
    if last != NONE and worth + nodes[place].confidence - P.trim_confidence > lowest:  # or the track is just faint
        nodes[nodes[last].links[inward]].links[1 - inward] = NONE
        nodes[last].links[inward] = NONE
