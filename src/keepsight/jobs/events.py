"""Turning each frame's rows into events: appeared, named and left."""

from collections.abc import Iterator, Sequence
from typing import Any

from keepsight.formats.tracks import class_name
from keepsight.types import Array

Event = tuple[str, float, dict[str, Any]]
"""Its kind, its time in seconds, and its facts."""


class TrackEvents:
    """A track has left once it has been away for `patience` seconds. `named` with no name means that it was lost."""

    def __init__(self, classes: Sequence[str], names: Sequence[str] = (), patience: float = 2.0) -> None:
        self.classes, self.names, self.patience = classes, names, patience
        self._present: dict[int, tuple[float, dict[str, Any]]] = {}

    def update(self, rows: Array, time: float) -> Iterator[Event]:
        for frame, track, class_id, index, box in rows[["frame", "id", "class_id", "name", "box"]].tolist():
            facts = {
                "frame": frame,
                "id": track,
                "class": class_name(self.classes, class_id),
                "name": self.names[index] if index >= 0 else None,
                "box": [round(float(x), 1) for x in (*box[:2], *(box[2:] - box[:2]))],
            }
            if track not in self._present:
                yield "appeared", time, facts
            if facts["name"] != self._present.get(track, (0, {}))[1].get("name"):
                yield "named", time, facts
            self._present[track] = time, facts
        yield from self._left(time - self.patience)

    def finish(self) -> Iterator[Event]:
        return self._left(float("inf"))

    def _left(self, before: float) -> Iterator[Event]:
        for track in [track for track, (seen, _) in self._present.items() if seen < before]:
            yield "left", *self._present.pop(track)
