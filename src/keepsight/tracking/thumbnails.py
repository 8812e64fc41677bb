"""Small pictures of each track, for the page and for visits.csv, cut while the video is decoded for tracking."""

import math
from collections import defaultdict, deque
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.spool import Spool
from keepsight.types import Array, Image
from keepsight.video.frame import Frame, fit

_SIDE, _NAMED_SIDE = 112, 160
_POSTER_SIDE = 960
_RETAKE = 8.0
"""Seconds after which a track is cut again, since hindsight may split it in two."""
_BETTER = 1.4
_CROP = np.dtype([("box", np.float32, (4,)), ("quality", np.float32), ("start", np.int64), ("stop", np.int64)])


class _Thumbnail(NamedTuple):
    quality: float
    time: float
    start: int
    stop: int


class Thumbnails:
    """Crops wait in a spool until the final rows say whose they are.

    A track without a name keeps its best. An individual keeps them all, so that each visit can have its own.
    """

    def __init__(self, folder: Path, named: bool = False) -> None:
        self.poster: bytes | None = None
        """The first frame, as a JPEG."""
        self._side, self._jpegs = _NAMED_SIDE if named else _SIDE, Spool(folder)
        self._taken: dict[tuple[int, int], tuple[float, float]] = {}
        self._waiting: deque[tuple[int, bytes]] = deque()
        self._kept: dict[int, list[_Thumbnail]] = defaultdict(list)

    def take(self, frame: Frame, rows: Array) -> None:
        """Cut out the online tracks that are new or newly named, look much better, or were last cut a while ago."""
        self.poster = self.poster or _jpeg(frame.scaled(fit(frame.size, _POSTER_SIDE)))
        crops = np.zeros(len(rows), _CROP)
        crops["box"] = np.clip(rows["box"], 0, frame.size * 2)
        sides = crops["box"][:, 2:] - crops["box"][:, :2]
        crops["quality"] = np.minimum(np.sqrt(sides.prod(axis=1)), 2 * self._side) * np.clip(rows["score"], 0.1, 1)
        for index in np.flatnonzero(rows["observed"] & (sides.min(axis=1) >= 1)).tolist():
            track, quality = (int(rows["id"][index]), int(rows["name"][index])), float(crops["quality"][index])
            time, before = self._taken.get(track, (-np.inf, 0.0))
            if frame.time > time + _RETAKE or (frame.time > time + 0.5 and quality > _BETTER * before):
                self._taken[track] = frame.time, quality
                place = self._jpegs.append(np.frombuffer(_jpeg(self._cut(frame.image, crops["box"][index])), np.uint8))
                crops["start"][index], crops["stop"][index] = place.start, place.stop
        if crops["stop"].any():
            self._waiting.append((frame.number, crops[crops["stop"] > 0].tobytes()))
            self._taken = {track: last for track, last in self._taken.items() if frame.time < last[0] + _RETAKE}

    def assign(self, rows: Array, subjects: Array) -> None:
        """Give the crops of these final rows' frames to the subjects whose boxes they show."""
        frames = np.ascontiguousarray(rows["frame"])
        while self._waiting and self._waiting[0][0] <= frames[-1]:
            from keepsight.overlap import iou_matrix

            number, stored = self._waiting.popleft()
            start, end = np.searchsorted(frames, [number, number + 1])
            crops = np.frombuffer(stored, _CROP)
            overlaps = iou_matrix(crops["box"].astype(float), rows["box"][start:end].astype(float))
            for crop, overlap in zip(crops, overlaps, strict=True):
                if overlap.max(initial=0) > 0.4:
                    row, others = start + overlap.argmax(), min(0.9, overlap.sum() - overlap.max())
                    kept, quality = self._kept[int(subjects[row])], float(crop["quality"] * (1 - others) ** 2)
                    kept.append(_Thumbnail(quality, float(rows["time"][row]), int(crop["start"]), int(crop["stop"])))
                    if rows["name"][row] < 0:
                        kept[:] = [max(kept)]

    def best(self, subject: int, start: float = 0.0, end: float = math.inf) -> bytes | None:
        """A subject's best JPEG from between two times."""
        best = max((each for each in self._kept.get(subject, ()) if start <= each.time < end), default=None)
        return self._jpegs[best.start : best.stop].tobytes() if best else None

    def _cut(self, image: Image, box: Array) -> Image:
        """The box with a margin, no larger than a thumbnail."""
        margin = 0.06 * (box[2:] - box[:2]).max() + 1
        (left, top), (right, bottom) = np.maximum(box[:2] - margin, 0).astype(int), (box[2:] + margin).astype(int)
        step = max(1, max(right - left, bottom - top) // (3 * self._side))
        crop = image[top:bottom:step, left:right:step]
        return cv2.resize(crop, fit((crop.shape[1], crop.shape[0]), self._side), interpolation=cv2.INTER_AREA)


def _jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 78))[1].tobytes()
