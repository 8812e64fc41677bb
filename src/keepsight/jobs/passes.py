"""The three passes that make a tracking run: track online, revise with hindsight, and draw."""

import logging
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from typing import Any

import numpy as np

from keepsight.formats.tracks import class_name
from keepsight.jobs.events import TrackEvents
from keepsight.jobs.live import Watch
from keepsight.jobs.online import OnlinePass
from keepsight.jobs.outputs import Outputs, with_rows
from keepsight.jobs.runs import Draft
from keepsight.jobs.settings import TrackSettings
from keepsight.jobs.sights import Sight
from keepsight.jobs.sources import Source
from keepsight.jobs.spool import Spool
from keepsight.report.draw import Annotator
from keepsight.report.overview import Overview
from keepsight.types import Array

_LISTED_CUTS = 10_000

log = logging.getLogger("keepsight")


def write_tracks(source: Source, settings: TrackSettings, video: bool, watch: Watch, draft: Draft) -> dict[str, Any]:
    """Write a source's tracks into the draft's folder, and return the run's result."""
    with ExitStack() as stack:
        with draft.stage("load"):
            online = stack.enter_context(OnlinePass(source, settings, watch, draft))
        draft.models.update(online.finder.hashes)
        fps, live = online.fps if video else None, source.address is not None
        outputs = Outputs(draft.folder, online.classes, online.names, fps=fps, sound=source.pixels, live=live)
        spools = [stack.enter_context(Spool(draft.folder)) for _ in range(3)]
        return _Passes(online, stack.enter_context(outputs), watch, draft, *spools).run()


class Timeline:
    """Each frame's time, by frame number less one. Frames without pixels are evenly spaced, and cost no memory."""

    def __init__(self, fps: float) -> None:
        self.fps, self.length, self.end = fps, 0, 0.0
        self.cuts = array("q")
        self._times = array("d")

    def add(self, sight: Sight, remember: bool) -> None:
        self.length, self.end = sight.number, sight.time + 1 / self.fps
        if sight.cut:
            self.cuts.append(sight.number)
        if sight.frame and remember:
            self._times.append(sight.time)

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, index: Array) -> Array:
        if np.any(index >= self.length):
            raise IndexError(index)
        return np.frombuffer(self._times)[index] if self._times else index / self.fps


class _Passes:
    def __init__(
        self, online: OnlinePass, outputs: Outputs, watch: Watch, draft: Draft, raw: Spool, linked: Spool, final: Spool
    ) -> None:
        self.online, self.outputs, self.watch, self.draft = online, outputs, watch, draft
        self.raw, self.linked, self.final = raw, linked, final
        self.timeline = Timeline(online.fps)
        self.overview = Overview(draft.folder, online.classes, online.names, online.fps, online.settings.gallery)
        draft.overview = self.overview
        self.track_classes: dict[int, int] = {}

    def run(self) -> dict[str, Any]:
        online, draft = self.online, self.draft
        with draft.stage("track"):
            self._track()
        draft.info["seconds"]["detect"] = online.finder.pool.seconds
        if online.settings.hindsight:
            with draft.stage("hindsight"), draft.interruption.deferred():
                for rows in self._revised():
                    self._keep(rows)
                    self.outputs.add(rows)
            if self.outputs.fps:
                with draft.stage("video"):
                    self._draw()
        return self._result()

    def _track(self) -> None:
        online, watch, hindsight = self.online, self.watch, self.online.settings.hindsight
        view = online.feed.view if online.feed else None
        events, preview = TrackEvents(online.classes, online.names), Annotator(online.classes, online.names)
        for sight in self.draft.each(online, "tracking", online.length):
            self.timeline.add(sight, remember=hindsight)
            if self.draft.page and sight.frame and sight.found is not None:
                self.overview.look(sight.frame, online.selected(online.tracker.rows(sight.number)))
            if hindsight:
                self.raw.append(online.tracker.spool(sight.number))
                if not (online.naming or view or watch.events):
                    continue
            rows, picture = online.rows(sight), None
            if not hindsight:
                self._keep(rows)
                picture = self.outputs.add(rows, sight.frame)
            if view and sight.frame:
                view.show(picture or preview.draw(sight.frame, rows))
            for kind, time, facts in events.update(rows, sight.time) if watch.events else ():
                watch.announce(online.source, kind, time, **facts)
        for kind, time, facts in events.finish():
            watch.announce(online.source, kind, time, **facts)

    def _revised(self) -> Iterator[Array]:
        from keepsight.tracking.hindsight import revise

        individuals, cuts = self.online.settings.individuals, self.timeline.cuts
        chunks = revise(self.raw, self.timeline, cuts=cuts, individuals=individuals, folder=self.draft.folder)
        if self.online.naming:
            for rows in chunks:
                self.linked.append(rows)
            chunks = self.online.naming.revise(self.linked.chunks)
        return self._selected(chunks)

    def _selected(self, chunks: Iterator[Array]) -> Iterator[Array]:
        """The wanted classes' rows, with ids that count from 1 without holes."""
        numbers: dict[int, int] = {}
        for chunk in chunks:
            rows = self.online.selected(chunk)
            ids, index = np.unique(rows["id"], return_inverse=True)
            rows["id"] = np.array([numbers.setdefault(each, len(numbers) + 1) for each in ids.tolist()], int)[index]
            yield rows

    def _keep(self, rows: Array) -> None:
        self.overview.add(rows)
        self.track_classes.update(zip(rows["id"].tolist(), rows["class_id"].tolist(), strict=True))
        if self.online.naming or (self.outputs.fps and self.online.settings.hindsight):
            self.final.append(rows)

    def _draw(self) -> None:
        frames = islice(self.online.source.reader(quiet=True), len(self.timeline))
        for frame, rows in self.draft.each(with_rows(frames, self.final.chunks()), "drawing", len(self.timeline)):
            self.outputs.draw(rows, frame)

    def _result(self) -> dict[str, Any]:
        online, frames = self.online, len(self.timeline)
        last = online.finder.detections.last_frame if online.finder.detections else 0
        if (
            last > (end := frames if online.feed else online.source.length or last)
            and not self.draft.interruption.happened
        ):
            fate = "left out" if online.feed else "tracked all the same"
            self.draft.warnings.append(f"{online.source.name} has {end} frames; detections up to {last} are {fate}")
            log.warning("%s", self.draft.warnings[-1])
        width, height = online.feed.size if online.feed else online.source.size or (None, None)
        counts = Counter(class_name(online.classes, index) for index in self.track_classes.values())
        result = {
            "frames": frames,
            "detected_frames": online.finder.runs or frames,
            "duration": self.timeline.end,
            "fps": online.fps,
            "width": width,
            "height": height,
            "cuts": self.timeline.cuts[:_LISTED_CUTS].tolist(),
            "tracks": len(self.track_classes),
            "classes": dict(counts.most_common()),
            "seen": self.overview.seen(),
            "videos": self.outputs.videos,
        }
        if online.naming:
            self.draft.models.update(online.naming.hashes)
            result["naming"] = online.naming.write(self.draft.folder, self.final.chunks)
        return result
