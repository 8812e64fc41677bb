"""Detections that a program holds, as the table that the one reader takes and that two runs are compared by."""

import csv
import io
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from keepsight.detection.inputs import HIGHEST_SCORE, as_array, check, plain
from keepsight.errors import InputError
from keepsight.tables.reading import ReadOptions

_COLUMNS = ("frame", "x1", "y1", "x2", "y2", "score", "class")


@dataclass(frozen=True)
class InMemory:
    table: bytes = field(repr=False)
    frames: int | None = None
    """How many were listed, if they came frame by frame."""


def in_memory(given: Any, options: ReadOptions) -> InMemory:
    """From a data frame, a table with a row for each box, or each frame's detections as a detector gives them."""
    if isinstance(given, InMemory):
        return given
    if hasattr(given, "to_csv"):
        return InMemory(given.to_csv(index=False).encode())
    if isinstance(given, Mapping) or not isinstance(given, Iterable) or hasattr(given, "xyxy"):
        raise InputError("--detections must be a file, an array with a row for each box, or a list of each frame's")
    items = list(plain(given))
    if items and isinstance(first := items[0], list | tuple | np.ndarray) and len(first) and np.isscalar(first[0]):
        return InMemory(_csv(_header(items), items))
    if options.columns or options.first_frame is not None:
        raise InputError("--columns and --first-frame are for a table: leave them out for a list of frames")
    rows = []
    for number, found in enumerate(items, 1):
        try:
            check(boxes := as_array(found))
        except InputError as error:
            raise InputError(f"frame {number}: {error}") from None
        rows += [[number, *box, -1][: len(_COLUMNS)] for box in boxes.tolist()]
    return InMemory(_csv(_COLUMNS, rows), len(items))


def _header(rows: list[Any]) -> tuple[str, ...]:
    """Rows are read as a file with no header is, unless they can only be a frame, two corners, a score and a class."""
    try:
        table = np.array(rows, float)
    except (TypeError, ValueError):
        return ()
    fits = table.shape[1] in (6, 7) and (table[:, 3:5] >= table[:, 1:3]).all() and table[:, 5].max() <= HIGHEST_SCORE
    return _COLUMNS[: table.shape[1]] if fits and table[:, 1].min() != -1 else ()


def _csv(header: tuple[str, ...], rows: Iterable[Any]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(chain([header] if header else [], rows))
    return text.getvalue().encode()
