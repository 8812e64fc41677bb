"""`keepsight export`."""

from keepsight.analysis.options import ExportOptions
from keepsight.cli.common import Flags, Json, print_json, say
from keepsight.cli.summary import Tracks

_USUAL = ExportOptions()


def run(tracks: Tracks, /, *, options: Flags[ExportOptions] = _USUAL, json: Json = False) -> None:
    """Convert a run's tracks to another tool's format."""
    from keepsight.analysis.export import export

    say(f"wrote {(path := export(tracks, **vars(options)))}")
    if json:
        print_json({"file": path})
