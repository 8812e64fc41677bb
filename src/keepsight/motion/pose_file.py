"""Pose files: a CSV with `time` and `<joint>_x`, `<joint>_y`, `<joint>_confidence` for any of COCO's joints."""

from pathlib import Path

import numpy as np

from keepsight.errors import InputError
from keepsight.motion.poses import INDEX, JOINTS, Poses
from keepsight.tables.table import Table, read_table, write_table

SUFFIXES = (".csv", ".tsv", ".txt")
HEADER = ("time", *(f"{joint}_{part}" for joint in JOINTS for part in ("x", "y", "confidence")))

_HIGHEST_CONFIDENCE = 1.5  # heat-map networks overshoot 1 a little
_LONGEST_USUAL_STEP = 2.0  # seconds
_FARTHEST = 1e7  # pixels


def is_pose_file(source: object) -> bool:
    """Whether a source is named like a pose file, rather than a video, a folder or a stream."""
    return isinstance(source, str | Path) and "://" not in str(source) and Path(source).suffix.lower() in SUFFIXES


def read_poses(path: str | Path) -> Poses:
    """Read a pose file. Joints that it lacks, and empty cells, are unobserved."""
    table = read_table(path, known=HEADER)
    if not len(table):
        raise InputError(f"{path} has no rows of poses: make it with `keepsight pose VIDEO`")
    columns = {0: table.require("time", "time_s", "seconds"), **_joint_columns(table)}
    values = np.full((len(table), len(HEADER)), np.nan)
    values[:, list(columns)] = table.numbers(list(columns.values()), missing=True)
    times, joints = values[:, 0].copy(), values[:, 1:].reshape(len(table), len(JOINTS), 3)
    points, confidence = joints[..., :2], joints[..., 2]
    for index, joint in enumerate(JOINTS):
        if HEADER.index(f"{joint}_confidence") not in columns:  # without one, many tools write 0,0 for "not found"
            confidence[:, index] = (points[:, index] != 0).any(axis=1)
    _check_times(table, times)
    _refuse(table, (confidence < 0) | (confidence > _HIGHEST_CONFIDENCE), "confidence must be from 0 to 1")
    _refuse(table, np.maximum(abs(points[..., 0]), abs(points[..., 1])) > _FARTHEST, "position must be in pixels")
    estimated = (confidence > 0) & np.isfinite(points[..., 0] + points[..., 1])
    poses = Poses(times, np.where(estimated[..., None], points, np.nan), np.where(estimated, confidence.clip(0, 1), 0))
    require_person(poses, str(path))
    return poses


def shows_limb(poses: Poses) -> bool:
    """Whether three joints below the head are ever seen, which is the least that has an angle."""
    return bool(poses.observed[:, INDEX["left_shoulder"] :].any(axis=0).sum() >= 3)


def require_person(poses: Poses, source: str) -> None:
    """Refuse poses in which nobody, or too little of anybody, is ever seen."""
    seen = poses.observed.sum(axis=0) > 0
    if not seen.any():
        raise InputError(f"no person is seen in {source}: use a recording that shows the person, head included")
    if not shows_limb(poses):
        raise InputError(
            f"{source} has too few joints (only {', '.join(np.array(JOINTS)[seen])}): "
            "it must show at least one whole limb, such as a shoulder, elbow and wrist"
        )


def write_poses(path: str | Path, poses: Poses) -> None:
    """Write all 17 joints, atomically. A joint with no estimate has empty coordinates and confidence 0."""
    write_table(path, HEADER, ([x if x == x else None for x in row.tolist()] for row in as_stored(poses).table()))


def as_stored(poses: Poses) -> Poses:
    """Poses rounded as a file keeps them, so that a video and its pose file give the very same results."""
    return Poses(poses.times.round(6), poses.points.round(2), np.floor(poses.confidence * 1000 + 1e-6) / 1000)


def _joint_columns(table: Table) -> dict[int, int]:
    """For each place in `HEADER` after the time, the file's column, where it has one."""
    columns = {}
    for joint in JOINTS:
        if table.find(f"{joint}_x", f"{joint}_y") is None:
            continue
        place = HEADER.index(f"{joint}_x")
        columns[place], columns[place + 1] = table.require(f"{joint}_x"), table.require(f"{joint}_y")
        names = (f"{joint}_{word}" for word in ("confidence", "conf", "score", "visibility"))
        if (column := table.find(*names)) is not None:
            columns[place + 2] = column
    if not columns:
        raise InputError(f"{table.path} has no joints: it needs columns named as in COCO, such as left_wrist_x")
    return columns


def _check_times(table: Table, times: np.ndarray) -> None:
    if np.isnan(times).any():
        raise table.error(int(np.isnan(times).argmax()), "the time is empty: give every row its time in seconds")
    steps = np.diff(times)
    if (steps <= 0).any():
        row = int((steps <= 0).argmax()) + 1
        problem = "repeats" if steps[row - 1] == 0 else f"goes backwards from {times[row - 1]:g} to"
        raise table.error(row, f"time {problem} {times[row]:g}: give one person's rows, in order of time")
    if len(steps) and np.median(steps) > _LONGEST_USUAL_STEP:
        raise InputError(f"{table.path} has rows {np.median(steps):g} apart in time: give times in seconds")


def _refuse(table: Table, bad: np.ndarray, rule: str) -> None:
    if bad.any():
        row, joint = np.argwhere(bad)[0]
        raise table.error(int(row), f"{JOINTS[joint]}'s {rule}")
