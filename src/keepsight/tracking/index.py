"""index.html and index.csv: who was seen in which video, across all the tracking runs in a folder."""

import itertools
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from keepsight.errors import KeepsightError
from keepsight.files import visible
from keepsight.records import Json
from keepsight.runs.locks import locked
from keepsight.runs.run import Run, read_run
from keepsight.tables.table import read_table, write_table
from keepsight.tracking.result import TrackResult

HEADER = ("run", "source", "status", "duration", "name", "class", "visits", "first", "last", "seconds", "error")
_SEEN = HEADER[4:10]
_MARKS = {".html": b'<meta name="generator" content="keepsight index">', ".csv": ",".join(HEADER).encode()}
_DAMAGE = re.compile("damaged|cut short|readable|broke off")
"""Words of the warnings that say that a part of the source could not be read."""


def has_index(out: Path) -> bool:
    return _path(out, ".html").exists()


def write_index(out: Path, errors: Mapping[str, str | None], made: Iterable[Run[TrackResult]] = ()) -> Path | None:
    """Write the page and the table, given the error or None of each source just tried. Returns the page, if any.

    A source that failed earlier stays listed until it has a run. Runs that were just `made` need not be read again.
    """
    from keepsight.runs.html import write_page

    if not out.is_dir():
        return None
    with locked(out / "index"):
        runs, table = _entries(_runs(out, {run.folder: run for run in made})), _path(out, ".csv")
        done = {run["source"] for run in runs if run["status"] != "interrupted"}
        done -= errors.keys() if len(errors) > 1 else set()  # in a batch, a run that could not be made again has failed
        failed = {source: why for source, why in {**_failures(table), **errors}.items() if why and source not in done}
        if not (runs or failed):
            return None
        write_table(table, HEADER, _lines(runs, failed))
        individuals = defaultdict(list)
        for run in runs:
            for line in filter(lambda line: line.name, run["seen"]):
                individuals[line.name].append({**line, "run": run})
        values = {"runs": runs, "failed": failed, "individuals": individuals, "table": table.name}
        template, page = Path(__file__).parent / "templates/index.html", _path(out, ".html")
        write_page(page, template, ("filter.js",), title=out.resolve().name, **values)
    return page


def _runs(out: Path, made: Mapping[Path, Run[TrackResult]]) -> list[Run[TrackResult]]:
    """One tracking run for each recording: a finished one before an interrupted one, the original before a copy."""
    by_source = defaultdict(list)
    for folder in visible(out):
        with suppress(KeepsightError, OSError, KeyError):
            if (run := made.get(folder) or read_run(folder)).info.command == "track" and run.info.status != "running":
                source = run.info.inputs["source"]
                by_source[source.path, source.fingerprint or run.info.started].append(run)
    return [
        max(runs, key=lambda run: (run.info.status == "finished", run.info.started, run.info.name == run.folder.name))
        for runs in by_source.values()
    ]


def _entries(runs: list[Run[TrackResult]]) -> list[Json]:
    """What the index shows of each run. Videos of one name are shown with the folders that tell them apart."""
    paths = [Path(run.info.inputs["source"].path) for run in runs]
    stems, endings = Counter(path.stem for path in paths), Counter(e for path in paths for e in _endings(path))
    entries = []
    for run, path in zip(runs, paths, strict=True):
        damage = "; ".join(filter(_DAMAGE.search, run.info.warnings))
        apart = next((ending for ending in _endings(path) if endings[ending] == 1), run.folder.name)
        entries.append(
            {
                "name": run.folder.name,
                "label": apart if stems[path.stem] > 1 else run.folder.name,
                "url": os.fsencode(f"{run.folder.name}/report.html"),
                "source": run.info.inputs["source"].path,
                "status": "damaged" if damage and run.info.status == "finished" else run.info.status,
                "damage": damage,
                **{key: run.result[key] for key in ("duration", "tracks", "seen")},
            }
        )
    return entries


def _endings(path: Path) -> list[str]:
    return ["/".join(path.parts[-count:]) for count in range(1, len(path.parts))]


def _failures(table: Path) -> dict[str, str]:
    with suppress(KeepsightError):
        columns = map(read_table(table, HEADER).texts, ("source", "status", "error"))
        return {source: error for source, status, error in zip(*columns, strict=True) if status == "failed"}
    return {}


def _lines(runs: list[Json], failed: Mapping[str, str]) -> Iterator[list[object]]:
    def text(value: str) -> str:
        return value.encode(errors="replace").decode()  # a file's name need not be valid Unicode

    for run in runs:
        start = [text(run["name"]), text(run["source"]), run["status"], round(run["duration"], 3)]
        yield from ([*start, *map(line.get, _SEEN), text(run["damage"])] for line in run["seen"] or [{}])
    for source, error in failed.items():
        yield [None, text(source), "failed", None, *[None] * len(_SEEN), text(error)]


def _path(out: Path, suffix: str) -> Path:
    """index.html or index.csv, or index-2 and so on where something that is not ours has the name."""

    def is_ours(path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            return _MARKS[suffix] in file.read(512)
        return not path.exists()

    return next(filter(is_ours, (out / f"index{f'-{n}' * (n > 1)}{suffix}" for n in itertools.count(1))))
