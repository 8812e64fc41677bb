"""Frames from a camera or a stream: always the newest, and again after the connection is lost."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import av
from av.container import InputContainer

from keepsight.errors import InputError, log
from keepsight.video.address import is_camera, without_secrets
from keepsight.video.decoding import check_pictures, decode, frame_rate, open_input
from keepsight.video.frame import Frame, Size
from keepsight.video.reader import Clock

_TIMEOUT = 8.0
_FIRST_WAIT, _LONGEST_WAIT = 0.25, 8.0
_MOST_DRIFT = 2.0
"""Seconds by which a stream's clock may leave ours before it is taken to have been reset."""


class LiveReader(AbstractContextManager["LiveReader"]):
    """Iterates over the newest frames until `stop()` is true. Frames that came meanwhile are dropped.

    Frames are numbered as they are handed out. A URL that turns out to be a finished file is read whole, once.
    """

    length = None

    def __init__(self, address: str, stop: Callable[[], bool] = lambda: False) -> None:
        self._address, self._stop, self.label = address, stop, without_secrets(address)
        self.warnings: list[str] = []
        self.dropped = 0
        container = self._open()
        self.fps = min(frame_rate(container), 120.0)
        self._finite = bool(container.duration) and container.format.name != "rtsp"
        self._newest: Frame | None = None
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._receive, args=(container,), name="keepsight-live", daemon=True)
        self._thread.start()
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._closed.is_set(), 2 * _TIMEOUT)
            first = self._newest
        if first is None:
            self.close()
            raise InputError(f"{self.label} sent no picture: check that the camera is on")
        self.size: Size = first.size

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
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
        try:
            container = _open_camera(self._address) if is_camera(self._address) else _open_stream(self._address)
        except (av.FFmpegError, OSError) as error:  # its own text and its traceback would show the password
            what, check = self.label, "the address, any password, and that it is on"
            if is_camera(self._address):
                what, check = f"camera {self.label}", "its number, from 0, and that no other program is using it"
            raise InputError(f"{what} cannot be opened ({error.strerror}): check {check}") from None
        check_pictures(container, self.label)
        return container

    def _receive(self, container: InputContainer | None) -> None:
        clock, wait, began = Clock(self.fps), _FIRST_WAIT, None
        try:
            while not self._closed.is_set():
                try:
                    with container or self._open() as opened:
                        for count, picture in enumerate(decode(opened, lambda: None)):
                            began = began or time.monotonic()
                            self._offer(self._stamped(clock, picture, began, opened, fresh=count == 0))
                            wait = _FIRST_WAIT
                            if self._closed.is_set():
                                return
                except (av.FFmpegError, InputError):
                    if self._finite:
                        self._warn("the download broke off", clock)
                if self._finite:
                    return
                if wait == _FIRST_WAIT:
                    self._warn("reconnecting, as the connection was lost", clock)
                container = None
                self._closed.wait(wait)
                wait = min(2 * wait, _LONGEST_WAIT)
        finally:
            self._closed.set()

    def _stamped(self, clock: Clock, picture: Any, began: float, container: InputContainer, fresh: bool) -> Frame:
        """The stream's own times, which are smooth, tied to ours whenever it reconnects or its clock jumps ahead."""
        before = clock.last.time if clock.last else None
        frame = clock.stamp(*picture)
        now = time.monotonic() - began
        if before is not None and not self._finite and (fresh or frame.time - max(before, now) > _MOST_DRIFT):
            frame.time, frame.restart = max(now, before + clock.step), True
            clock.offset = frame.time - (picture[2] or 0)
        if container.format.name == "hls" and not self._finite:  # it comes seconds at a time, so play it out
            self._closed.wait(frame.time - now)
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

    def _warn(self, problem: str, clock: Clock) -> None:
        message = f"{self.label} - {problem} at {clock.last.time if clock.last else 0:.1f} s"
        log.warning("%s", message)
        self.warnings[:] = [*self.warnings[-19:], message]


def _open_stream(url: str) -> InputContainer:
    options = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "5"}
    return open_input(url, options=options, timeout=_TIMEOUT)


def _open_camera(address: str) -> InputContainer:
    number = address.removeprefix("/dev/video")
    if sys.platform == "darwin":
        return av.open(f"{number}:none", format="avfoundation", options={"framerate": "30"})
    if sys.platform == "win32":
        cameras = [device for device in av.device.enumerate_input_devices("dshow") if "video" in device.media_types]
        if int(number) >= len(cameras):
            raise InputError(f"there is no camera {number}: this computer has {len(cameras)}, numbered from 0")
        return av.open(f"video={cameras[int(number)].name}", format="dshow")
    return av.open(f"/dev/video{number}", format="v4l2")
