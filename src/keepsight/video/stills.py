"""Decoding a folder of images, and the files that FFmpeg reads only in part: TIFF stacks, HEIC and AVIF photos."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from keepsight import limits
from keepsight.errors import InputError
from keepsight.video.decoding import Picture, decode, open_file
from keepsight.video.frame import Orientation
from keepsight.video.images import UNREADABLE, has_pages, images_in, open_image

_BITS_PER_SAMPLE = 258
_BY_PILLOW = {".tif", ".tiff", ".heic", ".heif", ".avif"}


class Stills:
    """Pictures that carry no times."""

    def __init__(self, path: Path, files: list[Path], length: int) -> None:
        self._path, self._files, self.length = path, files, length

    @classmethod
    def of(cls, path: Path) -> "Stills | None":
        """None for what is FFmpeg's to read as a video."""
        if path.is_dir():
            return cls(path, files := images_in(path), len(files))
        if not path.is_file() or (image := open_image(path)) is None:
            return None
        with image:
            if not has_pages(path):
                return cls(path, [path], 1) if image.format in ("TIFF", "HEIF", "AVIF") else None
            if image.format != "TIFF":
                return None
            length = 1
            # A stack that is cut short ends with a page that cannot be read.
            with suppress(UNREADABLE), warnings.catch_warnings(action="ignore"):
                with suppress(EOFError):
                    while True:
                        length += 1
                        image.seek(length - 1)
                length -= 1
            return cls(path, [], length)

    def pictures(self, every: int = 1) -> Iterator[tuple[str, Picture | None]]:
        """Each image's name and picture, which is None if it cannot be read."""
        for file in self._files[::every]:
            yield file.name, _read(file, file == self._path or file.suffix.lower() in _BY_PILLOW)
        if self.length > len(self._files):
            with open_image(self._path) as stack:
                for page in range(0, self.length, every):
                    yield f"page {page + 1}", _page(stack, page)


def _read(path: Path, by_pillow: bool) -> Picture | None:
    if by_pillow and (image := open_image(path)) is not None:
        with image:
            if picture := _page(image, image.tell()):
                return picture
    with suppress(InputError, StopIteration, av.FFmpegError), open_file(path) as container:
        decoded, orientation, _ = next(decode(container, lambda: None))
        return decoded, orientation._replace(pixel_aspect=1.0), None
    return None


def _page(image: Any, page: int) -> Picture | None:
    """One page, upright and with all its bits."""
    from PIL.ImageOps import exif_transpose

    values: Any
    try:
        image.seek(page)
        if image.width * image.height > limits.FRAME_PIXELS:
            return None
        if image.format == "TIFF" and image.mode == "RGB" and image.tag_v2[_BITS_PER_SAMPLE][0] == 16:
            values = cv2.imreadmulti(image.filename, page, 1, flags=cv2.IMREAD_UNCHANGED)[1][0]  # Pillow keeps 8 bits
            values, layout = values[..., 2::-1], "rgb48le"
        elif image.mode.startswith("I;16"):
            values, layout = np.asarray(exif_transpose(image), np.uint16), "gray16le"
        elif image.mode in ("I", "F"):
            values, layout = np.asarray(exif_transpose(image), np.float32), "grayf32le"
        else:
            values, layout = np.asarray(exif_transpose(image).convert("RGB")), "rgb24"
    except UNREADABLE:
        return None
    return av.VideoFrame.from_ndarray(np.ascontiguousarray(values), layout), Orientation(), None
