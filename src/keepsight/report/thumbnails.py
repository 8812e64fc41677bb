"""A small picture of each track, cut while the video is decoded for tracking."""

import tempfile
import weakref
from collections import deque
from pathlib import Path

import cv2
import numpy as np

from keepsight.types import Array, Image
from keepsight.video.frame import Frame, fit

_SIDE = 112
_POSTER_SIDE = 960
_RETAKE = 8.0
"""Seconds after which a track is cut again, since hindsight may split it in two."""
_BETTER = 1.4
_CROP = np.dtype([("box", np.float32, (4,)), ("quality", np.float32), ("offset", np.int64), ("size", np.int64)])


class Thumbnails:
    """Crops wait in an unnamed file until the final rows say whose they are. Each subject keeps its best."""

    def __init__(self, folder: Path) -> None:
        self.poster: bytes | None = None
        """The first frame, as a JPEG."""
        # Beside the folder, since Windows cannot move a folder that holds an open file.
        self._file = tempfile.TemporaryFile(buffering=0, prefix=".", dir=folder.parent)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._taken: dict[int, tuple[float, float]] = {}
        self._waiting: deque[tuple[int, bytes]] = deque()
        self._best: dict[int, tuple[float, int, int]] = {}

    def take(self, frame: Frame, rows: Array) -> None:
        """Cut out the tracks that are new, look much better than before, or were last cut a while ago."""
        self.poster = self.poster or jpeg(frame.scaled(fit(frame.size, _POSTER_SIDE)))
        crops = np.zeros(len(rows), _CROP)
        crops["box"] = np.clip(rows["box"], 0, frame.size * 2)
        sides = crops["box"][:, 2:] - crops["box"][:, :2]
        crops["quality"] = np.minimum(np.sqrt(sides.prod(axis=1)), 2 * _SIDE) * np.clip(rows["score"], 0.1, 1)
        for index in np.flatnonzero(rows["observed"] & (sides.min(axis=1) >= 1)).tolist():
            track, quality = int(rows["id"][index]), float(crops["quality"][index])
            time, before = self._taken.get(track, (-np.inf, 0.0))
            if frame.time > time + _RETAKE or (frame.time > time + 0.5 and quality > _BETTER * before):
                self._taken[track] = frame.time, quality
                crops["offset"][index] = self._file.seek(0, 2)
                crops["size"][index] = self._file.write(jpeg(_cut(frame.image, crops["box"][index])))
        if crops["size"].any():
            self._waiting.append((frame.number, crops[crops["size"] > 0].tobytes()))
            self._taken = {track: last for track, last in self._taken.items() if frame.time < last[0] + _RETAKE}

    def assign(self, rows: Array, subjects: Array) -> None:
        """Give the crops of these final rows' frames to the subjects whose boxes they show."""
        frames = np.ascontiguousarray(rows["frame"])
        while self._waiting and self._waiting[0][0] <= frames[-1]:
            from keepsight.boxes import iou_matrix

            number, stored = self._waiting.popleft()
            start, end = np.searchsorted(frames, [number, number + 1])
            crops = np.frombuffer(stored, _CROP)
            overlaps = iou_matrix(crops["box"].astype(float), rows["box"][start:end].astype(float))
            for crop, overlap in zip(crops, overlaps, strict=True):
                if overlap.max(initial=0) > 0.4:
                    subject = int(subjects[start + overlap.argmax()])
                    others = min(0.9, overlap.sum() - overlap.max())
                    option = float(crop["quality"] * (1 - others) ** 2), int(crop["offset"]), int(crop["size"])
                    self._best[subject] = max(option, self._best.get(subject, option))

    def of(self, subject: int) -> bytes | None:
        """A subject's JPEG."""
        if subject not in self._best:
            return None
        _, offset, size = self._best[subject]
        self._file.seek(offset)
        return self._file.read(size)


def jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 78))[1].tobytes()


def _cut(image: Image, box: Array) -> Image:
    """The box with a margin, no larger than a thumbnail."""
    margin = 0.06 * (box[2:] - box[:2]).max() + 1
    (left, top), (right, bottom) = np.maximum(box[:2] - margin, 0).astype(int), (box[2:] + margin).astype(int)
    step = max(1, max(right - left, bottom - top) // (3 * _SIDE))
    crop = image[top:bottom:step, left:right:step]
    return cv2.resize(crop, fit((crop.shape[1], crop.shape[0]), _SIDE), interpolation=cv2.INTER_AREA)
