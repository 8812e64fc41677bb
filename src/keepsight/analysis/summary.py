"""`keepsight summary`: time in view, distance, speed, zones and line crossings, for each track and individual."""

import itertools
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.analysis.paths import Path as TrackPath
from keepsight.analysis.paths import directions, trace
from keepsight.analysis.recorded import Recorded, open_recorded
from keepsight.analysis.regions import Regions, parse_regions, parse_scale
from keepsight.errors import InputError, unknown_choice
from keepsight.runs.run import Run
from keepsight.tables.table import write_table
from keepsight.types import Array, Image, class_name

ANCHORS = ("centre", "bottom")
Entry = dict[str, Any]


def summarize(
    run: str | Path | Run,
    out: str | Path | None = None,
    *,
    zones: Regions = (),
    lines: Regions = (),
    scale: str | float | None = None,
    anchor: str = "centre",
    fps: float | None = None,
    overwrite: bool = False,
    write: bool = False,
) -> dict[str, Any]:
    """Return ``{"unit", "tracks", "individuals", "total"}`` for a run or a result file.

    `zones` and `lines` map names to pixels: x, y, w, h or a polygon's corners, and a line's two ends. `scale` is a
    pixel's length. With `out`, or with `write` for the run's own folder, a CSV file and a picture are saved too.
    """
    if anchor not in ANCHORS:
        raise unknown_choice("anchor", anchor, ANCHORS)
    areas, gates, (factor, unit) = parse_regions(zones, "zone"), parse_regions(lines, "line"), parse_scale(scale)
    recorded = open_recorded(run, fps)
    tracks, paths = [], []
    for rows in recorded.each_track():
        paths.append(trace(rows, recorded.period, anchor))
        tracks.append(_identify(rows, recorded) | _measure(paths[-1], factor, areas, gates))
    named = {name: [track for track in tracks if track["name"] == name] for name in recorded.tracks.names}
    individuals = [{"name": name, **_add_up(own, areas, gates)} for name, own in sorted(named.items()) if own]
    summary: Entry = {
        "unit": unit,
        "tracks": tracks,
        "individuals": individuals,
        "total": _add_up(tracks, areas, gates),
    }
    if out is not None or write:
        from keepsight.analysis.paths_plot import plot_paths

        table = _save_table(Path(out or recorded.folder), f"{recorded.prefix}summary", summary, overwrite)
        picture = table.with_suffix(".png")
        routes = [(track["id"], track["name"], path.route) for track, path in zip(tracks, paths, strict=True)]
        plot_paths(picture, recorded.name, routes, areas, gates, recorded.size, _first_frame(recorded))
        summary |= {"csv": table, "picture": picture}
    return summary


def flatten(entry: Entry, unit: str) -> Entry:
    """An entry with one level of keys that carry their units, as the CSV file's columns do."""
    units = {"first": "s", "last": "s", "in_view": "s", "distance": unit}
    units |= dict.fromkeys(("mean_speed", "top_speed"), f"{unit}_per_s")
    flat = {f"{key}_{units[key]}" if key in units else key: v for key, v in entry.items() if not isinstance(v, dict)}
    for name, zone in entry["zones"].items():
        flat |= {f"in_{name}_zone_s": zone["seconds"], f"in_{name}_zone_visits": zone["visits"]}
    return flat | {f"over_{name}_{way}": count for name, ways in entry["lines"].items() for way, count in ways.items()}


def _identify(rows: Array, recorded: Recorded) -> Entry:
    """An online run may change its mind about a track, so the most frequent class and name stand."""

    def usual(values: Array) -> int:
        distinct, counts = np.unique(values, return_counts=True)
        return int(distinct[counts.argmax()])

    names = rows["name"][rows["name"] >= 0]
    name = recorded.tracks.names[usual(names)] if len(names) else None
    return {
        "id": int(rows["id"][0]),
        "class": class_name(recorded.tracks.classes, usual(rows["class_id"])),
        "name": name,
    }


def _measure(path: TrackPath, factor: float, zones: dict[str, Array], lines: dict[str, Array]) -> Entry:
    first, last, distance = float(path.times[0]), float(path.times[-1]), factor * path.distance
    mean_speed = distance / (last - first) if last > first else 0.0
    return {
        "first": first,
        "last": last,
        "in_view": float(path.shown.sum()),
        "distance": distance,
        "mean_speed": mean_speed,
        "top_speed": max(factor * path.top_speed, mean_speed),
        "zones": {
            name: dict(zip(("seconds", "visits"), path.visit(zone), strict=True)) for name, zone in zones.items()
        },
        "lines": {name: path.crossings(line) for name, line in lines.items()},
    }


def _add_up(tracks: list[Entry], zones: dict[str, Array], lines: dict[str, Array]) -> Entry:
    def sums(group: str, name: str, keys: tuple[str, str]) -> Entry:
        return {key: sum(track[group][name][key] for track in tracks) for key in keys}

    distance = float(sum(track["distance"] for track in tracks))
    seconds = sum(track["last"] - track["first"] for track in tracks)
    return {
        "tracks": len(tracks),
        "first": min((track["first"] for track in tracks), default=None),
        "last": max((track["last"] for track in tracks), default=None),
        "in_view": float(sum(track["in_view"] for track in tracks)),
        "distance": distance,
        "mean_speed": distance / seconds if seconds else 0.0,
        "top_speed": max((track["top_speed"] for track in tracks), default=0.0),
        "zones": {name: sums("zones", name, ("seconds", "visits")) for name in zones},
        "lines": {name: sums("lines", name, directions(line)) for name, line in lines.items()},
    }


def _save_table(folder: Path, stem: str, summary: dict[str, Any], overwrite: bool) -> Path:
    """Write STEM.csv, or STEM-2.csv and so on where that name holds a different summary."""
    total = flatten(summary["total"], summary["unit"])
    header = ["id", "class", "name", *list(total)[1:]]
    entries = (flatten(track, summary["unit"]).values() for track in summary["tracks"])
    rows = [[round(value, 4) if isinstance(value, float) else value for value in entry] for entry in entries]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        write_table(draft := Path(scratch) / "summary.csv", header, rows)
        options = (folder / f"{stem}{f'-{n}' * (n > 1)}.csv" for n in itertools.count(1))
        return draft.replace(next(path for path in options if overwrite or _is_free(path, draft)))


def _is_free(path: Path, draft: Path) -> bool:
    return path.read_bytes() == draft.read_bytes() if path.exists() else not path.with_suffix(".png").exists()


def _first_frame(recorded: Recorded) -> Image | None:
    """A picture to draw the paths on, if the run had pixels and they are still there."""
    if recorded.source is None or recorded.size is None:
        return None
    from keepsight.video.frame import fit
    from keepsight.video.reader import VideoReader

    try:
        frame = next(VideoReader(recorded.source, quiet=True).frames())
    except InputError:
        return None
    return frame.scaled(fit(frame.size, 1280))
