"""Photos as phones and cameras save them, and the crops that a gallery keeps of them."""

import io
import warnings
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pillow_heif

from keepsight.errors import InputError
from keepsight.naming.crops import shrunk
from keepsight.types import Array, Image

SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".heic", ".heif", ".avif", ".webp", ".bmp", ".tif", ".tiff", ".ppm"}
CROP_SIDE = 512
"""The longest side of a stored crop, which is more than any usual embedding model looks at."""

_FORMATS = ("JPEG", "PNG", "HEIF", "AVIF", "WEBP", "BMP", "TIFF", "PPM", "GIF")
_READ_SIDE = 2048

pillow_heif.register_heif_opener()


def read_photo(path: Path) -> Image:
    """A photo upright, in BGR, and at most 2048 pixels along its longer side."""
    if path.is_fifo():  # opening it would wait for ever
        raise InputError("it is a pipe; save the photo as a file")
    try:
        with warnings.catch_warnings(action="ignore"), PIL.Image.open(path, formats=_FORMATS) as photo:
            photo.thumbnail((_READ_SIDE, _READ_SIDE), PIL.Image.Resampling.BILINEAR, reducing_gap=1.0)
            return _bgr(PIL.ImageOps.exif_transpose(photo))
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{error.strerror}; check the path") from error
    except PIL.Image.DecompressionBombError as error:
        raise InputError("it is above the limit of 178 megapixels; scale it down") from error
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError("it is damaged or not a photo; use a complete JPEG, PNG or HEIC file") from error


def from_array(array: Array) -> Image:
    """Grey, BGR or BGRA bytes, as `read_photo` would give them from a file."""
    if array.dtype != np.uint8 or array.shape[2:] not in ((), (1,), (3,), (4,)) or array.ndim < 2 or not array.size:
        raise InputError(f"an image must be height x width x 3 of uint8, in BGR, not {array.shape} of {array.dtype}")
    pixels = np.atleast_3d(array)
    rgb = pixels[..., 0] if pixels.shape[2] == 1 else pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    return shrunk(_bgr(PIL.Image.fromarray(rgb)), _READ_SIDE / max(array.shape))


def _bgr(photo: PIL.Image.Image) -> Image:
    if photo.mode.startswith("I"):  # 16-bit grey, which convert() would clip to white
        photo = PIL.Image.fromarray((np.asarray(photo) >> 8).astype(np.uint8))
    if photo.has_transparency_data:  # a cut-out subject: the colours under its clear pixels mean nothing
        photo = PIL.Image.alpha_composite(PIL.Image.new("RGBA", photo.size, "grey"), photo.convert("RGBA"))
    return cv2.cvtColor(np.asarray(photo.convert("RGB")), cv2.COLOR_RGB2BGR)


def encode_crop(crop: Image) -> bytes:
    """A BGR crop as a JPEG with no metadata, shrunk until neither side is above CROP_SIDE."""
    small = shrunk(crop, CROP_SIDE / max(crop.shape[:2]))
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()


def decode_crop(jpeg: bytes) -> Image:
    """The BGR crop that `encode_crop` stored."""
    damage = (OSError, ValueError, TypeError, PIL.Image.DecompressionBombError)
    with suppress(*damage), PIL.Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as crop:
        if max(crop.size) <= CROP_SIDE:
            return _bgr(crop)
    raise InputError("a crop in the gallery is damaged: restore the gallery from a copy, or enrol the photos again")
