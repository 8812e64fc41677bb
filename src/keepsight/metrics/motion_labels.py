"""Labels for routine checks: a CSV with `candidate`, `reference`, `performer` and `truth`."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from keepsight.errors import InputError
from keepsight.tables.table import Table, read_table

_REQUIRED = ("candidate", "reference", "performer", "truth")
_TEXTS = ("session", "change", "steps")
_NUMBERS = ("reference_from", "reference_to", "uncertainty")
_TRUTHS = {
    **dict.fromkeys(("pass", "passed", "compliant", "c"), "pass"),
    **dict.fromkeys(("fail", "failed", "noncompliant", "e"), "fail"),
    **dict.fromkeys(("unknown", "u"), "unknown"),
}
_INTERVAL = re.compile(r"(\d+(?:[.,]\d+)?)\s*[-–]\s*(\d+(?:[.,]\d+)?)")


@dataclass(frozen=True)
class Case:
    """One labelled performance. Its paths are as written, relative to the labels' folder.

    Attributes:
        change: a word that groups cases, such as the kind of mistake.
        fault: the seconds of the reference in which the mistake lies.
        steps: the seconds of the candidate in which each step is performed, give or take `uncertainty`.
    """

    candidate: str
    reference: str
    performer: str
    truth: str
    session: str = ""
    change: str = ""
    fault: tuple[float, float] | None = None
    steps: tuple[tuple[float, float], ...] | None = None
    uncertainty: float = 0.0


def read_cases(path: Path) -> list[Case]:
    """The cases, whose files must all exist."""
    table = read_table(path, known=(*_REQUIRED, *_TEXTS, *_NUMBERS))
    if not len(table):
        raise InputError(f"{path} has no cases: give a row of {','.join(_REQUIRED)} for each")
    required = [table.texts(table.require(name)) for name in _REQUIRED]
    texts = [[""] * len(table) if table.find(name) is None else table.texts(name) for name in _TEXTS]
    numbers = [
        [math.nan] * len(table) if table.find(name) is None else table.numbers([name], missing=True)[:, 0].tolist()
        for name in _NUMBERS
    ]
    cases = []
    for row, cells in enumerate(zip(*required, *texts, *numbers, strict=True)):
        candidate, reference, performer, truth, session, change, steps, first, last, doubt = cells
        if truth.lower() not in _TRUTHS:
            raise table.error(row, f"truth is {truth!r}: write pass, fail or unknown")
        if not performer:
            raise table.error(row, "the performer is empty: name who it is, as intervals are drawn by person")
        files = [_existing(table, row, path.parent, name) for name in (candidate, reference)]
        fault = None if math.isnan(first + last) else (first, last)
        facts = session, change, fault, _intervals(table, row, steps), 0.0 if math.isnan(doubt) else doubt
        cases.append(Case(files[0], files[1], performer, _TRUTHS[truth.lower()], *facts))
    return cases


def _existing(table: Table, row: int, folder: Path, name: str) -> str:
    name = name.replace("\\", "/")
    if not name or not (folder / name).exists():
        raise table.error(row, f"there is no file {name!r}: give paths relative to the labels' folder")
    return name


def _intervals(table: Table, row: int, text: str) -> tuple[tuple[float, float], ...] | None:
    found = tuple((float(a.replace(",", ".")), float(b.replace(",", "."))) for a, b in _INTERVAL.findall(text))
    if _INTERVAL.sub("", text).strip(" ;|,") or any(start > end for start, end in found):
        raise table.error(row, f"steps is {text!r}: give each step's seconds, such as 1.2-3.4 4-5.5")
    return found or None
