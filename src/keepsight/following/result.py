"""What a `follow` run says of its targets."""

from keepsight.records import Record
from keepsight.runs.run import BoxesResult


class FollowedTarget(Record):
    id: int
    first_frame: int
    first_box: list[float]
    """x, y, width and height."""
    held_frames: int
    losses: int


class FollowResult(BoxesResult):
    targets: list[FollowedTarget]
