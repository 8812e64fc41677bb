"""What there is to see on each frame: detections from a detector or from a file, and cuts."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any, cast

import numpy as np

from keepsight.formats.detections import Detections
from keepsight.jobs.settings import TrackSettings
from keepsight.jobs.sources import Source
from keepsight.models.background import MotionDetector
from keepsight.models.classes import COCO, class_ids, with_lookalikes
from keepsight.models.detections import Detector, Seen
from keepsight.models.detectors import DEFAULT, load_detector
from keepsight.models.sizing import AT_ONCE, AutoSize
from keepsight.threads import TimedPool
from keepsight.types import Array, Image
from keepsight.video.changes import CutFinder, Pace
from keepsight.video.frame import Frame, fit
from keepsight.video.looks import colour_looks

_DETECT_EVERY = 0.25
_FLOW_SIDE = 640
_EMPTY_SECONDS = 10
_MOST_LOOKS = 300
_NOTHING = np.empty((0, 6))


@dataclass(slots=True)
class Sight:
    number: int
    time: float
    frame: Frame | None = None
    grey: Image | None = None
    """The frame, small, for optical flow."""
    cut: bool = False
    found: Array | None = None
    """N x 6 detections; None where the detector did not run."""
    looks: Array | None = None
    """An embedding of each detection's colours."""


class Finder:
    """Finds the wanted classes in frames, with a detector or from a file of detections."""

    def __init__(
        self, settings: TrackSettings, classes: Sequence[str] | None, detections: Detections | None, live: bool
    ) -> None:
        is_default = not (detections or settings.tiles) and settings.detector in (None, DEFAULT)
        self.detections = detections
        self.detector = None if detections else _detector(settings, AT_ONCE if is_default and not live else 1)
        self.classes = self.detector.classes if self.detector else detections.class_names if detections else ()
        self.hashes = dict(self.detector.hashes) if self.detector else {}
        self.runs = 0
        self._describes = settings.tracker == "auto"
        if (detections and not detections.has_classes) or isinstance(self.detector, MotionDetector):
            # With only one kind of thing to find, --classes says what to call it.
            self.classes, classes = (classes[0] if classes and len(classes) == 1 else "object",), None
        elif classes and not self.classes and set(classes) <= set(COCO) and not detections:
            self.classes = COCO
        self.wanted = class_ids(classes, self.classes) if classes else None
        self._tracked = list(self.wanted) if self.wanted else None
        if self.wanted and not settings.individuals:  # or a real dog would take the place of one of the N cats
            self._tracked = list(with_lookalikes(self.wanted, self.classes))
        self._sizes = AutoSize(cast(Any, self.detector), self._tracked) if is_default else None
        self.pool = TimedPool(AT_ONCE if is_default else 1)
        every_frame = detections or callable(settings.detector) or isinstance(self.detector, MotionDetector)
        usual = 0.0 if every_frame else _DETECT_EVERY
        self.interval = usual if settings.detect_every is None or detections else settings.detect_every

    def prepare(self, source: Source) -> None:
        if isinstance(self.detector, MotionDetector) and source.pixels:
            reader = source.reader(quiet=True)
            size = self.detector.input_size(reader.size)
            if samples := [frame.scaled(size) for frame in reader.samples(15)]:
                self.detector.prime(samples)

    def plan(self, frames: Iterable[Frame], fps: float, live: bool) -> Iterator[tuple[Sight, bool]]:
        """Each frame as a sight, and whether to detect on it. In a file, the last frame of a shot always is."""
        pace, is_cut = Pace(self.interval, fps), CutFinder()

        def seen(frame: Frame) -> Sight:
            grey = frame.grey(fit(frame.size, _FLOW_SIDE))
            return Sight(frame.number, frame.time, frame, grey, is_cut(grey) or frame.restart)

        sights = map(seen, frames)
        for sight, after in ((each, each) for each in sights) if live else pairwise(chain(sights, [None])):
            assert sight and sight.grey is not None
            yield sight, pace.due(sight.grey, sight.time, force=sight.cut or after is None or after.cut)

    def detect(self, planned: Iterable[tuple[Sight, bool]], depth: int) -> Iterator[Sight]:
        """The sights with their detections. The detector works in the background, up to `depth` frames ahead."""
        waiting: deque[tuple[Sight, Future[Seen] | None]] = deque()
        with self.pool:
            for sight, due in planned:
                waiting.append((sight, self._start(sight.frame, sight.cut) if due and sight.frame else None))
                while waiting and (len(waiting) > depth or waiting[0][1] is None or waiting[0][1].done()):
                    yield self._finished(*waiting.popleft())
            yield from (self._finished(*each) for each in waiting)

    def replay(self, fps: float, length: int) -> Iterator[Sight]:
        """The file's detections without pixels. Long empty stretches, which no track outlives, are passed over."""
        assert self.detections
        last, reach = 0, min(round(_EMPTY_SECONDS * fps), 600)
        for number, found in chain(self.detections, [(max(length, self.detections.last_frame) + 1, None)]):
            for empty in range(last + 1, min(number, last + 1 + reach)):
                yield Sight(empty, (empty - 1) / fps, found=_NOTHING)
            if found is not None:
                yield Sight(number, (number - 1) / fps, found=self._kept(found))
            last = number

    def _start(self, frame: Frame, cut: bool) -> Future[Seen]:
        return self._sizes.start(frame, self.pool, cut) if self._sizes else self.pool.submit(self._detect, frame)

    def _detect(self, frame: Frame) -> Seen:
        if isinstance(self.detector, MotionDetector):
            image = frame.scaled(self.detector.input_size(frame.size))
            return self.detector.detect(image, frame.size), image
        if self.detector:
            return self.detector(frame.image), frame.image
        assert self.detections
        return self.detections.at(frame.number), frame.scaled(fit(frame.size, _FLOW_SIDE))

    def _finished(self, sight: Sight, result: Future[Seen] | None) -> Sight:
        if result and sight.frame:
            found, image = result.result()
            sight.found = found = self._kept(found)
            if self._describes and 0 < len(found) <= _MOST_LOOKS:
                sight.looks = colour_looks(image, found[:, :4] / np.tile(sight.frame.size, 2))
            self.runs += 1
        return sight

    def _kept(self, found: Array) -> Array:
        return found if self._tracked is None else found[np.isin(found[:, 5], self._tracked)]


def _detector(settings: TrackSettings, streams: int) -> Detector:
    choice = settings.detector or DEFAULT
    device = "cpu" if settings.embedder and choice == DEFAULT else settings.device  # then it is the embedder's
    detector = _Function(choice) if callable(choice) else load_detector(choice, device, streams)
    if settings.tiles:
        from keepsight.models.tiles import Tiled

        return Tiled(detector)
    return detector


class _Function:
    """A user's function as a detector. Its class names are its `classes` or `names`, if it has either."""

    def __init__(self, function: Callable[[Image], Any]) -> None:
        self.function = function
        names = getattr(function, "classes", None) or getattr(function, "names", ())
        self.classes = [str(names[index]) for index in range(len(names))]
        self.hashes: dict[str, str] = {}

    def __call__(self, image: Image) -> Array:
        from keepsight.tracking.inputs import as_detections  # Numba is slow to import

        return as_detections(self.function(image))
