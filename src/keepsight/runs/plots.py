"""The one look of every plot. Figures are built without pyplot, so no display or global state is involved."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from keepsight.files import atomic_path

# Okabe and Ito's palette, which people with colour blindness can tell apart.
BLUE, RED, GREEN, PURPLE, ORANGE, SKY = COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
INK, GREY, FAINT = "#1f2430", "#6b7280", "#e5e7eb"

STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.grid": True,
    "axes.labelcolor": INK,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "figure.dpi": 110,
    "font.size": 9,
    "grid.color": FAINT,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "text.color": INK,
    "text.parse_math": False,  # a dollar sign in a user's name is text
    "xtick.color": GREY,
    "ytick.color": GREY,
}


@contextmanager
def plot(
    path: Path, rows: int = 1, columns: int = 1, size: tuple[float, float] | None = None, **subplots: Any
) -> Iterator[tuple[Figure, np.ndarray]]:
    """Yield a figure and its axes as a flat array, in reading order, then save it as a PNG, atomically.

    `size` is width and height in inches; other arguments, such as `sharex`, go to `Figure.subplots`.
    Logarithmic axes need `plain_log_ticks`.
    """
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=size or (min(4.5 + 3 * columns, 12), 1 + 2.4 * rows), layout="constrained")
        yield figure, figure.subplots(rows, columns, squeeze=False, **subplots).ravel()
        with atomic_path(path) as temporary:
            figure.savefig(
                temporary, format="png", metadata={"Software": None}, pil_kwargs={"compress_level": 2}
            )  # the usual 6 takes twice as long


def plain_log_ticks(axis: Axis) -> None:
    """Label a logarithmic axis 0.01, 0.1, 1: its usual labels are formulas, which this style shows as text."""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(NullFormatter())
