"""What a tracking run says of its tracks."""

from keepsight.records import Record, optional
from keepsight.runs.run import BoxesResult
from keepsight.tables.reading import Reading


class Presence(Record):
    """An individual, or with no `name` all the unnamed tracks of a class. Times are in seconds."""

    name: str | None
    class_: str
    visits: int
    first: float
    last: float
    seconds: float
    """In view."""


class NamedTrack(Record):
    """How steady a track's name was. Gaining or losing a name counts as a change."""

    id: int
    name: str
    """The one that it had longest."""
    share: float
    """Of its frames that have that name."""
    changes: int


class NamingResult(Record):
    gallery: str
    embedder: str
    seconds: dict[str, float]
    """The length of each individual's visits together."""
    visits: int
    name_changes: int
    tracks: list[NamedTrack]


class TrackResult(BoxesResult):
    detected_frames: int
    cuts: list[int]
    """The frames that start a new shot."""
    classes: dict[str, int]
    """How many tracks each class has."""
    seen: list[Presence]
    naming: NamingResult | None = optional()
    reading: Reading | None = optional()
