"""What `summary` returns. Times are in seconds, and lengths in the summary's `unit`."""

from pathlib import Path

from keepsight.records import Record, optional


class ZoneVisits(Record):
    seconds: float
    visits: int


class Measures(Record):
    first: float | None
    last: float | None
    in_view: float
    distance: float
    mean_speed: float
    top_speed: float
    zones: dict[str, ZoneVisits]
    lines: dict[str, dict[str, int]]
    """Each line's crossings, by the direction on screen: left and right, or up and down."""


class TrackSummary(Measures):
    id: int
    class_: str
    name: str | None


class GroupSummary(Measures):
    """The sums over an individual's tracks, or with no `name` over all."""

    tracks: int
    name: str | None = optional()


class Summary(Record):
    unit: str
    tracks: list[TrackSummary]
    individuals: list[GroupSummary]
    total: GroupSummary
    csv: Path | None = optional()
    picture: Path | None = optional()
