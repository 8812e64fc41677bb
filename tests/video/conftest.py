import av
import numpy as np
import pytest


def square_at(index):
    image = np.full((120, 160, 3), 40, np.uint8)
    image[20:40, 10 + 4 * index : 30 + 4 * index] = 255
    return image


@pytest.fixture(scope="session")
def square():
    """The frame with this index, of a white square that moves right by 4 pixels a frame."""
    return square_at


@pytest.fixture(scope="session")
def film():
    """Write images at 10 frames/s, the first of them `first` frames into the file's clock."""

    def write(path, images=None, codec="libx264", layout="yuv420p", form=None, first=0, given="bgr24", **tags):
        images = [square_at(index) for index in range(20)] if images is None else images
        with av.open(str(path), "w", form) as output:
            stream = output.add_stream(codec, 10, {"g": "10", "bf": "0"}, pix_fmt=layout, **tags)
            stream.codec_context.height, stream.codec_context.width = images[0].shape[:2]
            for index, image in enumerate(images, first):
                picture = av.VideoFrame.from_ndarray(image, given)
                picture = picture.reformat(format=layout, dst_colorspace=tags.get("colorspace"))
                picture.pts = index
                output.mux(stream.encode(picture))
            output.mux(stream.encode())
        return path

    return write
