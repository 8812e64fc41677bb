"""Naming inside a tracking run: online, with hindsight, and the record of visits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.boxes import iou_matrix
from keepsight.formats.gallery import open_gallery
from keepsight.formats.table import write_table
from keepsight.formats.tracks import class_name
from keepsight.jobs.evidence import Evidence, Thumbnail, Thumbnails
from keepsight.jobs.known import Known, gallery_fingerprint
from keepsight.jobs.outputs import with_rows
from keepsight.models.embedders import Choice
from keepsight.naming.hindsight import Chunks, Window, find_pieces, matches_by_track
from keepsight.naming.online import Namer
from keepsight.naming.pinning import pin_changes
from keepsight.naming.relabel import relabel
from keepsight.naming.subjects import kind_of
from keepsight.naming.visits import Visit, find_visits, name_stability
from keepsight.types import Array
from keepsight.video.frame import Frame

__all__ = ["Naming", "gallery_fingerprint"]

_LISTED_TRACKS = 20_000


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
        self.names, self.classes, self.fingerprint = known.names, known.detectable, known.fingerprint
        model, _, digest = known.embedder.fingerprint.partition("@")
        self.hashes = {model: digest}
        self._namer = Namer(known.matcher, known.embed, hindsight=hindsight)
        self._frames = frames
        self._evidence, self._thumbnails = Evidence(spool_folder), Thumbnails(spool_folder)
        self._class_names: Sequence[str] | None = None

    def update(self, frame: Frame, rows: Array, class_names: Sequence[str], cut: bool = False) -> None:
        """Fill in one frame's `name` and `name_score`. A named track takes its individual's class."""
        if class_names is not self._class_names:
            self._use_classes(class_names)
        kinds = [self._kinds.get(index) for index in rows["class_id"].tolist()]
        for sample in self._namer.update(frame, rows, kinds, cut):
            self._thumbnails.add(frame, sample)
            if self._frames:
                self._evidence.add(frame, sample)
        self._correct_classes(rows)

    def revise(self, chunks: Chunks) -> Iterator[Array]:
        """A file's revised rows, named with hindsight. Tracks are split and joined, so ids are given afresh."""
        matches = matches_by_track(self._evidence, chunks, self._known.matcher.gap)
        for rows in relabel(chunks, find_pieces(matches, lambda windows: self._pin(windows, chunks))):
            self._correct_classes(rows)
            yield rows

    def write(self, folder: Path, chunks: Chunks) -> dict[str, Any]:
        """Write visits.csv and its thumbnails for the final rows, and return what run.json says of the names."""
        visits, thumbnails = find_visits(chunks()), self._confirmed_thumbnails(chunks)
        lines, seconds = [], defaultdict[str, float](float)
        for number, visit in enumerate(visits, 1):
            name, place = self.names[visit.name], f"visits/{number:04}.jpg"
            (folder / "visits").mkdir(exist_ok=True)
            (folder / place).write_bytes(self._picture(visit, thumbnails[visit.name]))
            lines.append((name, round(visit.start, 3), round(visit.end, 3), place))
            seconds[name] += visit.end - visit.start
        write_table(folder / "visits.csv", ("name", "from", "to", "thumbnail"), lines)
        tracks = name_stability(chunks(), self.names)
        return {
            "gallery": str(self._known.path.resolve()),
            "embedder": self._known.embedder.fingerprint,
            "seconds": {name: round(total, 3) for name, total in sorted(seconds.items())},
            "visits": len(visits),
            "name_changes": sum(track["changes"] for track in tracks),
            "tracks": tracks[:_LISTED_TRACKS],
        }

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

    def _confirmed_thumbnails(self, chunks: Chunks) -> dict[int, list[Thumbnail]]:
        """Those whose box has that name in the final rows."""
        confirmed = defaultdict(list)
        waiting = [(each, name) for name, own in self._thumbnails.by_name.items() for each in own]
        waiting.sort(key=lambda item: -item[0].frame)
        for rows in chunks():
            while waiting and len(rows) and waiting[-1][0].frame <= rows["frame"][-1]:
                thumbnail, name = waiting.pop()
                boxes = rows["box"][(rows["frame"] == thumbnail.frame) & (rows["name"] == name)]
                if iou_matrix(thumbnail.box[None].astype(float), boxes.astype(float)).max(initial=0) > 0.4:
                    confirmed[name].append(thumbnail)
        return confirmed

    def _picture(self, visit: Visit, thumbnails: list[Thumbnail]) -> bytes:
        """The visit's best thumbnail, or failing that the individual's first photo."""
        if own := [each for each in thumbnails if visit.start <= each.time <= visit.end]:
            return self._thumbnails.read(max(own, key=lambda each: each.score))
        name = self.names[visit.name]
        with open_gallery(self._known.path) as gallery:
            return gallery.crop(next(e.photo for e in self._known.entries if e.name == name and not e.negative))
