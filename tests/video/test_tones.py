import av
import cv2
import numpy as np
import pytest

from keepsight.video.reader import VideoReader
from keepsight.video.writer import VideoWriter

COLOURS = np.array([[[40, 60, 170], [60, 150, 70], [170, 90, 50], [120, 150, 190], [60, 60, 60], [180, 180, 180]]])
TO_BT2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])


def pq(light):
    power = (light / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def hlg(light):
    scene = (light / 1000) ** (1 / 1.2)
    return np.where(scene < 1 / 12, np.sqrt(3 * scene), 0.17883277 * np.log(abs(12 * scene - 0.28466892)) + 0.55991073)


def patches(image):
    return image[16:17, 16::32]


def saturation(colours):
    return cv2.cvtColor(colours.astype(np.uint8), cv2.COLOR_BGR2HSV)[0, :4, 1].astype(float)


@pytest.mark.parametrize(("curve", "tag"), [(pq, 16), (hlg, 18)])
def test_hdr_looks_like_the_sdr_that_it_was_made_from(film, tmp_path, curve, tag):
    signal = curve(203 * (COLOURS[..., ::-1] / 255) ** 2.4 @ TO_BT2020.T)
    image = (signal * 65535).astype(np.uint16).repeat(32, 0).repeat(32, 1)
    tags = {"color_trc": tag, "color_primaries": 9, "colorspace": 9}
    (frame,) = VideoReader(film(tmp_path / "hdr.mp4", [image], layout="yuv420p10le", given="rgb48le", **tags))
    with VideoWriter(tmp_path / "drawn.mp4", 10) as writer:
        writer.write(frame.planes(frame.size)[0], 0)
    (drawn,) = VideoReader(tmp_path / "drawn.mp4")
    for shown in (frame.image, drawn.image):
        assert saturation(patches(shown)) == pytest.approx(saturation(COLOURS), rel=0.1)
        assert patches(shown) == pytest.approx(COLOURS, abs=10)
    with av.open(str(tmp_path / "drawn.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.color_trc, codec.color_primaries) == (1, 1)
