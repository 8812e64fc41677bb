"""The tracker's state as the arrays that callers get."""

import numpy as np

from keepsight.boxes import Box
from keepsight.tracking.core.compiled import NONE, Record, helper, kernel, stage
from keepsight.tracking.core.motion import box_of
from keepsight.tracking.core.state import corners_of, is_followed
from keepsight.tracking.online.life import is_presumed
from keepsight.types import ROW


@helper
def reported_box(scene: Record, track: Record) -> Box:
    """The filters' box, drawn towards the last detection as far as the detector is precise, and by the flow."""
    box, offset = box_of(track.motion), track.offset
    if track.misses:
        return box
    x, y = scene.flow_trust * track.flow_offset[0], scene.flow_trust * track.flow_offset[1]
    left, top = box[0] + offset[0] + x, box[1] + offset[1] + y
    return left, top, max(box[2] + offset[2] + x, left), max(box[3] + offset[3] + y, top)


@stage
def table_of(scene: Record, tracks: np.ndarray, lost: bool) -> np.ndarray:
    """M x 8 `x1 y1 x2 y2 id score class index` of the confirmed tracks that are lost, or of those that are not."""
    table, count = np.empty((scene.count, 8), np.float64), 0
    for place in range(scene.count):
        track = tracks[place]
        if track.id and (track.misses > 0) == lost:
            table[count, 0], table[count, 1], table[count, 2], table[count, 3] = reported_box(scene, track)
            table[count, 4], table[count, 5], table[count, 6] = track.id, track.detection.score, track.ballot.winner
            table[count, 7] = NONE if lost or scene.coasting else track.detection.index
            count += 1
    return table[:count]


@kernel
def lost_table(scenes: np.ndarray, tracks: np.ndarray) -> np.ndarray:
    return table_of(scenes[0], tracks, True)


@kernel
def rows_of(scenes: np.ndarray, tracks: np.ndarray, frame: int, for_hindsight: bool) -> np.ndarray:
    """The latest frame as `ROW`s: the online result, or every track's detection as it came.

    Nothing has a name yet, so for hindsight `name_score` holds the detection's `appearance_margin`.
    """
    scene = scenes[0]
    rows, count = np.empty(scene.count, ROW), 0
    for place in range(scene.count):
        track, row = tracks[place], rows[count]
        observed = not (track.misses or scene.coasting)
        if for_hindsight and observed:
            _fill(row, corners_of(track.detection), track.serial, track.detection.class_id)
            row.name_score = track.detection.appearance_margin
        elif is_followed(track) or (not for_hindsight and is_presumed(scene, track)):
            _fill(row, reported_box(scene, track), track.serial if for_hindsight else track.id, track.ballot.winner)
        else:
            continue
        row.frame, row.time, row.score, row.observed = frame, scene.time, track.detection.score, observed
        count += 1
    return rows[:count]


@helper
def _fill(row: Record, box: Box, track_id: int, class_id: int) -> None:
    for edge in range(4):
        row.box[edge] = box[edge]
    row.id, row.class_id, row["name"], row.name_score = track_id, class_id, NONE, 0.0
