"""`keepsight eval follow`."""

from pathlib import Path
from typing import Any

from keepsight.cli.common import Json, Overwrite, print_json, print_table, say

_HEADER = ("precision at 20 px", "success AUC", "success at 0.5", "frames")


def run(
    truth: Path,
    /,
    *results: Path,
    published: bool = False,
    attributes: Path | None = None,
    plots: Path | None = None,
    partial: bool = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Score a followed target against ground truth: precision, success and AUC in one pass.

    Parameters
    ----------
    truth
        A file of true boxes, a sequence, or a data set in the OTB, UAV123 or DTB70 layout.
    results
        A file of boxes, a run folder, or a folder of either, named as the sequences are. Several are compared.
    published
        Use the rule of published tables: frames with no target count as precise. By default they are left out.
    attributes
        A table with a 'sequence' column and a 0 or 1 column for each attribute.
    plots
        A folder for the precision and success plots.
    partial
        Skip sequences that have no results.
    """
    from keepsight.metrics.evaluate_follow import evaluate_follow

    scores = evaluate_follow(
        truth, *results, published=published, attributes=attributes, partial=partial, plots=plots, overwrite=overwrite
    )
    for note in scores["notes"]:
        say(note)
    if json:
        return print_json(scores)
    for label, tracker in scores["trackers"].items():
        _table("sequence", tracker["sequences"], label)
        if tracker["attributes"]:
            _table("attribute", {f"{name} ({x['sequences']})": x for name, x in tracker["attributes"].items()}, " ")
        print()
    rule = "count as precise" if published else "are left out"
    combined = {label: tracker["combined"] for label, tracker in scores["trackers"].items()}
    _table("results", combined, f"Mean over the sequences (frames with no target {rule})")


def _table(kind: str, figures: dict[str, Any], title: str) -> None:
    shares = ("precision", "auc", "success")
    rows = [(name, *(f"{each[key]:.3f}" for key in shares), each["frames"]) for name, each in figures.items()]
    print_table((kind, *_HEADER), rows, title)
