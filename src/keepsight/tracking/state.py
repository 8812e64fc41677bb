"""What a tracker remembers, as structured arrays that compiled code reads by field name."""

import numpy as np

from keepsight.boxes import Box, corners
from keepsight.jit import kernel
from keepsight.tracking.kalman import FILTER, Record

X, Y, WIDTH, HEIGHT = range(4)
BALLOT = 4  # classes for which one track keeps votes
MIN_SIZE = 1e-6  # keeps empty boxes out of denominators

TRACK = np.dtype(
    [
        ("axes", FILTER, 4),
        ("innovation", "f8", 4),  # the last one of each axis, in standard deviations
        ("serial", "i8"),  # counts every track ever started
        ("id", "i8"),  # counts confirmed tracks; 0 until this one is
        ("hits", "i8"),
        ("misses", "i8"),  # detector runs since the last hit
        ("index", "i8"),  # its detection in the latest frame, or -1
        ("born", "f8"),
        ("seen", "f8"),
        ("score", "f8"),
        ("evidence", "f8"),
        ("class_id", "f8"),
        ("classes", "f8", BALLOT),
        ("votes", "f8", BALLOT),
    ],
    align=True,
)

SCENE = np.dtype(
    [
        ("time", "f8"),
        ("count", "i8"),
        ("serials", "i8"),
        ("ids", "i8"),
        ("updates", "i8"),
        ("agility", "f8", 4),
        ("max_lost", "f8"),
        ("per_class", "?"),
    ],
    align=True,
)


@kernel
def track_box(track: Record) -> Box:
    """Return the corners of the track's estimate."""
    axes = track.axes
    width, height = max(axes[WIDTH].position, MIN_SIZE), max(axes[HEIGHT].position, MIN_SIZE)
    return corners(axes[X].position, axes[Y].position, width, height)
