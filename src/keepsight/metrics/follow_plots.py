"""Precision and success plots of one-pass evaluation."""

import math
from collections.abc import Mapping
from pathlib import Path

from matplotlib.axes import Axes

from keepsight.metrics.follow import DISTANCES, OVERLAPS, Curves
from keepsight.runs.plots import COLOURS, plot

Panels = Mapping[str, Mapping[str, Curves]]
"""Each tracker's curves, by the title of a panel."""


def plot_curves(path: Path, kind: str, panels: Panels) -> None:
    """Save the "precision" or "success" curves, with a panel for each group of sequences."""
    columns = min(len(panels), 4)
    rows = math.ceil(len(panels) / columns)
    with plot(path, rows, columns, size=(6, 4.5) if len(panels) == 1 else (3.4 * columns, 2.8 * rows)) as (_, axes):
        for panel, (title, trackers) in zip(axes, panels.items(), strict=False):
            _draw(panel, kind, trackers)
            panel.set_title(title)
        for unused in axes[len(panels) :]:
            unused.set_visible(False)


def _draw(panel: Axes, kind: str, trackers: Mapping[str, Curves]) -> None:
    precision = kind == "precision"
    thresholds, figure = (DISTANCES, "precision") if precision else (OVERLAPS, "auc")
    ranked = sorted(enumerate(trackers.items()), key=lambda item: -item[1][1].figures()[figure])
    lines, labels = [], []
    for index, (name, curves) in ranked:
        dashes, colour = divmod(index, len(COLOURS))
        lines += panel.plot(thresholds, getattr(curves, kind), ("-", "--", ":")[dashes % 3], color=COLOURS[colour])
        labels.append(f"{name} [{curves.figures()[figure]:.3f}]")
    panel.set(xlim=(0, thresholds[-1]), ylim=(0, 1), ylabel=kind)
    panel.set_xlabel("centre error threshold (px)" if precision else "IoU threshold")
    panel.legend(lines, labels, title="at 20 px" if precision else "AUC", loc=4 if precision else 3)
