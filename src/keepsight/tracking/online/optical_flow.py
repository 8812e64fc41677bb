"""Optical flow between detector runs, as a second opinion beside the filters.

Flow follows a sudden turn, but it also sticks to a post or a passer-by. So it never changes a filter. A track only
remembers its `flow_offset`, from where the filter predicts it to where the flow took it. The next detection may match
anywhere along that line, and where it lands teaches the tracker how far to trust the flow in this scene.
"""

import math

from keepsight.boxes import Box
from keepsight.tracking.core.compiled import HEIGHT, WIDTH, Record, X, Y, helper
from keepsight.tracking.parameters import P


@helper
def note_flow(track: Record, axis: int, flowed: float, predicted: float) -> None:
    """Add one frame's disagreement between the flow's step and the filter's. NaN is no opinion."""
    if math.isfinite(flowed):
        track.flow_offset[axis] += flowed - predicted


@helper
def along_flow(track: Record, measured: Box) -> tuple[float, float]:
    """How far along the flow offset a detection lies, and how telling the offset is by its length, each from 0 to 1."""
    x, y = track.flow_offset[X], track.flow_offset[Y]
    if x == 0 and y == 0:
        return 0.0, 0.0
    reach = (measured[X] - track.motion.axes[X].position) * x + (measured[Y] - track.motion.axes[Y].position) * y
    length, half_telling = x * x + y * y, P.flow_telling * measured[WIDTH] * measured[HEIGHT]
    return min(max(reach / (length + 1e-30), 0.0), 1.0), length / (length + half_telling)


@helper
def settle_flow(scene: Record, track: Record, measured: Box) -> None:
    """Learn from the detection that a track has matched."""
    share, telling = along_flow(track, measured)
    scene.flow_trust += P.flow_trust_rate * telling * (share - scene.flow_trust)
    for axis in range(2):
        track.motion.axes[axis].position += P.flow_taken * share * track.flow_offset[axis]
