"""The page of `follow`: confidence over time, with the stretches in which the target was lost."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from keepsight.following.result import FollowResult
from keepsight.records import Json
from keepsight.runs.job import Page
from keepsight.runs.pages import packed_boxes, source_video, videos
from keepsight.runs.run import Run
from keepsight.tables.tracks import COLUMNS
from keepsight.types import Array
from keepsight.video.draw import Colours

_BINS = 600
_LISTED = 500
_SAMPLES = 40_000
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

    def values(self, start: float, end: float, gaps: list[list[float]]) -> Json:
        """The time without a picture counts as lost."""
        lost: list[list[float]] = []
        for first, last in sorted([*self.lost, *(gap for gap in gaps if gap[1] > self.points[0, 0])]):
            if lost and first <= lost[-1][1]:
                lost[-1][1] = max(lost[-1][1], min(last, end))
            else:
                lost.append([first, min(last, end)])
        lengths = np.array([last - first for first, last in lost])
        return {
            "mean": self.confidence_sum / self.frames,
            "curve": " ".join(f"{time - start:.3f},{1 - value:.3f}" for time, value in self.points.tolist()),
            "lost": [lost[index] for index in np.sort(np.argsort(-lengths)[:_LISTED])],
            "lost_count": len(lost),
            "lost_seconds": lengths.sum(),
            "held": max(0, 1 - lengths.sum() / max(end - self.points[0, 0], 1e-9)),
            "first": self.points[0, 0],
        }


def follow_page(run: Run[FollowResult]) -> Page:
    result, followed, samples = run.result, defaultdict[int, Target](Target), []
    own, end, stride = videos(run), result.duration, 1 + result.frames * result.tracks // _SAMPLES
    for frames, ids, times, scores, observed, *box in _rows(run.track_files()):
        for track in np.unique(ids):
            followed[int(track)].add(times[ids == track], scores[ids == track], observed[ids == track])
        corners = np.column_stack([ids - 1, times, box[0], box[1], box[0] + box[2], box[1] + box[3]])
        samples.append(corners[((frames - 1) % stride == 0) & (not own)])
    start = own[0]["start"] if own else min(run.info.settings["start"], end)
    targets = {track: target.values(start, end, result.gaps or []) for track, target in followed.items()}
    kind = run.info.settings.get("target") or "target"
    subjects = [
        {
            "id": track,
            "kind": kind,
            "colour": Colours().of(track),
            "visits": [[each["first"], end]],
            "lost": each["lost"],
        }
        for track, each in targets.items()
    ]
    player = {"videos": own or source_video(run), "size": (result.width, result.height), "start": start, "end": end}
    values = {
        "player": player | {"annotated": bool(own), "draws": not own},
        "half_frame": 0.5 / result.fps,
        "targets": targets,
        "data": {"subjects": subjects, "boxes": packed_boxes(np.vstack([np.empty((0, 6)), *samples]))},
    }
    return Page(Path(__file__).parent / "templates/follow.html", values, ("player.js", "stage.js"))


def _rows(files: list[Path]) -> Iterator[Array]:
    """The columns that the page needs of all the run's tables, a piece at a time."""
    columns = [COLUMNS.index(name) for name in ("frame", "id", "time", "score", "observed", *COLUMNS[5:9])]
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
