"""Say when results fit the truth much better a pixel or a frame away, as they do if the two count differently."""

import numpy as np

from keepsight.metrics.mot import MotScores
from keepsight.metrics.overlaps import Trajectories, find_overlaps
from keepsight.metrics.protocols import Truth

_SHIFTS = np.array([(0, 0), (0, -1), (0, 1), (-1, 0), (1, 0)])
"""Frames and pixels to move the results by."""
_SAMPLE = 64
_GAIN_IN_IOU, _GAIN_IN_HOTA = 0.02, 1.0
_HARDLY_ANY_IOU = 0.02


def misalignment(truth: Truth, tracks: Trajectories, score: MotScores, first_frame: int, origin: int) -> str | None:
    """A note, or None. `first_frame` and `origin` are what the truth was taken to count from.

    A sample of true boxes picks the best shift, and only a promising one is scored in full.
    """
    rows = np.flatnonzero(truth.scored)
    if not (len(rows) and len(tracks.frames)):
        return None
    rows = rows[:: -(-len(rows) // _SAMPLE)]
    frames = (truth.rows.frames[rows] - _SHIFTS[:, :1]).ravel()
    boxes = (truth.rows.boxes[rows] - _SHIFTS[:, 1:, None]).reshape(-1, 4)
    order, best = np.argsort(frames), np.zeros(len(frames))
    in_order = tracks.take(np.argsort(tracks.frames)) if np.any(tracks.frames[1:] < tracks.frames[:-1]) else tracks
    pairs = find_overlaps(Trajectories(frames, frames, boxes).take(order), in_order)
    np.maximum.at(best, order[pairs.true_rows], pairs.ious)
    fits = best.reshape(len(_SHIFTS), -1).mean(axis=1)
    if fits.max() < _HARDLY_ANY_IOU and not score.counts["TP"]:
        return "no result matches a true box: check that both are of the same video, at the same size"
    if fits.max() < fits[0] + _GAIN_IN_IOU:
        return None
    later, further = _SHIFTS[fits.argmax()].tolist()
    hota = truth.score(Trajectories(tracks.frames + later, tracks.ids, tracks.boxes + further)).figures()["HOTA"]
    if hota < score.figures()["HOTA"] + _GAIN_IN_HOTA:
        return None
    unit, start = ("frame", first_frame + later) if later else ("pixel", origin + further)
    fix = f"if the truth counts {unit}s from {start}, add --first-{unit} {start}"
    fix = fix if start in (0, 1) else f"check whether they count {unit}s from 0 or from 1"
    return f"HOTA would be {hota:.1f} with the results moved by one {unit}: {fix}"
