"""A person's poses from a video or a pose file: all at once, or frame by frame."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from keepsight.formats.poses import as_stored, is_pose_file, read_poses, require_person
from keepsight.motion.poses import JOINTS, Poses
from keepsight.types import Progress

if TYPE_CHECKING:
    from keepsight.video.frame import Frame

LONGEST_SIDE = 1920
"""Larger frames are shrunk to this first: the network sees a person at 256 pixels."""


class PoseFrame(NamedTuple):
    """A frame, its 17 x 2 joints in pixels (NaN for nobody) and their 17 confidences."""

    frame: "Frame"
    points: np.ndarray
    confidence: np.ndarray


def estimate_poses(
    frames: Iterable["Frame"], boxes: Mapping[int, np.ndarray] | None = None, model: str | Path | None = None
) -> Iterator[PoseFrame]:
    """One person's joints in each frame. With `boxes`, by frame number, it is the person in those and nobody else."""
    from keepsight.models.pose_weights import load_blazepose
    from keepsight.motion.subject import PoseEstimator
    from keepsight.video.frame import fit

    estimator = PoseEstimator(load_blazepose(Path(model) if model else None))
    for frame in frames:
        box = None if boxes is None else boxes.get(frame.number)
        if boxes is not None and box is None:
            yield PoseFrame(frame, np.full((len(JOINTS), 2), np.nan), np.zeros(len(JOINTS)))
            continue
        size = fit(frame.size, LONGEST_SIDE)
        scale = max(size) / max(frame.size)
        image = frame.image if size == frame.size else frame.scaled(size)
        points, confidence = estimator.update(image, frame.time, None if box is None else box * scale)
        yield PoseFrame(frame, points / scale, confidence)


def stream_poses(
    source: str | Path, track: int | None = None, name: str | None = None, *, model: str | Path | None = None
) -> Iterator[PoseFrame]:
    """The poses in a video, frame by frame."""
    from keepsight.video.reader import VideoReader

    return estimate_poses(VideoReader(source), None, model)


def load_poses(
    source: str | Path,
    track: int | None = None,
    name: str | None = None,
    *,
    model: str | Path | None = None,
    progress: Progress | None = None,
) -> Poses:
    """The poses in a video or a pose file."""
    if is_pose_file(source):
        return read_poses(source)
    rows = [
        (found.frame.time, found.points, found.confidence) for found in stream_poses(source, track, name, model=model)
    ]
    poses = as_stored(Poses(*map(np.array, zip(*rows, strict=True))))
    require_person(poses, str(source))
    return poses
