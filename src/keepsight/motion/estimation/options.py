"""The options of `pose`, and those with which any command chooses a person."""

import re
from dataclasses import KW_ONLY, fields
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from keepsight.options import Place, ProgressOptions, refuse
from keepsight.runs.options import TrustOptions, VideoOptions


class PersonOptions(ProgressOptions, kw_only=False):
    """Whose pose to estimate in a video, and with which model; or how to read a pose file."""

    track: int | None = None
    """The person's id in a tracking run. Default: the largest person of the first frames."""
    name: str | None = None
    """The person's name in a tracking run."""
    _: KW_ONLY
    tracks: Place = None
    """That run's folder or tracks.csv. Default: the video's run in --out, or a new one."""
    gallery: Place = None
    """Track the video with this gallery, to find --name."""
    model: Place = None
    """Google's pose .task bundle, or a folder with its two .tflite files."""
    frame_size: Annotated[str | Any, Parameter(metavar="WxH")] = None
    """For a pose file in fractions of the frame: the video's size, such as 1280x720."""
    y_axis: Literal["down", "up"] | None = None
    """Which way y points in a pose file. Default: down, and a file that looks upside down is refused."""

    def __post_init__(self) -> None:
        super().__post_init__()
        unused = (self.tracks or self.gallery) and not self.chooses
        refuse(
            (None not in (self.track, self.name), "--track and --name both choose the person: give one of them"),
            (unused, "--tracks and --gallery do not say who to follow: add --track ID or --name NAME"),
            (self.tracks and self.gallery, "--gallery tracks the video anew, and --tracks is done already: give one"),
            (self.frame_size is not None and not self.size, f"--frame-size is {self.frame_size}: write it as 1280x720"),
        )

    @property
    def size(self) -> tuple[int, int] | None:
        """`frame_size`, which from Python may be a pair of numbers."""
        found = re.fullmatch(r"[(\[]?([1-9]\d{0,5})\s*[xX×,]\s*([1-9]\d{0,5})[)\]]?", str(self.frame_size))
        return (int(found[1]), int(found[2])) if found else None

    def allow_only(self, *names: str, source: str) -> None:
        """Refuse the options that would have no effect on this source."""
        for name in (each.name for each in fields(PersonOptions) if each.name not in (*names, "progress")):
            refuse((getattr(self, name) is not None, f"--{name.replace('_', '-')} is not for {source}: leave it out"))

    @property
    def chooses(self) -> bool:
        return self.track is not None or self.name is not None


class PoseStreamOptions(TrustOptions, PersonOptions):
    """The options of `ks.stream_poses`."""


class PoseOptions(PersonOptions, VideoOptions):
    """The options of `keepsight pose`."""
