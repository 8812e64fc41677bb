"""The `pose` command's job: a run folder with a pose file and a video of the skeleton."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from keepsight.errors import InputError
from keepsight.files import sha256
from keepsight.motion.estimation.load import PoseFrame, PoseOptions, collect_poses
from keepsight.motion.pose_file import is_pose_file, write_poses
from keepsight.motion.poses import JOINTS, Poses
from keepsight.motion.skeleton import draw_skeleton
from keepsight.runs.job import Draft
from keepsight.runs.options import Progress
from keepsight.runs.run import Run
from keepsight.runs.runner import make_run
from keepsight.video.sources import Source
from keepsight.video.writer import VideoWriter, video_size


def recordings(sources: list[Source], suffix: str) -> list[Source]:
    """The sources, named NAME-suffix so that their runs lie beside their tracking runs, and not over them."""
    for source in sources:
        if source.address:
            raise InputError(f"{source.label} is live, but `{suffix}` needs a recording: give a video file")
    return [replace(source, name=f"{source.name}-{suffix}") for source in sources]


def located(options: PoseOptions, source: Source, folder: Path | None) -> PoseOptions:
    """The options, with the tracking run that lies beside `folder` if they name no other."""
    plain = replace(source, name=source.name.rpartition("-")[0])
    return options.located(plain, folder.parent if folder else Path("runs"))


def estimate(draft: Draft, source: Source, options: PoseOptions, video: bool = False) -> Poses:
    """Estimate a video's poses as a stage of a run, and save them as its poses.csv."""
    from keepsight.motion.estimation.weights import pose_files

    reader = source.reader()
    with draft.stage("pose"):
        stream = options.stream(source, draft.each(reader, "estimating poses", reader.length))
        if video:
            stream = _drawn(stream, VideoWriter(draft.folder / "video.mp4", reader.fps, source.pixels))
        poses = collect_poses(stream, source.label)
    write_poses(draft.folder / "poses.csv", poses)
    draft.warnings.extend(reader.warnings)
    files = pose_files(options.files().get("model"))
    draft.models.update(zip(("pose_detection", "pose_landmarks"), map(sha256, files), strict=True))
    return poses


def pose_job(
    source: Source,
    folder: Path | None,
    progress: Progress | None = None,
    *,
    options: PoseOptions,
    video: bool = True,
    overwrite: bool = False,
) -> Run:
    """Write the run folder of one of `recordings`."""
    if is_pose_file(source.path):
        raise InputError(f"{source.label} is a pose file already: give a video")
    options = located(options, source, folder)
    return make_run(
        folder,
        "pose",
        {"source": source.pixels, **options.files()},
        {"track": options.track, "name": options.name, "video": video},
        lambda draft: describe_poses(estimate(draft, source, options, video)),
        overwrite=overwrite,
        progress=progress,
    )


def describe_poses(poses: Poses) -> dict[str, Any]:
    """How long the poses are, and the share of frames that show the person and each joint."""
    observed = poses.observed
    return {
        "frames": len(poses),
        "duration": poses.duration,
        "person_share": round(float(observed.any(axis=1).mean()), 4),
        "observed_share": dict(zip(JOINTS, observed.mean(axis=0).round(4).tolist(), strict=True)),
    }


def _drawn(stream: Iterable[PoseFrame], writer: VideoWriter) -> Iterator[PoseFrame]:
    with writer:
        for found in stream:
            frame, size = found.frame, video_size(found.frame.size)
            image = draw_skeleton(frame.scaled(size), found.points * size / frame.size, found.confidence)
            writer.write(image, frame.time)
            yield found
