"""The online tracker."""

import numpy as np
from numpy.typing import ArrayLike

from keepsight.boxes import cxcywh_to_xyxy
from keepsight.tracking.state import SCENE, TRACK
from keepsight.tracking.step import advance, step
from keepsight.types import ROW


class Tracker:
    """Gives the boxes of successive frames stable ids."""

    def __init__(self, fps: float = 30, *, max_lost: float = 1.5, per_class: bool = False) -> None:
        self.fps, self.max_lost, self.per_class = fps, max_lost, per_class
        self.reset()

    def reset(self) -> None:
        """Forget everything, and count ids from 1 again."""
        self._scene = np.zeros(1, SCENE)
        self._scene["agility"], self._scene["max_lost"], self._scene["per_class"] = 0.3, self.max_lost, self.per_class
        self._tracks = np.zeros(64, TRACK)
        self._time = -1 / self.fps

    def cut(self) -> None:
        """End all tracks. Ids keep counting."""
        self._scene["count"] = self._scene["updates"] = 0

    def update(
        self,
        boxes: ArrayLike,
        timestamp: float | None = None,
        *,
        image: np.ndarray | None = None,
        camera: np.ndarray | None = None,
        embeddings: np.ndarray | None = None,
    ) -> np.ndarray:
        """Take N x 5 or 6 ``x1 y1 x2 y2 score [class]`` and return M x 8 ``x1 y1 x2 y2 id score class index``."""
        given = np.asarray(boxes)
        full = np.zeros((len(given), 6))
        if given.size:
            full[:, : given.shape[1]] = given
        if len(self._live) + len(full) > len(self._tracks):
            self._tracks = np.concatenate([self._tracks, np.zeros(len(self._tracks) + len(full), TRACK)])
        self._time = self._time + 1 / self.fps if timestamp is None else float(timestamp)
        step(self._scene, self._tracks, full, self._time)
        return self._table(lost=False)

    def coast(self, timestamp: float, boxes: np.ndarray | None = None, camera: np.ndarray | None = None) -> np.ndarray:
        """Carry the tracks to a frame on which the detector did not run."""
        self._time = float(timestamp)
        advance(self._scene, self._tracks, self._time)
        return self._table(lost=False)

    def lost(self) -> np.ndarray:
        """Return the predicted boxes of the tracks that the last detections missed."""
        return self._table(lost=True)

    def rows(self, frame: int) -> np.ndarray:
        """Return the last step as `ROW`s with public ids."""
        return self._rows(frame, self._live[(self._live["misses"] == 0) & (self._live["id"] > 0)], "id")

    def spool(self, frame: int) -> np.ndarray:
        """Return the last step as the `ROW`s that hindsight wants."""
        return self._rows(frame, self._live[self._live["misses"] == 0], "serial")

    @property
    def _live(self) -> np.ndarray:
        return self._tracks[: self._scene["count"][0]]

    def _rows(self, frame: int, tracks: np.ndarray, key: str) -> np.ndarray:
        rows = np.zeros(len(tracks), ROW)
        rows["frame"], rows["time"], rows["id"], rows["name"] = frame, self._time, tracks[key], -1
        rows["box"], rows["observed"] = cxcywh_to_xyxy(tracks["axes"]["position"]), tracks["index"] >= 0
        rows["score"], rows["class_id"] = tracks["score"], tracks["class_id"]
        return rows

    def _table(self, lost: bool) -> np.ndarray:
        tracks = self._live[((self._live["misses"] > 0) == lost) & (self._live["id"] > 0)]
        boxes = cxcywh_to_xyxy(tracks["axes"]["position"])
        return np.column_stack([boxes, *(tracks[key] for key in ("id", "score", "class_id", "index"))])
