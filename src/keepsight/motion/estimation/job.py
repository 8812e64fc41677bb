"""`pose` as a kind of run, and what it shares with the other kinds that look at one person."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from keepsight.files import sha256
from keepsight.motion.estimation.load import PoseFrame, collect_poses, estimate_poses
from keepsight.motion.estimation.options import PoseOptions
from keepsight.motion.estimation.person import find_tracks, person_boxes
from keepsight.motion.estimation.result import PoseResult
from keepsight.motion.pose_file import is_pose_file, write_poses
from keepsight.motion.poses import Poses
from keepsight.options import refuse
from keepsight.runs.job import Draft, Job
from keepsight.runs.run import ResultT, Run
from keepsight.video.sources import Source

OptionsT = TypeVar("OptionsT", bound=PoseOptions)


class PersonJob(Job[OptionsT, ResultT]):
    """A run that begins with the poses of the person whom its options choose."""

    unrecorded: ClassVar[Sequence[str]] = ("tracks", "gallery", "model")
    takes_live = False

    def __init__(self, options: OptionsT, source: Source) -> None:
        super().__init__(options, source)
        live = source.live and not self.takes_live
        refuse((live, f"{source.label} is live, but `{self.command}` needs a recording: give a video file"))
        self.tracks = find_tracks(source, options, self.runs)

    def inputs(self) -> Mapping[str, Path | str | None]:
        files = {"tracks": self.tracks, "gallery": self.options.gallery, "model": self.options.model}
        return {**super().inputs(), **{role: Path(path) for role, path in files.items() if path}}

    def estimate(self, draft: Draft, video: bool = False) -> Poses:
        """Estimate the video's poses, and save them as the run's poses.csv. With `video`, draw them too."""
        from keepsight.motion.estimation.weights import pose_files

        source, options, reader = self.source, self.options, self.source.reader()
        with draft.stage("pose"):
            frames = draft.each(reader, "estimating poses", reader.length)
            stream = estimate_poses(frames, person_boxes(source, options, self.tracks), options.model)
            poses = collect_poses(self._drawn(stream, draft, reader.fps) if video else stream, reader)
        write_poses(draft.folder / "poses.csv", poses)
        draft.warnings += reader.warnings
        files = pose_files(Path(options.model) if options.model else None)
        draft.models.update(zip(("pose_detection", "pose_landmarks"), map(sha256, files), strict=True))
        return poses

    def _drawn(self, stream: Iterable[PoseFrame], draft: Draft, fps: float) -> Iterator[PoseFrame]:
        from keepsight.video.writer import VideoWriter, video_size

        with VideoWriter(draft.folder / "video.mp4", fps, self.source.pixels) as writer:
            for found in stream:
                writer.write(found.drawn(video_size(found.frame.size)), found.frame.time)
                yield found


class PoseJob(PersonJob[PoseOptions, PoseResult]):
    command, suffix = "pose", "-pose"

    def work(self, draft: Draft) -> PoseResult:
        refuse((is_pose_file(self.source.path), f"{self.source.label} is a pose file already: give a video"))
        return PoseResult.of(self.estimate(draft, self.options.draws))

    @staticmethod
    def summary(run: Run[PoseResult]) -> str:
        return run.result.summary()
