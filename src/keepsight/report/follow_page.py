"""The page of `follow`: confidence over time, with the stretches in which the target was lost."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.files import natural_order
from keepsight.formats.run import Run
from keepsight.formats.tracks import COLUMNS
from keepsight.report.pages import source_video, videos
from keepsight.types import Array

_BINS = 600
_LISTED = 500
_LINES = 65_536


def describe(run: Run) -> dict[str, Any]:
    """The values for follow.html."""
    first, last, frames, total = np.inf, 0.0, 0, 0.0
    step = 1 / run.result["fps"]
    lost: list[list[float]] = []
    kept = np.empty((0, 2))
    was_lost = False
    for times, confidence, observed in _rows(run.folder):
        first, last = min(first, times[0]), times[-1] + step
        frames, total = frames + len(times), total + confidence.sum()
        for index in np.flatnonzero(np.diff(observed == 0, prepend=was_lost)).tolist():
            if observed[index]:
                lost[-1][1] = times[index]
            else:
                lost.append([times[index], np.inf])
        was_lost = not observed[-1]
        kept = _lowest(np.concatenate([kept, np.column_stack([times, confidence])]))
    first = min(first, last)
    stretches = np.minimum(np.reshape(lost, (-1, 2)), last)
    lengths = stretches[:, 1] - stretches[:, 0]
    return {
        "player": {"videos": videos(run, first) or source_video(run), "start": first, "end": last},
        "frames": frames,
        "half_frame": step / 2,
        "mean": total / frames if frames else None,
        "curve": " ".join(f"{time - first:.3f},{1 - value:.3f}" for time, value in kept.tolist()),
        "lost": stretches[np.sort(np.argsort(-lengths)[:_LISTED])].tolist(),
        "lost_count": len(stretches),
        "lost_seconds": lengths.sum(),
        "ends_lost": was_lost,
    }


def _rows(folder: Path) -> Iterator[Array]:
    """The times, scores and `observed` of all the run's tables, a piece at a time."""
    columns = [COLUMNS.index(name) for name in ("time", "score", "observed")]
    for path in [folder / "tracks.csv", *natural_order(folder.glob("tracks-*.csv"))]:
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
