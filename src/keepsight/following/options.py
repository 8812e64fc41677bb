"""The options of `follow`."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Annotated, Any

from cyclopts import Parameter

from keepsight.following.settings import method_settings
from keepsight.options import Options, refuse
from keepsight.runs.options import Fps, VideoOptions, WatchOptions, check_fps


class TargetOptions(Options, kw_only=False):
    """What to follow, from when, and how."""

    box: Annotated[Sequence[str] | Any, Parameter(metavar="X,Y,W,H", allow_leading_hyphen=True)] = None
    """The target on the first frame, in pixels. Repeat it for more targets, or draw it with --show."""
    _: KW_ONLY
    target: Annotated[str | None, Parameter(metavar="CLASS")] = None
    """Let the detector pick the first box: the clearest of this class, such as person."""
    method: str = "fast"
    """fast, accurate (uses a small network), or the published bicf, bawcf and bawcf-cn."""
    start: Annotated[float, Parameter(metavar="SECONDS")] = 0.0
    """Begin this many seconds in. The box belongs to that frame."""
    fps: Fps = None
    """The rate at which the frames were taken, as for slow motion. Default: a video's own, or else 30."""

    def __post_init__(self) -> None:
        super().__post_init__()
        method_settings(self.method)
        check_fps(self.fps)
        refuse(
            (
                self.box is not None and len(self.box) and self.target,
                "--box and --target both choose the target: give one of them",
            ),
            (not 0 <= self.start < math.inf, f"--start is {self.start}: give a number of seconds from 0"),
        )


class FollowOptions(WatchOptions, VideoOptions, TargetOptions):
    """The options of `keepsight follow` and `ks.follow`."""
