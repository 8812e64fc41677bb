"""Decides the links again with the future known.

A sweep moves a cut through time. At each frame it takes the parts of tracks before the cut and the parts after it,
and finds their best pairing. That undoes swaps at crossings, bridges gaps and picks up a track's first detections,
all by one rule. Sweeping the other way in time gives each decision the benefit of the ones made after it.
"""

import numpy as np

from keepsight.assignment import PAIRS_PER_ROW, assign_sparse, offer
from keepsight.tracking.core.compiled import NONE, Record, X, Y, helper, kernel, stage
from keepsight.tracking.core.grid import find_near, make_grid
from keepsight.tracking.hindsight.chains import LATER
from keepsight.tracking.hindsight.joins import PART, begin_part, extend_part, join_gain, project
from keepsight.tracking.parameters import P


@kernel
def sweep(nodes: np.ndarray, noises: np.ndarray, onward: int) -> None:
    """Improve the links in place, going towards the side `onward`: EARLIER or LATER.

    Heads are the nodes behind the cut whose onward link is open or crosses it, and tails are their like beyond it.
    """
    noise, count = noises[0], len(nodes)
    first, stride = (0, 1) if onward == LATER else (count - 1, -1)
    parts = np.empty(count, PART)
    for turn in range(count - 1, -1, -1):
        _summarise(nodes, parts, first + turn * stride, onward, noise)
    heads, tails = np.empty(count, np.int64), np.empty(count, np.int64)
    head_count = tail_count = turn = scout = 0
    while turn < count:
        frame, now = nodes[first + turn * stride].frame, nodes[first + turn * stride].time
        while turn < count and nodes[first + turn * stride].frame == frame:
            place = first + turn * stride
            _summarise(nodes, parts, place, 1 - onward, noise)
            if not nodes[place].locked[onward]:
                heads[head_count], tails[tail_count] = place, nodes[place].links[onward]
                head_count, tail_count = head_count + 1, tail_count + (nodes[place].links[onward] != NONE)
            turn += 1
        scout = max(scout, turn)
        while scout < count and abs(nodes[first + scout * stride].time - now) <= P.longest_gap:
            ahead = nodes[first + scout * stride]
            if ahead.links[1 - onward] == NONE and not ahead.locked[1 - onward]:
                tails[tail_count] = first + scout * stride
                tail_count += 1
            scout += 1
        head_count = _keep_heads(nodes, parts, heads[:head_count], onward, frame, now)
        tail_count = _keep_tails(nodes, tails[:tail_count], stride, frame)
        _rejoin(nodes, parts, heads[:head_count], tails[:tail_count], onward, now, noise)


@helper
def _summarise(nodes: np.ndarray, parts: np.ndarray, place: int, side: int, noise: Record) -> None:
    """Make a node's part: itself and all that lies to one side."""
    node, neighbour = nodes[place], nodes[place].links[side]
    if neighbour == NONE:
        begin_part(parts[place], node, noise)
    else:
        parts[place] = parts[neighbour]
        extend_part(parts[place], node, noise, abs(node.time - nodes[neighbour].time))


@helper
def _patience(part: Record) -> float:
    """The longest gap in seconds that a part may bridge: a stray detection hardly any."""
    return P.longest_gap * min(P.least_patience + part.evidence / P.patient_evidence, 1.0)


@helper
def _keep_heads(nodes: np.ndarray, parts: np.ndarray, heads: np.ndarray, onward: int, frame: int, now: float) -> int:
    kept = 0
    for place in range(len(heads)):
        head = heads[kept] = heads[place]
        link = nodes[head].links[onward]
        if link == NONE:
            kept += abs(now - nodes[head].time) <= _patience(parts[head])
        else:
            kept += nodes[link].frame > frame if onward == LATER else nodes[link].frame < frame
    return kept


@helper
def _keep_tails(nodes: np.ndarray, tails: np.ndarray, stride: int, frame: int) -> int:
    kept = 0
    for place in range(len(tails)):
        tails[kept] = tails[place]
        kept += (nodes[tails[place]].frame - frame) * stride > 0
    return kept


@stage
def _rejoin(
    nodes: np.ndarray, parts: np.ndarray, heads: np.ndarray, tails: np.ndarray, onward: int, now: float, noise: Record
) -> None:
    """Link heads to tails anew. Candidates are found by where both would be at the cut."""
    points = np.empty((len(tails), 2), np.float64)
    for place in range(len(tails)):
        tail = nodes[tails[place]]
        seconds = abs(tail.time - now)
        points[place, X], points[place, Y], _, _ = project(parts[tails[place]], seconds, max(seconds - tail.step, 0.0))
        tail.slot = place
    grid, room = make_grid(points), len(heads) * PAIRS_PER_ROW
    starts, columns, gains = np.empty(len(heads) + 1, np.int64), np.empty(room, np.int64), np.empty(room, np.float64)
    starts[0], near = 0, grid.near
    for place in range(len(heads)):
        head, seconds = nodes[heads[place]], abs(now - nodes[heads[place]].time)
        x, y, width, height = project(parts[heads[place]], seconds, seconds)
        reach = P.reach_rate * (seconds + head.step) * max(width, height)
        starts[place + 1] = starts[place]
        count, link = find_near(grid, x, y, width + reach, (height + reach) / 2), head.links[onward]
        near[count] = nodes[link].slot if link != NONE else NONE  # the present link comes last, and always
        for candidate in range(count + (link != NONE)):
            if candidate == count or tails[near[candidate]] != link:
                gain = _gain(nodes, parts, heads[place], tails[near[candidate]], onward, noise)
                if gain > 0:
                    offer(starts, columns, gains, place, near[candidate], gain)
    chosen = assign_sparse(starts, columns, gains, len(tails))
    for place in range(len(tails)):
        nodes[tails[place]].links[1 - onward] = NONE
    for place in range(len(heads)):
        link = nodes[heads[place]].links[onward] = tails[chosen[place]] if chosen[place] != NONE else NONE
        if link != NONE:
            nodes[link].links[1 - onward] = heads[place]


@helper
def _gain(nodes: np.ndarray, parts: np.ndarray, head: int, tail: int, onward: int, noise: Record) -> float:
    early, late = nodes[min(head, tail)], nodes[max(head, tail)]
    seconds, online = late.time - early.time, early.online == max(head, tail)
    gap = max(seconds - early.step, 0.0)
    if early.shot != late.shot or (gap > min(_patience(parts[head]), _patience(parts[tail])) and not online):
        return 0.0
    gain = join_gain(parts[head], parts[tail], noise, seconds, gap)
    if nodes[head].links[onward] == tail:
        gain += P.loyalty
    if online:
        gain = max(gain + P.online_loyalty, P.carried * early.carried) if early.carried else gain + P.online_loyalty
        gain += P.margin_weight * late.appearance_margin
        if late.appearance_margin > P.sure_margin:
            gain = max(gain, P.sure_margin_weight * late.appearance_margin)
        if gap < early.step / 2 and min(early.confidence, late.confidence) > P.kept_confidence:
            gain = max(gain, 0.001)
    return gain
