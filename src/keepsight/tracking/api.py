"""`ks.track`, `ks.track_many` and `ks.stream`."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from keepsight.options import in_python, keywords
from keepsight.runs.job import Outcome
from keepsight.runs.options import DEFAULT_OUT, WatchOptions
from keepsight.runs.run import Run
from keepsight.runs.runner import run_batch, run_one
from keepsight.tracking.job import TrackJob
from keepsight.tracking.options import StreamOptions, TrackOptions
from keepsight.tracking.pipeline import Pipeline, configured
from keepsight.tracking.result import TrackResult
from keepsight.types import Array, Image, Names
from keepsight.video.frame import Frame
from keepsight.video.sources import Given, one_source


@dataclass(frozen=True)
class TrackedFrame:
    """One frame's tracks."""

    number: int
    time: float
    rows: Array
    """One `keepsight.types.ROW` for each track."""
    classes: list[str]
    """What `rows["class_id"]` indexes."""
    names: Names
    """What `rows["name"]` indexes. An unknown row's -1 gives None."""
    frame: Frame | None

    @property
    def image(self) -> Image | None:
        """The frame in BGR, or None for detections without a video."""
        return self.frame.image if self.frame else None


@keywords(TrackOptions)
def track(source: Given, options: TrackOptions) -> Run[TrackResult]:
    """Track a video, a folder of images or a sequence, and return the final tracks."""
    return run_one(TrackJob, options, source)


@keywords(TrackOptions)
def track_many(sources: Given | Iterable[Given], options: TrackOptions) -> list[Outcome[TrackResult]]:
    """Track every video in folders or a list into `out`, as the command does. Returns the outcomes in their order."""
    options = replace(options, out=options.out or DEFAULT_OUT)
    found = TrackJob.sources(options, [sources] if isinstance(sources, Given) else list(sources))
    outcomes = {each.label: each for each in run_batch(TrackJob, options, found)}
    in_order = (outcomes[source.label] for source in found)
    return [replace(each, error=each.error and in_python(each.error, track_many)) for each in in_order]


@keywords(StreamOptions)
def stream(source: Given, options: StreamOptions) -> Iterator[TrackedFrame]:
    """Track frame by frame, without hindsight and without writing anything. A camera or stream goes on for ever."""
    options = replace(options, online=True)
    watch = WatchOptions(self_signed=options.self_signed)
    with Pipeline(configured(one_source(source), options), options, watch) as pipeline:
        for seen in pipeline:
            rows = pipeline.rows(seen)
            yield TrackedFrame(seen.number, seen.time, rows, pipeline.classes, pipeline.names, seen.frame)
