"""Naming inside a tracking run: online, and with hindsight."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from keepsight.naming.embedding.embedders import Choice
from keepsight.naming.gallery.embedded import Known
from keepsight.naming.gallery.store import open_gallery
from keepsight.naming.subjects import kind_of
from keepsight.naming.tracks.evidence import Evidence
from keepsight.naming.tracks.hindsight import Chunks, Window, find_pieces, matches_by_track
from keepsight.naming.tracks.online import Namer
from keepsight.naming.tracks.pinning import pin_changes
from keepsight.naming.tracks.relabel import relabel
from keepsight.runs.outputs import with_rows
from keepsight.types import Array, class_name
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
        self._known = known = Known(gallery_path, embedder, device)
        self.names, self.classes = known.names, known.detectable
        self.gallery, self.embedder = gallery_path, known.embedder.fingerprint
        model, _, digest = known.embedder.fingerprint.partition("@")
        self.hashes = {model: digest}
        self._namer = Namer(known.matcher, known.embed, hindsight=hindsight)
        self._frames = frames
        self._evidence = Evidence(spool_folder)
        self._class_names: Sequence[str] | None = None

    def update(self, frame: Frame, rows: Array, class_names: Sequence[str], cut: bool = False) -> None:
        """Fill in one frame's `name` and `name_score`. A named track takes its individual's class."""
        if class_names is not self._class_names:
            self._use_classes(class_names)
        kinds = [self._kinds.get(index) for index in rows["class_id"].tolist()]
        for sample in self._namer.update(frame, rows, kinds, cut):
            if self._frames:
                self._evidence.add(frame, sample)
        self._correct_classes(rows)

    def revise(self, chunks: Chunks) -> Iterator[Array]:
        """A file's revised rows, named with hindsight. Tracks are split and joined, so ids are given afresh."""
        matches = matches_by_track(self._evidence, chunks, self._known.matcher.gap)
        for rows in relabel(chunks, find_pieces(matches, lambda windows: self._pin(windows, chunks))):
            self._correct_classes(rows)
            yield rows

    def portrait(self, name: str) -> bytes:
        """An individual's first photo, as a JPEG."""
        with open_gallery(self.gallery) as gallery:
            return gallery.crop(next(e.photo for e in self._known.entries if e.name == name and not e.negative))

    def _use_classes(self, class_names: Sequence[str]) -> None:
        self._class_names = class_names
        self._kinds = {index: kind_of(class_name(class_names, index)) for index in range(len(class_names))}
        ids = {name.casefold(): index for index, name in enumerate(class_names)}
        self._class_ids = np.array([*(ids.get(self._known.classes[name] or "", -1) for name in self.names), -1])

    def _correct_classes(self, rows: Array) -> None:
        if self._class_names is not None:
            own = self._class_ids[rows["name"]]
            rows["class_id"] = np.where(own >= 0, own, rows["class_id"])

    def _pin(self, windows: list[Window], chunks: Chunks) -> dict[Window, tuple[int, int]]:
        return (
            pin_changes(windows, with_rows(self._frames(), chunks()), self._known.embed)
            if self._frames and windows
            else {}
        )
