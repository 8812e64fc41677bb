"""`keepsight track`, `ks.track` and `ks.stream`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from keepsight.formats.run import Run
from keepsight.jobs.batch import run_folders
from keepsight.jobs.live import Watch
from keepsight.jobs.online import OnlinePass, TrackedFrame, with_settings
from keepsight.jobs.passes import write_tracks
from keepsight.jobs.runs import make_run
from keepsight.jobs.settings import TrackSettings
from keepsight.jobs.sources import Given, Source, one_source
from keepsight.types import Progress


def track(
    source: Given,
    out: str | Path | None = None,
    *,
    video: bool | None = None,
    overwrite: bool = False,
    events: Callable[[dict[str, Any]], None] | None = None,
    duration: float | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> Run:
    """Track a video, a folder of images or a sequence, and return the final tracks.

    With `out`, the run folder is written there as the command writes it. Without, nothing is kept on disk and no video
    is drawn. `settings` are those of `TrackSettings`, such as `classes`, `gallery`, `detector` and `online`.
    """
    found = one_source(source)
    folder = None if out is None else run_folders([found], Path(out))[0]
    wants_video = out is not None if video is None else video
    job = TrackJob(TrackSettings(**settings), wants_video, overwrite, Watch(events=events, duration=duration))
    return job(found, folder, progress)


def stream(source: Given, **settings: Any) -> Iterator[TrackedFrame]:
    """Track frame by frame, without hindsight and without writing anything. A camera or stream goes on for ever."""
    chosen = TrackSettings(**{**settings, "online": True})
    with OnlinePass(with_settings(one_source(source), chosen), chosen) as online:
        for sight in online:
            yield TrackedFrame(sight.number, sight.time, online.rows(sight), online.classes, online.names, sight.frame)


@dataclass(frozen=True)
class TrackJob:
    """Makes one source's run. It can be sent to another process."""

    settings: TrackSettings
    video: bool = True
    overwrite: bool = False
    watch: Watch = field(default_factory=Watch)

    def __call__(self, source: Source, folder: Path | None, progress: Progress | None = None) -> Run:
        source = with_settings(source, self.settings)
        live = source.address is not None
        settings = replace(self.settings, online=True) if live else self.settings
        detector = Path(settings.detector) if isinstance(settings.detector, str | Path) else None
        inputs = {
            "source": source.label if live else source.pixels or source.path,
            "detections": source.detections,
            "detector": detector if detector and detector.is_file() else None,
        }
        record = {**settings.record(), "fps": source.fps, "video": self.video and (live or source.pixels is not None)}
        if settings.gallery:
            from keepsight.jobs.naming import gallery_fingerprint

            record["gallery"] = gallery_fingerprint(Path(settings.gallery), settings.embedder)
        work = partial(write_tracks, source, settings, record["video"], self.watch)
        return make_run(folder, "track", inputs, record, work, overwrite=self.overwrite, live=live, progress=progress)
