"""Frames from a camera or a stream: always the newest, and again after the connection is lost."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import av
from av.container import InputContainer

from keepsight.address import Address
from keepsight.errors import InputError, log
from keepsight.video.connecting import TIMEOUT, open_camera, open_stream
from keepsight.video.decoding import Picture, check_pictures, decode, frame_rate, is_image
from keepsight.video.frame import Frame, Size
from keepsight.video.reader import Clock

_FIRST_WAIT, _LONGEST_WAIT = 0.25, 8.0
_MOST_DRIFT = 2.0
"""Seconds by which a stream's clock may jump ahead of ours before it is taken to have been reset."""
_MOST_LAG = 0.5
"""Seconds by which a frame's time may be behind our clock. A stream whose clock runs slow is dragged along."""
_STALL = 2.0
"""Seconds without a frame that make a gap, or four of the usual waits if that is longer."""


class LiveReader(AbstractContextManager["LiveReader"]):
    """Iterates over the newest frames until `stop()` is true. Frames that came meanwhile are dropped.

    Frames are numbered as they are handed out. A URL that turns out to be a finished file is read whole, once.
    """

    length = None

    def __init__(self, address: Address | str, stop: Callable[[], bool] = lambda: False, self_signed: bool = False):
        self._address = address if isinstance(address, Address) else Address(address)
        self._stop, self._self_signed, self.label = stop, self_signed, self._address.label
        self.warnings: list[str] = []
        self.dropped = 0
        container = self._open()
        self.fps = min(frame_rate(container), 120.0)
        self._format = container.format.name
        untimed = bool(container.format.flags & av.format.Flags.no_timestamps.value) or is_image(container)
        has_end = container.duration or (self._format not in ("hls", "dash", "mpjpeg") and (container.size or 0) > 0)
        self._finite = bool(has_end) and self._format != "rtsp"
        self._untimed = untimed and not self._finite
        self._clock = Clock(self.fps)
        self._began = self._heard = self._shift = 0.0
        self._usual_wait, self._idle = 1 / self.fps, 0.0
        self._ended: float | None = None
        self._lost = False
        self._gaps: list[tuple[float, float]] = []
        self._newest: Frame | None = None
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._receive, args=(container,), name="keepsight-live", daemon=True)
        self._thread.start()
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._closed.is_set(), 2 * TIMEOUT)
            first = self._newest
        if first is None:
            self.close()
            raise InputError(f"{self.label} sent no picture: check that the camera is on")
        self.size: Size = first.size

    @property
    def _stall(self) -> float:
        return max(_STALL, 4 * self._usual_wait)

    @property
    def connected(self) -> bool:
        """Whether frames are coming, or were when the reader was closed."""
        silence = (self._ended or time.monotonic()) - self._heard
        return self._finite or not (self._lost or silence > self._stall)

    @property
    def gaps(self) -> list[tuple[float, float]]:
        """When the stream was down or stalled, in the frames' times: from the frame before to the one after, or now."""
        with self._changed:
            if self.connected or (last := self._clock.last) is None:
                return list(self._gaps)
            return [*self._gaps, (last.time, last.time + (self._ended or time.monotonic()) - self._heard)]

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._ended = self._ended or time.monotonic()
        self._closed.set()
        self._thread.join(1)

    def __iter__(self) -> Iterator[Frame]:
        number = 0
        while not self._stop():
            with self._changed:
                self._changed.wait_for(lambda: self._newest, 0.1)
                frame, self._newest = self._newest, None
                self._changed.notify_all()
                if frame is None and self._closed.is_set():
                    return
            if frame:
                number += 1
                yield replace(frame, number=number)

    def _open(self) -> InputContainer:
        camera = self._address.camera
        try:
            container = open_stream(self._address, self._self_signed) if camera is None else open_camera(camera)
        except InputError:
            raise
        except (av.FFmpegError, OSError, ValueError) as error:
            why = getattr(error, "strerror", None) or "it has a character that no address may have"
        else:
            check_pictures(container, self.label)
            return container
        # Raised out here, since PyAV's error quotes the password, and must not be kept as this one's context.
        what, check = self.label, "the address, any password, and that it is on"
        if camera is not None:
            what, check = f"camera {self.label}", "its number, from 0, and that no other program is using it"
        elif self.label.startswith(("https", "rtsps", "rtmps")) and not self._self_signed:
            check += "; if it made its own certificate, add --self-signed"
        raise InputError(f"{what} cannot be opened ({why}): check {check}")

    def _receive(self, container: InputContainer | None) -> None:
        wait = _FIRST_WAIT
        try:
            while not self._closed.is_set():
                try:
                    with container or self._open() as opened:
                        pictures = decode(opened, lambda: None, self._packets(opened))
                        if self._untimed and self._clock.last is None:
                            self.fps = _measured_rate(pictures) or self.fps
                            self._clock, self._usual_wait = Clock(self.fps), 1 / self.fps
                        for picture in pictures:
                            if self._closed.is_set():
                                return
                            self._offer(self._stamped(picture))
                            wait = _FIRST_WAIT
                except (av.FFmpegError, OSError, InputError):
                    if self._finite:
                        self._warn("the download broke off")
                if self._finite or self._closed.is_set():
                    return
                if not self._lost:
                    self._warn("reconnecting, as the connection was lost")
                container, self._lost = None, True
                self._closed.wait(wait)
                wait = min(2 * wait, _LONGEST_WAIT)
        finally:
            self._closed.set()

    def _packets(self, container: InputContainer) -> Iterator[Any]:
        """The video's packets. The time spent waiting for them is added to `_idle`."""
        stream: Any = container.streams.best("video")
        asked = time.monotonic()
        while not self._closed.is_set():
            try:
                for packet in container.demux(stream):
                    self._idle += time.monotonic() - asked
                    yield packet
                    asked = time.monotonic()
                return
            except BlockingIOError:  # a Mac's camera does not wait for its next frame, but answers "try again"
                if time.monotonic() > asked + TIMEOUT:
                    raise
                time.sleep(0.005)

    def _stamped(self, picture: Picture) -> Frame:
        """A frame with the stream's own time, which is smooth, kept near our clock. With none, it has our clock's."""
        with self._changed:
            clock, heard = self._clock, time.monotonic()
            self._began = self._began or heard
            now, before, stored = heard - self._began, clock.last, None if self._untimed else picture[2]
            frame = clock.stamp(picture[0], picture[1], stored)
            if before and not self._finite:
                waited, down = heard - self._heard, not self.connected
                if stored is None:
                    frame.time = now
                elif down:
                    frame.time = max(now, before.time + waited)
                elif frame.time - max(before.time, now) > _MOST_DRIFT:
                    frame.time, frame.restart = max(now, before.time + clock.step), True
                elif self._format != "hls":
                    # Frames that were only held up give back the time that was added for them. A stream that is late
                    # only because we decode too slowly keeps its times.
                    ahead = min(self._shift, max(0.0, frame.time - now))
                    frame.time += max(-ahead, min(now - _MOST_LAG - frame.time, self._idle))
                frame.time = max(frame.time, before.time + 1e-4)
                if stored is not None:
                    added = frame.time - stored - clock.offset
                    self._shift = 0.0 if self._lost or frame.restart else max(0.0, self._shift + added)
                    clock.offset += added
                if down:
                    if not self._lost:
                        self._warn(f"no picture came for {waited:.1f} s, and it went on")
                    frame.restart = True
                    self._gaps.append((before.time, frame.time))
                self._usual_wait += 0.1 * (min(waited, self._stall) - self._usual_wait)
            # HLS comes seconds at a time, so play it out.
            early = max(0.0, frame.time - now) if self._format == "hls" and not self._finite else 0.0
            self._heard, self._idle, self._lost = heard + early, 0.0, False
        self._closed.wait(early)
        frame.arrived = time.monotonic()
        return frame

    def _offer(self, frame: Frame) -> None:
        with self._changed:
            while self._finite and self._newest and not self._closed.is_set():
                self._changed.wait(0.1)
            if self._newest:
                self.dropped += 1
                frame.restart |= self._newest.restart
            self._newest = frame
            self._changed.notify_all()

    def _warn(self, problem: str) -> None:
        clock = self._clock
        message = f"{self.label} - {problem} at {clock.last.time if clock.last else 0:.1f} s"
        log.warning("%s", message)
        self.warnings[:] = [*self.warnings[-19:], message]


def _measured_rate(pictures: Iterator[Picture]) -> float | None:
    """Frames a second by our clock, once those that queued up while the stream was being opened have gone by."""
    settled = time.monotonic() + 0.2
    arrivals: list[float] = []
    for _ in pictures:
        if (now := time.monotonic()) > settled:
            arrivals.append(now)
            if now > arrivals[0] + 0.5:
                return min((len(arrivals) - 1) / (now - arrivals[0]), 120.0)
    return None
