"""What the `gallery` commands return. A photo with no `name` is of a stranger; a `negative` one is not of `name`."""

from dataclasses import field

from keepsight.records import Record, optional


class AddedPhotos(Record):
    name: str | None
    negative: bool
    class_: str | None
    photos: int


class SkippedFile(Record):
    path: str
    reason: str


class Enrolment(Record):
    gallery: str
    added: list[AddedPhotos]
    already: int
    """How many of the photos were in the gallery before."""
    skipped: list[SkippedFile]


class Individual(Record):
    name: str
    class_: str | None
    photos: int
    not_: int
    """How many photos show somebody who was mistaken for it."""


class GalleryPhoto(Record):
    photo: int
    name: str | None
    negative: bool
    source: str
    cosine: float | None = optional()
    """With the photo that is being identified."""


class GalleryContents(Record):
    format_version: int
    individuals: list[Individual]
    strangers: int
    models: list[str]
    photos: list[GalleryPhoto] | None = optional()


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
