"""A track's life: started by a free detection, confirmed by evidence, presumed while hidden, and ended."""

import numpy as np

from keepsight.boxes import iou
from keepsight.tracking.core import votes
from keepsight.tracking.core.compiled import Record, helper
from keepsight.tracking.core.grid import Grid, find_near
from keepsight.tracking.core.motion import absorb, absorb_and_note, begin, box_of, centre_and_size, variance_of
from keepsight.tracking.core.noise import HEIGHT, WIDTH, X, Y
from keepsight.tracking.core.scores import SURE_SCORE
from keepsight.tracking.core.state import NONE, corners_of
from keepsight.tracking.online.optical_flow import settle_flow

START_CONFIDENCE = 0.2
START_OVERLAP = 0.45  # no track starts with a greater IoU with a matched detection of its class
SAME_OVERLAP = 0.7  # nor with a greater one with any better detection
INHERITED_STREAM = 0.42  # the share of the scene's mean velocity that a new track starts with
EVEN_CONFIDENCE = 0.19  # a detection is evidence by how far its confidence is above this
CONFIRMING_EVIDENCE = 0.42
SURE_SECONDS = 1.0  # sure scores confirm a track in this time, though in no fewer than 3 detections and no more than 10
UNCONFIRMED_SECONDS = 0.075  # how long an unconfirmed track outlives its last detection
_BLANK_SECONDS = 0.6  # the same, while nothing at all is detected
CONTESTED = 2.0  # how much less a detection counts if another track wanted it as much
TRUSTED_JITTER = 0.1  # at this error in box sizes, the reported box is midway between detection and filter

PRESUMED_AGE = 0.36  # seconds that a track must have lived to be presumed while undetected
PRESUMED_EVIDENCE = 2.5
PRESUMED_MARGIN = 0.05  # its least distance from the picture's sides, in widths
PRESUMED_SECONDS = 0.53  # the longest that it is presumed
PRESUMED_SPREAD = 0.1  # the most uncertain that its centre may be, in box sizes
PRESUMED_COVER = 0.54  # the share of it that other objects must cover
PRESUMED_RETURNS = 0.75  # tracks in plain view are presumed too, if at least this share of them comes back
_LOSS_MEMORY = 0.98


@helper
def continue_tracks(scene: Record, tracks: np.ndarray, found: np.ndarray) -> None:
    """Correct each matched track with its detection."""
    sum_x = sum_y = count = 0.0
    for place in range(len(found)):
        detection = found[place]
        if detection.track == NONE:
            continue
        track, measured = tracks[detection.track], centre_and_size(corners_of(detection))
        doubt = 1 + CONTESTED * min(detection.rival_gain / detection.gain, 1.5) ** 2
        settle_flow(scene, track, measured)
        if track.seen == scene.detected:
            absorb_and_note(track.motion, scene.noise, measured, detection.confidence, scene.interval, doubt)
        else:
            absorb(track.motion, scene.noise, measured, detection.confidence, scene.interval, doubt)
        _take(scene, track, detection)
        if track.motion.hits > 3:
            sum_x += track.motion.axes[X].velocity / measured[HEIGHT]
            sum_y += track.motion.axes[Y].velocity / measured[HEIGHT]
            count += 1
    scene.mean_velocity[X], scene.mean_velocity[Y] = sum_x / (count + 1), sum_y / (count + 1)


@helper
def start_tracks(scene: Record, tracks: np.ndarray, found: np.ndarray, grid: Grid) -> None:
    for place in range(len(found)):
        detection = found[place]
        strong = detection.confidence >= START_CONFIDENCE or detection.score >= SURE_SCORE
        if detection.track == NONE and strong and not _is_duplicate(scene, found, place, grid):
            _start(scene, tracks[scene.count], detection)
            scene.count += 1


@helper
def count_misses(scene: Record, tracks: np.ndarray, found: np.ndarray) -> None:
    """Count a miss for each unmatched track, and learn how often this detector merely blinks."""
    for place in range(scene.count):
        tracks[place].misses += 1
    for place in range(len(found)):
        if found[place].track != NONE:
            track = tracks[found[place].track]
            if track.blinking and scene.time - track.seen <= PRESUMED_SECONDS + scene.interval:
                scene.losses, scene.returns = scene.losses * _LOSS_MEMORY + 1, scene.returns * _LOSS_MEMORY + 1
            track.misses, track.blinking = 0, False
    for place in range(scene.count):
        track = tracks[place]
        if track.misses == 1:
            track.blinking = track.covered <= PRESUMED_COVER and _is_steady(scene, track)
        elif track.blinking and scene.time - track.seen > PRESUMED_SECONDS:
            scene.losses, scene.returns = scene.losses * _LOSS_MEMORY + 1, scene.returns * _LOSS_MEMORY
            track.blinking = False


@helper
def is_presumed(scene: Record, track: Record) -> bool:
    """Whether an undetected track is very likely still there, and close to its predicted box."""
    if not track.misses or scene.time - track.seen > PRESUMED_SECONDS or not _is_steady(scene, track):
        return False
    if track.motion.axes[X].position_var * scene.noise.jitter[X] ** 2 > PRESUMED_SPREAD**2:
        return False
    return track.covered > PRESUMED_COVER or scene.returns > PRESUMED_RETURNS * (scene.losses + 1)


@helper
def end_tracks(scene: Record, tracks: np.ndarray, blank: bool) -> None:
    kept, unconfirmed = 0, min(scene.max_lost, _BLANK_SECONDS if blank else UNCONFIRMED_SECONDS)
    for place in range(scene.count):
        track = tracks[place]
        track.flow_offset[X] = track.flow_offset[Y] = 0.0
        patience = scene.max_lost if track.id else unconfirmed
        if track.misses == 0 or scene.time - track.seen <= patience:
            if kept != place:
                tracks[kept] = track
            kept += 1
    scene.count = kept


@helper
def _is_steady(scene: Record, track: Record) -> bool:
    """Whether a track is established, and not on its way out of the picture."""
    box, view = box_of(track.motion), scene.extent
    margin = PRESUMED_MARGIN * (box[2] - box[0])
    inside = box[0] - margin >= view[0] and box[1] >= view[1] and box[2] + margin <= view[2] and box[3] <= view[3]
    return inside and track.id > 0 and track.evidence > PRESUMED_EVIDENCE and track.seen - track.born > PRESUMED_AGE


@helper
def _is_duplicate(scene: Record, found: np.ndarray, place: int, grid: Grid) -> bool:
    detection, box = found[place], corners_of(found[place])
    measured = centre_and_size(box)
    for candidate in range(find_near(grid, measured[X], measured[Y], measured[WIDTH], measured[HEIGHT])):
        other = found[grid.near[candidate]]
        alike, matched = other.class_id == detection.class_id, other.track != NONE
        better = other.score > detection.score or (other.score == detection.score and grid.near[candidate] < place)
        limit = START_OVERLAP if alike and matched else SAME_OVERLAP
        if (matched or better) and (alike or not scene.per_class) and iou(box, corners_of(other)) > limit:
            return True
    return False


@helper
def _start(scene: Record, track: Record, detection: Record) -> None:
    measured = centre_and_size(corners_of(detection))
    begin(track.motion, scene.noise, measured, detection.confidence)
    for axis in range(2):
        track.motion.axes[axis].velocity = INHERITED_STREAM * scene.mean_velocity[axis] * measured[HEIGHT]
    votes.clear(track.ballot)
    scene.serials += 1
    track.serial, track.id, track.misses, track.born, track.blinking = scene.serials, 0, 0, scene.time, False
    track.evidence = track.behind = track.covered = 0.0
    if not scene.running and detection.score >= SURE_SCORE:
        track.evidence = CONFIRMING_EVIDENCE  # what is there from the start did not flicker into view
    _take(scene, track, detection)


@helper
def _take(scene: Record, track: Record, detection: Record) -> None:
    track.detection, track.seen = detection, scene.time
    votes.vote(track.ballot, detection.class_id, detection.score)
    evidence = detection.confidence - EVEN_CONFIDENCE
    if detection.score >= SURE_SCORE:
        evidence = max(evidence, CONFIRMING_EVIDENCE * min(max(scene.interval / SURE_SECONDS, 0.101), 0.34))
    track.evidence = min(track.evidence + evidence, 2 * PRESUMED_EVIDENCE)
    if not track.id and track.evidence >= CONFIRMING_EVIDENCE:
        scene.ids += 1
        track.id = scene.ids
    filtered, variance = box_of(track.motion), variance_of(detection.confidence)
    for axis in range(2):
        trust = 1 / (1 + variance * (scene.noise.jitter[axis] / TRUSTED_JITTER) ** 2)
        track.offset[axis] = trust * (detection.box[axis] - filtered[axis])
        track.offset[axis + 2] = trust * (detection.box[axis + 2] - filtered[axis + 2])
        scene.extent[axis] = min(scene.extent[axis], detection.box[axis])
        scene.extent[axis + 2] = max(scene.extent[axis + 2], detection.box[axis + 2])
