"""Running a tracker on a scene, and what experiments report."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from keepsight.lab.scene import FALSE, Scene, Sighting, detect, make_scene
from keepsight.lab.settings import FPS, LabSettings
from keepsight.metrics.mot import score_tracks
from keepsight.metrics.overlaps import Trajectories
from keepsight.tracking.online.tracker import Tracker
from keepsight.tracking.sort import Sort
from keepsight.types import Array

MISSED, UNLABELLED = -1, 0
"""In a strip: the detector missed the ball, or the tracker gave its detection no id."""

Row = dict[str, Any]


@dataclass(frozen=True)
class Findings:
    rows: list[Row]
    """A measured value ``x`` is the mean over the seeds, and comes with ``x_sd``, ``x_min`` and ``x_max``."""
    pictures: dict[str, Any] = field(default_factory=dict)
    """Arrays for the plot."""


class Case(NamedTuple):
    scene: Scene
    sightings: list[Sighting]


class Trial(NamedTuple):
    strip: Array
    """Frames x balls: the id that each ball's detection got."""
    reported: Trajectories
    """The tracker's boxes, including those of the textbook tracker's coasting tracks."""

    def identity(self) -> dict[str, float]:
        """Switches and purity by each detection's true ball, and the share of detections that got an id."""
        frames, balls = np.nonzero(self.strip > UNLABELLED)
        lanes = np.tile(2.0 * balls[:, None], 4) + np.array([0, 0, 1, 1])  # a box for each ball that touches no other
        figures = score_tracks(
            Trajectories(frames, balls, lanes), Trajectories(frames, self.strip[frames, balls], lanes)
        ).figures()
        labelled = len(frames) / max(1, int(np.sum(self.strip != MISSED)))
        return {"switches": figures["IDSW"], "purity": figures["Purity"] / 100, "labelled": labelled}


def cases(settings: LabSettings) -> list[Case]:
    scenes = [(make_scene(settings, seed), seed) for seed in settings.each_seed()]
    return [Case(scene, detect(scene, settings, seed)) for scene, seed in scenes]


def run_trial(case: Case, settings: LabSettings, textbook: dict[str, Any] | None) -> Trial:
    """Track with the textbook tracker, by default without a motion model, or for None with the default tracker."""
    tracker = (
        Tracker(FPS) if textbook is None else Sort(FPS, **{"motion": "none", **textbook}, min_iou=settings.min_iou)
    )
    strip = np.full(case.scene.boxes.shape[:2], MISSED)
    tables = []
    for frame, (boxes, balls, looks) in enumerate(case.sightings):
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
