"""H.264 video that plays in a browser, with its source's timing and sound."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from keepsight.errors import log
from keepsight.threads import thread_limit
from keepsight.types import Image
from keepsight.video.decoding import open_file
from keepsight.video.frame import Frame, Size, fit

_TICKS = 90_000
_LONGEST_SIDE = 1920


def video_size(size: Size) -> Size:
    """The size at which a picture is encoded: even, as browsers need, and no larger than full HD."""
    width, height = fit(size, _LONGEST_SIDE)
    return width + width % 2, height + height % 2


class VideoWriter(AbstractContextManager["VideoWriter"]):
    """Writes an MP4, encoding in a background thread. Every picture is scaled to the size of the first.

    `sound` names a video whose sound is copied, in step with times counted from that video's first frame. A `live`
    file is written in one-second fragments, so that it can be read whenever the process ends.
    """

    def __init__(self, path: Path, fps: float, sound: Path | None = None, live: bool = False) -> None:
        flags = {"movflags": "+faststart"}
        if live:
            flags = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}
        self._container = av.open(str(path.resolve()), "w", "mp4", options=flags)
        self._stream: Any = self._container.add_stream("libx264", Fraction(fps).limit_denominator(1001))
        self._stream.codec_context.options = {"preset": "ultrafast", "crf": "25", "g": str(max(1, round(2 * fps)))}
        self._stream.time_base = self._stream.codec_context.time_base = Fraction(1, _TICKS)
        self._stream.codec_context.thread_count = 1 if live else thread_limit()
        self._stream.codec_context.thread_type = "FRAME"
        self._step = round(_TICKS / fps)
        self._sound = _Sound(sound, self._container) if sound and sound.is_file() else None
        self._pool = ThreadPoolExecutor(1, "keepsight-encoder")
        self._pending: Future[None] | None = None
        self._start = 0.0
        self._tick = -1
        self.size: Size | None = None

    def __exit__(self, *_: object) -> None:
        self.close()

    def write(self, picture: Image | av.VideoFrame, time: float) -> None:
        """Add a BGR image, or a picture from `Frame.planes`, at a time in seconds."""
        if not isinstance(picture, av.VideoFrame):
            frame = Frame.from_image(picture)
            picture = frame.planes(self.size or video_size(frame.size))[0]
        if self.size is None:
            self.size, self._start = (picture.width, picture.height), time
            codec = self._stream.codec_context
            codec.width, codec.height, codec.pix_fmt = *self.size, "yuv420p"
            codec.colorspace = picture.colorspace or 2  # 0 would claim RGB; 2 is "unspecified"
        self._tick = max(self._tick + 1, round((time - self._start) * _TICKS))
        picture.pts, picture.time_base = self._tick, Fraction(1, _TICKS)
        if self._pending:
            self._pending.result()
        self._pending = self._pool.submit(self._encode, picture)

    def close(self) -> None:
        try:
            if self._pending:
                self._pending.result()
                self._encode(None)
        finally:
            self._pending = None
            self._pool.shutdown()
            if self._sound:
                self._sound.close()
            self._container.close()

    def _encode(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(picture):
            packet.duration = self._step
            self._container.mux(packet)
        if self._sound:
            self._sound.copy(self._start, (self._tick + self._step) / _TICKS, last=picture is None)


class _Sound:
    """Carries a source's sound over: AAC as it is, and anything else encoded to AAC."""

    def __init__(self, path: Path, output: Any) -> None:
        self._source, self._output = open_file(path), output
        video: Any = self._source.streams.best("video")
        self._origin = float((video.start_time or 0) * video.time_base)
        self._packets: Iterator[Any] = iter(())
        self._reached = -1.0
        self._encodes = False
        sound: Any = self._source.streams.best("audio")
        if sound is not None and sound.codec_context is not None:
            self._encodes = sound.codec_context.name != "aac"
            add = output.add_stream if self._encodes else output.add_stream_from_template
            self._stream = add("aac", 48_000) if self._encodes else add(sound)
            self._packets = (packet for packet in self._source.demux(sound) if packet.pts is not None)

    def copy(self, start: float, until: float, last: bool) -> None:
        """Write the sound from the source's time `start` up to the output's time `until`."""
        while self._reached < until:
            try:
                if (packet := next(self._packets, None)) is None:
                    break
                packet.pts = packet.dts = packet.pts - round((self._origin + start) / packet.time_base)
                if (time := float(packet.pts * packet.time_base)) > max(self._reached, -0.05):
                    self._reached = time
                    self._write(packet)
            except av.InvalidDataError:
                log.debug("passed over damaged sound at %.2f s", self._reached)
        if last and self._encodes:
            self._output.mux(self._stream.encode(None))

    def _write(self, packet: Any) -> None:
        if self._encodes:
            for sound in packet.decode():
                self._output.mux(self._stream.encode(sound))
        else:
            packet.stream = self._stream
            self._output.mux(packet)

    def close(self) -> None:
        self._source.close()
