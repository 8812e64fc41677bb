"""Work out how a delimited text file is laid out: its separator, its header and where its data starts."""

import csv
import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

TOP_LINES = 100
"""The layout is judged from this many lines, so titles and the header must lie within them."""

MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"})
"""Lower-case spellings of a missing number."""

_NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_LONGEST_UNIT = len("[seconds]")
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?', re.IGNORECASE)


class Layout(NamedTuple):
    separator: str | None
    """None stands for any run of spaces and tabs."""
    titles: tuple[str, ...]
    """The header's cells as written; empty without a header."""
    start: int
    """Index of the first line that may hold data."""
    indexed: bool = False
    """Each row starts with its number, as pandas writes it."""


def column_key(title: str) -> str:
    """Spell a column name in one way: ``Left Wrist X``, ``left-wrist-x`` and ``leftWristX`` give ``left_wrist_x``."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", title))
    return re.sub(r"[\W_]+", "_", words).strip("_").casefold()


@lru_cache(1024)
def squashed(title: str) -> str:
    """The form in which column names are compared, without case, spaces or punctuation."""
    return column_key(title).replace("_", "")


def cells_of(line: str, separator: str | None) -> list[str]:
    """The cells of one row, unquoted and stripped, without the empty ones at its end."""
    if '"' in line:
        cells = next(csv.reader([line.strip(" ")], delimiter=separator or " ", skipinitialspace=True))
    else:
        cells = line.split(separator)
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def find_layout(lines: list[str], known: Collection[str]) -> Layout:
    """Judge a file by its first lines. ``known`` lists column names that give the header away."""
    sample = lines[:TOP_LINES]
    names = {squashed(name) for name in known}
    if sample and (hint := _SEPARATOR_HINT.fullmatch(sample[0].strip(" "))):
        sample[0] = ""
        separator: str | None = hint[1]
    else:
        separator = _find_separator([line for line in sample if line.strip() and line[0] != "#"], names)
    rows: list[list[str]] = []
    numeric = None  # the first row of numbers, below which nothing is looked at
    for index, line in enumerate(sample):
        rows.append(cells_of(line, separator))
        if is_numeric(rows[-1]) and not line.startswith("#"):
            numeric = index
            break
    above = [index for index, row in enumerate(rows[:numeric]) if row]
    plain = [index for index in above if not sample[index].startswith("#")]
    hits = {index: sum(squashed(cell) in names for cell in rows[index]) for index in above}
    if any(hits.values()):
        header = max(above, key=hits.__getitem__)
    elif numeric is not None:
        indexed = rows[numeric][0] in ("", "Unnamed: 0")
        if len(cells := rows[numeric][indexed:]) > 3 and cells == [*map(str, range(len(cells)))]:
            # These are pandas' names for columns that have none. Between spaces, its index's empty name is lost.
            widths = [len(cells_of(line, separator)) for line in sample[numeric + 1 :] if line[:1] != "#"]
            return Layout(separator, (), numeric + 1, indexed or next(filter(None, widths), 0) > len(cells))
        # Without a known name, a header is a row as wide as the numbers below it; narrower rows are titles.
        wide = [index for index in plain if len(rows[index]) == len(rows[numeric])]
        if not wide or any(map(_NUMBER.fullmatch, rows[wide[0]])):
            return Layout(separator, (), wide[0] if wide else numeric)
        header = wide[0]
    else:
        table = [index for index in plain if len(rows[index]) > 1] or above
        if names or not table:
            return Layout(separator, (), table[0] if table else 0)
        header = table[0]

    titles = cells_of(sample[header].lstrip("# "), separator)
    below = [index for index in above if index > header]
    if numeric and len(below) == 1 and len(units := rows[below[0]]) > 1 and sample[below[0]].count('"') % 2 == 0:
        header = header if any(len(cell) > _LONGEST_UNIT or _NUMBER.fullmatch(cell) for cell in units) else below[0]
    return Layout(separator, tuple(titles), header + 1)


def _find_separator(lines: list[str], names: set[str]) -> str | None:
    """The separator between known names, or else the one that gives most numbers: in ``1;2,5`` the semicolon."""
    for mark in "\t;,|":
        if any(sum(squashed(cell) in names for cell in line.split(mark)) > 1 for line in lines[:5]):
            return mark
    lines = lines[-8:]
    best: str | None = ","
    best_score = (-1, 0)
    for separator in ("\t", ";", ",", "|", None):
        rows = [cells_of(line, separator) for line in lines if separator is None or separator in line]
        if separator is None and best_score[0] >= 0:
            # Spaces also occur inside text, so they beat a real separator only in rows of nothing but numbers.
            rows = [row for row in rows if all(map(_is_value, row))]
        elif separator is None and not any(len(row) > 1 and is_numeric(row) for row in rows):
            break
        if not rows or (2 * len(rows) < len(lines) and best_score[0] >= 0 and not any(map(is_numeric, rows))):
            continue
        score = (sum(bool(_NUMBER.fullmatch(cell)) for row in rows if len(row) > 1 for cell in row), len(rows))
        if score > best_score:
            best, best_score = separator, score
    return best


def is_numeric(row: list[str]) -> bool:
    """Whether most of the filled cells are numbers, or stand for a missing one."""
    return 2 * sum(_is_value(cell) for cell in row if cell) > len(row) - row.count("")


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or cell.lower() in MISSING
