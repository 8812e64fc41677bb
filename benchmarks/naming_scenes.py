"""The videos that benchmarks/naming.py builds from the naming data."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from keepsight.video.reader import VideoReader
from keepsight.video.writer import VideoWriter

FPS = 30


def write_video(path: Path, images: Iterable[np.ndarray]) -> Path:
    if not path.exists():
        with VideoWriter(path, FPS) as writer:
            for index, image in enumerate(images):
                writer.write(image, index / FPS)
    return path


def boxed(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """The image fitted into the middle of a black one."""
    scale = min(width / image.shape[1], height / image.shape[0])
    inner = cv2.resize(image, None, fx=scale, fy=scale)[:height, :width]
    top, left = (height - inner.shape[0]) // 2, (width - inner.shape[1]) // 2
    return cv2.copyMakeBorder(inner, top, height - inner.shape[0] - top, left, width - inner.shape[1] - left, 0)


def joined(clips: Sequence[Path], path: Path) -> tuple[Path, np.ndarray]:
    """The clips joined by hard cuts, and the name of each frame's main cat."""
    names = [clip.stem.removeprefix("cat_").rstrip("2") for clip in clips for _ in VideoReader(clip)]
    images = (boxed(frame.image, 640, 640) for clip in clips for frame in VideoReader(clip))
    return write_video(path, images), np.array(names)


def backdrop(width: int, height: int) -> np.ndarray:
    """A fixed, textured scene, so that a change of subject is no cut."""
    tiles = np.random.default_rng(0).integers(40, 220, (height // 10, width // 10, 1), np.uint8).repeat(3, 2)
    return cv2.resize(tiles, (width, height), interpolation=cv2.INTER_CUBIC)


def swapped(old: np.ndarray, new: np.ndarray, at: int, fade: int, frames: int) -> Iterator[np.ndarray]:
    """One crop drifts over the backdrop, and becomes another in `fade` frames, which end at the index `at`."""
    old, new = (cv2.resize(crop, (220, 240)) for crop in (old, new))
    for index in range(frames):
        share = float(np.clip((index - at + fade + 1) / (fade + 1), 0, 1))
        image, left = backdrop(800, 450), 100 + 2 * index
        image[100:340, left : left + 220] = cv2.addWeighted(old, 1 - share, new, share, 0)
        yield image


def side_by_side(subjects: Sequence[Sequence[np.ndarray]], frames: int) -> Iterator[np.ndarray]:
    """Three subjects on a 720p backdrop, each swaying, and playing its images forwards and backwards."""
    loops = [cycle([boxed(image, 360, 400) for image in (*images, *images[::-1])]) for images in subjects]
    for index, images in enumerate(islice(zip(*loops, strict=True), frames)):
        scene = backdrop(1280, 720)
        for place, image in enumerate(images):
            left, top = 35 + 425 * place + round(25 * np.sin(index / 20)), 160 + round(120 * np.sin(index / 25 + place))
            scene[top : top + 400, left : left + 360] = image
        yield scene
