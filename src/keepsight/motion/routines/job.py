"""`motion check` as a kind of run. A pose file that is only checked loads no video library."""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from time import monotonic

import numpy as np

from keepsight.motion.estimation.job import PersonJob
from keepsight.motion.estimation.load import broke_off, estimate_poses
from keepsight.motion.estimation.person import person_boxes
from keepsight.motion.pose_file import HEADER, as_stored, is_pose_file, shows_limb, write_poses
from keepsight.motion.poses import GAP_SECONDS, Poses
from keepsight.motion.routines import ranges
from keepsight.motion.routines.api import Matcher, chosen_poses, trimmed
from keepsight.motion.routines.checking.online import Checker
from keepsight.motion.routines.options import CheckOptions
from keepsight.motion.routines.result import CheckResult, Result
from keepsight.options import refuse
from keepsight.records import Json
from keepsight.runs.job import Draft, Page
from keepsight.runs.run import Run
from keepsight.tables.table import write_table
from keepsight.video.sources import Given, Source, Sources, find_sources


class CheckJob(PersonJob[CheckOptions, CheckResult]):
    command, suffix, takes_live = "motion", "-motion", True
    unrecorded = (*PersonJob.unrecorded, "routine", "joints")

    def __init__(self, options: CheckOptions, source: Source) -> None:
        super().__init__(options, source)
        self.matcher = Matcher(options.routine or "", options)
        self.checker = Checker(self.matcher.routine)
        watches = is_pose_file(source.path) and (options.show or options.duration)
        refuse((watches, f"{source.label} is a pose file, with nothing to watch: leave out --show and --duration"))
        self.poses = chosen_poses(source, options) if is_pose_file(source.path) else None

    def inputs(self) -> Mapping[str, Path | str | None]:
        return {**super().inputs(), "routine": self.matcher.path}

    def settings(self) -> Json:
        return super().settings() | {"mirror": self.matcher.routine.mirror}

    def work(self, draft: Draft) -> CheckResult:
        options, poses = self.options, self.poses
        if poses is None:
            as_it_comes = self.source.live or options.watched
            poses = self._watch(draft) if as_it_comes else trimmed(self.estimate(draft), options)
        elif options.events:
            self._announce_steps(poses)
        with draft.stage("match"):
            result = self.matcher.match(poses, self.source.label)
        first, last = poses.times[[0, -1]].tolist() if len(poses) else (0.0, 0.0)
        options.announce(self.source.name, "verdict", last, verdict=result.verdict, reasons=result.reasons)
        self.poses = poses if shows_limb(poses) else None
        if draft.kept and self.poses:
            with draft.stage("export"):
                self._export(draft, poses, result)
        return CheckResult(**result, routine=self.matcher.routine.name, video_start=first)

    def page(self, run: Run[CheckResult]) -> Page:
        from keepsight.motion.routines.page import check_page

        return check_page(run, self.poses, self.matcher.reference)

    @staticmethod
    def summary(run: Run[CheckResult]) -> str:
        return run.result.verdict

    @classmethod
    def sources(cls, options: CheckOptions, given: Sequence[Given]) -> Sources:
        Matcher(options.routine or "", options)  # a bad routine is one error, not one for each candidate
        found = [find_sources([candidate]) for candidate in given]  # one that is given twice is checked twice
        return Sources(chain(*found), chain(*(each.skipped for each in found)))

    def _watch(self, draft: Draft) -> Poses:
        """Check frames as they come, saving their poses at once. A live source is left when the performance is over."""
        from keepsight.runs.feed import Feed
        from keepsight.video.draw import put_label
        from keepsight.video.frame import fit

        source, options, checker, path = self.source, self.options, self.checker, draft.folder / "poses.csv"
        (start, end), total = options.interval, len(checker.routine.steps)
        lag, latest, arrived, cut_off = 0.0, -GAP_SECONDS, monotonic(), False
        with Feed(source, options, draft) as feed, draft.stage("pose"), path.open("w", 1, "utf-8") as file:
            print(*HEADER, sep=",", file=file)
            frames = draft.each(feed, "checking", feed.length)
            for found in estimate_poses(frames, person_boxes(source, options, self.tracks), options.model):
                if feed.live and found.frame.restart:  # a stream's clock does not tell how much was lost
                    lag = max(lag, latest + GAP_SECONDS - found.frame.time)
                latest, arrived = found.frame.time + lag, found.frame.arrived
                if latest > end:
                    break
                if latest < start:
                    continue
                pose = as_stored(Poses(np.array([latest]), found.points[None], found.confidence[None]))
                if checker.done or pose.confidence.any():  # An empty room fills no disk.
                    print(*pose.table()[0], sep=",", file=file)
                self._announce_steps(pose)
                if feed.view:
                    picture, left = found.drawn(fit(found.frame.size, 960)), checker.pending
                    caption = f"step {total - len(left) + 1} of {total}: {left[0].name}" if left else "done"
                    put_label(picture, caption, (8, 8))
                    feed.show(picture)
                if feed.live and checker.finished:
                    break
            else:
                is_down = feed.live and monotonic() - arrived > GAP_SECONDS
                cut_off = is_down or broke_off(feed.reader, latest)
            poses = checker.poses().ending_in_gap() if cut_off else checker.poses()
            if feed.view:
                result = self.matcher.match(poses, source.label)
                feed.say(": ".join([result.verdict, *result.reasons[:1]]))
        write_poses(path, poses)
        return poses

    def _announce_steps(self, poses: Poses) -> None:
        for time, points, confidence in zip(poses.times.tolist(), poses.points, poses.confidence, strict=True):
            if step := self.checker.update(time, points, confidence):
                facts = {key: step[key] for key in ("name", "status", "cause", "start", "end")}
                self.options.announce(self.source.name, "step done", time, step=step.number, **facts)

    def _export(self, draft: Draft, poses: Poses, result: Result) -> None:
        from keepsight.motion.routines.picture import draw_steps
        from keepsight.motion.routines.side_by_side import Panel, write_side_by_side

        routine, path, reference = self.matcher.routine, self.matcher.path, self.matcher.reference
        write_table(draft.folder / "ranges.csv", ranges.HEADER, ranges.ranges(result, poses, reference))
        ranges.write_angles(draft.folder / "angles.csv", result, poses, reference)
        draw_steps(draft.folder / "steps.png", routine)
        if self.options.draws:
            filmed = path.parent / routine.reference if path and routine.reference else None
            theirs = None if reference is None else Panel(reference, filmed)
            frames = draft.each(range(len(poses)), "drawing", len(poses))
            own = Panel(poses, self.source.pixels, self.source.fps)
            write_side_by_side(draft.folder / "video.mp4", result, own, theirs, frames)
