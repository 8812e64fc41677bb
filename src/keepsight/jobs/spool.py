"""Rows kept on disk between the passes over a video, so that memory stays flat."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np

from keepsight.types import ROW, Array

_CHUNK = 16_384


class Spool:
    """An append-only array of rows in an unnamed file in `folder`. It is read by slices or chunk by chunk."""

    def __init__(self, folder: Path) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._length = 0
        self._at_end = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        return self._length

    def append(self, rows: Array) -> None:
        if not self._at_end:
            self._file.seek(0, 2)
            self._at_end = True
        self._file.write(rows.tobytes())
        self._length += len(rows)

    def __getitem__(self, part: slice) -> Array:
        start, stop, _ = part.indices(self._length)
        rows = np.empty(max(0, stop - start), ROW)
        self._at_end = False
        self._file.seek(start * ROW.itemsize)
        self._file.readinto(rows.view(np.uint8).data)
        return rows

    def chunks(self) -> Iterator[Array]:
        """The rows in pieces that end where a frame ends."""
        start = 0
        while start < self._length:
            rows = self[start : start + 2 * _CHUNK]
            if start + len(rows) < self._length:
                rows = rows[: np.searchsorted(rows["frame"], rows["frame"][-1]) or len(rows)]
            start += len(rows)
            yield rows
