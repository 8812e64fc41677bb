"""The page of `follow`: confidence over time, with the stretches in which the target was lost."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from keepsight.following.result import FollowResult
from keepsight.records import Json
from keepsight.runs.job import Page
from keepsight.runs.pages import source_video, videos
from keepsight.runs.run import Run
from keepsight.tables.tracks import COLUMNS
from keepsight.types import Array

_BINS = 600
_LISTED = 500
_LINES = 65_536


class Target:
    """One followed target's confidence, thinned, and its lost stretches. It takes its rows a piece at a time."""

    def __init__(self) -> None:
        self.frames, self.confidence_sum = 0, 0.0
        self.points = np.empty((0, 2))
        self.lost: list[list[float]] = []
        self.is_lost = False

    def add(self, times: Array, confidence: Array, observed: Array) -> None:
        self.frames, self.confidence_sum = self.frames + len(times), self.confidence_sum + confidence.sum()
        for index in np.flatnonzero(np.diff(observed == 0, prepend=self.is_lost)).tolist():
            if observed[index]:
                self.lost[-1][1] = times[index]
            else:
                self.lost.append([times[index], np.inf])
        self.is_lost = not observed[-1]
        self.points = _lowest(np.concatenate([self.points, np.column_stack([times, confidence])]))

    def values(self, start: float, end: float) -> Json:
        lost = np.minimum(np.reshape(self.lost, (-1, 2)), end)
        lengths = lost[:, 1] - lost[:, 0]
        return {
            "mean": self.confidence_sum / self.frames,
            "curve": " ".join(f"{time - start:.3f},{1 - value:.3f}" for time, value in self.points.tolist()),
            "lost": lost[np.sort(np.argsort(-lengths)[:_LISTED])].tolist(),
            "lost_count": len(lost),
            "lost_seconds": lengths.sum(),
            "held": max(0, 1 - lengths.sum() / max(end - self.points[0, 0], 1e-9)),
            "ends_lost": self.is_lost,
        }


def follow_page(run: Run[FollowResult]) -> Page:
    targets: dict[int, Target] = defaultdict(Target)
    for rows in _rows(run.track_files()):
        for track in np.unique(rows[0]):
            targets[int(track)].add(*rows[1:, rows[0] == track])
    own, end = videos(run), run.result.duration
    start = own[0]["start"] if own else min(run.info.settings["start"], end)
    size = run.result.width, run.result.height
    values = {
        "player": {"videos": own or source_video(run), "size": size, "start": start, "end": end},
        "half_frame": 0.5 / run.result.fps,
        "targets": {track: target.values(start, end) for track, target in targets.items()},
    }
    return Page(Path(__file__).parent / "templates/follow.html", values)


def _rows(files: list[Path]) -> Iterator[Array]:
    """The ids, times, scores and `observed` of all the run's tables, a piece at a time."""
    columns = [COLUMNS.index(name) for name in ("id", "time", "score", "observed")]
    for path in files:
        with path.open(encoding="utf-8") as file:
            file.readline()
            while lines := list(islice(file, _LINES)):
                yield np.loadtxt(lines, delimiter=",", quotechar='"', comments=None, usecols=columns, ndmin=2).T


def _lowest(points: Array) -> Array:
    """Rows of time and confidence, thinned to the lowest in each slice of time, so that no dip is hidden."""
    if len(points) <= _BINS:
        return points
    slices = ((points[:, 0] - points[0, 0]) / (points[-1, 0] - points[0, 0]) * _BINS).astype(int)
    order = np.lexsort((points[:, 1], slices))
    return points[np.union1d(0, order[np.flatnonzero(np.diff(slices, prepend=-1))])]
