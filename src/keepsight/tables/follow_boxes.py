"""A single target's boxes as benchmarks keep them: one `x,y,w,h` line for each frame, in pixels from 1."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from keepsight.errors import InputError
from keepsight.tables.table import read_table

NO_BOX = "NaN,NaN,NaN,NaN\n"
_COLUMNS = (("x", "left"), ("y", "top"), ("w", "width"), ("h", "height"))


def read_boxes(path: Path) -> np.ndarray:
    """N x 4 boxes in pixels from 1, as in the file; NaN where a frame has none."""
    table = read_table(path, known=[name for names in _COLUMNS for name in names])
    if not len(table):
        raise InputError(f"{path} has no boxes: it needs one x,y,w,h line for each frame")
    if table.header:
        return table.numbers([table.require(*names) for names in _COLUMNS], missing=True)
    if table.width != 4:
        raise table.error(0, f"{table.width} values where x,y,w,h are 4: give one box a line, or name the columns")
    return table.numbers(range(4), missing=True)


def box_line(box: Sequence[float]) -> str:
    """The line for a box whose pixels count from 0."""
    return f"{box[0] + 1:.2f},{box[1] + 1:.2f},{box[2]:.2f},{box[3]:.2f}\n"


def has_box(boxes: np.ndarray) -> np.ndarray:
    """Which frames have a box: data sets mark the others with NaN or with a size of zero."""
    return np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > 0).all(axis=1)
