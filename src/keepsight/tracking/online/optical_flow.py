"""Optical flow between detector runs, as a second opinion beside the filters.

Flow follows a sudden turn, but it also sticks to a post or a passer-by. So it never changes a filter. A track only
remembers its `flow_offset`, from where the filter predicts it to where the flow took it. The next detection may match
anywhere along that line, and where it lands teaches the tracker how far to trust the flow in this scene.
"""

import math

from keepsight.boxes import Box
from keepsight.tracking.core.compiled import Record, helper
from keepsight.tracking.core.noise import HEIGHT, WIDTH, X, Y

FIRST_FLOW_TRUST = 0.7
DETOUR_COST = 0.3  # of a match at the far end of a long flow offset, if flow is not trusted at all
DETOUR_TAKEN = 0.5  # the share of a confirmed flow offset that moves the filter without changing its velocity
_TRUST_RATE = 0.05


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
    length = x * x + y * y
    return min(max(reach / (length + 1e-30), 0.0), 1.0), length / (length + 0.05 * measured[WIDTH] * measured[HEIGHT])


@helper
def settle_flow(scene: Record, track: Record, measured: Box) -> None:
    """Learn from the detection that a track has matched."""
    share, telling = along_flow(track, measured)
    scene.flow_trust += _TRUST_RATE * telling * (share - scene.flow_trust)
    for axis in range(2):
        track.motion.axes[axis].position += DETOUR_TAKEN * share * track.flow_offset[axis]
