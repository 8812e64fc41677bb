"""A source's sound, carried over into the video that is written."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av

from keepsight.errors import log
from keepsight.video.decoding import open_file
from keepsight.video.reader import VideoReader

_RATE = 48_000
_SLACK = 0.1
"""Seconds by which sound may be off its stored times before it is moved."""


class Sound:
    """AAC of one fixed layout is copied, and anything else encoded to stereo AAC. Sound that fails is left out.

    So is the sound of a source that is written at another `fps` than its own.
    """

    def __init__(self, path: Path, fps: float, output: Any) -> None:
        self._name, self._output, self._open = path.name, output, ExitStack()
        self._packets: Iterator[Any] = iter(())
        self._reached, self._samples = -1.0, 0
        self._encodes = self._warned = False
        self._resampler: tuple[object, Any] = None, None
        try:
            source = self._open.enter_context(open_file(path))
        except ValueError:  # a stack of images that only Pillow reads
            return
        sound: Any = source.streams.best("audio")
        if sound is None:
            return
        with self._at_worst_silent():
            reader, codec = VideoReader(path, fps), sound.codec_context
            if abs(reader.speed - 1) > 1e-4:
                log.info("%s: the video is written without sound, since its frame rate was changed", self._name)
                return
            fixed = codec.name == "aac" and codec.extradata and codec.rate and source.format.name != "mpegts"
            self._stream = output.add_stream_from_template(sound) if fixed else output.add_stream("aac", _RATE)
            self._origin, self._encodes = reader.origin, not fixed
            self._packets = (packet for packet in source.demux(sound) if packet.pts is not None)

    def copy(self, start: float, until: float, last: bool) -> None:
        """Write the sound from the source's time `start` up to the output's time `until`."""
        while self._reached < until:
            with self._at_worst_silent():
                if (packet := next(self._packets, None)) is None:
                    break
                time = float(packet.pts * packet.time_base) - self._origin - start
                if self._reached > 0 and time < self._reached - 5 * _SLACK:  # the file's clock went back
                    self._origin, time = self._origin + time - self._reached, self._reached + 1e-6
                if time > max(self._reached, -0.05):
                    self._reached = time
                    self._write(packet, time)
        if last and self._encodes:
            with self._at_worst_silent():
                self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        self._open.close()

    def _write(self, packet: Any, time: float) -> None:
        if not self._encodes:
            packet.pts = packet.dts = round(time / packet.time_base)
            packet.stream = self._stream
            self._output.mux(packet)
            return
        if time > self._samples / _RATE + _SLACK:
            self._samples = round(time * _RATE)
        for sound in packet.decode():
            if self._resampler[0] != (form := (sound.format.name, sound.layout.name, sound.rate)):
                self._resampler = form, av.AudioResampler("fltp", "stereo", _RATE)
            sound.pts = None
            for part in self._resampler[1].resample(sound):
                part.pts, part.time_base = self._samples, Fraction(1, _RATE)
                self._samples += part.samples
                self._output.mux(self._stream.encode(part))

    @contextmanager
    def _at_worst_silent(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # whatever is wrong with the sound, it is not worth the run
            log.log(logging.DEBUG if self._warned else logging.WARNING, "%s: sound left out (%s)", self._name, error)
            self._warned = True
