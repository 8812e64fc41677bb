"""The arm page: the paired table and the plots."""

from typing import Any

from keepsight.runs.html import data_url
from keepsight.runs.pages import videos
from keepsight.runs.run import Run

_PLOTS = {
    "summary.png": "Error in each condition",
    "errors.png": "Error over time",
    "tracking.png": "Each joint against its target",
}


def describe(run: Run) -> dict[str, Any]:
    """The values for arm.html."""
    from keepsight.arm.experiment import LABELS

    own, conditions = videos(run), run.result["conditions"]
    return {
        "player": own and {"videos": own, "start": 0, "end": 0},
        "controllers": {key: label for key, label in LABELS.items() if key in conditions[0]},
        "plots": [
            (title, data_url(path.read_bytes(), "png"))
            for name, title in _PLOTS.items()
            if (path := run.folder / name).exists()
        ],
    }
