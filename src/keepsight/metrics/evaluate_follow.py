"""`keepsight eval follow` and `ks.evaluate_follow`."""

from collections.abc import Sequence
from pathlib import Path

from keepsight.errors import InputError, already_exists
from keepsight.metrics.folders import OTB, sequence_key
from keepsight.metrics.follow import Curves, combine, score
from keepsight.metrics.follow_attributes import read_attributes
from keepsight.metrics.options import FollowScoreOptions
from keepsight.metrics.results import FollowEvaluation, FollowScores
from keepsight.options import keywords
from keepsight.tables.follow_boxes import has_box, read_boxes
from keepsight.tables.framing import refuse_fractions

_PLOTS = ("precision.png", "success.png", "precision-attributes.png", "success-attributes.png")


@keywords(FollowScoreOptions)
def evaluate_follow(truth: str | Path, *results: str | Path, options: FollowScoreOptions) -> FollowEvaluation:
    """Score one tracker's results, or compare several on the sequences that all of them have."""
    plots, published = options.plots, options.published
    if not results:
        raise InputError("no results were given: name a folder of runs or of <name>.txt files after the ground truth")
    if plots and not options.overwrite and (taken := [name for name in _PLOTS if Path(plots, name).exists()]):
        raise already_exists(Path(plots, taken[0]), "--plots")
    true_files = OTB.truth(Path(truth))
    files = {label: OTB.results(path, true_files, options.partial) for label, path in _labelled(results).items()}
    names = [name for name in true_files if all(name in found for found in files.values())]
    if not names:
        raise InputError("the results have no sequence in common: score them one at a time")
    curves = {
        label: {name: _score(true_files[name], found[name], published) for name in names}
        for label, found in files.items()
    }
    groups = _groups(Path(options.attributes), names) if options.attributes else {}
    if plots:
        _plot(Path(plots), curves, names, groups)
    trackers = {label: _figures(each, groups) for label, each in curves.items()}
    left_out = len(true_files) - len(names)
    notes = [f"{left_out} of {len(true_files)} sequences have no results, and are left out"] if left_out else []
    first = next(iter(trackers.values()))
    return FollowEvaluation(**first, rule="published" if published else "visible", trackers=trackers, notes=notes)


def _labelled(results: Sequence[str | Path]) -> dict[str, Path]:
    short = {Path(path).resolve().name: Path(path) for path in results}
    return short if len(short) == len(results) else {str(path): Path(path) for path in results}


def _score(truth_file: Path, result_file: Path, published: bool) -> Curves:
    result_file = result_file / "boxes.txt" if result_file.is_dir() else result_file
    truth, boxes = read_boxes(truth_file), read_boxes(result_file)
    if not has_box(truth).any():
        raise InputError(f"{truth_file} has no frame with a target: give boxes as x,y,w,h with a size above 0")
    for file, own in ((truth_file, truth), (result_file, boxes)):
        refuse_fractions(file, own[has_box(own)])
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


def _figures(curves: dict[str, Curves], groups: dict[str, list[str]]) -> FollowScores:
    return FollowScores(
        combine(list(curves.values())).figures(len(curves)),
        {name: each.figures() for name, each in curves.items()},
        {title: combine([curves[name] for name in names]).figures(len(names)) for title, names in groups.items()},
    )


def _plot(folder: Path, curves: dict[str, dict[str, Curves]], names: list[str], groups: dict[str, list[str]]) -> None:
    from keepsight.metrics.follow_plots import plot_curves

    for suffix, shown in (("", {"All sequences": names}), ("-attributes", groups)):
        panels = {
            f"{title} ({len(group)})": {label: combine([each[n] for n in group]) for label, each in curves.items()}
            for title, group in shown.items()
        }
        for kind in ("precision", "success") if panels else ():
            plot_curves(folder / f"{kind}{suffix}.png", kind, panels)
