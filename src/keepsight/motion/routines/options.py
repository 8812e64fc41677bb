"""The options of `motion learn` and `motion check`."""

import math
from typing import Annotated, Literal

from keepsight.motion.estimation.options import PersonOptions, PoseOptions
from keepsight.options import PYTHON_ONLY, Options, Place, refuse
from keepsight.runs.options import WatchOptions


class TrimOptions(PersonOptions):
    """The part of a recording to use, in seconds on its own clock."""

    start: float | None = None
    """Leave out what comes before this many seconds."""
    end: float | None = None
    """Leave out what comes after this many seconds."""

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse((not self.interval[0] < self.interval[1], "--start and --end leave no frames: give seconds, in order"))

    @property
    def interval(self) -> tuple[float, float]:
        return -math.inf if self.start is None else self.start, math.inf if self.end is None else self.end


class _RoutinePlace(Options, kw_only=False):
    out: Place = None
    """The routine's file. Default: runs/NAME.toml; from Python, nothing is written."""


class LearnOptions(TrimOptions, _RoutinePlace):
    """The options of `keepsight motion learn` and `ks.learn_routine`."""

    mirror: bool = False
    """People must move as the reference's mirror image, and only so."""
    overwrite: bool = False
    """Replace an earlier routine."""


class MatchOptions(TrimOptions):
    """The options of `ks.check_routine`."""

    method: Literal["steps", "dtw"] = "steps"
    """dtw is the baseline: one distance."""
    mirror: bool | None = None
    """People must move as the reference's mirror image, and only so. Default: the routine's rule."""
    joints: Annotated[list[str] | None, PYTHON_ONLY] = None
    """Judge only these joints, and only the steps that move them."""

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse((self.joints and self.method == "dtw", "--method dtw compares the whole body: leave out --joints"))


class CheckOptions(WatchOptions, MatchOptions, PoseOptions):
    """The options of `keepsight motion check`."""

    out: Place = None
    """Write NAME-motion/ here: report, angles, side-by-side video. By default only a live source gets one, in runs."""
    routine: Annotated[Place, PYTHON_ONLY] = None
    """The routine's file, which is the command's first argument."""
