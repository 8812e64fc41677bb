"""Which detection continues which track: a gain for each nearby pair, and the assignment with the greatest sum.

With the lower-case names of `Parameters`, a track and a detection gain

    G = T + O + A − D − F − C + heading · H − misfit · ln M
    T = base + mature · Age / (Age + mature_seconds) − vague · ln V − behind · B − unconfirmed · [no id yet]
    O = IoU · (overlap + level_overlap · IoU of the vertical extents)
    D = confidence_change · |Q − Q̄| + behind_confident · B · (Q − behind_confidence)
        + W · (weak + weak_recovery · [lost] + weak_loose · (1 − IoU))

Q is the detection's confidence, Q̄ the track's, W the detection's `weakness`, B the share of the track that is behind
others and V its `vagueness`. M is `box_misfit` times `level_misfit`, a product of Student's t terms. H, from −1 to 1,
is how well the step agrees with the velocity across. A is `Appearance.gains`, C is `class_cost` if the classes differ,
and F is up to flow_cost for a detection that lies along the flow offset. Only a pair with G > 0 can match.
"""

import math
from typing import NamedTuple

import numpy as np

from keepsight.assignment import PAIRS_PER_ROW, assign_sparse, offer
from keepsight.boxes import Box
from keepsight.overlap import area, intersection, iou
from keepsight.tracking.core.compiled import HEIGHT, NONE, WIDTH, Record, X, Y, helper, stage
from keepsight.tracking.core.grid import Grid, find_near
from keepsight.tracking.core.motion import box_of, centre_and_size, estimate, variance_of
from keepsight.tracking.core.scores import weakness
from keepsight.tracking.core.similarity import box_misfit, class_cost, level_misfit, overlap_gain, precisions, vagueness
from keepsight.tracking.core.state import corners_of
from keepsight.tracking.online.optical_flow import along_flow
from keepsight.tracking.parameters import P
from keepsight.types import Array


class Pairs(NamedTuple):
    """Track `t`'s candidates are `detections[starts[t]:starts[t + 1]]`."""

    starts: Array
    detections: Array
    gains: Array


@stage
def match(scene: Record, tracks: Array, found: Array, grid: Grid, affinity: Array) -> Pairs:
    """Fill in each detection's `track`, `gain` and `rival_gain`."""
    room = scene.count * min(len(found), PAIRS_PER_ROW)
    pairs = Pairs(np.empty(scene.count + 1, np.int64), np.empty(room, np.int64), np.empty(room, np.float64))
    _list_pairs(scene, tracks, found, grid, affinity, pairs)
    _note_matches(found, pairs, assign_sparse(pairs.starts, pairs.detections, pairs.gains, len(found)))
    return pairs


@helper
def _list_pairs(scene: Record, tracks: Array, found: Array, grid: Grid, affinity: Array, pairs: Pairs) -> None:
    pairs.starts[0] = 0
    for place, track in enumerate(tracks[: scene.count]):
        pairs.starts[place + 1] = pairs.starts[place]
        weights = _error_weights(scene.noise, track.motion)
        own = _track_gain(track, weights)
        for candidate in range(_find_in_gate(grid, track, weights)):
            detection = found[grid.near[candidate]]
            appearance = affinity[place, detection.index] if len(affinity) else 0.0
            gain = _gain(scene, track, detection, weights, own + appearance)
            offer(pairs.starts, pairs.detections, pairs.gains, place, grid.near[candidate], gain)


@helper
def _error_weights(noise: Record, motion: Record) -> Box:
    """The weight of a squared error in pixels on each axis, for a detection like the track's last."""
    axes, own = motion.axes, variance_of(motion.confidence)
    x, y = axes[X].position_var + own, axes[Y].position_var + own
    return precisions(noise, estimate(motion), (x, y, axes[WIDTH].position_var + own, axes[HEIGHT].position_var + own))


@helper
def _find_in_gate(grid: Grid, track: Record, weights: Box) -> int:
    """`find_near` around the prediction, all along the flow offset."""
    x, y, width, height = estimate(track.motion)
    reach_x = min(P.reach_x[0] * width + P.reach_spreads / math.sqrt(weights[X]), P.reach_x[1] * width)
    reach_y = min(P.reach_y[0] * height + P.reach_spreads / math.sqrt(weights[Y]), P.reach_y[1] * height)
    by_x, by_y = track.flow_offset[X] / 2, track.flow_offset[Y] / 2
    return find_near(grid, x + by_x, y + by_y, reach_x + abs(by_x), reach_y + abs(by_y))


@helper
def _track_gain(track: Record, weights: Box) -> float:
    """T."""
    age, vague = track.seen - track.born, math.log(vagueness(weights, estimate(track.motion)))
    gain = P.base + P.mature * age / (age + P.mature_seconds) - P.vague * vague - P.behind * track.behind
    return gain if track.id else gain - P.unconfirmed


@helper
def _gain(scene: Record, track: Record, detection: Record, weights: Box, gain: float) -> float:
    """G, given T + A. The detection is moved back along the flow offset first."""
    motion, expected, box = track.motion, box_of(track.motion), corners_of(detection)
    share, telling = along_flow(track, centre_and_size(box))
    by_x, by_y = share * track.flow_offset[X], share * track.flow_offset[Y]
    box = box[0] - by_x, box[1] - by_y, box[2] - by_x, box[3] - by_y
    measured, overlap = centre_and_size(box), overlap_gain(expected, box)
    gain += overlap - _confidence_cost(track, detection.confidence, iou(expected, box))
    gain -= P.flow_cost * telling * share * (1 - scene.flow_trust)
    if detection.class_id != track.ballot.winner:
        gain -= math.inf if scene.per_class else class_cost(expected, box)
    if gain <= 0:
        return gain
    step = (measured[X] - (track.detection.box[0] + track.detection.box[2]) / 2) * motion.axes[X].velocity
    heading = step / (abs(step) + P.heading_scale * measured[WIDTH] ** 2)
    level = level_misfit(scene.noise, motion, box[3], measured[HEIGHT])
    fit = P.heading * heading - P.misfit * math.log(box_misfit(estimate(motion), measured, weights) * level)
    # However unusual the move, a box that overlaps well is better than nothing.
    return max(gain + fit, P.last_resort * min(gain - P.last_resort_gain, overlap - P.last_resort_overlap))


@helper
def _confidence_cost(track: Record, confidence: float, overlap: float) -> float:
    """D."""
    cost = P.confidence_change * abs(confidence - track.motion.confidence)
    cost += P.behind_confident * track.behind * (confidence - P.behind_confidence)
    return cost + weakness(confidence) * (P.weak + P.weak_recovery * (track.misses > 0) + P.weak_loose * (1 - overlap))


@helper
def _note_matches(found: Array, pairs: Pairs, chosen: Array) -> None:
    for detection in found:
        detection.track, detection.rival_gain, detection.appearance_margin = NONE, 0.0, 0.0
    for place in range(len(chosen)):
        for pair in range(pairs.starts[place], pairs.starts[place + 1]):
            detection = found[pairs.detections[pair]]
            if pairs.detections[pair] == chosen[place]:
                detection.track, detection.gain = place, pairs.gains[pair]
            else:
                detection.rival_gain = max(detection.rival_gain, pairs.gains[pair])


@helper
def note_appearance_margins(scene: Record, found: Array, pairs: Pairs, affinity: Array) -> None:
    """Hindsight sees no appearance, and learns from these margins which links to leave alone."""
    for detection in found:
        detection.appearance_margin = 0.0 if detection.track == NONE else math.inf
    for place in range(scene.count):
        for pair in range(pairs.starts[place], pairs.starts[place + 1]):
            detection = found[pairs.detections[pair]]
            if detection.track != NONE and detection.track != place:
                margin = affinity[detection.track, detection.index] - affinity[place, detection.index]
                detection.appearance_margin = min(detection.appearance_margin, max(margin, 0.0))
    for detection in found:
        if detection.appearance_margin == math.inf:  # it has no rival
            detection.appearance_margin = max(affinity[detection.track, detection.index], 0.0)


@helper
def note_occlusion(scene: Record, tracks: Array, found: Array, pairs: Pairs) -> None:
    """Measure how much of each track lies under the detections of others. The lower box is taken to be in front."""
    for place, track in enumerate(tracks[: scene.count]):
        box, behind, covered = box_of(track.motion), 0.0, 0.0
        for pair in range(pairs.starts[place], pairs.starts[place + 1]):
            other = found[pairs.detections[pair]]
            if other.track != NONE and other.track != place:
                share = intersection(box, corners_of(other)) / area(box)
                covered = max(covered, share)
                behind = max(behind, share) if other.box[3] > box[3] else behind
        track.covered, track.behind = covered, behind + P.behind_memory * (track.behind - behind)
