"""`keepsight eval follow`."""

from pathlib import Path

import keepsight as ks
from keepsight.cli.common import Flags, Json, print_json, print_table, say
from keepsight.metrics.options import FollowScoreOptions
from keepsight.metrics.results import FollowFigures

_HEADER = ("precision at 20 px", "success AUC", "success at 0.5", "frames")


def run(
    truth: Path, /, *results: Path, options: Flags[FollowScoreOptions] = FollowScoreOptions(), json: Json = False
) -> None:
    """Score a followed target against ground truth: precision, success and AUC in one pass.

    Parameters
    ----------
    truth
        A file of true boxes, a sequence, or a data set in the OTB, UAV123 or DTB70 layout.
    results
        A file of boxes, a run folder, or a folder of either, named as the sequences are. Several are compared.
    """
    scores = ks.evaluate_follow(truth, *results, **vars(options))
    for note in scores.notes:
        say(note)
    if json:
        return print_json(scores)
    for label, tracker in scores.trackers.items():
        _table("sequence", tracker.sequences, label)
        if tracker.attributes:
            _table("attribute", {f"{name} ({x.sequences})": x for name, x in tracker.attributes.items()}, " ")
        print()
    rule = "count as precise" if options.published else "are left out"
    combined = {label: tracker.combined for label, tracker in scores.trackers.items()}
    _table("results", combined, f"Mean over the sequences (frames with no target {rule})")


def _table(kind: str, figures: dict[str, FollowFigures], title: str) -> None:
    rows = [(name, f"{x.precision:.3f}", f"{x.auc:.3f}", f"{x.success:.3f}", x.frames) for name, x in figures.items()]
    print_table((kind, *_HEADER), rows, title)
