"""The options that kinds of run share."""

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Annotated

from cyclopts import Parameter

from keepsight.options import PYTHON_ONLY, Options, Place, ProgressOptions, refuse
from keepsight.records import Json

DEFAULT_OUT = "runs"
"""Where the commands write."""

Fps = Annotated[float | None, Parameter(metavar="RATE")]


def check_fps(fps: float | None) -> None:
    refuse((fps is not None and not 0 < fps <= 10_000, f"--fps is {fps}, but must be above 0, and at most 10000"))


class RunOptions(ProgressOptions, kw_only=False):
    """Where and how a run is made. None of it changes the results."""

    out: Place = None
    """The folder that gets a run folder for each source. Default: runs; from Python, nothing is kept."""
    _: KW_ONLY
    overwrite: bool = False
    """Replace earlier results."""
    cluster: Annotated[str | None, Parameter(metavar="ADDRESS")] = None
    """Share the sources out over a Ray cluster: its address, or "local"."""


class VideoOptions(RunOptions):
    """For a run that can draw its results."""

    video: Annotated[bool | None, Parameter(negative="--no-video")] = None
    """Whether to write video.mp4. By default a run that is kept has one."""

    @property
    def draws(self) -> bool:
        return self.out is not None if self.video is None else self.video


class TrustOptions(Options):
    """Which streams may be opened."""

    self_signed: bool = False
    """Accept an https or rtsps camera's certificate unchecked. Anyone on the network could then pose as the camera."""


class WatchOptions(TrustOptions):
    """How to watch a run as it is made. None of it changes a file's results."""

    show: bool = False
    """Serve a live view to a browser on this computer."""
    events: Annotated[Callable[[Json], None] | None, PYTHON_ONLY] = None
    """Called with each thing that happens, as it happens."""
    duration: Annotated[float | None, Parameter(metavar="SECONDS")] = None
    """Stop a camera or stream after this many seconds."""

    def __post_init__(self) -> None:
        super().__post_init__()
        positive = self.duration is None or self.duration > 0
        refuse((not positive, f"--duration is {self.duration}: give a number of seconds above 0"))

    @property
    def watched(self) -> bool:
        return bool(self.show or self.events or self.duration)

    def announce(self, source: str, event: str, time: float, **facts: object) -> None:
        """Tell of something that happened `time` seconds into the source of that name."""
        if self.events:
            self.events({"event": event, "source": source, "time": round(time, 3), **facts})
