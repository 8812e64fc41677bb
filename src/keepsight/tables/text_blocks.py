"""A delimited text file as blocks of whole rows."""

import io
import json
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import TextIO

from keepsight.errors import InputError
from keepsight.tables.layout import LINES_PER_CELL, SAMPLE_LINES, Layout, find_layout

_LONGEST_LINE = 1 << 20


def text_blocks(path: Path, known: Collection[str], characters: int) -> Iterator[tuple[str, Layout, int]]:
    """Each block's text, the file's layout, and the number of the block's first line. There is at least one block."""
    with path.open("rb") as data, io.TextIOWrapper(data, json.detect_encoding(data.peek(4))) as file:
        head = [_checked(file.readline(_LONGEST_LINE), path) for _ in range(SAMPLE_LINES)]
        layout = find_layout([line.removesuffix("\n") for line in head], known)
        text, line = "".join(head[layout.start :]) + _read_rows(file, characters), layout.start + 1
        while True:
            text += _rest_of_quote(file, text)
            yield _checked(text, path), layout, line
            if not (following := _read_rows(file, characters)):
                return
            text, line = following, line + text.count("\n")


def _read_rows(file: TextIO, characters: int) -> str:
    return file.read(characters) + file.readline(_LONGEST_LINE)


def _rest_of_quote(file: TextIO, text: str) -> str:
    """The further lines of a quoted cell that `text` ends in."""
    lines = []
    if '"' in text and text.count('"') % 2:
        for line in islice(file, LINES_PER_CELL):
            lines.append(line)
            if line.count('"') % 2:
                break
    return "".join(lines)


def _checked(text: str, path: Path) -> str:
    if "\0" in text or (len(text) >= _LONGEST_LINE and text.find("\n", -_LONGEST_LINE) < 0):
        raise InputError(f"{path} is not a text file of rows: save it as CSV")
    return text
