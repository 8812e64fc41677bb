"""A person's poses from a video or a pose file: all at once, or frame by frame."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from keepsight.motion.estimation.options import PersonOptions, PoseStreamOptions
from keepsight.motion.estimation.person import find_tracks, person_boxes
from keepsight.motion.pose_file import as_stored, is_pose_file, read_poses, require_person
from keepsight.motion.poses import JOINTS, Poses
from keepsight.options import keywords
from keepsight.runs.options import WatchOptions
from keepsight.types import Image
from keepsight.video.sources import Given, Source, one_source

if TYPE_CHECKING:  # a pose file needs none of the video and network libraries
    from keepsight.video.frame import Frame, Size
    from keepsight.video.live import LiveReader
    from keepsight.video.reader import VideoReader

LONGEST_SIDE = 1920
"""Larger frames are shrunk to this first: the network sees a person at 256 pixels."""


class PoseFrame(NamedTuple):
    """A frame, its 17 x 2 joints in pixels (NaN for nobody) and their 17 confidences."""

    frame: "Frame"
    points: np.ndarray
    confidence: np.ndarray

    def drawn(self, size: "Size") -> Image:
        """The frame at this size, with the skeleton on it."""
        from keepsight.motion.skeleton import draw_skeleton

        return draw_skeleton(self.frame.scaled(size).copy(), self.points * size / self.frame.size, self.confidence)


def estimate_poses(
    frames: Iterable["Frame"], boxes: Mapping[int, np.ndarray] | None = None, model: str | Path | None = None
) -> Iterator[PoseFrame]:
    """One person's joints in each frame. With `boxes`, by frame number, it is the person in those and nobody else."""
    from keepsight.motion.estimation.subject import PoseEstimator
    from keepsight.motion.estimation.weights import load_blazepose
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


@keywords(PoseStreamOptions)
def stream_poses(source: Given | Source, options: PoseStreamOptions) -> Iterator[PoseFrame]:
    """One person's joints in a video, camera or stream, frame by frame."""
    from keepsight.runs.feed import Feed

    with Feed(source := one_source(source), WatchOptions(self_signed=options.self_signed)) as feed:
        yield from _chosen_person(source, feed, feed.length, options)


@keywords(PersonOptions)
def load_poses(source: Given | Source, options: PersonOptions) -> Poses:
    """One person's poses in a video or a pose file."""
    return poses_of(one_source(source), options)


def poses_of(source: Source, options: PersonOptions) -> Poses:
    if is_pose_file(source.path):
        find_tracks(source, options)
        return read_poses(source.label, options.size, options.y_axis)
    reader = source.reader()
    return collect_poses(_chosen_person(source, reader, reader.length, options), reader)


def collect_poses(stream: Iterable[PoseFrame], reader: "VideoReader") -> Poses:
    """Gather the poses of a reader's frames, rounded as a pose file is. They must show a person."""
    rows = [(frame.time, points, confidence) for frame, points, confidence in stream]
    poses = Poses(*map(np.array, zip(*rows, strict=True)))
    require_person(poses, str(reader.path))
    return as_stored(poses.ending_in_gap() if broke_off(reader, poses.times[-1]) else poses)


def broke_off(reader: "VideoReader | LiveReader", time: float) -> bool:
    """Whether a damaged source may have had more to show after this time."""
    return bool(reader.warnings and time + 1 < (reader.length or np.inf) / reader.fps)


def _chosen_person(
    source: Source, frames: Iterable["Frame"], total: int | None, options: PersonOptions
) -> Iterator[PoseFrame]:
    boxes = person_boxes(source, options, find_tracks(source, options))
    for done, found in enumerate(estimate_poses(frames, boxes, options.model), 1):
        if options.progress:
            options.progress("estimating poses", done, total)
        yield found
