"""The run folder of `motion check`, from a recording or as it happens."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.errors import InputError
from keepsight.motion.estimation.job import estimate
from keepsight.motion.estimation.load import PoseFrame, PoseOptions
from keepsight.motion.pose_file import HEADER, MIN_BODY_JOINTS, as_stored, is_pose_file, read_poses, write_poses
from keepsight.motion.poses import ANGLES, INDEX, Poses, joint_angles
from keepsight.motion.routines import ranges
from keepsight.motion.routines.checking.online import Checker
from keepsight.motion.routines.checking_api import Clip, Examiner
from keepsight.motion.routines.picture import draw_steps
from keepsight.motion.routines.result import Result, StepResult
from keepsight.motion.routines.side_by_side import Panel, write_side_by_side
from keepsight.motion.skeleton import draw_skeleton
from keepsight.runs.feed import Feed, Watch
from keepsight.runs.job import Draft
from keepsight.runs.options import Progress
from keepsight.runs.run import Run
from keepsight.runs.runner import make_run
from keepsight.tables.table import write_table
from keepsight.types import Image
from keepsight.video.draw import put_label
from keepsight.video.frame import fit
from keepsight.video.reader import VideoReader
from keepsight.video.sources import Source


@dataclass(frozen=True)
class CheckJob:
    """Makes the run of one candidate. With no folder, only the result is kept."""

    examiner: Examiner
    options: PoseOptions = field(default_factory=PoseOptions)
    clip: Clip = field(default_factory=Clip)
    watch: Watch = field(default_factory=Watch)
    video: bool = True
    overwrite: bool = False

    def __call__(self, source: Source, folder: Path | None, progress: Progress | None = None) -> Run:
        examiner, live = self.examiner, source.address is not None
        if self.options.chooses and (live or is_pose_file(source.path)):
            raise InputError(f"--track and --name need a video file, which {source.label} is not: leave them out")
        options = self.options.located(source, folder.parent if folder else Path("runs"))
        inputs = {"source": source.label if live else source.pixels, "routine": examiner.path, **options.files()}
        settings = {"method": examiner.method, "mirror": examiner.routine.mirror, "video": self.video}
        settings |= {"track": options.track, "name": options.name, **asdict(self.clip)}

        def work(draft: Draft) -> dict[str, Any]:
            poses = self._poses(draft, source, options)
            with draft.stage("match"):
                result = examiner.judge(poses, source.label)
            if self.watch.events:
                ended = round(float(poses.times[-1]), 3) if len(poses) else 0.0
                facts = {"verdict": result.verdict, "reasons": result.reasons}
                self.watch.events({"event": "verdict", "source": source.name, "time": ended, **facts})
            if folder and np.count_nonzero(poses.observed[:, INDEX["left_shoulder"] :].any(axis=0)) >= MIN_BODY_JOINTS:
                with draft.stage("export"):
                    self._export(draft, source, poses, result)
            first = float(poses.times[0]) if len(poses) else 0.0
            return {**result.as_dict(), "routine": examiner.routine.name, "video_start": first}

        return make_run(
            folder, "motion", inputs, settings, work, overwrite=self.overwrite, live=live, progress=progress
        )

    def _poses(self, draft: Draft, source: Source, options: PoseOptions) -> Poses:
        checker = Checker(self.examiner.routine)
        if is_pose_file(source.path):
            if self.watch.show or self.watch.duration:
                raise InputError(
                    f"{source.label} is a pose file, with nothing to watch: leave out --show and --duration"
                )
            poses = self.clip.of(read_poses(source.label))
            for row in (
                zip(poses.times.tolist(), poses.points, poses.confidence, strict=True) if self.watch.events else ()
            ):
                self._announce(source, row[0], checker.update(*row))
            return poses
        if not source.address and self.watch == Watch():
            return self.clip.of(estimate(draft, source, options))
        with Feed(source, self.watch, draft) as feed, draft.stage("pose"):
            frames = draft.each(feed, "checking", feed.length)
            poses = self._follow(draft, feed, checker, options.stream(source, frames))
        write_poses(draft.folder / "poses.csv", poses)
        return poses

    def _follow(self, draft: Draft, feed: Feed, checker: Checker, stream: Iterable[PoseFrame]) -> Poses:
        """Check frames as they come, saving their poses at once. A live source is left when the performance is over."""
        with (draft.folder / "poses.csv").open("w", encoding="utf-8", buffering=1) as file:
            file.write(",".join(HEADER) + "\n")
            for found in stream:
                pose = as_stored(Poses(np.array([found.frame.time]), found.points[None], found.confidence[None]))
                time, points, confidence = float(pose.times[0]), pose.points[0], pose.confidence[0]
                if not (self.clip.start or 0) <= time <= (self.clip.end or np.inf):
                    continue
                if checker.done or confidence.any():  # An empty room fills no disk.
                    file.write(",".join(map(str, [time, *np.c_[points, confidence].ravel().tolist()])) + "\n")
                self._announce(feed.source, time, checker.update(time, points, confidence))
                if feed.view:
                    feed.show(_live_picture(found, checker))
                if feed.live and checker.finished:
                    break
        return checker.poses()

    def _announce(self, source: Source, time: float, step: StepResult | None) -> None:
        if step and self.watch.events:
            facts = {key: getattr(step, key) for key in ("name", "status", "cause", "start", "end")}
            self.watch.events(
                {"event": "step done", "source": source.name, "time": round(time, 3), "step": step.number, **facts}
            )

    def _export(self, draft: Draft, source: Source, poses: Poses, result: Result) -> None:
        routine, reference = self.examiner.routine, self.examiner.reference()
        write_table(draft.folder / "ranges.csv", ranges.HEADER, ranges.ranges(result, poses, reference))
        _write_angles(draft.folder / "angles.csv", result, poses, reference)
        draw_steps(draft.folder / "steps.png", routine)
        if self.video:
            filmed = self.examiner.path.parent / routine.reference if self.examiner.path and routine.reference else None
            own = Panel(poses, None if source.address or is_pose_file(source.path) else source.reader(quiet=True))
            video = VideoReader(filmed, quiet=True) if filmed and filmed.exists() and not is_pose_file(filmed) else None
            theirs = None if reference is None else Panel(reference, video)
            frames = draft.each(range(len(poses)), "drawing", len(poses))
            write_side_by_side(draft.folder / "video.mp4", result, own, theirs, frames)


def _write_angles(path: Path, result: Result, poses: Poses, reference: Poses | None) -> None:
    """Each frame's angles in degrees, with the reference's at the same point of the routine."""
    own = joint_angles(poses)
    theirs, steps = np.full(own.shape, np.nan), np.full(len(poses), np.nan)
    if reference is not None:
        frames = np.searchsorted(reference.times, ranges.reference_times(result, poses.times) - 1e-5)
        theirs = joint_angles(reference.mirrored() if result.mirror else reference)[frames.clip(max=len(reference) - 1)]
    for step in result.steps:
        if step.start is not None and step.end is not None:
            steps[(poses.times.round(3) >= step.start) & (poses.times.round(3) <= step.end)] = step.number
    header = ["time", "step", *(f"{joint}_deg" for joint in ANGLES), *(f"reference_{joint}_deg" for joint in ANGLES)]
    rows = np.c_[poses.times, steps, own.round(1), theirs.round(1)].tolist()
    write_table(
        path, header, ([None if x != x else int(x) if i == 1 else x for i, x in enumerate(row)] for row in rows)
    )


def _live_picture(found: PoseFrame, checker: Checker) -> Image:
    size = fit(found.frame.size, 960)
    image = draw_skeleton(found.frame.scaled(size).copy(), found.points * size / found.frame.size, found.confidence)
    total, pending = len(checker.routine.steps), checker.pending
    put_label(image, f"step {total - len(pending) + 1} of {total}: {pending[0].name}" if pending else "done", (8, 8))
    return image
