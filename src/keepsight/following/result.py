"""What a `follow` run says of its targets."""

from dataclasses import dataclass

from keepsight.records import Record
from keepsight.runs.run import BoxesResult


@dataclass(frozen=True)
class FollowedTarget(Record):
    id: int
    first_frame: int
    first_box: list[float]
    """x, y, width and height."""
    held_frames: int
    losses: int


@dataclass(frozen=True)
class FollowResult(BoxesResult):
    targets: list[FollowedTarget]
