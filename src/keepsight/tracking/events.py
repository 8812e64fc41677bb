"""Turning each frame's rows into events: appeared, named and left."""

import math
from collections.abc import Callable, Sequence

from keepsight.records import Json
from keepsight.types import Array, class_name

_PATIENCE = 2.0
"""Seconds for which the tracker may still find a track again. After that, it has left."""


class TrackEvents:
    """Calls `announce(event, time, **facts)`. A `named` event with no name means that the name was lost."""

    def __init__(self, classes: Sequence[str], names: Sequence[str], announce: Callable[..., None]) -> None:
        self.classes, self.names, self.announce = classes, names, announce
        self._present: dict[int, tuple[float, Json]] = {}

    def update(self, rows: Array, time: float) -> None:
        for frame, track, class_id, index, box in rows[["frame", "id", "class_id", "name", "box"]].tolist():
            facts = {
                "frame": frame,
                "id": track,
                "class": class_name(self.classes, class_id),
                "name": self.names[index] if index >= 0 else None,
                "box": [round(float(x), 1) for x in (*box[:2], *(box[2:] - box[:2]))],
            }
            if track not in self._present:
                self.announce("appeared", time, **facts)
            if facts["name"] != self._present.get(track, (0, {}))[1].get("name"):
                self.announce("named", time, **facts)
            self._present[track] = time, facts
        self.finish(time - _PATIENCE)

    def finish(self, before: float = math.inf) -> None:
        """Announce that the tracks last seen before a time have left."""
        for track in [track for track, (seen, _) in self._present.items() if seen < before]:
            time, facts = self._present.pop(track)
            self.announce("left", time, **facts)
