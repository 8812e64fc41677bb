"""`keepsight summary` and `keepsight export`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import keepsight as ks
from keepsight.analysis.options import ExportOptions, SummaryOptions
from keepsight.analysis.results import Summary
from keepsight.cli.common import Flags, Json, print_json, print_table, say

Tracks = Annotated[Path, Parameter(name="RUN", help="A run folder, or a tracker's result file.")]
_MOST_ROWS = 40


def run(tracks: Tracks, /, *, options: Flags[SummaryOptions] = SummaryOptions(), json: Json = False) -> None:
    """Time in view, distance, speed, zones and line crossings, as a table, a CSV file and a picture of the paths."""
    summary = ks.summarize(tracks, **vars(replace(options, write=True)))
    print_json(summary) if json else _show(summary)
    say(f"wrote {summary.csv} and {summary.picture}")


def export(tracks: Tracks, /, *, options: Flags[ExportOptions] = ExportOptions(), json: Json = False) -> None:
    """Convert a run's tracks to another tool's format."""
    say(f"wrote {(path := ks.export(tracks, **vars(options)))}")
    if json:
        print_json({"file": path})


def _show(summary: Summary) -> None:
    unit, total, unnamed = summary.unit, summary.total, [track for track in summary.tracks if not track.name]
    longest = sorted(sorted(unnamed, key=lambda track: -track.in_view)[:_MOST_ROWS], key=lambda track: track.id)
    entries = [
        *((each.name, each) for each in summary.individuals),
        *((f"{each.class_} #{each.id}", each) for each in longest),
        (f"all {total.tracks} tracks", total),
    ]
    rows = [[who, e.first, e.last, e.in_view, e.distance, e.mean_speed, e.top_speed] for who, e in entries]
    print_table(("who", "from, s", "to, s", "in view, s", f"distance, {unit}", f"mean {unit}/s", f"top {unit}/s"), rows)
    places = [(group, name, key) for group in ("zones", "lines") for name in total[group] for key in total[group][name]]
    if places:
        rows = [[who, *(each[group][name][key] for group, name, key in places)] for who, each in entries]
        print_table(["who", *(f"{name}: {key}" for _, name, key in places)], rows, "\nZones and lines")
    if len(longest) < len(unnamed):
        say(f"Of {len(unnamed)} unnamed tracks, the {_MOST_ROWS} longest are shown; the CSV file has them all.")
