"""The page of `motion check`: the verdict, then each step beside the reference's."""

import csv
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.motion.pose_file import read_poses
from keepsight.motion.poses import INDEX, SKELETON, Poses
from keepsight.motion.routines.routine_file import read_reference
from keepsight.runs.pages import source_video, videos
from keepsight.runs.run import Run
from keepsight.types import Array

_BONES = [bone for bone in SKELETON if min(bone) >= INDEX["left_shoulder"]]
_TRUNK = [INDEX[f"{side}_{part}"] for part in ("shoulder", "hip") for side in ("left", "right")]
_ANGLES_SHOWN = 2


def describe(run: Run) -> dict[str, Any]:
    """The values for motion.html."""
    result, inputs = run.result, run.info["inputs"]
    saved = run.folder / "poses.csv"
    poses = None
    if (run.folder / "ranges.csv").exists():  # it is written only if someone was seen
        poses = read_poses(saved if saved.exists() else inputs["source"]["path"])
    reference = read_reference(Path(inputs["routine"]["path"])) if "routine" in inputs else None
    angles = _widest_angles(run.folder / "ranges.csv") if poses else {}
    steps = [
        {
            **step,
            "angles": angles.get(step["number"], []),
            "figure": _figure(poses, step["start"], step["end"]),
            "reference_figure": _figure(reference, step["reference_start"], step["reference_end"]),
        }
        for step in result["steps"]
    ]
    own = videos(run, result["video_start"])
    shown = own or source_video(run)
    start, end = result["video_start"] if own else 0.0, float(poses.times[-1]) if poses else 0.0
    return {"steps": steps, "player": poses and shown and {"videos": shown, "start": start, "end": end}}


def _widest_angles(path: Path) -> dict[int, list[tuple[str, float | None, float]]]:
    """For each step, the joints that the reference bends most: name, and range in degrees for both people."""
    found = defaultdict(list)
    with path.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            if (wanted := float(row["reference_range_deg"] or 0)) >= 15:
                done = float(row["range_deg"]) if row["range_deg"] else None
                found[int(row["step"])].append((row["joint"].replace("_", " "), done, wanted))
    return {step: sorted(rows, key=lambda row: -row[2])[:_ANGLES_SHOWN] for step, rows in found.items()}


def _figure(poses: Poses | None, start: float | None, end: float | None) -> tuple[str, str] | None:
    """Two stick figures in a square of side 100, as SVG paths: where a step starts, and its furthest from there."""
    if poses is None or start is None or end is None:
        return None
    first, last = np.searchsorted(poses.times, [start, end])
    points = poses[int(first) : int(last) + 1].observed_points
    points = points[np.isfinite(points[:, _TRUNK[:2]]).all(axis=(1, 2))]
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
