"""A plot for each of the lab's experiments. Error bars and bands are one standard deviation over the seeds."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.colors import to_rgb

from keepsight.lab.flow.dense import DENSE_METHODS
from keepsight.lab.flow.draw import draw_field
from keepsight.lab.trials import MISSED, UNLABELLED, Findings, Row
from keepsight.runs.plots import COLOURS, FAINT, GREY, INK, plot
from keepsight.types import Array
from keepsight.video.draw import PALETTE

Label = Callable[[Row], str]


def gaps(found: Findings, path: Path) -> None:
    with plot(path, 1, 1, (9, 5.6)) as (figure, axes):
        axes[0].remove()
        grid = figure.subplot_mosaic([["bars"] * 3, list(found.pictures)], height_ratios=[2.2, 1])
        _bars(grid["bars"], found.rows, _detector, _setting("max_age"), "Switches by detector and max_age")
        for name, strip in found.pictures.items():
            _strip(grid[name], strip, f"Ids of each ball: {name}")
        figure.supxlabel("One colour is one id. Grey: the detector missed the ball. White: no id yet.", size=9)


def motion(found: Findings, path: Path) -> None:
    with plot(path, size=(9, 3.4)) as (_, axes):
        _bars(axes[0], found.rows, _detector, _setting("motion"), "Switches by detector and motion model")


def assignment(found: Findings, path: Path) -> None:
    with plot(path, size=(9, 3.4)) as (_, axes):
        title = "Switches by assignment"
        _bars(axes[0], found.rows, lambda row: f"{row['balls']} balls\n{_detector(row)}", _setting("assignment"), title)


def appearance(found: Findings, path: Path) -> None:
    with plot(path, size=(9, 3.4)) as (_, axes):
        _bars(axes[0], found.rows, _setting("looks"), _setting("tracker"), "Switches by the balls' appearance")


def speed(found: Findings, path: Path) -> None:
    with plot(path, size=(9, 3.6)) as (_, axes):
        _curves(axes[0], found.rows, "speed", "switches", _setting("motion"))
        axes[0].set(title="Switches by speed and motion model", xlabel="pixels a frame", ylabel="switches")


def mota(found: Findings, path: Path) -> None:
    rows = [row for row in found.rows if row["false_boxes"] == found.rows[0]["false_boxes"]]
    with plot(path, 1, 2, (9, 3.4)) as (_, (terms, total)):
        names, below = [_age(row) for row in rows], np.zeros(len(rows))
        for term in ("missed", "false", "switches"):
            terms.bar(names, [row[term] for row in rows], 0.7, below, label=term)
            below = below + [row[term] for row in rows]
        terms.set(title="The three terms of MOTA", xlabel="max_age", ylabel="errors in a scene")
        terms.legend(ncols=3, loc="upper center")
        terms.margins(y=0.18)
        for false_boxes, group in _groups(found.rows, _setting("false_boxes")).items():
            values, spreads = ([row[key] for row in group] for key in ("mota", "mota_sd"))
            total.errorbar([_age(row) for row in group], values, spreads, fmt="o", label=f"{false_boxes} a frame")
        total.axhline(0, color=GREY, linewidth=0.8)
        total.set(title="MOTA, with and without false detections", xlabel="max_age")
        total.legend()


def purity(found: Findings, path: Path) -> None:
    with plot(path, 1, 2, (9, 3)) as (_, (strips, curve)):
        _strip(strips, np.hstack(list(found.pictures.values())), "One ball, one gap, one switch")
        strips.set_yticks(range(len(found.pictures)), list(found.pictures))
        strips.set_ylabel("")
        _curves(curve, found.rows, "gap_frame", "purity", _setting("max_age"))
        curve.set(title="Purity by the place of the gap", xlabel="frame of the gap", ylim=(0, 1.05))


def flow(found: Findings, path: Path) -> None:
    shifted = [row | {"length": np.hypot(row["dx"], row["dy"])} for row in found.rows if row["subject"] == "picture"]
    with plot(path, 1, 1, (9, 5.6)) as (figure, axes):
        axes[0].remove()
        panels = {f"{method}\n{name}": (name, method) for method in DENSE_METHODS for name in found.pictures}
        grid = figure.subplot_mosaic([["error"] * len(panels), list(panels)])
        answered = [row for row in shifted if row["error"] is not None]
        _curves(grid["error"], answered, "length", "error", _setting("method"))
        grid["error"].set(title="Error of flow on a shifted picture", xlabel="true shift, pixels", ylabel="pixels")
        for title, (name, method) in panels.items():
            before, after = found.pictures[name]
            middle = (slice(len(before) // 2 - 32, len(before) // 2 + 32),) * 2
            image = cv2.cvtColor(cv2.resize(before[middle], (320, 320)), cv2.COLOR_GRAY2BGR)
            arrows = draw_field(image, DENSE_METHODS[method](before, after)[middle], "arrows", 1, 1)
            grid[title].imshow(arrows[..., ::-1])
            grid[title].set_title(title)
            grid[title].axis("off")
        figure.supxlabel("The ball moves by (3, 2). Pink: the equations have no single answer.", size=9)


def drift(found: Findings, path: Path) -> None:
    with plot(path, 1, 2, (9, 3.4), sharey=True) as (_, axes):
        for key, errors in found.pictures.items():
            scene, method = key.split("/")
            panel, frames = axes[int(scene == "alone")], np.arange(errors.shape[1])
            mean, spread = errors.mean(axis=0), errors.std(axis=0)
            (line,) = panel.plot(frames, mean, label=method)
            panel.fill_between(frames, (mean - spread).clip(0), mean + spread, color=line.get_color(), alpha=0.12, lw=0)
            panel.set(title=f"Error of a box on a ball {scene}", xlabel="steps")
            panel.legend(loc="upper left")
        axes[0].set_ylabel("pixels")


def _detector(row: Row) -> str:
    return f"jitter {row['jitter']:g} px\n{row['miss_rate']:.0%} missed"


def _setting(name: str) -> Label:
    def label(row: Row) -> str:
        value = "default" if row[name] is None else row[name]
        if value == "default":
            return "default tracker"
        return f"max_age {value}" if name == "max_age" else f"{value:g}" if isinstance(value, float) else value

    return label


def _age(row: Row) -> str:
    return "default" if row["max_age"] is None else str(row["max_age"])


def _groups(rows: list[Row], label: Label) -> dict[str, list[Row]]:
    return {name: [row for row in rows if label(row) == name] for name in dict.fromkeys(map(label, rows))}


def _colour(index: int, name: str) -> str:
    return INK if name == "default tracker" else COLOURS[index % len(COLOURS)]


def _bars(panel: Any, rows: list[Row], group: Label, series: Label, title: str) -> None:
    bars = _groups(rows, series)
    width = 0.8 / len(bars)
    for index, (name, each) in enumerate(bars.items()):
        places = np.arange(len(each)) + (index - (len(bars) - 1) / 2) * width
        values, spreads = ([row[key] for row in each] for key in ("switches", "switches_sd"))
        panel.bar(places, values, width, yerr=spreads, label=name, color=_colour(index, name), ecolor=GREY)
    names = list(_groups(rows, group))
    panel.set_xticks(range(len(names)), names)
    panel.set(title=title, ylabel="switches", ylim=(0, 1.2 * max(1, *(r["switches"] + r["switches_sd"] for r in rows))))
    panel.grid(False, axis="x")
    panel.legend(ncols=len(bars), loc="upper left")


def _curves(panel: Any, rows: list[Row], x: str, y: str, series: Label) -> None:
    for index, (name, each) in enumerate(_groups(rows, series).items()):
        xs, ys, spreads = ([row[key] for row in each] for key in (x, y, f"{y}_sd"))
        panel.errorbar(xs, ys, spreads, marker="o", ms=4, elinewidth=0.7, label=name, color=_colour(index, name))
    panel.legend()


def _strip(panel: Any, strip: Array, title: str) -> None:
    """Each of a ball's ids takes the next colour, so that every switch shows."""
    image = np.ones((*strip.T.shape, 3))
    for ball, ids in enumerate(strip.T):
        for place, track in enumerate(dict.fromkeys(ids[ids > UNLABELLED].tolist())):
            image[ball, ids == track] = to_rgb(PALETTE[(ball + place) % len(PALETTE)])
    image[strip.T == MISSED] = to_rgb(GREY)
    panel.imshow(image, aspect="auto", interpolation="nearest", extent=(0.5, len(strip) + 0.5, len(image) - 0.5, -0.5))
    panel.hlines(np.arange(len(image) - 1) + 0.5, 0.5, len(strip) + 0.5, color=FAINT, linewidth=min(2, 20 / len(image)))
    panel.set(title=title, xlabel="frame", ylabel="ball", yticks=[])
    panel.grid(False)
