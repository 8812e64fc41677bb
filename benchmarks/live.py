"""The delay from a camera taking a frame to `ks.stream` giving its tracks, over RTSP on loopback.

    python benchmarks/live.py VIDEO [--seconds 30]

The camera plays the video at 960 x 540 with each frame's index drawn in it, and encodes on the same cores.
"""

import argparse
import itertools
import tempfile
import time
from pathlib import Path

import numpy as np
from rtsp_camera import Camera

import keepsight as ks
from keepsight.video.reader import VideoReader

BITS = 1 << np.arange(16)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    images = [frame.scaled((960, 540)) for frame in itertools.islice(VideoReader(options.video), 300)]
    taken, delays = {}, []

    def film(index: int) -> np.ndarray:
        image = images[index % len(images)].copy()
        image[:16, :256] = np.repeat(255 * (index & BITS > 0), 16)[:, None]
        taken[index] = time.monotonic()
        return image

    with tempfile.TemporaryDirectory() as folder:
        camera = Camera(Path(folder))
        camera.start(film)
        try:
            for frame in ks.stream(camera.url, classes="person"):
                delays.append(time.monotonic() - taken[BITS @ (frame.image[8, 8:256:16, 1] > 128)])
                if frame.time > options.seconds:
                    break
        finally:
            camera.stop()
    print(f"{len(delays) / options.seconds:.1f} frames/s tracked; the first took {delays[0]:.2f} s")
    for name, part in zip(("first", "middle", "last"), np.array_split(delays[3:], 3), strict=True):
        middle, high, most = np.quantile(part, [0.5, 0.95, 1])
        print(f"{name} third: median {middle:.3f} s, 95% {high:.3f} s, most {most:.3f} s")


if __name__ == "__main__":
    main()
