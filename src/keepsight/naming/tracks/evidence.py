"""Every match of a run, kept on disk for hindsight."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from keepsight.naming.tracks.online import Sample
from keepsight.naming.tracks.stretches import MATCH, TOP
from keepsight.spool import Spool
from keepsight.types import Array
from keepsight.video.frame import Frame


class Evidence:
    """Matches in frame order, each with its box and embedding."""

    def __init__(self, folder: Path | None) -> None:
        self._matches = Spool(folder)

    def add(self, frame: Frame, sample: Sample) -> None:
        extra = [("box", "f4", (4,)), ("suspect", "?"), ("embedding", "f2", sample.embedding.shape)]
        best = np.resize(np.argsort(-sample.scores)[:TOP], TOP)
        scores = sample.scores[best] * (np.arange(TOP) < len(sample.scores))
        facts = (frame.number, frame.time, best, scores, sample.box, sample.suspect, sample.embedding)
        self._matches.append(np.array([facts], [*MATCH.descr[:-1], *extra]))

    def __iter__(self) -> Iterator[Array]:
        return (match for chunk in self._matches.chunks() for match in chunk)
