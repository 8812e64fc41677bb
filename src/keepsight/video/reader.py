"""Frames from a video file or a folder of images, with their true times."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import av

from keepsight.errors import InputError, log
from keepsight.threads import ahead
from keepsight.video.decoding import DEFAULT_FPS, Picture, decode, frame_rate, open_file
from keepsight.video.frame import Frame, Orientation, Size
from keepsight.video.images import images_in

_SHORT = 1500
"""Frames up to which decoding is a surer way to sample a video than seeking."""


class Clock:
    """Numbers pictures and gives them times that start at zero and always increase."""

    def __init__(self, fps: float) -> None:
        self.step = 1 / fps
        self.last: Frame | None = None
        self.offset = 0.0

    def stamp(self, picture: av.VideoFrame, orientation: Orientation, stored: float | None) -> Frame:
        last = self.last
        frame = Frame(last.number + 1 if last else 1, last.time + self.step if last else 0.0, picture, orientation)
        if stored is not None:
            if last is None or stored + self.offset < last.time - 4 * self.step:
                self.offset, frame.restart = frame.time - stored, last is not None
            # Some containers store times a little out of order; those move on by a sliver.
            frame.time = max(stored + self.offset, last.time + self.step / 8 if last else 0.0)
        frame.time = round(frame.time, 9)
        frame.restart |= last is not None and frame.size != last.size
        self.last = frame
        return frame


class VideoReader:
    """Iterates over the frames of a video, an image or a folder of images, decoding in a background thread.

    `fps` gives images their times. Frames before `start` seconds are left out; the rest keep their numbers and times.
    """

    fps: float
    length: int | None
    """How many frames the file claims, if it says."""
    size: Size

    def __init__(self, path: str | Path, fps: float | None = None, start: float = 0.0, quiet: bool = False) -> None:
        self.path, self.start, self.quiet = Path(path), start, quiet
        self.warnings: list[str] = []
        self._images = images_in(self.path) if self.path.is_dir() else None
        if self._images is None:
            with open_file(self.path) as container:
                self.fps = frame_rate(container)
                stream: Any = container.streams.best("video")
                self.length = stream.frames or round((container.duration or 0) / av.time_base * self.fps) or None
        else:
            self.fps, self.length = fps or DEFAULT_FPS, len(self._images)
        first = next(self._pictures(lambda _: None), None)
        if first is None:
            raise InputError(
                f"{self.path} has no frame that can be decoded; give undamaged video of at most 8192 x 8192"
            )
        self.size = Frame(1, 0.0, *first[:2]).size

    def __iter__(self) -> Iterator[Frame]:
        return ahead(self.frames(), 4)

    def frames(self) -> Iterator[Frame]:
        """The frames, decoded in the caller's own thread."""
        clock = Clock(self.fps)

        def warn(problem: str) -> None:
            message = f"{self.path.name}: {problem} at {clock.last.time if clock.last else 0:.2f} s"
            if len(self.warnings) < 20 and message not in self.warnings:
                self.warnings.append(message)
                log.log(logging.DEBUG if self.quiet else logging.WARNING, "%s", message)

        for picture in self._pictures(warn):
            frame = clock.stamp(*picture)
            if frame.time >= self.start - 1e-6:
                yield frame

    def samples(self, count: int) -> Iterator[Frame]:
        """About `count` frames from all over the source, without their numbers and times."""
        if self._images is not None:
            for path in self._images[:: max(1, len(self._images) // count)]:
                with suppress(InputError):
                    yield next(VideoReader(path).frames())
            return
        with open_file(self.path) as container, suppress(av.FFmpegError):
            if self.length and self.length > _SHORT and container.duration:
                for index in range(count):
                    container.seek((container.start_time or 0) + container.duration * index // count)
                    yield from (Frame(0, 0, *picture[:2]) for picture in islice(decode(container, lambda: None), 1))
            else:  # a short video may have a single key frame to seek to
                every = max(1, min(self.length or 10 * count, _SHORT) // count)
                for picture in islice(decode(container, lambda: None), 0, 2 * count * every, every):
                    yield Frame(0, 0, *picture[:2])

    def _pictures(self, warn: Callable[[str], None]) -> Iterator[Picture]:
        if self._images is None:
            yield from self._video(warn)
            return
        for index, path in enumerate(self._images):
            try:
                with open_file(path) as container:
                    picture, orientation, _ = next(decode(container, lambda: None))
            except (InputError, StopIteration):
                warn(f"skipped {path.name}, which is not a readable image,")
            else:
                yield picture, orientation._replace(pixel_aspect=1.0), index / self.fps

    def _video(self, warn: Callable[[str], None]) -> Iterator[Picture]:
        with open_file(self.path) as container:
            stream: Any = container.streams.best("video")
            first = last = None
            try:
                for picture in decode(container, lambda: warn("skipped a damaged frame")):
                    first, last = picture[2] if first is None else first, picture[2]
                    yield picture
            except av.FFmpegError:
                warn("the file is damaged and cannot be read past its frame")
                return
            claimed = float(stream.duration * stream.time_base) if stream.duration else _tagged_duration(stream)
            if first is not None and last is not None and 0 <= last - first < claimed - max(1.0, 3 / self.fps):
                warn(f"the file claims {claimed:.1f} s but is cut short")


def _tagged_duration(stream: Any) -> float:
    """Matroska gives a stream's length only as a tag, such as 00:01:02.500000000."""
    try:
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
    except (KeyError, ValueError):
        return 0.0
    return hours * 3600 + minutes * 60 + seconds
