"""An array that grows on disk, so that memory stays flat however long a video is."""

import math
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keepsight.types import Array

_IN_MEMORY = 2 << 20
_CHUNK_BYTES = 2 << 20


class Spool:
    """An append-only array in an unnamed file in `folder`, which goes with this object. Threads may share it.

    Its type, and the shape of an item, are those of the first array that it is given.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._like: Array = np.empty(0)
        place = None if folder is None else str(folder)
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY, prefix=".", dir=place)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._length = 0
        self._at_end = True  # seeking would flush the file's buffer

    def __len__(self) -> int:
        return self._length

    def append(self, items: Array) -> slice:
        """Add items, and return where they lie."""
        with self._lock:
            if not self._at_end:
                self._file.seek(0, 2)
                self._at_end = True
            if not self._length:
                self._like = items[:0].copy()
            self._file.write(items.astype(self._like.dtype, copy=False).tobytes())
            self._length += len(items)
            return slice(self._length - len(items), self._length)

    def __getitem__(self, part: slice) -> Array:
        start, stop, _ = part.indices(self._length)
        items = np.empty((max(0, stop - start), *self._like.shape[1:]), self._like.dtype)
        with self._lock:
            self._at_end = False
            self._file.seek(start * self._like.itemsize * math.prod(self._like.shape[1:]))
            self._file.readinto(items.reshape(-1).view(np.uint8).data)
        return items

    def chunks(self) -> Iterator[Array]:
        """Records that are in order of their `frame`, in pieces that end where a frame ends."""
        start = 0
        while start < self._length:
            rows = self[start : start + _CHUNK_BYTES // self._like.itemsize]
            if start + len(rows) < self._length:
                rows = rows[: np.searchsorted(rows["frame"], rows["frame"][-1]) or len(rows)]
            start += len(rows)
            yield rows
