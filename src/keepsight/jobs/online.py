"""The first pass of `track`: from a source to each frame's tracks, as they would be known live."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from keepsight.errors import InputError
from keepsight.flow import scene_motion
from keepsight.formats.detections import read_detections
from keepsight.jobs.live import Feed, Watch
from keepsight.jobs.runs import Draft
from keepsight.jobs.settings import TrackSettings
from keepsight.jobs.sights import Finder, Sight
from keepsight.jobs.sources import Source
from keepsight.threads import ahead
from keepsight.types import Array, Image
from keepsight.video.decoding import DEFAULT_FPS
from keepsight.video.frame import Frame

if TYPE_CHECKING:
    from keepsight.jobs.naming import Naming

_BUFFERED_PIXELS = 50_000_000
_TABLE_SUFFIXES = (".txt", ".csv", ".tsv")


@dataclass(frozen=True)
class TrackedFrame:
    """One frame's tracks."""

    number: int
    time: float
    rows: Array
    """One `keepsight.types.ROW` for each track."""
    classes: list[str]
    """What `rows["class_id"]` indexes."""
    names: list[str]
    """What `rows["name"]` indexes; -1 is unknown."""
    frame: Frame | None

    @property
    def image(self) -> Image | None:
        """The frame in BGR, or None for detections without a video."""
        return self.frame.image if self.frame else None


def with_settings(source: Source, settings: TrackSettings) -> Source:
    """The source with the detections and frame rate that the settings give it."""
    if source.path and source.path.suffix.lower() in _TABLE_SUFFIXES and not source.path.is_dir():
        source = replace(source, pixels=None, detections=source.path)
    elif settings.detections:
        source = replace(source, detections=Path(settings.detections))
    if settings.detector or settings.tiles:
        source = replace(source, detections=None)
    if not (source.pixels or source.address) and (settings.gallery or not source.detections):
        raise InputError(f"{source.label} has no video or images to look at: give the video as the source")
    if source.address and (source.detections or settings.individuals):
        raise InputError("--detections and --individuals are for files: leave them out for a camera or stream")
    return replace(source, fps=settings.fps or source.fps)


class OnlinePass:
    """Detects, tracks and names, as a context manager. Iterating gives each sight once the tracker has taken it."""

    def __init__(
        self, source: Source, settings: TrackSettings, watch: Watch | None = None, draft: Draft | None = None
    ) -> None:
        self.source, self.settings = source, settings
        detections = read_detections(source.detections) if source.detections else None
        with ExitStack() as self._open:
            self.feed = (
                self._open.enter_context(Feed(source, watch, draft)) if source.pixels or source.address else None
            )
            self.fps = self.feed.fps if self.feed else source.fps or DEFAULT_FPS
            self.length = self.feed.length if self.feed else source.length
            self.naming = _naming(source, settings, watch or Watch(), draft.folder if draft else None)
            classes = settings.classes or (self.naming.classes if self.naming and not detections else None)
            self.finder = Finder(settings, classes, detections, live=source.address is not None)
            self.finder.prepare(source)
            self._open = self._open.pop_all()
        self.classes = list(self.finder.classes)
        self.names = self.naming.names if self.naming else []
        self.tracker: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def __iter__(self) -> Iterator[Sight]:
        sights = self._sights()
        self.tracker = tracker = _tracker(self.settings, self.fps)
        before, tracks = None, np.empty((0, 8))
        for sight in sights:
            moved = camera = None
            if sight.cut:
                tracker.cut()
            elif before is not None:
                moved, camera = _motion(before, sight, tracks[:, :4] if self.finder.interval else tracks[:0, :4])
            if self.finder.interval and moved is not None:
                tracks, camera = tracker.coast(sight.time, moved, camera), None
            if sight.found is not None:
                tracks = tracker.update(sight.found, sight.time, camera=camera, embeddings=sight.looks)
            before = sight.grey
            yield sight

    def rows(self, sight: Sight) -> Array:
        """The online result for the sight just given, with names."""
        rows = self.tracker.rows(sight.number)
        if self.naming and sight.frame:  # before selecting, since a name also settles the class
            self.naming.update(sight.frame, rows, self.classes, sight.cut)
        return self.selected(rows)

    def selected(self, rows: Array) -> Array:
        """The rows of the wanted classes. Their look-alikes were tracked too, so that the vote could decide."""
        return rows if self.finder.wanted is None else rows[np.isin(rows["class_id"], list(self.finder.wanted))]

    def _sights(self) -> Iterator[Sight]:
        if self.feed is None:
            return self.finder.replay(self.fps, self.source.length or 0)
        planned = self.finder.plan(self.feed, self.fps, self.feed.live)
        if self.feed.live:  # working ahead would be delay
            return self.finder.detect(planned, 0)
        depth = int(np.clip(_BUFFERED_PIXELS / (self.feed.size[0] * self.feed.size[1]), 4, 24))
        return ahead(self.finder.detect(planned, depth), 4)


def _naming(source: Source, settings: TrackSettings, watch: Watch, folder: Path | None) -> "Naming | None":
    if not settings.gallery:
        return None
    from keepsight.jobs.naming import Naming

    return Naming(
        Path(settings.gallery),
        settings.embedder,
        settings.device,
        spool_folder=folder,
        frames=(lambda: source.reader(quiet=True)) if source.pixels else None,
        hindsight=settings.hindsight and not (watch.show or watch.events),
    )


def _motion(before: Image, sight: Sight, boxes: Array) -> tuple[Array, Array | None]:
    """How the boxes and the camera moved since the frame before, in the frame's own pixels."""
    assert sight.frame and sight.grey is not None
    scale = sight.grey.shape[1] / sight.frame.size[0]
    moved, camera = scene_motion(before, sight.grey, boxes * scale)
    return moved / scale, None if camera is None else camera / [1, 1, scale]


def _tracker(settings: TrackSettings, fps: float) -> Any:
    if settings.tracker == "sort":
        from keepsight.tracking.sort import Sort

        return Sort(fps, **settings.sort)
    from keepsight.tracking.tracker import Tracker

    return Tracker(fps)
