"""The plots of an arm run."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from keepsight.arm.experiment import LABELS, Pair
from keepsight.arm.model import JOINTS, TIMESTEP
from keepsight.arm.result import PairResult
from keepsight.arm.simulate import Plan
from keepsight.runs.plots import BLUE, FAINT, GREEN, GREY, INK, RED, plain_log_ticks, plot

COLOURS = {"feedforward": RED, "pd": BLUE, "custom": GREEN}
FLOOR_DEG = 0.001
"""Smaller errors are drawn at this height, which a logarithmic axis can show."""

_POINTS = 2400

Curves = dict[str, np.ndarray]
"""For each controller, its `error_curve`."""


def plot_summary(path: Path, pairs: Sequence[PairResult]) -> None:
    """Each pair's RMS errors as dots joined by a line."""
    conditions = list(dict.fromkeys(pair.condition for pair in pairs))
    seeds = list(dict.fromkeys(pair.seed for pair in pairs))
    keys = [key for key in LABELS if key in pairs[0]]
    rows = np.add.outer(np.arange(len(conditions)), np.linspace(-0.35, 0.35, len(seeds) + 2)[1:-1]).ravel()
    errors = np.array([[pair[key].rms_deg for pair in pairs] for key in keys], float).clip(FLOOR_DEG)
    with plot(path, size=(9, 1.5 + 0.5 * len(conditions))) as (figure, (axes,)):
        axes.hlines(rows, np.fmin.reduce(errors), np.fmax.reduce(errors), GREY, linewidth=0.6)
        for order, (key, values) in enumerate(zip(keys, errors, strict=True)):
            axes.plot(values, rows, "o", color=COLOURS[key], markersize=6.5 - 1.5 * order)
            axes.plot(np.where(np.isnan(values), 360, np.nan), rows, "x", color=COLOURS[key])
        axes.set_yticks(range(len(conditions)), conditions)
        axes.set(xscale="log", xlim=(FLOOR_DEG / 1.5, 500), ylim=(len(conditions) - 0.5, -0.5))
        axes.set(
            xlabel=f"degrees ({FLOOR_DEG} stands for that or less, and × for diverged)", title="RMS error of each seed"
        )
        plain_log_ticks(axes.xaxis)
        _legend(figure, keys)


def plot_errors(path: Path, curves: Mapping[str, Sequence[Curves]], tolerance_deg: float) -> None:
    """Error over time, with a panel for each condition and a line for each seed."""
    shown = list(curves.items())
    columns = min(3, len(shown))
    with plot(path, -(-len(shown) // columns), columns, sharex=True, sharey=True) as (figure, panels):
        for axes, (condition, seeds) in zip(panels, shown, strict=False):
            for key, curve in (item for seed in seeds for item in seed.items()):
                axes.plot(curve[:, 0], curve[:, 1].clip(FLOOR_DEG), color=COLOURS[key], linewidth=0.8, alpha=0.7)
            axes.axhline(tolerance_deg, color=GREY, linestyle="--", linewidth=0.8)
            axes.set(title=condition, yscale="log", ylim=(FLOOR_DEG / 1.5, 500))
            plain_log_ticks(axes.yaxis)
        for axes in panels[len(shown) :]:
            axes.set_visible(False)
        figure.supxlabel("seconds", fontsize=9)
        figure.supylabel("worst joint's error in degrees (dashed: tolerance)", fontsize=9)
        _legend(figure, list(shown[0][1][0]))


def plot_tracking(path: Path, pair: Pair, plan: Plan) -> None:
    """One pair's angles beside the targets, with its pushes shaded."""
    every = max(1, len(plan.q) // _POINTS)
    times = np.arange(0, len(plan.q), every) * TIMESTEP
    with plot(path, 2, 2, sharex=True) as (figure, panels):
        for joint, axes in enumerate(panels):
            axes.plot(times, np.degrees(plan.q[::every, joint]), color=INK, linewidth=3.5, alpha=0.3)
            for key, rollout in pair.rollouts.items():
                axes.plot(times, np.degrees(rollout.q[::every, joint]), color=COLOURS[key], linewidth=1)
            for push in (push for push in pair.world.pushes if push.arm == joint // 2):
                axes.axvspan(push.start * TIMESTEP, push.stop * TIMESTEP, color=FAINT, zorder=0)
            axes.set_title(JOINTS[joint].replace("_", " "))
        figure.supxlabel(f"seconds ({pair.condition}, seed {pair.seed}; pushes are shaded)", fontsize=9)
        figure.supylabel("degrees", fontsize=9)
        _legend(figure, list(pair.rollouts), Line2D([], [], color=INK, linewidth=3.5, alpha=0.3, label="target"))


def _legend(figure: Figure, keys: Sequence[str], *more: Line2D) -> None:
    handles = [*(Line2D([], [], color=COLOURS[key], linewidth=2, label=LABELS[key]) for key in keys), *more]
    figure.legend(handles=handles, loc="outside upper right", ncols=len(handles))
