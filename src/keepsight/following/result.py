"""What a `follow` run says of its targets."""

from keepsight.records import Record, optional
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
    gaps: list[list[float]] | None = optional()
    """The stretches, from and to in seconds, of which no frame came. Nothing is known of the targets in them."""
