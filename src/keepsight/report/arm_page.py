"""The arm page: the paired table and the plots."""

from typing import Any

from keepsight.formats.run import Run
from keepsight.report.html import data_url
from keepsight.report.pages import videos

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
