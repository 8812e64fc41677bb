"""What a `flow` run says of a video."""

from keepsight.records import Record


class FlowResult(Record):
    frames: int
    mean_shift: float | None
    """In pixels a frame; None if there is too little texture to measure any."""
    answered: float
    """The share of the picture, or of its corners, that has an answer."""
