"""Which detection continues which track: a gain for each nearby pair, and one optimal assignment."""

import math
from typing import NamedTuple

import numpy as np

from keepsight.assignment import PAIRS_PER_ROW, assign_sparse, offer
from keepsight.boxes import Box, area, intersection, iou
from keepsight.tracking.core.compiled import HEIGHT, NONE, WIDTH, Record, X, Y, helper, stage
from keepsight.tracking.core.grid import Grid, find_near
from keepsight.tracking.core.motion import box_of, centre_and_size, estimate, variance_of
from keepsight.tracking.core.scores import weakness
from keepsight.tracking.core.similarity import (
    box_misfit,
    class_change_cost,
    error_weights,
    level_misfit,
    overlap_gain,
    vagueness,
)
from keepsight.tracking.core.state import corners_of
from keepsight.tracking.online.optical_flow import along_flow
from keepsight.tracking.parameters import P


class Pairs(NamedTuple):
    """Track `t`'s candidates are `detections[starts[t]:starts[t + 1]]`. Only those with a gain above 0 may match."""

    starts: np.ndarray
    detections: np.ndarray
    gains: np.ndarray


@stage
def match(scene: Record, tracks: np.ndarray, found: np.ndarray, grid: Grid, affinity: np.ndarray) -> Pairs:
    """Fill in each detection's `track`, `gain` and `rival_gain`."""
    pairs = _find_pairs(scene, tracks, found, grid, affinity)
    starts, detections, gains = pairs
    chosen = assign_sparse(starts, detections, gains, len(found))
    for place in range(len(found)):
        found[place].track, found[place].rival_gain, found[place].appearance_margin = NONE, 0.0, 0.0
    for place in range(scene.count):
        for pair in range(starts[place], starts[place + 1]):
            detection = found[detections[pair]]
            if detections[pair] == chosen[place]:
                detection.track, detection.gain = place, gains[pair]
            else:
                detection.rival_gain = max(detection.rival_gain, gains[pair])
    return pairs


@helper
def note_appearance_margins(scene: Record, found: np.ndarray, pairs: Pairs, affinity: np.ndarray) -> None:
    """Fill in `appearance_margin`. Hindsight sees no appearance, and learns from this which links to leave alone."""
    starts, detections, _ = pairs
    for place in range(len(found)):
        found[place].appearance_margin = 0.0 if found[place].track == NONE else math.inf
    for place in range(scene.count):
        for pair in range(starts[place], starts[place + 1]):
            detection = found[detections[pair]]
            if detection.track != NONE and detection.track != place:
                margin = affinity[detection.track, detection.index] - affinity[place, detection.index]
                detection.appearance_margin = min(detection.appearance_margin, max(margin, 0.0))
    for place in range(len(found)):
        if found[place].appearance_margin == math.inf:
            found[place].appearance_margin = max(affinity[found[place].track, found[place].index], 0.0)


@helper
def note_occlusion(scene: Record, tracks: np.ndarray, found: np.ndarray, pairs: Pairs) -> None:
    """Measure how much of each track lies under the detections of others. The lower box is taken to be in front."""
    starts, detections, _ = pairs
    for place in range(scene.count):
        track = tracks[place]
        box, behind, covered = box_of(track.motion), 0.0, 0.0
        for pair in range(starts[place], starts[place + 1]):
            other = found[detections[pair]]
            if other.track != NONE and other.track != place:
                share = intersection(box, corners_of(other)) / area(box)
                covered = max(covered, share)
                behind = max(behind, share) if other.box[3] > box[3] else behind
        track.covered, track.behind = covered, behind + P.behind_memory * (track.behind - behind)


@stage
def _find_pairs(scene: Record, tracks: np.ndarray, found: np.ndarray, grid: Grid, affinity: np.ndarray) -> Pairs:
    room = scene.count * min(len(found), PAIRS_PER_ROW)
    starts = np.empty(scene.count + 1, np.int64)
    detections, gains = np.empty(room, np.int64), np.empty(room, np.float64)
    starts[0] = 0
    for place in range(scene.count):
        track, starts[place + 1] = tracks[place], starts[place]
        x, y, width, height = estimate(track.motion)
        weights, base = _expectation(scene.noise, track)
        reach_x = min(P.reach_x[0] * width + P.reach_spreads / math.sqrt(weights[X]), P.reach_x[1] * width)
        reach_y = min(P.reach_y[0] * height + P.reach_spreads / math.sqrt(weights[Y]), P.reach_y[1] * height)
        by_x, by_y = track.flow_offset[X] / 2, track.flow_offset[Y] / 2
        for candidate in range(find_near(grid, x + by_x, y + by_y, reach_x + abs(by_x), reach_y + abs(by_y))):
            detection = found[grid.near[candidate]]
            bonus = affinity[place, detection.index] if len(affinity) else 0.0
            gain = _gain(scene, track, detection, weights, base + bonus)
            offer(starts, detections, gains, place, grid.near[candidate], gain)
    return Pairs(starts, detections, gains)


@helper
def _expectation(noise: Record, track: Record) -> tuple[Box, float]:
    """The weight of a squared error in pixels on each axis, and the part of the gain that is the track's alone."""
    axes, size, own = track.motion.axes, estimate(track.motion), variance_of(track.motion.confidence)
    x, y, width, height = (
        axes[X].position_var,
        axes[Y].position_var,
        axes[WIDTH].position_var,
        axes[HEIGHT].position_var,
    )
    weights = error_weights(noise, size, (x + own, y + own, width + own, height + own))
    age = track.seen - track.born
    base = (
        P.base
        + P.mature * age / (age + P.mature_seconds)
        - P.vague * math.log(vagueness(weights, size))
        - P.behind * track.behind
    )
    return weights, base if track.id else base - P.unconfirmed


@helper
def _gain(scene: Record, track: Record, detection: Record, weights: Box, base: float) -> float:
    motion, confidence = track.motion, detection.confidence
    expected, box = box_of(motion), corners_of(detection)
    share, telling = along_flow(track, centre_and_size(box))
    by_x, by_y = share * track.flow_offset[X], share * track.flow_offset[Y]
    box = box[0] - by_x, box[1] - by_y, box[2] - by_x, box[3] - by_y  # as if the track had not taken the flow offset
    measured, overlap = centre_and_size(box), overlap_gain(expected, box)
    gain = base + overlap - P.confidence_change * abs(confidence - motion.confidence)
    gain -= P.flow_cost * telling * share * (1 - scene.flow_trust)
    gain -= P.behind_confident * track.behind * (confidence - P.behind_confidence)
    gain -= weakness(confidence) * (
        P.weak + P.weak_recovery * (track.misses > 0) + P.weak_loose * (1 - iou(expected, box))
    )
    if detection.class_id != track.ballot.winner:
        gain -= math.inf if scene.per_class else class_change_cost(expected, box)
    if gain <= 0:
        return gain
    step = (measured[X] - (track.detection.box[0] + track.detection.box[2]) / 2) * motion.axes[X].velocity
    fit = P.heading * step / (abs(step) + P.heading_scale * measured[WIDTH] ** 2)
    level = level_misfit(scene.noise, motion, box[3], measured[HEIGHT])
    fit -= P.misfit * math.log(box_misfit(estimate(motion), measured, weights) * level)
    # However unusual the move, a box that overlaps well is better than nothing.
    return max(gain + fit, P.last_resort * min(gain - P.last_resort_gain, overlap - P.last_resort_overlap))
