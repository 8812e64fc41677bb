"""What naming keeps on disk during a run, so that memory stays flat: every match, and the best thumbnails."""

import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from keepsight.formats.photos import encode_crop
from keepsight.naming.fusion import CANDIDATE
from keepsight.naming.online import Sample
from keepsight.naming.stretches import MATCH, TOP
from keepsight.naming.visits import VISIT_GAP
from keepsight.types import Array
from keepsight.video.frame import Frame

_THUMBNAIL_SIDE = 160
_RECORDS_READ = 1024


def _scratch_file(owner: object, folder: Path | None) -> IO[bytes]:
    file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    weakref.finalize(owner, file.close)
    return file


class Evidence:
    """Matches in frame order, each with its box and embedding."""

    def __init__(self, folder: Path | None) -> None:
        self._file = _scratch_file(self, folder)
        self._record: np.dtype | None = None

    def add(self, frame: Frame, sample: Sample) -> None:
        extra = [("box", "f4", (4,)), ("suspect", "?"), ("embedding", "f2", sample.embedding.shape)]
        self._record = self._record or np.dtype([*MATCH.descr[:-1], *extra])
        best = np.resize(np.argsort(-sample.scores)[:TOP], TOP)
        scores = sample.scores[best] * (np.arange(TOP) < len(sample.scores))
        facts = (frame.number, frame.time, best, scores, sample.box, sample.suspect, sample.embedding)
        self._file.write(np.array(facts, self._record).tobytes())

    def __iter__(self) -> Iterator[Array]:
        self._file.seek(0)
        while self._record and (data := self._file.read(_RECORDS_READ * self._record.itemsize)):
            yield from np.frombuffer(data, self._record)


class Thumbnail(NamedTuple):
    score: float
    frame: int
    time: float
    box: Array
    offset: int
    size: int


class Thumbnails:
    """For each name, the first matched crop of each visit and every later one that scores clearly better."""

    def __init__(self, folder: Path | None) -> None:
        self.by_name: dict[int, list[Thumbnail]] = defaultdict(list)
        self._file = _scratch_file(self, folder)
        self._last_seen: dict[int, float] = {}

    def add(self, frame: Frame, sample: Sample) -> None:
        name = int(sample.scores.argmax())
        if (score := float(sample.scores[name])) < CANDIDATE:
            return
        returns = frame.time - self._last_seen.get(name, -np.inf) > VISIT_GAP
        self._last_seen[name] = frame.time
        if returns or score > self.by_name[name][-1].score + 0.02:
            jpeg, offset = encode_crop(sample.crop, _THUMBNAIL_SIDE), self._file.seek(0, 2)
            self._file.write(jpeg)
            self.by_name[name].append(Thumbnail(score, frame.number, frame.time, sample.box.copy(), offset, len(jpeg)))

    def read(self, thumbnail: Thumbnail) -> bytes:
        self._file.seek(thumbnail.offset)
        return self._file.read(thumbnail.size)
