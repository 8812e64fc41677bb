"""Bringing HDR video, and pictures of 12 bits or more, into the 8 bits that detectors and screens expect."""

import math
from collections.abc import Iterable
from functools import cache

import av
import cv2
import numpy as np

from keepsight.types import Array, Image

_PQ, _HLG, BT709 = 16, 18, 1
"""FFmpeg's numbers for transfer curves and primaries."""
_WHITE = 203.0
"""The light of white paper in HDR, in cd/m² (ITU-R BT.2408)."""
_KNEE = 0.6
"""The share of that light up to which tones are kept. Brighter ones are squeezed into the rest of the range."""
_GAMMA = 2.4
_TO_BT709 = np.array([[1.1187, -0.1006, -0.0182], [-0.0083, 1.1329, -0.1246], [-0.0728, -0.5876, 1.6605]])
"""From BT.2020's primaries, for linear BGR (ITU-R BT.2407)."""


def is_hdr(picture: av.VideoFrame) -> bool:
    return picture.color_trc in (_PQ, _HLG)


def tone_mapped(image: Image, picture: av.VideoFrame) -> Image:
    """A BGR or grey image that was scaled from an HDR picture, as SDR: two lookups with a matrix between them."""
    to_light, to_signal = _tables(picture.color_trc)
    if image.ndim == 2:
        return cv2.LUT(image, to_signal[to_light])
    light: Array = cv2.LUT(image, to_light)
    if picture.color_primaries != BT709:
        light = cv2.transform(light, _TO_BT709)
    return to_signal.take(light)


@cache
def _tables(curve: int) -> tuple[Array, Array]:
    """From an 8-bit HDR signal to 16-bit light (ITU-R BT.2100, on a 1000 cd/m² screen), and from that to SDR."""
    signal = np.linspace(0, 1, 256)
    if curve == _PQ:
        power = signal ** (1 / 78.84375)
        light = 10_000 * (np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(signal <= 0.5, signal**2 / 3, (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        light = 1000 * scene**1.2
    over = np.maximum(light / _WHITE - _KNEE, 0)
    shown = np.minimum(light / _WHITE, _KNEE) + over / (1 + over / (1 - _KNEE))
    to_signal = 255 * np.linspace(0, 1, 2**16) ** (1 / _GAMMA)
    return np.round(shown * 65535).astype(np.uint16), np.round(to_signal).astype(np.uint8)


def is_deep(picture: av.VideoFrame) -> bool:
    """Whether a picture has so many bits that a camera may have used only some of them."""
    return _bits(picture.format.name) > 10 and not is_hdr(picture)


def find_levels(pictures: Iterable[av.VideoFrame]) -> tuple[float, float]:
    """The values to show as black and white, for a whole sequence: from zero to the top of the bits in use.

    Grey values in a narrow band far from zero, as a thermal camera's are, get a band twice as wide.
    """
    low, high, least, grey = math.inf, -math.inf, 256.0, True
    for values in map(_values, filter(is_deep, pictures)):
        smooth = cv2.medianBlur(values, 3)  # without hot and dead pixels
        low, high = min(low, float(smooth.min())), max(high, float(smooth.max()))
        least, grey = 1e-6 if values.dtype == np.float32 else 256.0, values.ndim == 2
    if low > high:
        return 0, 2**16
    top, band = (2.0 ** math.ceil(math.log2(max(value, least))) for value in (high, 2 * (high - low)))
    return ((low + high - band) / 2, (low + high + band) / 2) if grey and (low < 0 or band < top / 2) else (0, top)


def levelled(picture: av.VideoFrame, black: float, white: float) -> av.VideoFrame:
    """A deep picture in 8 bits."""
    values, gain = _values(picture), 255 / (white - black)
    image: Array = cv2.addWeighted(values, gain, values, 0, -black * gain, dtype=cv2.CV_8U)
    return av.VideoFrame.from_ndarray(image, "gray" if image.ndim == 2 else "rgb24")


@cache
def _bits(layout: str) -> int:
    return av.VideoFormat(layout).components[0].bits


def _values(picture: av.VideoFrame) -> Array:
    if picture.format.name.startswith("grayf32"):
        return np.nan_to_num(picture.to_ndarray(), posinf=0, neginf=0)
    return np.ascontiguousarray(
        picture.to_ndarray(format="rgb48le" if len(picture.format.components) > 2 else "gray16le")
    )
