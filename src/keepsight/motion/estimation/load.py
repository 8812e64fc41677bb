"""A person's poses from a video or a pose file: all at once, or frame by frame."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from keepsight.errors import InputError
from keepsight.motion.pose_file import as_stored, is_pose_file, read_poses, require_person
from keepsight.motion.poses import JOINTS, Poses
from keepsight.runs.options import Progress

if TYPE_CHECKING:  # a pose file needs none of the video and network libraries
    from keepsight.video.frame import Frame
    from keepsight.video.sources import Given, Source

LONGEST_SIDE = 1920
"""Larger frames are shrunk to this first: the network sees a person at 256 pixels."""


class PoseFrame(NamedTuple):
    """A frame, its 17 x 2 joints in pixels (NaN for nobody) and their 17 confidences."""

    frame: "Frame"
    points: np.ndarray
    confidence: np.ndarray


@dataclass(frozen=True)
class PoseOptions:
    """Whose pose to estimate, and with which model. By default it is the largest person of the first frames.

    Attributes:
        track: the person's id in a tracking run.
        name: the person's name in a tracking run.
        tracks: that run's folder or tracks.csv. By default it is the source's run in runs/, or a new one.
        gallery: names the tracks of a new run.
        model: Google's `.task` bundle, or a folder with the two `.tflite` files.
    """

    track: int | None = None
    name: str | None = None
    tracks: str | Path | None = None
    gallery: str | Path | None = None
    model: str | Path | None = None

    @property
    def chooses(self) -> bool:
        return self.track is not None or self.name is not None

    def located(self, source: "Source", runs: Path = Path("runs")) -> "PoseOptions":
        """These options with `tracks` set to the file that they stand for, if there is one."""
        from keepsight.motion.estimation.person import find_tracks

        if not self.chooses and (self.tracks or self.gallery):
            raise InputError("--tracks and --gallery do not say who to follow: add --track ID or --name NAME")
        return replace(self, tracks=find_tracks(source, self.tracks, runs)) if self.chooses else self

    def files(self) -> dict[str, Path]:
        """The input files among the options, as a run records them."""
        given = {"tracks": self.tracks, "gallery": self.gallery, "model": self.model}
        return {role: Path(path) for role, path in given.items() if path}

    def stream(self, source: "Source", frames: Iterable["Frame"]) -> Iterator[PoseFrame]:
        """The chosen person's joints in each of a source's frames."""
        from keepsight.motion.estimation.person import person_boxes

        tracks = self.located(source).files().get("tracks")
        boxes = person_boxes(source, self.track, self.name, tracks, self.gallery) if self.chooses else None
        return estimate_poses(frames, boxes, self.model)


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


def stream_poses(
    source: "Given | Source", track: int | None = None, name: str | None = None, **options: Any
) -> Iterator[PoseFrame]:
    """One person's joints in a video, camera or stream, frame by frame. The options are those of `PoseOptions`."""
    from keepsight.runs.feed import Feed
    from keepsight.video.sources import one_source

    source = one_source(source)
    with Feed(source) as feed:
        yield from PoseOptions(track, name, **options).stream(source, feed)


def load_poses(
    source: "Given | Source",
    track: int | None = None,
    name: str | None = None,
    *,
    progress: Progress | None = None,
    **options: Any,
) -> Poses:
    """One person's poses in a video or a pose file. The options are those of `PoseOptions`."""
    if is_pose_file(path := getattr(source, "path", source)):
        if track is not None or name is not None:
            raise InputError(f"{path} holds one person already: leave out --track and --name, or give the video")
        return read_poses(str(path))
    from keepsight.video.sources import one_source

    source = one_source(source)
    reader = source.reader()
    return collect_poses(
        PoseOptions(track, name, **options).stream(source, reader), source.label, reader.length, progress
    )


def collect_poses(
    stream: Iterable[PoseFrame], label: str, total: int | None = None, progress: Progress | None = None
) -> Poses:
    """Gather a stream, rounded as a pose file is. It must show a person."""
    rows = []
    for frame, points, confidence in stream:
        rows.append((frame.time, points, confidence))
        if progress:
            progress("estimating poses", len(rows), total)
    poses = as_stored(Poses(*map(np.array, zip(*rows, strict=True))))
    require_person(poses, label)
    return poses
