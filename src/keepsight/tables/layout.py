"""Work out how a delimited text file is laid out: its separator, its header and where its data starts."""

import csv
import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

SAMPLE_LINES = 100
"""The layout is judged from this many lines, so titles and the header must lie within them."""

LINES_PER_CELL = 1000

MISSING = frozenset({"", "nan", "-nan", "na", "n/a", "#n/a", "null", "none"})
"""Lower-case spellings of a missing number."""

_NUMBER = re.compile(r"[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_LONGEST_UNIT = len("[seconds]")
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?', re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    separator: str | None
    """None stands for any run of spaces and tabs."""
    titles: tuple[str, ...]
    """The header's cells as written; empty without a header."""
    start: int
    """Index of the first line that may hold data."""


def column_key(title: str) -> str:
    """Spell a column name in one way: ``Left Wrist X``, ``left-wrist-x`` and ``leftWristX`` give ``left_wrist_x``."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", title))
    return re.sub(r"[\W_]+", "_", words).strip("_").casefold()


@lru_cache(1024)
def squashed(title: str) -> str:
    """The form in which column names are compared, without case, spaces or punctuation."""
    return column_key(title).replace("_", "")


def split_cells(line: str, separator: str | None) -> list[str]:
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
    sample = lines[:SAMPLE_LINES]
    names = {squashed(name) for name in known}
    if sample and (hint := _SEPARATOR_HINT.fullmatch(sample[0].strip(" "))):
        sample[0] = ""
        separator: str | None = hint[1]
    else:
        separator = _find_separator([line for line in sample if line.strip() and line[0] != "#"], names)
    rows, numeric = _rows_down_to_numbers(sample, separator)
    filled = [index for index, row in enumerate(rows) if row]

    above = [index for index in filled if numeric is None or index < numeric]
    hits = {index: sum(squashed(cell) in names for cell in rows[index]) for index in above}
    if any(hits.values()):
        header = max(above, key=hits.__getitem__)
    elif numeric is not None:
        # Without a known name, a header is a row as wide as the numbers below it; narrower rows are titles.
        wide = [i for i in above if len(rows[i]) == len(rows[numeric]) and not sample[i].startswith("#")]
        if not wide:
            return Layout(separator, (), numeric)
        if _has_number(rows[wide[0]]):
            return Layout(separator, (), wide[0])
        header = wide[0]
    else:
        table = [index for index in filled if len(rows[index]) > 1 and not sample[index].startswith("#")] or filled
        if names or not table:
            return Layout(separator, (), table[0] if table else 0)
        header = table[0]

    titles = split_cells(sample[header].lstrip("# "), separator)
    between = [index for index in above if index > header]
    has_units_row = (
        numeric is not None
        and len(between) == 1
        and _is_units(rows[between[0]])
        and sample[between[0]].count('"') % 2 == 0
    )
    return Layout(separator, tuple(titles), between[0] + 1 if has_units_row else header + 1)


def data_rows(text: str, first_line: int, separator: str | None) -> tuple[list[str], list[int]]:
    """The rows that are neither blank nor comments, and the number of each one's first line."""
    rows: list[str] = []
    numbers: list[int] = []
    padding = f' \t\xa0"{separator or ""}'
    opens_cell = re.compile(rf'(^|{re.escape(separator or " ")})\s*"([^"]|"")*\Z')
    unclosed = False
    for number, line in enumerate(text.split("\n"), first_line):
        if unclosed:
            rows[-1] += "\n" + line
            unclosed = line.count('"') % 2 == 0
        elif (line.strip(padding) or line.count('"') % 2) and not (
            line[0] == "#" and (separator is None or separator not in line)
        ):
            rows.append(line)
            numbers.append(number)
            unclosed = '"' in line and line.count('"') % 2 == 1 and bool(opens_cell.search(line))
        if unclosed and number - numbers[-1] > LINES_PER_CELL:
            break
    if unclosed:
        raise csv.Error(f"the quote on line {numbers[-1]} is never closed")
    return rows, numbers


def _rows_down_to_numbers(lines: list[str], separator: str | None) -> tuple[list[list[str]], int | None]:
    """The cells of each line as far as the first row of numbers, and that row's index if there is one."""
    rows = []
    for index, line in enumerate(lines):
        rows.append(split_cells(line, separator))
        if is_numeric(rows[-1]) and not line.startswith("#"):
            return rows, index
    return rows, None


def _find_separator(lines: list[str], names: set[str]) -> str | None:
    """The separator between known names, or else the one that gives most numbers: in ``1;2,5`` the semicolon."""
    for mark in "\t;,|":
        if any(sum(squashed(cell) in names for cell in line.split(mark)) > 1 for line in lines[:5] if _has_words(line)):
            return mark
    lines = lines[-8:]
    best: str | None = ","
    best_score = (-1, 0)
    for separator in ("\t", ";", ",", "|", None):
        rows = [split_cells(line, separator) for line in lines if separator is None or separator in line]
        if separator is None and best_score[0] >= 0:
            # Spaces also occur inside text, so they beat a real separator only in rows of nothing but numbers.
            rows = [row for row in rows if all(_NUMBER.fullmatch(cell) or cell.lower() in MISSING for cell in row)]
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
    cells = [cell for cell in row if cell]
    return 2 * sum(bool(_NUMBER.fullmatch(cell)) or cell.lower() in MISSING for cell in cells) > len(cells)


def _has_words(line: str) -> bool:
    return any(map(str.isalpha, line))


def _has_number(row: list[str]) -> bool:
    return any(_NUMBER.fullmatch(cell) for cell in row)


def _is_units(row: list[str]) -> bool:
    return len(row) > 1 and not _has_number(row) and all(len(cell) <= _LONGEST_UNIT for cell in row)
