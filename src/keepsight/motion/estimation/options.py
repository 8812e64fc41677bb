"""The options of `pose`, and those with which any command chooses a person."""

from dataclasses import KW_ONLY

from keepsight.options import Place, ProgressOptions, refuse
from keepsight.runs.options import VideoOptions


class PersonOptions(ProgressOptions, kw_only=False):
    """Whose pose to estimate, and with which model."""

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

    def __post_init__(self) -> None:
        super().__post_init__()
        unused = (self.tracks or self.gallery) and not self.chooses
        refuse(
            (None not in (self.track, self.name), "--track and --name both choose the person: give one of them"),
            (unused, "--tracks and --gallery do not say who to follow: add --track ID or --name NAME"),
        )

    @property
    def chooses(self) -> bool:
        return self.track is not None or self.name is not None


class PoseOptions(PersonOptions, VideoOptions):
    """The options of `keepsight pose`."""
