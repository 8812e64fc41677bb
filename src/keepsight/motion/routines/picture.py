"""A picture of a routine: its steps as stick figures."""

import textwrap
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keepsight.motion.routines.body import MOVERS, STANDING
from keepsight.motion.routines.routine import Routine, Step
from keepsight.runs.plots import BLUE, GREY, INK, RED, plot

MAX_DRAWN, COLUMNS = 36, 6


def draw_steps(path: Path, routine: Routine) -> None:
    """A PNG with each step's target pose. Active limbs are coloured, and dotted where they start."""
    steps = routine.steps[:MAX_DRAWN]
    columns = min(len(steps), COLUMNS)
    rows = -(-len(steps) // columns)
    with plot(path, rows, columns, size=(max(1.9 * columns, 4), 2.7 * rows + 0.5)) as (figure, axes):
        more = f" (the first {MAX_DRAWN} of {len(routine.steps)} steps)" if len(routine.steps) > MAX_DRAWN else ""
        figure.suptitle(routine.name + more, fontweight="bold")
        for panel in axes:
            panel.set(xlim=(-1.6, 1.6), ylim=(-1.95, 2.1), aspect="equal")
            panel.axis("off")
        for number, (step, panel) in enumerate(zip(steps, axes, strict=False), 1):
            panel.set_title(textwrap.fill(f"{number}. {step.name}", 22, max_lines=3), loc="center", fontsize=9)
            for line, style in _figure(step, 0.5 if routine.view is None else routine.view):
                panel.plot(*line.T, solid_capstyle="round", **style)
            hold = f", hold {step.hold:g} s" if step.hold else ""
            panel.text(0, -1.9, f"{step.seconds:.1f} s{hold}{', and back' * step.returns}", ha="center", color=GREY)


def _figure(step: Step, width: float) -> Iterator[tuple[np.ndarray, dict[str, object]]]:
    """The lines of a stick figure, with their styles."""
    start, target, _, active = step.shape
    hips = np.array([(0.3 * width, 0), (-0.3 * width, 0)])
    trunk = np.where(np.isnan(target[8:]), STANDING[8:], target[8:]).mean(axis=0)
    shoulders = trunk + np.array([(width / 2, 0), (-width / 2, 0)])
    yield np.array([*shoulders, *hips[::-1], shoulders[0]]), {"color": RED if active[8:].any() else INK, "lw": 2}
    yield 1.3 * trunk[None], {"color": INK, "marker": "o", "ms": 13}
    for limb, root in enumerate([*shoulders, *hips]):
        joints = slice(2 * limb, 2 * limb + 2)
        colour = INK if not active[joints].any() else RED if MOVERS[2 * limb].startswith("left") else BLUE
        for pose, style in ((start, {"ls": ":", "lw": 1.5}), (target, {"lw": 2 if colour == INK else 3})):
            line = np.array([root, *(root + pose[joints])])
            yield line[np.isfinite(line[:, 0])], {"color": colour, **style}
