"""Joint angles on each frame and range of motion for each step, beside the reference's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.motion.poses import ANGLES, Poses, joint_angles
from keepsight.motion.routines.result import Result
from keepsight.tables.table import write_table

HEADER = (
    *("step", "name", "joint", "min_deg", "max_deg", "range_deg"),
    *("reference_min_deg", "reference_max_deg", "reference_range_deg"),
)
MARGIN = 0.2
"""A step's interval leaves out the slow first and last of the movement, so this share is added at each end."""

Row = tuple[Any, ...]


def ranges(result: Result, poses: Poses, reference: Poses | None) -> Iterator[Row]:
    """A row of `HEADER` for each step and joint. With mirroring, a joint is set beside the reference's other side."""
    own = joint_angles(poses)
    theirs = None if reference is None else joint_angles(reference.mirrored() if result.mirror else reference)
    for step in result.steps:
        for column, joint in enumerate(ANGLES):
            done = _extent(poses.times, own[:, column], step.start, step.end)
            wanted: Row = (None, None, None)
            if reference is not None and theirs is not None:
                wanted = _extent(reference.times, theirs[:, column], step.reference_start, step.reference_end)
            yield (step.number, step.name, joint, *done, *wanted)


def write_angles(path: Path, result: Result, poses: Poses, reference: Poses | None) -> None:
    """Each frame's angles in degrees, with the reference's at the same point of the routine."""
    own, times = joint_angles(poses), poses.times.round(3)
    theirs, steps = np.full(own.shape, np.nan), np.full(len(poses), None)
    if reference is not None:
        frames = np.searchsorted(reference.times, reference_times(result, poses.times) - 1e-5)
        theirs = joint_angles(reference.mirrored() if result.mirror else reference)[frames.clip(max=len(reference) - 1)]
    for step in result.steps:
        if step.start is not None and step.end is not None:
            steps[(times >= step.start) & (times <= step.end)] = step.number
    header = ["time", "step", *(f"{joint}_deg" for joint in ANGLES), *(f"reference_{joint}_deg" for joint in ANGLES)]
    rows = np.c_[poses.times, steps, own.round(1), theirs.round(1)]
    write_table(path, header, np.where(rows == rows, rows, np.array(None)).tolist())


def reference_times(result: Result, times: np.ndarray) -> np.ndarray:
    """For each time of the performance, the reference's time at the same point of the routine."""
    found = [step for step in result.steps if step.start is not None]
    if not found:
        return times - times[:1] + (result.steps[0].reference_start if result.steps else 0)
    own = np.array([(step.start, step.end) for step in found]).ravel()
    theirs = np.array([(step.reference_start, step.reference_end) for step in found]).ravel()
    return np.interp(times, own, theirs) + times - times.clip(own[0], own[-1])


def _extent(times: np.ndarray, angles: np.ndarray, start: float | None, end: float | None) -> Row:
    if start is None or end is None:
        return None, None, None
    first, last = np.searchsorted(times, [start - MARGIN * (end - start), end + MARGIN * (end - start)])
    seen = angles[first : last + 1][np.isfinite(angles[first : last + 1])]
    if not seen.size:
        return None, None, None
    low, high = np.percentile(seen, (2, 98)).round(1).tolist()
    return low, high, round(high - low, 1)
