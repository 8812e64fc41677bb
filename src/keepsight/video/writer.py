"""H.264 video that plays in a browser, with its source's timing and sound."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from keepsight.threads import thread_limit
from keepsight.types import Image
from keepsight.video.frame import Frame, Size, fit
from keepsight.video.sound import Sound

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
        self._sound = Sound(sound, fps, self._container) if sound and sound.is_file() else None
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
            codec.color_trc, codec.color_primaries = picture.color_trc, picture.color_primaries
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
