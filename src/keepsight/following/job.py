"""`follow` as a kind of run, and `ks.follow`."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from keepsight.errors import InputError
from keepsight.following.first_boxes import FirstBoxes, parse_boxes
from keepsight.following.options import FollowOptions
from keepsight.following.result import FollowResult
from keepsight.following.targets import Targets
from keepsight.options import keywords
from keepsight.records import Json
from keepsight.runs.feed import Feed
from keepsight.runs.job import Draft, Job, Page
from keepsight.runs.outputs import Outputs
from keepsight.runs.run import Run
from keepsight.runs.runner import run_one
from keepsight.tables.follow_boxes import read_boxes
from keepsight.video.draw import Annotator
from keepsight.video.images import images_in
from keepsight.video.sources import Given, Source, Sources


@keywords(FollowOptions)
def follow(source: Given, options: FollowOptions) -> Run[FollowResult]:
    """Follow the target in `box`, or the clearest object of the class `target`.

    In the run's rows, `score` is the confidence, and `observed` is False while the target is lost.
    """
    return run_one(FollowJob, options, source)


class FollowJob(Job[FollowOptions, FollowResult]):
    command = "follow"

    def __init__(self, options: FollowOptions, source: Source) -> None:
        super().__init__(options, replace(source, fps=options.fps or source.fps))
        self.boxes = parse_boxes(options.box)
        self.listed = None if self.boxes or options.target else source.first_box
        self.is_drawn = not (self.boxes or options.target or self.listed)
        if source.live and options.start:
            raise InputError(f"--start is for recordings, and {source.label} is live: leave it out")
        if self.is_drawn and not options.show:
            raise InputError(
                f"nothing says what to follow in {source.label}: add --box x,y,w,h, or --target CLASS, "
                "or --show to draw the box"
            )
        if self.listed and source.pixels and source.pixels.is_dir():
            images, boxes = len(images_in(source.pixels)), len(read_boxes(self.listed))
            if 1 < boxes < images:
                raise InputError(
                    f"{source.label} has {images} images and {boxes} true boxes, so nothing says where those begin: "
                    "keep only their images, or give --box x,y,w,h with --start"
                )

    def inputs(self) -> Mapping[str, Path | str | None]:
        return {**super().inputs(), "first box": self.listed}

    def settings(self) -> Json:
        # No two drawings are the same, so an earlier one is never taken for this one.
        drawn = time.time() if self.is_drawn else None
        return super().settings() | {"box": self.boxes, "fps": self.source.fps, "drawn_box": drawn}

    def work(self, draft: Draft) -> FollowResult:
        options, source = self.options, self.source
        first = FirstBoxes(self.boxes, options.target, self.listed, draft)
        annotator = Annotator([first.kind], marks_lost=True)
        frames, end = 0, options.start
        with (
            Feed(source, options, draft, start=options.start, draws=source.live or self.is_drawn) as feed,
            Outputs(
                draft.folder, annotator, fps=feed.fps if options.draws else None, sound=source.pixels, live=feed.live
            ) as outputs,
            Targets(options.method, feed, draft) as targets,
        ):
            for frame in draft.each(feed, "following", feed.length):
                with draft.stage("follow"):
                    rows = targets.update(frame) if targets.followed else targets.start(frame, first.find(frame, feed))
                picture = outputs.add(rows, frame)
                if feed.view:
                    feed.show(picture or annotator.draw(frame, rows))
                    feed.play(frame)
                frames, end = frames + 1, frame.time + 1 / feed.fps
            if not (targets.followed or feed.live or draft.interruption.happened):
                raise InputError(self._why_nothing(frames))
        end, followed = max([end, *(gap[1] for gap in feed.gaps)]), targets.summary()
        return FollowResult(
            frames, end, feed.fps, *feed.size, len(followed), outputs.videos, followed, gaps=feed.gaps or None
        )

    def page(self, run: Run[FollowResult]) -> Page:
        from keepsight.following.page import follow_page

        return follow_page(run)

    @staticmethod
    def summary(run: Run[FollowResult]) -> str:
        result, seconds = run.result, run.info.seconds["total"]
        held = ", ".join(str(target.held_frames) for target in result.targets)
        unseen = f"; no picture came for {sum(end - start for start, end in result.gaps):.1f} s" if result.gaps else ""
        speed = result.frames / max(seconds, 1e-3)
        return f"held in {held or 0} of {result.frames} frames, at {speed:.0f} frames/s{unseen}"

    @classmethod
    def sources(cls, options: FollowOptions, given: Sequence[Given]) -> Sources:
        parse_boxes(options.box)  # a bad box is one error, not one for each source
        return super().sources(options, given)

    def _why_nothing(self, frames: int) -> str:
        label = self.source.label
        if not frames:
            return f"{label} ends before {np.format_float_positional(self.options.start, trim='-')} s: lower --start"
        if self.listed:
            return f"{self.listed} has no box for the frames that were read: give --box x,y,w,h"
        return f"the detector found no {self.options.target} in {label}: give --box x,y,w,h"
