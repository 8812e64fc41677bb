"""The options of `eval mot` and `eval follow`."""

from typing import Annotated

from cyclopts import Parameter

from keepsight.options import Options, Place, refuse
from keepsight.tables.reading import FrameOptions, Listed


class ScoreOptions(Options):
    partial: bool = False
    """Skip sequences that have no results."""


class MotOptions(FrameOptions, ScoreOptions):
    """The options for reading a file speak of the truth."""

    protocol: str = "auto"
    """How distractors and ignored regions are handled: auto, mot17, mot20, visdrone, or plain for not at all."""
    classes: Annotated[Listed, Parameter(metavar="NAMES")] = None
    """Score only these classes, by name or number, such as car,truck."""


class FollowScoreOptions(ScoreOptions):
    published: bool = False
    """Use the rule of published tables: frames with no target count as precise. By default they are left out."""
    attributes: Place = None
    """A table with a 'sequence' column and a 0 or 1 column for each attribute."""
    plots: Place = None
    """A folder for the precision and success plots."""
    overwrite: bool = False
    """Replace earlier plots."""

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse((self.overwrite and not self.plots, "--overwrite is for plots: add --plots, or leave it out"))
