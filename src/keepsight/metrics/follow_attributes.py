"""The user's table of which sequences have which attributes, such as occlusion or fast motion."""

import re
from pathlib import Path

from keepsight.errors import InputError
from keepsight.metrics.folders import sequence_key
from keepsight.tables.table import Table, read_table

_NAME = ("sequence", "name", "video")
_LIST = ("attributes", "attribute", "tags")
_YES, _NO = ("x", "y", "yes", "true", "✓"), ("", "-", "n", "no", "false")


def read_attributes(path: Path) -> dict[str, set[str]]:
    """The sequences (as `sequence_key` spells them) that have each attribute.

    Beside `sequence`, the table has a 0 or 1 column for each attribute, or an `attributes` column that lists them.
    """
    table = read_table(path, known=_NAME + _LIST)
    name_column, list_column = table.require(*_NAME), table.find(*_LIST)
    names = [sequence_key(name) for name in table.texts(name_column)]
    if list_column is None:
        columns = [index for index, title in enumerate(table.titles) if title and index != name_column]
        members = {table.titles[index].strip(): _ticked(table, index, names) for index in columns}
    else:
        members, spellings = {}, dict[str, str]()
        for name, cell in zip(names, table.texts(list_column), strict=True):
            for word in filter(None, map(str.strip, re.split(r"[,;|]" if re.search(r"[,;|]", cell) else " ", cell))):
                members.setdefault(spellings.setdefault(word.casefold(), word), set()).add(name)
    if not any(members.values()):
        raise InputError(f"{path} gives no sequence an attribute: add a 0 or 1 column for each, or 'attributes'")
    return members


def _ticked(table: Table, column: int, names: list[str]) -> set[str]:
    """The sequences marked in a column. One with no mark at all, such as remarks or lengths, is no attribute."""
    cells = table.texts(column)
    marks = [_mark(cell) for cell in cells]
    if None in marks and any(cell and mark is not None for cell, mark in zip(cells, marks, strict=True)):
        row = marks.index(None)
        raise table.error(row, f"column '{table.titles[column]}' holds {cells[row][:40]!r}, but must be 0 or 1")
    return {name for name, mark in zip(names, marks, strict=True) if mark}


def _mark(cell: str) -> bool | None:
    try:
        return {0.0: False, 1.0: True}.get(float(cell.replace(",", ".")))
    except ValueError:
        return True if cell.casefold() in _YES else False if cell.casefold() in _NO else None
