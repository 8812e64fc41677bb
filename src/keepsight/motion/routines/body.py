"""Poses as a standard body would strike them, so that people of any build, size and place can be compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from keepsight.errors import InputError
from keepsight.jit import kernel
from keepsight.motion.poses import INDEX, Poses

MOVERS = (
    *("left_elbow", "left_wrist", "right_elbow", "right_wrist"),
    *("left_knee", "left_ankle", "right_knee", "right_ankle"),
    *("left_shoulder", "right_shoulder"),
)
"""The joints that are judged. Joints 2i and 2i + 1 make a limb: the two arms, the two legs, then the trunk."""
ARMS, LEGS = slice(0, 4), slice(4, 8)
TWINS = (2, 3, 0, 1, 6, 7, 4, 5, 9, 8)
STANDING = np.array([(0, -0.5), (0, -1)] * 2 + [(0, -0.75), (0, -1.5)] * 2 + [(0, 1)] * 2, np.float64)
"""The standard body upright with its arms hanging."""

BLIND_SECONDS = 0.4
"""Joints unobserved for longer than this could have done anything."""
BRIDGE_SECONDS, SMOOTHING_SECONDS = 0.3, 0.05

_ENDS = np.array([INDEX[joint] for joint in MOVERS])
_ROOTS = np.array([INDEX[f"{j.split('_')[0]}_{'shoulder' if i < 4 else 'hip'}"] for i, j in enumerate(MOVERS)])
_PARENTS = np.array([_ENDS[i - 1] if i < 8 and i % 2 else _ROOTS[i] for i in range(len(MOVERS))])
_BONE_SHARES = np.array([0.53, 0.47] * 2 + [0.75, 0.75] * 2 + [1.0, 1.0])
_SAMPLES = 400


@dataclass(frozen=True, eq=False)
class Body:
    """A performance in the standard body's terms.

    Attributes:
        times: T seconds.
        joints: T x 10 x 2, in the order of `MOVERS`, with x to the right of the picture and y up. Elbows and
            wrists are measured from their shoulder, the rest from their hip. An arm and the trunk are 1 long,
            and a leg 1.5. NaN where the joint or its root is unobserved.
        bridged: the same with straight lines through brief gaps. It shows where a movement is, and is no evidence.
        view: the shoulders' width in arm lengths: about 0.7 from the front, 0 from the side, negative from behind.
    """

    times: np.ndarray
    joints: np.ndarray
    bridged: np.ndarray
    view: float

    @cached_property
    def tracks(self) -> np.ndarray:
        """`bridged` as 10 x 2 x T, in which one joint is quick to read."""
        return np.ascontiguousarray(self.bridged.transpose(1, 2, 0))

    def __getitem__(self, frames: slice) -> "Body":
        return Body(self.times[frames], self.joints[frames], self.bridged[frames], self.view)


def standardise(poses: Poses) -> Body:
    """Remove place, size, build and jitter. A joint that is unobserved in a frame stays so."""
    late = np.flatnonzero(~(np.diff(poses.times) > 0))
    if late.size:
        before, after = poses.times[late[0] : late[0] + 2]
        raise InputError(f"time goes from {before:g} s to {after:g} s: put the poses in order, one for each time")
    times, points, observed = map(np.ascontiguousarray, (poses.times, poses.points, poses.observed))
    points = bridge(times, points, observed, BRIDGE_SECONDS)
    bones = _lengths(points, _PARENTS, _ENDS)
    build = _build(bones[:: len(bones) // _SAMPLES + 1].copy())
    size = _sizes(bones, build)
    limb = build.reshape(-1, 2).sum(axis=1) / _BONE_SHARES.reshape(-1, 2).sum(axis=1)
    joints = _offsets(points, _ROOTS, _ENDS, size, np.repeat(limb, 2))
    widths = (points[:, INDEX["left_shoulder"], 0] - points[:, INDEX["right_shoulder"], 0]) / (size * limb[0])
    widths = widths[np.isfinite(widths)]
    bridged = _smooth(times, _despike(joints))
    joints = bridged.copy()
    joints[~(observed[:, _ENDS] & observed[:, _ROOTS])] = np.nan
    return Body(times, joints, bridged, float(np.median(widths)) if widths.size else np.nan)


@kernel
def bridge(times: np.ndarray, points: np.ndarray, observed: np.ndarray, longest: float) -> np.ndarray:
    """The observed points, joined by straight lines where at most `longest` seconds apart; NaN elsewhere."""
    bridged = np.full(points.shape, np.nan)
    for j in range(points.shape[1]):
        last = -1
        for t in range(len(times)):
            if not observed[t, j]:
                continue
            first = last + 1 if last >= 0 and times[t] - times[last] <= longest else t
            for between in range(first, t + 1):
                share = (times[t] - times[between]) / (times[t] - times[last]) if between < t else 0.0
                for axis in range(2):
                    change = points[last, j, axis] - points[t, j, axis] if between < t else 0.0
                    bridged[between, j, axis] = points[t, j, axis] + share * change
            last = t
    return bridged


def _build(bones: np.ndarray) -> np.ndarray:
    """This person's 10 full bone lengths, relative to their size. A bone shows its full length only at times."""
    build = _BONE_SHARES.copy()
    for _ in range(2):
        relative = bones / _sizes(bones, build)[:, None]
        for pair in ([0, 2], [1, 3], [4, 6], [5, 7], [8, 9]):
            seen = relative[:, pair][np.isfinite(relative[:, pair])]
            if seen.size:
                build[pair] = max(np.quantile(seen, 0.85, method="nearest"), 0.7 * _BONE_SHARES[pair[0]])
    return build


@kernel
def _lengths(points: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    lengths = np.empty((len(points), len(ends)))
    for t in range(len(points)):
        for bone in range(len(ends)):
            dx = points[t, ends[bone], 0] - points[t, starts[bone], 0]
            dy = points[t, ends[bone], 1] - points[t, starts[bone], 1]
            lengths[t, bone] = np.sqrt(dx * dx + dy * dy)
    return lengths


@kernel
def _sizes(bones: np.ndarray, build: np.ndarray) -> np.ndarray:
    """Pixels per arm length in each frame, from the bones that are least foreshortened, bar the very longest."""
    sizes = np.empty(len(bones))
    for t in range(len(bones)):
        first = second = third = 0.0
        for bone in range(len(build)):
            size = bones[t, bone] / build[bone]
            if size > first:
                first, second, third = size, first, second
            elif size > second:
                second, third = size, second
            elif size > third:
                third = size
        sizes[t] = (second + third) / 2 if third > 0 else first if first > 0 else np.nan
    return sizes


@kernel
def _offsets(points: np.ndarray, roots: np.ndarray, ends: np.ndarray, size: np.ndarray, limb: np.ndarray) -> np.ndarray:
    joints = np.empty((len(points), len(ends), 2))
    for t in range(len(points)):
        for j in range(len(ends)):
            joints[t, j, 0] = (points[t, ends[j], 0] - points[t, roots[j], 0]) / (size[t] * limb[j])
            joints[t, j, 1] = (points[t, roots[j], 1] - points[t, ends[j], 1]) / (size[t] * limb[j])
    return joints


@kernel
def _despike(joints: np.ndarray) -> np.ndarray:
    """The median of three frames, which removes a pose network's one-frame slips."""
    clean = joints.copy()
    for t in range(1, len(joints) - 1):
        for j in range(joints.shape[1]):
            for axis in range(2):
                before, now, after = joints[t - 1, j, axis], joints[t, j, axis], joints[t + 1, j, axis]
                if not np.isnan(before + now + after):
                    clean[t, j, axis] = max(min(before, after), min(max(before, after), now))
    return clean


@kernel
def _smooth(times: np.ndarray, joints: np.ndarray) -> np.ndarray:
    """A Gaussian average over time of the observed samples."""
    smooth = np.zeros(joints.shape)
    totals = np.empty(joints.shape[1])
    first = 0
    for t in range(len(times)):
        while times[t] - times[first] > 2 * SMOOTHING_SECONDS or t - first > 30:
            first += 1
        totals[:] = 0.0
        for other in range(first, min(2 * t - first + 1, len(times))):
            weight = np.exp(-0.5 * ((times[other] - times[t]) / SMOOTHING_SECONDS) ** 2)
            for j in range(joints.shape[1]):
                if not np.isnan(joints[other, j, 0]):
                    totals[j] += weight
                    smooth[t, j, 0] += weight * joints[other, j, 0]
                    smooth[t, j, 1] += weight * joints[other, j, 1]
        for j in range(joints.shape[1]):
            share = np.nan if np.isnan(joints[t, j, 0]) else 1 / totals[j]
            smooth[t, j, 0] *= share
            smooth[t, j, 1] *= share
    return smooth


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How far apart each joint is in two poses (or series of poses), with 0 for a joint that either lacks."""
    return np.nan_to_num(np.linalg.norm(first - second, axis=-1))


def blind_spans(times: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """N x 2 seconds: the stretches without a `seen` frame, be it for hidden joints or for missing frames."""
    marks = np.concatenate([times[:1], times[seen], times[-1:]])
    gaps = np.flatnonzero(np.diff(marks) > BLIND_SECONDS)
    return np.stack([marks[gaps], marks[gaps + 1]], axis=1)
