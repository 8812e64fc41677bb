"""`keepsight summary`."""

from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from keepsight.cli.common import Json, Overwrite, print_json, print_table, say

Fps = Annotated[float | None, Parameter(help="The frame rate of a file that has no times. 30 by default.")]
_MOST_ROWS = 40


def run(
    folder: Annotated[Path, Parameter(name="RUN")],
    /,
    *,
    zone: list[str] | None = None,
    line: list[str] | None = None,
    scale: str | None = None,
    anchor: Literal["centre", "bottom"] = "centre",
    fps: Fps = None,
    out: Path | None = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Time in view, distance, speed, zones and line crossings, as a table, a CSV file and a picture of the paths.

    Parameters
    ----------
    folder
        A run folder, or a tracker's result file.
    zone
        NAME=x,y,w,h or a polygon NAME=x1,y1,x2,y2,x3,y3..., in pixels. Repeat it for more zones.
    line
        NAME=x1,y1,x2,y2, in pixels. Repeat it for more lines.
    scale
        The length of one pixel, such as 0.5mm, or a known length, such as 250px=1.2m.
    anchor
        The point of a box that stands for the object. Use bottom for people and cars seen from the side.
    out
        The folder for summary.csv and summary.png. The run's own by default.
    """
    from keepsight.analysis.summary import summarize

    summary = summarize(
        folder,
        out,
        zones=zone or (),
        lines=line or (),
        scale=scale,
        anchor=anchor,
        fps=fps,
        overwrite=overwrite,
        write=True,
    )
    if json:
        print_json(summary)
    else:
        _show(summary)
    say(f"wrote {summary['csv']} and {summary['picture']}")


def _show(summary: dict[str, Any]) -> None:
    tracks, unit = summary["tracks"], summary["unit"]
    unnamed = [track for track in tracks if not track["name"]]
    longest = sorted(sorted(unnamed, key=lambda track: -track["in_view"])[:_MOST_ROWS], key=lambda track: track["id"])
    entries = [
        *((each["name"], each) for each in summary["individuals"]),
        *((f"{each['class']} #{each['id']}", each) for each in longest),
        (f"all {len(tracks)} tracks", summary["total"]),
    ]
    columns = {"first": "from, s", "last": "to, s", "in_view": "in view, s", "distance": f"distance, {unit}"}
    columns |= {"mean_speed": f"mean {unit}/s", "top_speed": f"top {unit}/s"}
    print_table(["who", *columns.values()], [[who, *(each[key] for key in columns)] for who, each in entries])
    total = summary["total"]
    places = [(group, name, key) for group in ("zones", "lines") for name in total[group] for key in total[group][name]]
    if places:
        rows = [[who, *(each[group][name][key] for group, name, key in places)] for who, each in entries]
        print_table(["who", *(f"{name}: {key}" for _, name, key in places)], rows, "\nZones and lines")
    if len(longest) < len(unnamed):
        say(f"Of {len(unnamed)} unnamed tracks, the {_MOST_ROWS} longest are shown; the CSV file has them all.")
