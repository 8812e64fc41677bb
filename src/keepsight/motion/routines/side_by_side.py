"""A video of a performance, with the reference beside it kept at the same point of the routine."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from keepsight.motion.pose_file import is_pose_file
from keepsight.motion.poses import Poses
from keepsight.motion.routines.ranges import reference_times
from keepsight.motion.routines.result import Result
from keepsight.motion.skeleton import blank_canvas, draw_skeleton, fit_to_canvas
from keepsight.types import Image
from keepsight.video.draw import put_label
from keepsight.video.frame import Frame
from keepsight.video.reader import VideoReader
from keepsight.video.writer import VideoWriter

HEIGHT, CANVAS_WIDTH, MAX_WIDTH = 480, 400, 860
COLOURS = {"pass": (170, 230, 160), "fail": (150, 150, 255), "unknown": (130, 220, 255)}


class Panel:
    """One person's pictures, asked for at times that never go back: their video if there is one, and a skeleton."""

    def __init__(self, poses: Poses, path: Path | None, fps: float | None = None) -> None:
        video = VideoReader(path, fps, quiet=True) if path and path.exists() and not is_pose_file(path) else None
        self.size = (CANVAS_WIDTH, HEIGHT)
        self._frames: Iterator[Frame] = video.frames() if video else iter(())
        self._frame = next(self._frames, None)
        if video:
            self.size = (min(round(HEIGHT * video.size[0] / video.size[1] / 2) * 2, MAX_WIDTH), HEIGHT)
        self.poses = poses if video else fit_to_canvas(poses, self.size)

    def at(self, time: float) -> Image:
        index = min(int(np.searchsorted(self.poses.times, time - 1e-5)), len(self.poses) - 1)
        points = self.poses.points[index]
        while self._frame and self._frame.time < self.poses.times[index] - 1e-5 and (frame := next(self._frames, None)):
            self._frame = frame
        if self._frame:
            image, points = self._frame.scaled(self.size).copy(), points * self.size / self._frame.size
        else:
            image = blank_canvas(self.size)
        return draw_skeleton(image, points, self.poses.confidence[index])


def write_side_by_side(path: Path, result: Result, own: Panel, reference: Panel | None, frames: Iterable[int]) -> None:
    """Draw these frames of the performance. The video's clock starts at the first of them."""
    times = own.poses.times
    theirs = reference_times(result, times)
    fps = float(np.clip(1 / np.median(np.diff(times)), 1, 240)) if len(times) > 1 else 25.0
    with VideoWriter(path, fps) as writer:
        for index in frames:
            pictures = [own.at(times[index])]
            _caption(pictures[0], result, times[index])
            if reference:
                pictures.insert(0, reference.at(theirs[index]))
                put_label(pictures[0], "reference", (8, 8))
            writer.write(np.hstack(pictures), times[index])


def _caption(image: Image, result: Result, time: float) -> None:
    """The verdict, and the step under way with any that were missed since the one before."""
    put_label(image, result.verdict + " (partial)" * (result.coverage == "partial"), (8, 8), COLOURS[result.verdict])
    begun = [step.number for step in result.steps if step.start is not None and step.start <= time]
    last = len(result.steps) if all((step.end or 0) < time for step in result.steps) else max(begun, default=0)
    shown = result.steps[begun[-2] if len(begun) > 1 else 0 : last][-3:]
    for row, step in enumerate(reversed(shown), 1):
        text = f"{step.number}. {step.name}{f': {step.cause}' if step.cause else ''}"
        put_label(image, text, (8, HEIGHT - 4 - 26 * row), COLOURS[step.status])
