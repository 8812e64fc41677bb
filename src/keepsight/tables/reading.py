"""How a table of boxes is read: what the user may say of it, and the record of what was decided."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from keepsight.options import Options, refuse
from keepsight.records import Record

_READING = Parameter(group=Group("Reading a file of boxes", sort_key=3))

ScoreKind = Literal["none", "shares", "percentages", "ranked"]
Listed = Sequence[str] | str | Any
"""Words or numbers: one, a list, or a string with commas between them."""


def listed(given: Listed) -> list[str]:
    parts = given if isinstance(given, Iterable) and not isinstance(given, str) else [] if given is None else [given]
    return [word.strip() for part in parts for word in str(part).split(",")]


class ReadOptions(Options):
    """What a file of boxes does not say of itself."""

    columns: Annotated[Listed, _READING, Parameter(metavar="NAMES")] = None
    """Its columns in order, with _ for one to pass over, such as frame,_,x1,y1,x2,y2,score."""
    first_frame: Annotated[Literal[0, 1] | None, _READING] = None
    """The number that it gives the video's first frame. Default: 0 if it has a frame 0, otherwise 1."""
    first_pixel: Annotated[Literal[0, 1] | None, _READING] = None
    """The number of its first pixel. Default: 1 in MOTChallenge's layout, otherwise 0. CVAT's exports need 0."""

    def __post_init__(self) -> None:
        for flag, number in (("--first-frame", self.first_frame), ("--first-pixel", self.first_pixel)):
            refuse((number not in (None, 0, 1), f"{flag} is {number!r}, but must be 0 or 1"))
        super().__post_init__()
        object.__setattr__(self, "columns", listed(self.columns) or None)

    @property
    def reading_flags(self) -> str:
        """Those that were given."""
        given = [each.name for each in fields(FrameOptions) if getattr(self, each.name, None) is not None]
        return " and ".join(f"--{name.replace('_', '-')}" for name in given)


class FrameOptions(ReadOptions):
    """The same, where the boxes are laid on frames of a known size."""

    image_size: Annotated[Any, _READING, Parameter(metavar="WxH")] = None
    """The size of the images that it was made on, if not the video's. 1x1 is for fractions of the image."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if text := "x".join(listed(self.image_size)):
            sides = re.fullmatch(r"([1-9]\d{0,5}) ?[xX] ?([1-9]\d{0,5})", text)
            refuse((not sides, f"--image-size is {text!r}: give a width and a height, such as 1920x1080"))
            object.__setattr__(self, "image_size", sides and tuple(map(int, sides.groups())))


class Reading(Record):
    """How a run's stored detections were read."""

    columns: dict[str, int]
    """The column, from 1, that gave each value."""
    first_frame: int
    first_pixel: int
    scale: list[float]
    """What x and y were multiplied by."""
    scores: ScoreKind
    assumed: list[str]
    """What the file left open, and what was taken for it."""
