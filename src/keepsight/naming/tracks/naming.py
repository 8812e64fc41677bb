"""Naming inside a tracking run: online, and with hindsight."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from keepsight.detection.classes import COCO
from keepsight.naming.embedding.embedders import Choice
from keepsight.naming.gallery.embedded import EmbeddedGallery
from keepsight.naming.gallery.store import open_gallery
from keepsight.naming.subjects import kind_of
from keepsight.naming.tracks.change_points import locate_changes
from keepsight.naming.tracks.hindsight import Chunks, Window, find_segments, match_record, matches_by_track
from keepsight.naming.tracks.online import Namer
from keepsight.naming.tracks.relabel import relabel
from keepsight.runs.outputs import with_rows
from keepsight.spool import Spool
from keepsight.types import Array
from keepsight.video.frame import Frame


class Naming:
    """Names one source's tracks from a gallery.

    Scratch files go in `spool_folder`. `frames` decodes the source afresh; `revise` needs it. `hindsight` promises
    that only the revised names will be used, so that fewer matches do.
    """

    def __init__(
        self,
        gallery_path: Path,
        embedder: Choice = None,
        device: str = "cpu",
        spool_folder: Path | None = None,
        frames: Callable[[], Iterable[Frame]] | None = None,
        hindsight: bool = False,
    ) -> None:
        self._embedded = embedded = EmbeddedGallery(gallery_path, embedder, device)
        classes = {embedded.classes[name] for name in embedded.names}
        self.names, self.classes = embedded.names, sorted(map(str, classes)) if classes <= set(COCO) else []
        """`classes` are those to look for; none, which means all, if the default detector lacks somebody's."""
        self.gallery, self.embedder = gallery_path, embedded.embedder.fingerprint
        model, _, digest = embedded.embedder.fingerprint.partition("@")
        self.hashes = {model: digest}
        self._namer = Namer(embedded.matcher, embedded.embed, hindsight=hindsight)
        self._frames = frames
        self._matches = Spool(spool_folder)
        self._class_names: Sequence[str] | None = None

    def update(self, frame: Frame, rows: Array, class_names: Sequence[str], cut: bool = False) -> None:
        """Fill in one frame's `name` and `name_score`. A named track takes its individual's class."""
        if class_names is not self._class_names:
            self._class_names, self._kinds = class_names, dict(enumerate(map(kind_of, class_names)))
            ids = {name.casefold(): index for index, name in enumerate(class_names)}
            self._class_ids = np.array([*(ids.get(self._embedded.classes[name] or "", -1) for name in self.names), -1])
        kinds = [self._kinds.get(index) for index in rows["class_id"].tolist()]
        for sample in self._namer.update(frame, rows, kinds, cut):
            if self._frames:
                self._matches.append(match_record(frame.number, frame.time, sample))
        self._correct_classes(rows)

    def revise(self, chunks: Chunks) -> Iterator[Array]:
        """A file's revised rows, named with hindsight. Tracks are split and joined, so ids are given afresh."""
        matches = matches_by_track(self._matches.chunks(), chunks, self._embedded.matcher.gap)
        for rows in relabel(chunks, find_segments(matches, lambda windows: self._locate(windows, chunks))):
            self._correct_classes(rows)
            yield rows

    def portrait(self, name: str) -> bytes:
        """An individual's first photo, as a JPEG."""
        with open_gallery(self.gallery) as gallery:
            return gallery.crop(next(e.photo for e in self._embedded.entries if e.name == name and not e.negative))

    def _correct_classes(self, rows: Array) -> None:
        if self._class_names is not None:
            own = self._class_ids[rows["name"]]
            rows["class_id"] = np.where(own >= 0, own, rows["class_id"])

    def _locate(self, windows: list[Window], chunks: Chunks) -> dict[Window, tuple[int, int]]:
        if not (self._frames and windows):
            return {}
        return locate_changes(windows, with_rows(self._frames(), chunks()), self._embedded.embed)
