"""From a person's poses to the robot's joint targets, and from the robot's angles back to poses."""

from dataclasses import dataclass

import numpy as np

from keepsight.arm.model import JOINTS, LIMIT_MARGIN_DEG, LIMITS_DEG, SIDES, TIMESTEP, bone_directions
from keepsight.arm.result import Alterations, TargetSummary
from keepsight.arm.smoothing import blur, cap_acceleration, cap_speed, upsample
from keepsight.errors import InputError
from keepsight.motion.poses import INDEX, Poses, bone_vectors, signed_angle, unwrap

FILTER_SIGMA = 0.04  # s; halves the power at 3.3 Hz
MAX_SPEED_DEG = 900.0  # per second
MAX_ACCELERATION_DEG = 9000.0  # per second squared
SETTLE = 0.5  # s for which the last pose is held, within which a run must reach it
MIN_OBSERVED = 0.5
WRAP_DEG = 240.0  # a larger change between two sightings of a joint was the short way, past its stop
FAR_DEG = 30.0  # a target this far from the person's angle is another pose
SHORTEST, LONGEST = 0.5, 600.0  # s

_COARSE = 5  # simulation steps for each sample of the filter
_CHAINS = np.array([[INDEX[f"{side}_{part}"] for part in ("shoulder", "elbow", "wrist")] for side in SIDES])
_HIPS = [INDEX[f"{side}_hip"] for side in SIDES]


@dataclass(frozen=True, eq=False)
class Targets:
    """What the four joints should do at each of N simulation steps, from time 0.

    Attributes:
        q: N x 4 radians.
        bridged: N x 4, where the person's angle was not seen, and was interpolated.
        clipped: N x 4, where it was beyond the joint's range.
        slowed: N x 4, where the speed and acceleration caps moved it by over a degree.
        frame_times: T seconds, of the person's frames.
        deviation_deg: T x 4, how far the targets are from the person's angles; NaN where those were not seen.
    """

    q: np.ndarray
    bridged: np.ndarray
    clipped: np.ndarray
    slowed: np.ndarray
    frame_times: np.ndarray
    deviation_deg: np.ndarray

    @property
    def times(self) -> np.ndarray:
        return np.arange(len(self.q)) * TIMESTEP

    @property
    def qd(self) -> np.ndarray:
        """N x 4 rad/s. MuJoCo moves by each step's new velocity, so the one that fits is the backward difference."""
        speeds = np.diff(self.q, axis=0) / TIMESTEP
        return np.vstack([speeds[:1], speeds])

    def summary(self) -> TargetSummary:
        clip = slice(len(self.q) - round(SETTLE / TIMESTEP))
        shares = np.array([flags[clip].mean(axis=0) for flags in (self.bridged, self.clipped, self.slowed)])
        overall, *joints = ([round(float(x), 4) for x in row] for row in (shares.mean(axis=1), *shares.T))
        worst = np.fmax.reduce(self.deviation_deg, axis=1)
        return TargetSummary(
            *overall,
            duration_s=round(float(self.times[-1]), 3),
            joints={joint: Alterations(*own) for joint, own in zip(JOINTS, joints, strict=True)},
            deviation_deg=round(float(np.sqrt(np.nanmean(self.deviation_deg**2))), 3),
            max_deviation_deg=round(float(np.nanmax(worst)), 1),
            max_deviation_at_s=round(float(self.frame_times[np.nanargmax(worst)]), 3),
            far_share=round(float((worst > FAR_DEG).sum() / np.isfinite(worst).sum()), 4),
            filter=f"linear interpolation, Gaussian of {FILTER_SIGMA} s, cubic B-spline",
            limit_margin_deg=LIMIT_MARGIN_DEG,
            max_speed_deg_s=MAX_SPEED_DEG,
            max_acceleration_deg_s2=MAX_ACCELERATION_DEG,
            settle_s=SETTLE,
        )


def make_targets(poses: Poses) -> Targets:
    """Bridge, clip, filter and cap the person's arm angles, at the simulation's rate."""
    if not SHORTEST <= poses.duration <= LONGEST:
        raise InputError(f"the clip lasts {poses.duration:g} s: give one of {SHORTEST:g} to {LONGEST:g} s")
    times, step = poses.times - poses.times[0], _COARSE * TIMESTEP
    angles = arm_angles(poses)
    seen = np.isfinite(angles)
    grid = np.arange(round((poses.duration + SETTLE) / step) + 1) * step
    bridged = _unseen(grid, times, seen)
    _require_arms(1 - bridged[grid <= times[-1]].mean(axis=0))
    inside = _within_limits(angles)
    # A joint that goes all the way round is not clipped, or it would have to unwind against the person's movement.
    goes_round = [(abs(np.diff(column[np.isfinite(column)])) > np.radians(WRAP_DEG)).any() for column in inside.T]
    angles = np.where(goes_round, np.column_stack([unwrap(column) for column in angles.T]), angles)
    inside = np.where(goes_round, angles, inside)
    filtered = blur(_resample(grid, times, inside), FILTER_SIGMA / step)
    capped = cap_speed(filtered, np.radians(MAX_SPEED_DEG) * step)
    # Holding still beyond both ends gives the cap room to ease the path's first and last corners too.
    lead = round(SETTLE / step)
    capped = cap_acceleration(
        np.pad(capped, ((lead, lead), (0, 0)), "edge"), np.radians(MAX_ACCELERATION_DEG) * step**2
    )
    q = upsample(capped, _COARSE)[lead * _COARSE : -lead * _COARSE]
    clipped = (_resample(grid, times, np.where(seen, inside != angles, np.nan)) > 0.5) & ~bridged
    slowed = abs(capped[lead:-lead] - filtered) > np.radians(1)
    missed = np.angle(np.exp(1j * (_resample(times, np.arange(len(q)) * TIMESTEP, q) - angles)), deg=True)
    bridged, clipped, slowed = (flag.repeat(_COARSE, axis=0)[: len(q)] for flag in (bridged, clipped, slowed))
    return Targets(q, bridged, clipped, slowed, times, abs(missed))


def arm_angles(poses: Poses) -> np.ndarray:
    """T x 4 radians in the robot's convention, each within half a turn of its range's middle; NaN where unseen."""
    points = poses.observed_points
    down, facing = _torso(poses)
    columns = []
    for (shoulder, elbow, wrist), outward in zip(_CHAINS, SIDES.values(), strict=True):
        upper, lower = bone_vectors(points, shoulder, elbow), bone_vectors(points, elbow, wrist)
        columns += [facing * outward * signed_angle(*bones) for bones in ((down, upper), (upper, lower))]
    middle = np.radians(LIMITS_DEG.mean(axis=1))
    return (np.column_stack(columns) - middle + np.pi) % (2 * np.pi) - np.pi + middle


def with_arms(poses: Poses, q: np.ndarray) -> Poses:
    """The person, with their arms turned to the robot's angles `q` (N x 4 radians, one row a simulation step).

    The torso, the legs, each bone's apparent length and what was unobserved all stay the person's.
    """
    down, facing = _torso(poses)
    bones = bone_directions(q[((poses.times - poses.times[0]) / TIMESTEP).round().astype(int)])
    right = facing[:, None] * down[:, ::-1] * (1, -1)
    bones = bones[..., :1] * right[:, None, None] + bones[..., 1:] * down[:, None, None]
    lengths = np.linalg.norm(np.diff(poses.points[:, _CHAINS], axis=2), axis=3, keepdims=True)
    points, confidence = poses.points.copy(), poses.confidence.copy()
    points[:, _CHAINS[:, 1:]] = points[:, _CHAINS[:, :1]] + (bones * lengths).cumsum(axis=2)
    confidence[:, _CHAINS] = np.minimum.accumulate(confidence[:, _CHAINS], axis=2)
    return Poses(poses.times, points, confidence)


def _torso(poses: Poses) -> tuple[np.ndarray, np.ndarray]:
    """T x 2 unit vectors down the spine (straight down if hips are never seen), and T signs: 1 if facing us."""
    points = poses.observed_points
    shoulders = points[:, _CHAINS[:, 0]]
    lean = unwrap(signed_angle(np.array([0.0, 1.0]), points[:, _HIPS].mean(axis=1) - shoulders.mean(axis=1)))
    lean = _resample(poses.times, poses.times, lean[:, None])[:, 0]
    down = np.column_stack([np.sin(lean), np.cos(lean)])
    across = shoulders[:, 0] - shoulders[:, 1]
    width = across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0]
    upper_arm = np.fmax.reduce(np.linalg.norm(points[:, _CHAINS[:, 1]] - shoulders, axis=2), axis=1)
    clear = abs(width) > 0.6 * upper_arm  # side-on, the sign is noise: take that of the clear frames around
    facing = np.interp(poses.times, poses.times[clear], width[clear]) if clear.any() else np.nansum(width)
    return down, np.broadcast_to(np.where(facing < 0, -1, 1), len(poses))


def _within_limits(angles: np.ndarray) -> np.ndarray:
    """Clip to the targets' range. An angle beyond it waits at the end that it left by, so it cannot flip."""
    low, high = np.radians(LIMITS_DEG + np.array([LIMIT_MARGIN_DEG, -LIMIT_MARGIN_DEG])).T
    beyond = (angles < low) | (angles > high)
    reachable = np.isfinite(angles) & ~beyond
    latest = np.maximum.accumulate(np.where(reachable, np.arange(len(angles))[:, None], -1))
    before = np.take_along_axis(angles, np.where(latest < 0, reachable.argmax(axis=0), latest), axis=0)
    return np.where(beyond, np.where(before > (low + high) / 2, high, low), angles)


def _resample(at: np.ndarray, times: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate each column across its NaN, holding its ends. One that is all NaN gives 0."""
    known = np.isfinite(values)
    return np.column_stack(
        [
            np.interp(at, times[rows], column[rows]) if rows.any() else np.zeros(len(at))
            for column, rows in zip(values.T, known.T, strict=True)
        ]
    )


def _unseen(grid: np.ndarray, times: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Where the nearest frame lacks the angle, or is far away because rows are missing."""
    nearest = np.interp(grid, times, np.arange(len(times))).round().astype(int)
    far = abs(np.minimum(grid, times[-1]) - times[nearest]) > min(np.median(np.diff(times)), 0.25)
    return ~seen[nearest] | far[:, None]


def _require_arms(shares: np.ndarray) -> None:
    if shares.mean() <= MIN_OBSERVED:
        seen = ", ".join(f"{joint.replace('_', ' ')} {share:.0%}" for joint, share in zip(JOINTS, shares, strict=True))
        raise InputError(f"the arms are mostly unseen ({seen}): film from the front, with both arms in the picture")
