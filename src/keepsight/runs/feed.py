"""One way to take frames from a file, a camera or a stream, and to show and announce results as they come."""

import math
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from statistics import median
from typing import Any

import av

from keepsight.errors import InputError, log
from keepsight.runs.job import Draft
from keepsight.runs.options import WatchOptions
from keepsight.runs.run import Delays
from keepsight.types import VISIT_GAP, Image
from keepsight.video.frame import Frame
from keepsight.video.live import LiveReader
from keepsight.video.reader import VideoReader
from keepsight.video.sources import Source

_LOST_FRAMES = 5
"""With fewer missing than this, or for less than a visit's gap, frames are only uneven."""


class Feed(AbstractContextManager["Feed"]):
    """A source's frames, as a context manager. With a `draft`, Ctrl-C ends them even while a stream is down."""

    def __init__(
        self,
        source: Source,
        watch: WatchOptions | None = None,
        draft: Draft | None = None,
        *,
        start: float = 0.0,
        draws: bool = False,
    ) -> None:
        self.source, self.watch, self._draft = source, watch or WatchOptions(), draft
        self.live = source.live
        if self.watch.duration and not self.live:
            raise InputError(f"--duration is for cameras and streams, and {source.label} is a file: leave it out")
        if self.watch.self_signed and not self.live:
            raise InputError(f"--self-signed is for streams, and {source.label} is a file: leave it out")
        self._open = ExitStack()
        self._began: float | None = None
        self._delays: deque[float] = deque(maxlen=10_000)
        self.reader: VideoReader | LiveReader = (
            self._open.enter_context(LiveReader(source.address, self._over, self.watch.self_signed))
            if source.address
            else source.reader(start)
        )
        self.fps, self.size, self.length = self.reader.fps, self.reader.size, self.reader.length
        self.gaps: list[list[float]] = []
        """The stretches, from and to in seconds, of which no frame came."""
        self._zero = -math.inf
        """When a watched recording's time 0 was shown."""
        self.view = None
        if self.watch.show:
            from keepsight.runs.view import LiveView

            self.view = self._open.enter_context(LiveView(draws, lambda: not getattr(self.reader, "connected", True)))
            log.info("Live view: %s", self.view.url)

    def __exit__(self, *_: object) -> None:
        self._open.close()
        if self._draft:
            self._draft.warnings += self.reader.warnings
            if isinstance(self.reader, LiveReader) and self._delays:
                self._draft.delays = Delays(self.reader.dropped, median(self._delays), max(self._delays))

    def __iter__(self) -> Iterator[Frame]:
        self._began = time.monotonic()
        last, size = None, self.size
        for frame in self.reader:
            if last is not None and frame.time - last > max(VISIT_GAP, _LOST_FRAMES / self.fps):
                self.gaps.append([last + 1 / self.fps, frame.time])
                self._zero = -math.inf
            if frame.restart and frame.size != size and self._draft:
                change = f"changes to {frame.size[0]} x {frame.size[1]} at {frame.time:.2f} s"
                self._draft.warn(f"{self.source.name} {change}: zones and scales hold for one size only")
            last, size = frame.time, frame.size if frame.restart else size
            yield frame
            if self.live:  # the caller is done with the frame
                self._delays.append(time.monotonic() - frame.arrived)
        if last is not None:  # the stream may have been down at the end
            self.gaps += [
                [last + 1 / self.fps, end] for _, end in getattr(self.reader, "gaps", ())[-1:] if end > last + VISIT_GAP
            ]

    def show(self, picture: Image | av.VideoFrame) -> None:
        """Put a drawn picture in the live view. Check `view` first, to save drawing it."""
        if self.view:
            self.view.show(picture)

    def say(self, text: str) -> None:
        """Put a text under the live view's picture."""
        if self.view:
            self.view.text = text

    def play(self, frame: Frame) -> None:
        """Keep a recording that is being watched to its own speed, and hold it while the user drags."""
        if self.live or self.view is None:
            return
        self._zero = max(self._zero, time.monotonic() - frame.time)  # time that was lost is not made up for
        while (self.view.held or time.monotonic() < self._zero + frame.time) and not self._over():
            time.sleep(0.005)

    def drawn_box(self, frame: Frame) -> tuple[float, ...] | None:
        """A box that the user has drawn in the live view since the last call: x y width height in the frame."""
        if self.view is None or self.view.boxes.empty():
            return None
        return tuple(share * length for share, length in zip(self.view.boxes.get(), frame.size * 2, strict=True))

    def event(self, kind: str, time: float, **facts: Any) -> None:
        """Announce something that happened `time` seconds into the source."""
        self.watch.announce(self.source.name, kind, time, **facts)

    def _over(self) -> bool:
        limit = self.watch.duration
        timed_out = limit is not None and self._began is not None and time.monotonic() > self._began + limit
        return timed_out or bool(self._draft and self._draft.interruption.pending)
