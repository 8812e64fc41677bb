"""The options of `eval mot` and `eval follow`."""

from collections.abc import Iterable
from typing import Annotated

from cyclopts import Parameter

from keepsight.options import Options, Place


class ScoreOptions(Options):
    partial: bool = False
    """Skip sequences that have no results."""


class MotOptions(ScoreOptions):
    protocol: str = "auto"
    """How distractors are handled: auto, mot17, mot20, or plain for not at all."""
    classes: Annotated[str | Iterable[str | int], Parameter(metavar="NAMES", show_default=False)] = ()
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
