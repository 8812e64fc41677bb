"""index.html and index.csv: who was seen in which video, across all the tracking runs in a folder."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from keepsight.errors import KeepsightError
from keepsight.files import visible
from keepsight.records import Json
from keepsight.runs.run import read_run
from keepsight.tables.table import write_table

HEADER = ("run", "source", "status", "duration", "name", "class", "visits", "first", "last", "seconds", "error")
_SEEN = HEADER[4:10]
_MARKS = {".html": b'<meta name="generator" content="keepsight index">', ".csv": ",".join(HEADER).encode()}


def has_index(out: Path) -> bool:
    return _path(out, ".html").exists()


def write_index(out: Path, failed: Mapping[str, str]) -> Path | None:
    """Write the page and the table, with the sources that `failed` and why. Returns the page, if there is a run."""
    from keepsight.runs.html import write_page

    if not (runs := list(_runs(out))):
        return None
    write_table(_path(out, ".csv"), HEADER, _lines(runs, failed))
    individuals = defaultdict(list)
    for run in runs:
        for line in run["seen"]:
            if line["name"]:
                individuals[line["name"]].append({**line, "run": run})
    values = {"runs": runs, "failed": failed, "individuals": individuals, "table": _path(out, ".csv").name}
    write_page(
        page := _path(out, ".html"),
        Path(__file__).parent / "templates/index.html",
        ("filter.js",),
        title=out.resolve().name,
        **values,
    )
    return page


def _runs(out: Path) -> Iterator[Json]:
    """What the index needs of each tracking run in the folder."""
    for folder in visible(out) if out.is_dir() else ():
        with suppress(KeepsightError, OSError, KeyError, TypeError):
            if (info := read_run(folder).info)["command"] == "track":
                yield {
                    "name": folder.name,
                    "url": os.fsencode(f"{folder.name}/report.html"),
                    "source": info["inputs"]["source"]["path"],
                    "status": info["status"],
                    **{key: info["result"][key] for key in ("duration", "tracks", "seen")},
                }


def _lines(runs: list[Json], failed: Mapping[str, str]) -> Iterator[list[object]]:
    def text(value: str) -> str:
        return value.encode(errors="replace").decode()  # a file's name need not be valid Unicode

    for run in runs:
        start = [text(run["name"]), text(run["source"]), run["status"], round(run["duration"], 3)]
        yield from ([*start, *map(line.get, _SEEN), None] for line in run["seen"] or [{}])
    for source, error in failed.items():
        yield [None, text(source), "failed", None, *[None] * len(_SEEN), text(error)]


def _path(out: Path, suffix: str) -> Path:
    """index.html or index.csv, or index-2 and so on where something that is not ours has the name."""

    def is_ours(path: Path) -> bool:
        with suppress(OSError), path.open("rb") as file:
            return _MARKS[suffix] in file.read(512)
        return not path.exists()

    return next(filter(is_ours, (out / f"index{f'-{n}' * (n > 1)}{suffix}" for n in itertools.count(1))))
