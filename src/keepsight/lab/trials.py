"""Running a tracker on a scene, and what experiments report."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from keepsight.lab.scene import FALSE, Detections, Scene, detect, make_scene
from keepsight.lab.settings import FPS, LabSettings
from keepsight.metrics.mot import score_tracks
from keepsight.metrics.overlaps import Trajectories
from keepsight.records import Json
from keepsight.tracking.online.tracker import Tracker
from keepsight.tracking.sort import Sort
from keepsight.types import Array

MISSED, UNLABELLED = -1, 0
"""In a strip: the detector missed the ball, or the tracker gave its detection no id."""

Row = Json


class Findings(NamedTuple):
    rows: list[Row]
    pictures: Mapping[str, Array] = {}
    """Arrays for the plot."""


class Case(NamedTuple):
    scene: Scene
    detections: list[Detections]


class Trial(NamedTuple):
    strip: Array
    """Frames x balls: the id that each ball's detection got."""
    reported: Trajectories
    """The tracker's boxes, including those of the textbook tracker's coasting tracks."""

    def identity(self) -> dict[str, float]:
        """Switches and purity by each detection's true ball, and the share of detections that got an id."""
        frames, balls = np.nonzero(self.strip > UNLABELLED)
        lanes = np.tile(2.0 * balls[:, None], 4) + np.array([0, 0, 1, 1])  # a box for each ball that touches no other
        truth, tracked = (Trajectories(frames, ids, lanes) for ids in (balls, self.strip[frames, balls]))
        figures = score_tracks(truth, tracked).figures()
        labelled = len(frames) / max(1, int(np.sum(self.strip != MISSED)))
        return {"switches": figures["IDSW"], "purity": figures["Purity"] / 100, "labelled": labelled}


def cases(settings: LabSettings) -> list[Case]:
    scenes = [(make_scene(settings, seed), seed) for seed in settings.each_seed()]
    return [Case(scene, detect(scene, settings, seed)) for scene, seed in scenes]


def run_trial(case: Case, settings: LabSettings, textbook: Json | None) -> Trial:
    """Track with the textbook tracker, by default without a motion model, or for None with the default tracker."""
    arguments = {"motion": "none", "min_iou": settings.min_iou, **(textbook or {})}
    tracker = Tracker(FPS) if textbook is None else Sort(FPS, **arguments)
    strip = np.full(case.scene.boxes.shape[:2], MISSED)
    tables = []
    for frame, (boxes, balls, looks) in enumerate(case.detections):
        table = np.array(tracker.update(boxes, embeddings=looks))
        ids = np.full(len(boxes), UNLABELLED)
        matched = table[table[:, 7] >= 0]
        ids[matched[:, 7].astype(int)] = matched[:, 4]
        strip[frame, balls[balls != FALSE]] = ids[balls != FALSE]
        tables.append(table if textbook is None else np.vstack([table, tracker.lost()]))
    rows = np.vstack(tables)
    frames = np.repeat(np.arange(1, len(tables) + 1), [len(table) for table in tables])
    return Trial(strip, Trajectories(frames, rows[:, 4], rows[:, :4]))


def over_seeds(measured: Sequence[dict[str, float]], *names: str) -> Row:
    """The mean and spread of the named values, or of all. NaN stands for a seed with no answer."""
    row: Row = {}
    for name in names or measured[0]:
        values = np.array([each[name] for each in measured], float)
        values = values[~np.isnan(values)]
        spread = (values.mean(), values.std(ddof=len(values) > 1), values.min(), values.max()) if len(values) else ()
        for suffix, value in zip(("", "_sd", "_min", "_max"), spread or [None] * 4, strict=True):
            row[name + suffix] = value if value is None else float(value)
    return row
