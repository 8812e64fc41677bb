"""One person's joints over time, and the angles between them."""

from dataclasses import dataclass

import numpy as np

JOINTS = (
    "nose",
    *(
        f"{side}_{part}"
        for part in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
        for side in ("left", "right")
    ),
)
"""COCO's 17 joints, in COCO's order. Left and right are the person's own."""

INDEX = {name: index for index, name in enumerate(JOINTS)}

MIRRORED = (0, *(index + 1 if index % 2 else index - 1 for index in range(1, len(JOINTS))))
"""For each joint, the index of its twin on the other side."""

_SIDE_BONES = (
    ("eye", "ear"),
    ("shoulder", "elbow"),
    ("elbow", "wrist"),
    ("shoulder", "hip"),
    ("hip", "knee"),
    ("knee", "ankle"),
)
SKELETON = (
    *((INDEX[f"left_{part}"], INDEX[f"right_{part}"]) for part in ("shoulder", "hip")),
    *((INDEX["nose"], INDEX[f"{side}_eye"]) for side in ("left", "right")),
    *((INDEX[f"{side}_{a}"], INDEX[f"{side}_{b}"]) for side in ("left", "right") for a, b in _SIDE_BONES),
)
"""Pairs of joint indices that are drawn as bones."""

_HINGES = (
    ("hip", "shoulder", "elbow"),
    ("shoulder", "elbow", "wrist"),
    ("shoulder", "hip", "knee"),
    ("hip", "knee", "ankle"),
)
ANGLES = {
    f"{side}_{parts[1]}": tuple(INDEX[f"{side}_{part}"] for part in parts)
    for parts in _HINGES
    for side in ("left", "right")
}
"""For each joint that has an angle, the three joints that span it, with itself in the middle."""

MIN_CONFIDENCE = 0.5
"""A joint below this confidence is unobserved."""

MIN_BONE_SHARE = 0.25
"""A bone that looks shorter than this share of its full length points at the camera, and has no direction."""

GAP_SECONDS = 0.5
"""What stands for a break of unknown length. It is long enough for a check to take it for no evidence."""


@dataclass(frozen=True, eq=False)
class Poses:
    """One person's joints in each of T frames.

    Attributes:
        times: T seconds, increasing.
        points: T x 17 x 2 pixels with y down, in the order of `JOINTS`; NaN where there is no estimate.
        confidence: T x 17, from 0 to 1; 0 where there is no estimate.
    """

    times: np.ndarray
    points: np.ndarray
    confidence: np.ndarray

    def __post_init__(self) -> None:
        for field in ("times", "points", "confidence"):
            object.__setattr__(self, field, np.asarray(getattr(self, field), np.float64))
        shape = (self.times.size, len(JOINTS))
        if self.times.ndim != 1 or self.points.shape != (*shape, 2) or self.confidence.shape != shape:
            raise ValueError(
                "Poses needs T times, T x 17 x 2 points and T x 17 confidences, "
                f"not {self.times.shape}, {self.points.shape} and {self.confidence.shape}"
            )

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, frames: slice | np.ndarray) -> "Poses":
        """The frames picked by a slice, a mask or an array of indices."""
        return Poses(self.times[frames], self.points[frames], self.confidence[frames])

    @property
    def duration(self) -> float:
        """Seconds from the first frame to the last."""
        return float(self.times[-1] - self.times[0]) if len(self) else 0.0

    @property
    def observed(self) -> np.ndarray:
        """T x 17: whether each joint was really seen."""
        return (self.confidence >= MIN_CONFIDENCE) & np.isfinite(self.points[..., 0] + self.points[..., 1])

    @property
    def observed_points(self) -> np.ndarray:
        """`points`, with NaN for every unobserved joint."""
        return np.where(self.observed[..., None], self.points, np.nan)

    def ending_in_gap(self) -> "Poses":
        """These poses and a last frame of nobody, which says that the recording broke off rather than ended."""
        if not len(self):
            return self
        poses = self[np.r_[: len(self), -1]]
        poses.times[-1], poses.points[-1], poses.confidence[-1] = self.times[-1] + GAP_SECONDS, np.nan, 0
        return poses

    def table(self) -> np.ndarray:
        """T x 52: the time, then each joint's x, y and confidence."""
        return np.c_[self.times, np.dstack([self.points, self.confidence]).reshape(len(self), 3 * len(JOINTS))]

    def mirrored(self) -> "Poses":
        """The same movement as a mirror shows it: sides swapped and x negated."""
        return Poses(self.times, self.points[:, MIRRORED] * (-1, 1), self.confidence[:, MIRRORED])


def bone_vectors(points: np.ndarray, start: int, end: int) -> np.ndarray:
    """T x 2 pixels from one joint to another; NaN where an end is NaN or the bone points at the camera."""
    vectors = points[:, end] - points[:, start]
    lengths = np.hypot(vectors[:, 0], vectors[:, 1])
    known = lengths[np.isfinite(lengths)]
    full_length = np.percentile(known, 75) if known.size else 0.0
    return np.where((lengths > MIN_BONE_SHARE * full_length)[:, None], vectors, np.nan)


def signed_angle(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Radians in [-pi, pi] that turn the first 2D vectors onto the second, anticlockwise as seen on screen."""
    cross = first[..., 1] * second[..., 0] - first[..., 0] * second[..., 1]
    return np.arctan2(cross, (first * second).sum(axis=-1))


def unwrap(angles: np.ndarray) -> np.ndarray:
    """T radians made continuous, so that an arm passing overhead does not jump by a turn. NaN stays NaN."""
    result = np.array(angles, np.float64)
    known = np.isfinite(result)
    result[known] = np.unwrap(result[known])
    return result


def joint_angles(poses: Poses) -> np.ndarray:
    """T x 8 degrees in the image plane, in the order of `ANGLES`; NaN where unobserved.

    Each is the inner angle between two bones, from 0 to 180, so it cannot wrap or change sign. A straight
    elbow, hip or knee is 180; a shoulder is 0 with the arm hanging and 180 with it overhead.
    """
    points = poses.observed_points
    columns = [signed_angle(bone_vectors(points, at, a), bone_vectors(points, at, b)) for a, at, b in ANGLES.values()]
    return np.degrees(np.abs(np.stack(columns, axis=1)))
