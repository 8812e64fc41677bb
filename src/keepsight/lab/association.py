"""The experiments on trackers: which setting keeps ids, and what the metrics see of it."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from keepsight.lab.scene import Detections, make_scene
from keepsight.lab.settings import LOOKS, LabSettings
from keepsight.lab.trials import Case, Findings, Row, cases, over_seeds, run_trial
from keepsight.metrics.mot import score_tracks
from keepsight.overlap import iou_matrix
from keepsight.tracking.sort import ASSIGNMENTS, MOTIONS
from keepsight.types import Array

_DETECTORS = ((0.0, 0.0), (1.5, 0.0), (0.0, 0.1), (1.5, 0.1), (3.0, 0.2))
"""Jitter in pixels and miss rate."""
_SHAKY = {"jitter": 1.5, "miss_rate": 0.1}
_SPEEDS = (0.06, 0.135, 0.25, 0.36, 0.54, 0.76)
"""In box sides a frame."""
_GAP_PLACES = (0.05, 0.25, 0.5, 0.75, 0.95)
_MANY_FALSE_BOXES = 6


def gaps(settings: LabSettings) -> Findings:
    rows = [row for each in _detectors(settings) for row in _compare(each, "max_age", (0, 1, 2, 3, 5))]
    shown = settings if len(_detectors(settings)) == 1 else replace(settings, miss_rate=0.1)
    case = cases(replace(shown, seeds=1))[0]
    trackers = {"max_age 0": {"max_age": 0}, "max_age 1": {"max_age": 1}, "default tracker": None}
    return Findings(rows, {name: run_trial(case, shown, textbook).strip for name, textbook in trackers.items()})


def motion(settings: LabSettings) -> Findings:
    return Findings([row for each in _detectors(settings) for row in _compare(each, "motion", MOTIONS, max_age=1)])


def speed(settings: LabSettings) -> Findings:
    speeds = {min(200, round(share * settings.size, 2)) for share in _SPEEDS}
    rows = []
    for pixels in sorted(speeds if settings.speed is None else speeds | {settings.speed}):
        each = replace(settings.with_defaults(**_SHAKY), speed=pixels)
        paths = [make_scene(each, seed).boxes for seed in each.each_seed()]
        steps = [iou_matrix(before, after).diagonal() for boxes in paths for before, after in pairwise(boxes)]
        facts = {"speed": pixels, "iou": float(np.mean(steps))}
        rows += [facts | row for row in _compare(each, "motion", MOTIONS, max_age=1)]
    return Findings(rows)


def assignment(settings: LabSettings) -> Findings:
    crowds = [settings] if settings.balls else [replace(settings, balls=balls) for balls in (5, 12)]
    each = [detector for crowd in crowds for detector in _detectors(crowd, (_DETECTORS[0], *_DETECTORS[3:]))]
    rows = [{"balls": one.balls} | row for one in each for row in _compare(one, "assignment", ASSIGNMENTS, max_age=3)]
    return Findings(rows)


def appearance(settings: LabSettings) -> Findings:
    crowd = settings.with_defaults(balls=12, **_SHAKY)
    rows = [{"looks": looks} | row for looks in LOOKS for row in _compare(replace(crowd, looks=looks), "max_age", [3])]
    return Findings(rows)


def mota(settings: LabSettings) -> Findings:
    shaky = settings.with_defaults(**_SHAKY)
    flooded = replace(shaky, false_boxes=min(100, shaky.false_boxes + _MANY_FALSE_BOXES))
    rows = []
    for each, ages in ((shaky, (0, 1, 2, 3, 5, 10, None)), (flooded, (0, 3, None))):
        scenes = cases(each)
        for age in ages:
            terms = [_mota_terms(case, each, None if age is None else {"max_age": age}) for case in scenes]
            rows.append({"false_boxes": each.false_boxes, **_tracker("max_age", age), **over_seeds(terms)})
    return Findings(rows)


def purity(settings: LabSettings) -> Findings:
    """One ball, so that the gap is the only fault."""
    alone = replace(settings, balls=1)
    rows = []
    strips: dict[str, Array] = {}
    for frame in sorted({int(np.clip(round(place * alone.frames), 1, alone.frames - 2)) for place in _GAP_PLACES}):
        scenes = [_with_gap(case, frame) for case in cases(alone)]
        for age in (0, None):
            trials = [run_trial(case, alone, None if age is None else {"max_age": age}) for case in scenes]
            measured = over_seeds([trial.identity() for trial in trials], "switches", "purity")
            rows.append({"gap_frame": frame + 1, **_tracker("max_age", age), **measured})
            strips.setdefault(f"gap on frame {frame + 1}", trials[0].strip)
    return Findings(rows, strips)


def _detectors(settings: LabSettings, usual: tuple[tuple[float, float], ...] = _DETECTORS) -> list[LabSettings]:
    """The user's detector if they described one, or else the usual ones."""
    if settings.jitter is not None or settings.miss_rate is not None:
        return [settings.with_defaults(jitter=0.0, miss_rate=0.0)]
    return [replace(settings, jitter=jitter, miss_rate=miss_rate) for jitter, miss_rate in usual]


def _compare(settings: LabSettings, name: str, values: Any, **fixed: Any) -> list[Row]:
    """A row for each value of one of the textbook tracker's settings, and one for the default tracker."""
    scenes = cases(settings)
    rows = []
    for value in (*values, None):
        textbook = None if value is None else {name: value, **fixed}
        trials = [run_trial(case, settings, textbook) for case in scenes]
        measured = over_seeds([trial.identity() for trial in trials], "switches", "labelled")
        rows.append({"jitter": settings.jitter, "miss_rate": settings.miss_rate, **_tracker(name, value), **measured})
    return rows


def _tracker(name: str, value: Any) -> Row:
    return {"tracker": "default" if value is None else "textbook", name: value}


def _mota_terms(case: Case, settings: LabSettings, textbook: Row | None) -> dict[str, float]:
    trial = run_trial(case, settings, textbook)
    figures = score_tracks(case.scene.truth(), trial.reported).figures()
    terms = {"missed": figures["FN"], "false": figures["FP"], "switches": trial.identity()["switches"]}
    return terms | {"mota": 1 - sum(terms.values()) / figures["GT_Dets"]}


def _with_gap(case: Case, frame: int) -> Case:
    boxes, balls, looks = case.detections[frame]
    case.detections[frame] = Detections(boxes[:0], balls[:0], None if looks is None else looks[:0])
    return case
