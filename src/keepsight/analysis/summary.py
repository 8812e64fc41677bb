"""`keepsight summary`: time in view, distance, speed, zones and line crossings, for each track and individual."""

import itertools
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mode

import numpy as np

from keepsight.analysis.crossings import count_crossings, count_visits, directions
from keepsight.analysis.options import SummaryOptions
from keepsight.analysis.paths import Tracer, Trajectory
from keepsight.analysis.recorded import open_recorded
from keepsight.analysis.regions import Regions, parse_regions, parse_scale
from keepsight.analysis.results import GroupSummary, Measures, Summary, TrackSummary, ZoneVisits
from keepsight.options import keywords
from keepsight.runs.run import Run
from keepsight.tables.table import write_table
from keepsight.types import Array, class_name


@keywords(SummaryOptions)
def summarize(run: str | Path | Run, options: SummaryOptions) -> Summary:
    """Measure each track of a run or a result file. `zones` and `lines` may also map names to their numbers."""
    zones, lines = parse_regions(options.zones, "zone"), parse_regions(options.lines, "line")
    (scale, unit), recorded = parse_scale(options.scale), open_recorded(run, options.fps, options)
    (all_rows, classes, names), tracks, routes = recorded.tracks, [], []
    tracer = Tracer(all_rows, recorded.period, recorded.size, options.anchor, recorded.cuts)
    by_name: dict[str | None, list[Measures]] = defaultdict(list)
    for rows in recorded.each_track():
        # An online run may change its mind about a track, so the most frequent class and name stand.
        kind, name = class_name(classes, _usual(rows["class_id"])), names[_usual(rows["name"][rows["name"] >= 0])]
        track, paths = int(rows["id"][0]), tracer.paths(rows)
        parts = [_measure(path, scale, zones, lines) for path in paths]
        tracks.append(TrackSummary(**_add_up(parts, zones, lines), id=track, class_=kind, name=name))
        by_name[name] += parts
        routes += [(track, name, path.route) for path in paths]
    counts, everybody = Counter(track.name for track in tracks), [part for own in by_name.values() for part in own]
    named = sorted(filter(None, counts))
    individuals = [GroupSummary(**_add_up(by_name[n], zones, lines), tracks=counts[n], name=n) for n in named]
    summary = Summary(unit, tracks, individuals, GroupSummary(**_add_up(everybody, zones, lines), tracks=len(tracks)))
    if options.out is None and not options.write:
        return summary
    from keepsight.analysis.paths_plot import plot_paths

    table = _save_table(Path(options.out or recorded.folder), f"{recorded.prefix}summary", summary, options.overwrite)
    plot_paths(table.with_suffix(".png"), recorded, routes, zones, lines)
    recorded.note(table, table.with_suffix(".png"))
    return replace(summary, csv=table, picture=table.with_suffix(".png"))


def _usual(indices: Array) -> int:
    return mode(np.sort(indices).tolist() or [-1])


def _measure(path: Trajectory, scale: float, zones: Regions, lines: Regions) -> Measures:
    first, last, distance = float(path.times[0]), float(path.times[-1]), scale * path.distance
    mean_speed = distance / (last - first) if last > first else 0.0
    return Measures(
        *(first, last, float(path.shown.sum()), distance, mean_speed, max(scale * path.top_speed, mean_speed)),
        zones={name: ZoneVisits(*count_visits(path, zone)) for name, zone in zones.items()},
        lines={name: count_crossings(path, line) for name, line in lines.items()},
    )


def _add_up(parts: Sequence[Measures], zones: Regions, lines: Regions) -> Measures:
    """Several paths together. The time between them is no part of the mean speed."""

    def sums(group: str, name: str, keys: tuple[str, str]) -> dict[str, int]:
        return {key: sum(part[group][name][key] for part in parts) for key in keys}

    distance, seconds = float(sum(p.distance for p in parts)), sum(p["last"] - p["first"] for p in parts)
    return Measures(
        first=min((part["first"] for part in parts), default=None),
        last=max((part["last"] for part in parts), default=None),
        in_view=float(sum(part.in_view for part in parts)),
        distance=distance,
        mean_speed=distance / seconds if seconds else 0.0,
        top_speed=max((part.top_speed for part in parts), default=0.0),
        zones={zone: ZoneVisits(**sums("zones", zone, ("seconds", "visits"))) for zone in zones},
        lines={line: sums("lines", line, directions(ends)) for line, ends in lines.items()},
    )


def _columns(each: Measures, unit: str) -> dict[str, float | None]:
    """The measures under the names of the CSV file's columns, which carry their units."""
    flat = {"first_s": each.first, "last_s": each.last, "in_view_s": each.in_view, f"distance_{unit}": each.distance}
    flat |= {f"mean_speed_{unit}_per_s": each.mean_speed, f"top_speed_{unit}_per_s": each.top_speed}
    for name, zone in each.zones.items():
        flat |= {f"in_{name}_zone_s": zone.seconds, f"in_{name}_zone_visits": zone.visits}
    flat |= {f"over_{name}_{way}": count for name, ways in each.lines.items() for way, count in ways.items()}
    return {key: value and round(value, 4) for key, value in flat.items()}


def _save_table(folder: Path, stem: str, summary: Summary, overwrite: bool) -> Path:
    """Write STEM.csv, or STEM-2.csv and so on where that name holds a different summary."""
    header = ["id", "class", "name", *_columns(summary.total, summary.unit)]
    rows = [[each.id, each.class_, each.name, *_columns(each, summary.unit).values()] for each in summary.tracks]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        write_table(draft := Path(scratch) / "summary.csv", header, rows)
        options = (folder / f"{stem}{f'-{n}' * (n > 1)}.csv" for n in itertools.count(1))
        return draft.replace(next(path for path in options if overwrite or _is_free(path, draft)))


def _is_free(path: Path, draft: Path) -> bool:
    return path.read_bytes() == draft.read_bytes() if path.exists() else not path.with_suffix(".png").exists()
