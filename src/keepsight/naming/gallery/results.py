"""What the `gallery` commands return. A photo with no `name` is of a stranger; a `negative` one is not of `name`."""

from dataclasses import dataclass, field

from keepsight.records import Record, optional


@dataclass(frozen=True)
class AddedPhotos(Record):
    name: str | None
    negative: bool
    class_: str | None
    photos: int


@dataclass(frozen=True)
class SkippedFile(Record):
    path: str
    reason: str


@dataclass(frozen=True)
class Enrolment(Record):
    gallery: str
    added: list[AddedPhotos]
    already: int
    """How many of the photos were in the gallery before."""
    skipped: list[SkippedFile]


@dataclass(frozen=True)
class Individual(Record):
    name: str
    class_: str | None
    photos: int
    not_: int
    """How many photos show somebody who was mistaken for it."""


@dataclass(frozen=True)
class GalleryPhoto(Record):
    photo: int
    name: str | None
    negative: bool
    source: str
    cosine: float | None = optional()
    """With the photo that is being identified."""


@dataclass(frozen=True)
class GalleryContents(Record):
    format_version: int
    individuals: list[Individual]
    strangers: int
    models: list[str]
    photos: list[GalleryPhoto] | None = optional()


@dataclass(frozen=True)
class Identification(Record):
    """Who is in a photo: `name` is the `best` guess if its `score` is high enough. The `box` is in fractions."""

    path: str
    name: str | None = None
    score: float = 0.0
    best: str | None = None
    box: list[float] | None = None
    nearest: list[GalleryPhoto] = field(default_factory=list)
    error: str | None = optional()


class Identifications(list[Identification]):
    """One for each photo, in order. `skipped` has whatever else was in the folders."""

    skipped: list[SkippedFile]
