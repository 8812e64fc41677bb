"""The baseline: one dynamic time warping distance over the whole performance, and a threshold on it."""

import numpy as np

from keepsight.motion.poses import Poses
from keepsight.motion.routines.body import STANDING, Body, distances, standardise
from keepsight.motion.routines.result import Result

THRESHOLD = 0.13
"""Arm lengths. It accepts 90% of the right performances among the development cases."""
RATE, MAX_SAMPLES = 12.5, 2000
MOVED = 0.25


def check_dtw(reference: Poses, poses: Poses, *, mirror: bool = False, threshold: float = THRESHOLD) -> Result:
    """Pass or fail by distance alone. Hidden joints are interpolated, as DTW has no way to say unknown."""
    from dtaidistance import dtw_ndim

    teacher, student = standardise(reference), standardise(poses.mirrored() if mirror else poses)
    shown = np.isfinite(teacher.joints[:, :, 0]).any(axis=0)
    first, second = _series(teacher, shown), _series(student, shown)
    distance = float(dtw_ndim.distance_fast(first, second) / np.sqrt(max(len(first), len(second)) * shown.sum()))
    reasons = [] if distance <= threshold else [f"the DTW distance is {distance:.3f}, above {threshold:g}"]
    return Result("fail" if reasons else "pass", reasons, [], mirror=mirror, method="dtw", distance=round(distance, 4))


def _series(body: Body, joints: np.ndarray) -> np.ndarray:
    """Evenly timed rows of coordinates, without the waiting at either end."""
    times = np.linspace(body.times[0], body.times[-1], int(np.clip(np.ptp(body.times) * RATE, 2, MAX_SAMPLES)))
    series = np.repeat(STANDING[None], len(times), axis=0)
    for j, axis in np.ndindex(STANDING.shape):
        if (seen := np.isfinite(body.joints[:, j, axis])).any():
            series[:, j, axis] = np.interp(times, body.times[seen], body.joints[seen, j, axis])
    begun, unended = (np.flatnonzero(distances(series, rest).max(axis=1) > MOVED) for rest in series[[0, -1]])
    if begun.size and unended.size and begun[0] <= unended[-1]:
        series = series[max(begun[0] - 4, 0) : unended[-1] + 5]
    return np.ascontiguousarray(series[:, joints].reshape(len(series), -1))
