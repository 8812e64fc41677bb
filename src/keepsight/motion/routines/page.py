"""The page of `motion check`: the verdict, then each step beside the reference's."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from keepsight.motion.poses import INDEX, SKELETON, Poses
from keepsight.motion.routines.ranges import ranges
from keepsight.motion.routines.result import CheckResult
from keepsight.runs.job import Page
from keepsight.runs.pages import source_video, videos
from keepsight.runs.run import Run
from keepsight.types import Array

_BONES = [bone for bone in SKELETON if min(bone) >= INDEX["left_shoulder"]]
_SHOULDERS = [INDEX["left_shoulder"], INDEX["right_shoulder"]]
_ANGLES_SHOWN, _LEAST_RANGE_DEG = 2, 15


def check_page(run: Run[CheckResult], poses: Poses | None, reference: Poses | None) -> Page:
    """`poses` is None if nobody was seen. A step shows the joints that the reference bends most in it."""
    result, angles = run.result, defaultdict(list)
    for number, _, joint, _, _, done, _, _, wanted in ranges(result, poses, reference) if poses else ():
        if (wanted or 0) >= _LEAST_RANGE_DEG:
            angles[number].append((joint.replace("_", " "), done, wanted))
    steps = [
        {
            **step,
            "angles": sorted(angles[step.number], key=lambda row: -row[2])[:_ANGLES_SHOWN],
            "figure": _figure(poses, step.start, step.end),
            "reference_figure": _figure(reference, step.reference_start, step.reference_end),
        }
        for step in result.steps
    ]
    own = videos(run, result.video_start)
    shown, start = own or source_video(run), result.video_start if own else 0.0
    player = poses and shown and {"videos": shown, "start": start, "end": float(poses.times[-1])}
    return Page(Path(__file__).parent / "templates" / "motion.html", {"steps": steps, "player": player})


def _figure(poses: Poses | None, start: float | None, end: float | None) -> tuple[str, str] | None:
    """Two stick figures in a square of side 100, as SVG paths: where a step starts, and its furthest from there."""
    if poses is None or start is None or end is None:
        return None
    first, last = np.searchsorted(poses.times, [start, end])
    points = poses[int(first) : int(last) + 1].observed_points
    points = points[np.isfinite(points[:, _SHOULDERS]).all(axis=(1, 2))]
    if not len(points):
        return None
    pair = points[[0, np.nansum((points - points[0]) ** 2, axis=(1, 2)).argmax()]]
    low, high = np.nanmin(pair, axis=(0, 1)), np.nanmax(pair, axis=(0, 1))
    before, after = 50 + (pair - (low + high) / 2) * 78 / max((high - low).max(), 1e-9)
    return _path(before), _path(after)


def _path(points: Array) -> str:
    lines = points[_BONES].reshape(-1, 4)
    path = "".join("M{:.0f} {:.0f}L{:.0f} {:.0f}".format(*line) for line in lines[np.isfinite(lines).all(axis=1)])
    x, y = points[INDEX["nose"]]
    return f"{path}M{x - 4:.0f} {y:.0f}a4 4 0 0 0 8 0a4 4 0 0 0-8 0" if np.isfinite(x) else path
