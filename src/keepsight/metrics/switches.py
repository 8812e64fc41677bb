"""Where ids switched, and the likeliest reason for each switch."""

import numpy as np

from keepsight.jit import kernel
from keepsight.metrics.overlaps import Trajectories
from keepsight.metrics.results import Switch
from keepsight.overlap import box_at, iou
from keepsight.types import Array

CAUSES = {
    "gap": "a gap in detections",
    "crossing": "a crossing",
    "fast": "fast motion",
    "other": "none of these",
}

_TOUCHING = 0.1
"""Two objects cross when their true boxes have this IoU."""
_FAST = 1 / 3
"""An object is fast when its boxes on successive frames have less IoU: it moved over half its size."""


def explain_switches(
    truth: Trajectories, tracks: Trajectories, partners: Array, by_object: Array
) -> tuple[Switch, ...]:
    """List the switches by frame. Both sets of rows are in frame order.

    ``partners`` gives each true row's tracked row or -1, and ``by_object`` orders the true rows by object and frame.
    """
    places = np.flatnonzero(partners[by_object] >= 0)
    rows = by_object[places]
    objects, ids = truth.ids[rows], tracks.ids[partners[rows]]
    at = np.flatnonzero((objects[1:] == objects[:-1]) & (ids[1:] != ids[:-1]))
    at = at[np.argsort(rows[at + 1])]
    before, after = rows[at], rows[at + 1]

    missed = truth.frames[after] - truth.frames[before] - 1
    step = np.minimum(
        _step_overlap(truth, before, by_object[places[at] + 1]),
        _step_overlap(truth, by_object[places[at + 1] - 1], after),
    )
    touching = np.maximum(_crowding(truth, before), _crowding(truth, after)) >= _TOUCHING
    # The ids went from one object to another: the new one comes from elsewhere, or the old one goes on elsewhere.
    came, went = _changes_object(objects, ids, partners[rows], np.concatenate([at + 1, at])).reshape(2, 2, -1)
    traded = came[0] | went[1]
    causes = np.select(
        [touching & traded, step < _FAST, missed > 0, touching], ["crossing", "fast", "gap", "crossing"], "other"
    )
    columns = (truth.frames[after], objects[at], ids[at], ids[at + 1], causes, missed)
    return tuple(map(Switch, *(column.tolist() for column in columns)))


def _changes_object(objects: Array, ids: Array, tracked_rows: Array, matches: Array) -> Array:
    """2 x N: whether the track of each of these matches was on another object at its previous and at its next match."""
    order = np.lexsort((tracked_rows, ids))
    changed = (np.diff(ids[order]) == 0) & (np.diff(objects[order]) != 0)
    result = np.zeros((2, len(ids)), bool)
    result[0, order[1:]] = result[1, order[:-1]] = changed
    return result[:, matches]


def _step_overlap(truth: Trajectories, first: Array, second: Array) -> Array:
    """The IoU of each row in ``first`` with its row in ``second``; 1 unless they are on successive frames."""
    overlap = _best_overlap(truth.boxes, first, second, second + 1)
    return np.where(truth.frames[second] - truth.frames[first] == 1, overlap, 1)


def _crowding(truth: Trajectories, rows: Array) -> Array:
    """Each row's highest IoU with another true box on its frame."""
    frames = truth.frames[rows]
    return _best_overlap(
        truth.boxes, rows, truth.frames.searchsorted(frames), truth.frames.searchsorted(frames, "right")
    )


@kernel
def _best_overlap(boxes: Array, rows: Array, firsts: Array, ends: Array) -> Array:
    best = np.zeros(len(rows))
    for index, row in enumerate(rows):
        for other in range(firsts[index], ends[index]):
            if other != row:
                best[index] = max(best[index], iou(box_at(boxes, row), box_at(boxes, other)))
    return best
