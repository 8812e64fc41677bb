"""Pose files: a CSV with `time` and `<joint>_x`, `<joint>_y`, `<joint>_confidence` for any of COCO's joints."""

from pathlib import Path

import numpy as np

from keepsight.errors import InputError, log
from keepsight.files import TABLE_SUFFIXES
from keepsight.motion.poses import INDEX, JOINTS, Poses
from keepsight.options import refuse
from keepsight.tables.layout import squashed
from keepsight.tables.table import Table, read_table, write_table

HEADER = ("time", *(f"{joint}_{part}" for joint in JOINTS for part in ("x", "y", "confidence")))

_CONFIDENCE_WORDS = (
    *("confidence", "conf", "c", "score", "likelihood", "probability", "prob", "p"),
    *("visibility", "visible", "vis", "v", "presence"),
)
_HIGHEST_CONFIDENCE = 1.5  # heat-map networks overshoot 1 a little
_LONGEST_USUAL_STEP = 2.0  # seconds
_FARTHEST = 1e7  # pixels
_LEVELS = ("shoulder", "hip", "knee", "ankle")
_FEWEST_TO_JUDGE = 10  # rows, to tell a unit or a direction from chance


def is_pose_file(source: object) -> bool:
    """Whether a source is named like a pose file, rather than a video, a folder or a stream."""
    return isinstance(source, str | Path) and "://" not in str(source) and Path(source).suffix.lower() in TABLE_SUFFIXES


def read_poses(path: str | Path, frame_size: tuple[int, int] | None = None, y_axis: str | None = None) -> Poses:
    """Read any tool's pose file, as pixels with y down. One that is not so must come with `frame_size` or `y_axis`."""
    poses = read_own_poses(path)
    seen = poses.points[poses.observed]
    in_fractions = ((seen >= 0) & (seen <= 1)).all(axis=1).mean() > 0.5
    if in_fractions and not frame_size:
        raise InputError(
            f"{path} has positions as fractions of the frame, which distort angles: "
            "add --frame-size with the video's width and height, such as 1280x720"
        )
    refuse((frame_size and not in_fractions, f"{path} is not in fractions of the frame: leave out --frame-size"))
    points = poses.points * (frame_size or 1)
    if y_axis == "up":
        points[..., 1] = np.nanmax(points[..., 1]) - points[..., 1]
    poses = Poses(poses.times, points, poses.confidence)
    if y_axis is None and _is_upside_down(poses):
        raise InputError(
            f"{path} shows the person upside down, so its y may point up: "
            "add --y-axis up if it does, or --y-axis down if they really are"
        )
    return poses


def read_own_poses(path: str | Path) -> Poses:
    """Read a pose file that is known to be in pixels with y down. Joints that it lacks, and empty cells, are unseen."""
    table = read_table(path, known=HEADER)
    if not len(table):
        raise InputError(f"{path} has no rows of poses: make it with `keepsight pose VIDEO`")
    times = table.numbers([table.require("time", "time_s", "seconds")], missing=True)[:, 0]
    present = [joint for joint in JOINTS if table.find(f"{joint}_x", f"{joint}_y") is not None]
    refuse((not present, f"{path} has no joints: it needs columns named as in COCO, such as left_wrist_x"))
    points = np.full((len(table), len(JOINTS), 2), np.nan)
    columns = [f"{joint}_{axis}" for joint in present for axis in "xy"]
    points[:, [INDEX[joint] for joint in present]] = table.numbers(columns, missing=True).reshape(len(table), -1, 2)
    _check_times(table, times)
    confidence = _confidence(table, present, points)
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


def _confidence(table: Table, joints: list[str], points: np.ndarray) -> np.ndarray:
    """T x 17: the least of each joint's columns of confidence. Without one, many tools write 0,0 for "not found"."""
    keys = [squashed(title) for title in table.titles]
    words = {(c, j): key.replace(squashed(j), "") for j in joints for c, key in enumerate(keys) if squashed(j) in key}
    known = [place for place, word in words.items() if word in _CONFIDENCE_WORDS]
    rated = [joint for _, joint in known]
    unknown = [place for place, word in words.items() if word not in (*_CONFIDENCE_WORDS, "x", "y", "z")]
    for column, joint in sorted(unknown, key=lambda place: place[1] in rated):
        values = _ratings(table, [column])
        if (values > 0).any() and not ((values < 0) | (values > 100)).any():
            doubt = f"{table.path} has a column '{table.titles[column]}' that may be a confidence"
            refuse((joint not in rated, f"{doubt}: name it {joint}_confidence if it is one, or else delete it"))
            log.warning("%s; it and any like it are not used, as the joint has another", doubt)
            break
    values = _ratings(table, [column for column, _ in known])
    is_flag = np.array([words[place].startswith("v") for place in known], bool)
    if (values[:, is_flag] == 2).any() and np.isin(np.nan_to_num(values[:, is_flag]), (0, 1, 2)).all():
        values[:, is_flag] = values[:, is_flag] == 2  # COCO's visibility, in which 1 is labelled but hidden
    confidence = (points != 0).any(axis=2).astype(float)
    for joint in set(rated):
        confidence[:, INDEX[joint]] = values[:, np.equal(rated, joint)].min(axis=1)
    _refuse(table, (confidence < 0) | (confidence > _HIGHEST_CONFIDENCE), "confidence must be from 0 to 1")
    return confidence


def _ratings(table: Table, columns: list[int]) -> np.ndarray:
    """These columns as numbers, with 1 for "true" and 0 for any other word."""
    numeric = np.array([table.is_numeric(column) for column in columns], bool)
    values = np.empty((len(table), len(columns)))
    values[:, numeric] = table.numbers(np.compress(numeric, columns).tolist(), missing=True)
    for place in np.flatnonzero(~numeric):
        values[:, place] = [text.lower() in ("true", "yes") for text in table.texts(columns[place])]
    return values


def _is_upside_down(poses: Poses) -> bool:
    """Whether the body, between its ends that are commonly seen, is often inverted and seldom upright."""
    points, left = poses.observed_points, np.array([INDEX[f"left_{part}"] for part in _LEVELS])
    middles = (np.fmin(points[:, left], points[:, left + 1]) + np.fmax(points[:, left], points[:, left + 1])) / 2
    places = [points[:, INDEX["nose"]], *middles.swapaxes(0, 1)]
    places = [place for place in places if np.isfinite(place).mean() > 0.3]
    if len(places) < 2 or len(poses) < _FEWEST_TO_JUDGE:
        return False
    across, down = (places[-1] - places[0]).T
    inverted, upright = (down < -2 * abs(across)).mean(), (down > 2 * abs(across)).mean()
    return bool(inverted > 0.2 and upright < inverted / 10)


def _check_times(table: Table, times: np.ndarray) -> None:
    if np.isnan(times).any():
        raise table.error(int(np.isnan(times).argmax()), "the time is empty: give every row its time in seconds")
    steps = np.diff(times)
    if (steps <= 0).any():
        row = int((steps <= 0).argmax()) + 1
        problem = "repeats" if steps[row - 1] == 0 else f"goes backwards from {times[row - 1]:g} to"
        raise table.error(row, f"time {problem} {times[row]:g}: give one person's rows, in order of time")
    step = np.median(steps) if len(steps) else 0
    if step > _LONGEST_USUAL_STEP or (len(times) >= _FEWEST_TO_JUDGE and (times == times.round()).all()):
        raise InputError(
            f"{table.path} has rows {step:g} apart in time, which looks like frame numbers or milliseconds: "
            "give times in seconds, by dividing by the frame rate or by 1000"
        )


def _refuse(table: Table, bad: np.ndarray, rule: str) -> None:
    if bad.any():
        row, joint = np.argwhere(bad)[0]
        raise table.error(int(row), f"{JOINTS[joint]}'s {rule}")
