"""Opening and decoding with PyAV, for files and streams alike."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from keepsight import limits
from keepsight.errors import InputError
from keepsight.video.frame import Orientation

DEFAULT_FPS = 30.0
"""For images and detections, which carry no times."""

_TEXT_FORMATS = ("tty", "bin", "xbin", "adf", "idf")
"""FFmpeg can show text as pictures."""
_ANY_TAGS = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
"""Cameras write tags that are not UTF-8. PyAV 18 must be told to bear them, and 19 has no such option."""

Picture = tuple[av.VideoFrame, Orientation, float | None]
"""A decoded picture, how to display it, and its stored time."""


def open_input(address: str, **options: Any) -> InputContainer:
    return av.open(address, "r", **{**_ANY_TAGS, **options})


def open_file(path: Path) -> InputContainer:
    """Open a file that has pictures within the size limit, or say why not."""
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path")
    options = {"pattern_type": "none", "max_pixels": str(limits.FRAME_PIXELS)}
    try:
        container = open_input(str(path.resolve()), options=options)
    except av.FFmpegError as error:
        why = "it is not a video, or its recording was cut off before the index was written"
        why = "it is empty" if path.stat().st_size == 0 else why
        if isinstance(error, OSError):
            raise InputError(f"{path} cannot be read: {error.strerror}; check its permissions") from error
        raise InputError(f"{path} cannot be read: {why}; use a complete copy of the video") from error
    try:
        check_pictures(container, str(path))
    except InputError:
        container.close()
        raise
    return container


def check_pictures(container: InputContainer, name: str) -> None:
    stream: Any = container.streams.best("video")
    is_text = container.format.name in _TEXT_FORMATS
    if stream is None or is_text or stream.disposition & av.stream.Disposition.attached_pic:
        raise InputError(f"{name} has no video in it, only sound or text; give a video or a folder of images")
    if stream.codec_context is None:
        raise InputError(f"{name} uses a codec that FFmpeg cannot decode; convert it to H.264")
    width, height = stream.codec_context.width, stream.codec_context.height
    if width * height > limits.FRAME_PIXELS:
        raise InputError(f"{name} is {width} x {height}, above the limit of 8192 x 8192; scale it down")


def decode(
    container: InputContainer, damaged: Callable[[], None], packets: Iterable[Any] | None = None
) -> Iterator[Picture]:
    """A container's pictures. A packet that cannot be decoded is reported and passed over."""
    stream: Any = container.streams.best("video")
    stream.codec_context.options = {"max_pixels": str(limits.FRAME_PIXELS)}
    orientation = None
    for packet in packets or container.demux(stream):
        try:
            pictures = packet.decode()
        except av.FFmpegError:
            damaged()
            continue
        for picture in pictures:
            orientation = orientation or Orientation.of(picture, float(stream.sample_aspect_ratio or 1))
            yield picture, orientation, picture.time


def is_image(container: InputContainer) -> bool:
    return container.format.name.startswith("image2") or container.format.name.endswith("_pipe")


def frame_rate(container: InputContainer) -> float:
    stream: Any = container.streams.best("video")
    counted = stream.average_rate if stream.frames else None  # with no index, the average is only a placeholder
    return float(counted or stream.guessed_rate or DEFAULT_FPS)
