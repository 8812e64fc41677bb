"""The settings of `track`."""

import math
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from keepsight.errors import InputError, unknown_choice
from keepsight.models.detectors import DEFAULT, Choice

TRACKERS = ("auto", "sort")


@dataclass(frozen=True)
class TrackSettings:
    """Everything that decides a tracking run's results, beside its source. Durations are in seconds."""

    classes: str | Sequence[str] | None = None
    """The classes to keep, as a list or with commas. All by default, or the gallery's."""
    gallery: str | Path | None = None
    detections: str | Path | None = None
    """A file of detections to use in place of a detector."""
    detector: Choice | None = None
    embedder: str | Path | None = None
    device: str = "cpu"
    tiles: bool = False
    detect_every: float | None = None
    """By default 0.25 for a network, and 0, which is every frame, for "motion" and for a Python function."""
    fps: float | None = None
    """The frame rate of images and of detections without a video."""
    online: bool = False
    individuals: int | None = None
    tracker: str = "auto"
    sort: dict[str, Any] = field(default_factory=dict)
    """The textbook tracker's own settings."""

    def __post_init__(self) -> None:
        if self.classes is not None:
            parts = [self.classes] if isinstance(self.classes, str) else map(str, self.classes)
            names = {name.strip() for part in parts for name in part.split(",")} - {""}
            object.__setattr__(self, "classes", sorted(names) or None)
        if self.tracker not in TRACKERS:
            raise unknown_choice("tracker", self.tracker, TRACKERS)
        for wrong, message in (
            (self.detections and (self.detector or self.tiles), "--detections replaces the detector: give only one"),
            (self.tiles and self.detector == "motion", "--tiles is for networks: leave it out with --detector motion"),
            (self.embedder and not self.gallery, "--embedder is for naming: add --gallery"),
            (
                self.sort and self.tracker != "sort",
                f"{', '.join(self.sort)} is for the textbook tracker: add --tracker sort",
            ),
            (self.individuals is not None and self.individuals < 1, "--individuals must be 1 or more"),
            (
                self.individuals and not self.hindsight,
                "--individuals needs hindsight: use it on a file, without --online",
            ),
            (self.fps is not None and not 0 < self.fps <= 10_000, "--fps must be above 0, and at most 10000"),
            (not 0 <= (self.detect_every or 0) < math.inf, "--detect-every must be 0 or more seconds"),
        ):
            if wrong:
                raise InputError(message)

    @property
    def hindsight(self) -> bool:
        return not self.online and self.tracker == "auto"

    def record(self) -> dict[str, Any]:
        """The settings for run.json. Files are left to its `inputs`, which know them by their content."""
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        # Two functions cannot be compared, so a run made with one is never taken as done already.
        values["detector"] = f"function {uuid.uuid4().hex[:8]}" if callable(self.detector) else self.detector or DEFAULT
        del values["gallery"], values["detections"]
        return values
