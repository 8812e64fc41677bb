"""`keepsight eval follow` and `ks.evaluate_follow`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from keepsight.errors import InputError, already_exists
from keepsight.metrics.follow import Curves, combine, score
from keepsight.metrics.follow_attributes import read_attributes
from keepsight.metrics.follow_folders import find_results, find_truth, sequence_key
from keepsight.tables.follow_boxes import has_box, read_boxes

_PLOTS = ("precision.png", "success.png", "precision-attributes.png", "success-attributes.png")


def evaluate_follow(
    truth: str | Path,
    *results: str | Path,
    published: bool = False,
    attributes: str | Path | None = None,
    partial: bool = False,
    plots: str | Path | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Score one tracker's results, or compare several on the sequences that all of them have.

    Returns the first one's `combined`, `sequences` and `attributes` figures, as shares from 0 to 1, and the same for
    each of them under `trackers`. With `plots`, the precision and success plots are saved in that folder.
    """
    if not results:
        raise InputError("no results were given: name a folder of runs or of <name>.txt files after the ground truth")
    if plots and not overwrite and (taken := [name for name in _PLOTS if Path(plots, name).exists()]):
        raise already_exists(Path(plots, taken[0]), "--plots")
    true_files = find_truth(Path(truth))
    files = {label: find_results(path, list(true_files), partial) for label, path in _labelled(results).items()}
    names = [name for name in true_files if all(name in found for found in files.values())]
    if not names:
        raise InputError("the results have no sequence in common: score them one at a time")
    curves = {
        label: {name: _score(true_files[name], found[name], published) for name in names}
        for label, found in files.items()
    }
    groups = _groups(Path(attributes), names) if attributes else {}
    if plots:
        _plot(Path(plots), curves, names, groups)
    trackers = {label: _figures(each, groups) for label, each in curves.items()}
    left_out = len(true_files) - len(names)
    return {
        "rule": "published" if published else "visible",
        **next(iter(trackers.values())),
        "trackers": trackers,
        "notes": [f"{left_out} of {len(true_files)} sequences have no results, and are left out"] if left_out else [],
    }


def _labelled(results: Sequence[str | Path]) -> dict[str, Path]:
    short = {Path(path).resolve().name: Path(path) for path in results}
    return short if len(short) == len(results) else {str(path): Path(path) for path in results}


def _score(truth_file: Path, result_file: Path, published: bool) -> Curves:
    truth, boxes = read_boxes(truth_file), read_boxes(result_file)
    if not has_box(truth).any():
        raise InputError(f"{truth_file} has no frame with a target: give boxes as x,y,w,h with a size above 0")
    if len(boxes) != len(truth):
        raise InputError(
            f"{result_file} has {len(boxes)} boxes and {truth_file} has {len(truth)}: "
            "both need a line for each frame, with NaN,NaN,NaN,NaN where there is no box"
        )
    return score(boxes, truth, published)


def _groups(table: Path, names: list[str]) -> dict[str, list[str]]:
    members = read_attributes(table)
    groups = {attribute: [name for name in names if sequence_key(name) in keys] for attribute, keys in members.items()}
    if not any(groups.values()):
        raise InputError(f"{table} gives none of the scored sequences an attribute: use their names, like {names[0]}")
    return {attribute: group for attribute, group in groups.items() if group}


def _figures(curves: dict[str, Curves], groups: dict[str, list[str]]) -> dict[str, Any]:
    def mean(names: list[str]) -> dict[str, float]:
        return {**combine([curves[name] for name in names]).figures(), "sequences": len(names)}

    return {
        "combined": mean(list(curves)),
        "sequences": {name: each.figures() for name, each in curves.items()},
        "attributes": {attribute: mean(names) for attribute, names in groups.items()},
    }


def _plot(folder: Path, curves: dict[str, dict[str, Curves]], names: list[str], groups: dict[str, list[str]]) -> None:
    from keepsight.metrics.follow_plots import plot_curves

    for suffix, shown in (("", {"All sequences": names}), ("-attributes", groups)):
        panels = {
            f"{title} ({len(group)})": {label: combine([each[n] for n in group]) for label, each in curves.items()}
            for title, group in shown.items()
        }
        for kind in ("precision", "success") if panels else ():
            plot_curves(folder / f"{kind}{suffix}.png", kind, panels)
