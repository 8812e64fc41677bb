"""Revise a whole file's tracks with hindsight."""

from collections.abc import Iterator, Sequence

import numpy as np

from keepsight.errors import InputError


def revise(
    rows: np.ndarray, times: np.ndarray, *, cuts: Sequence[int] = (), individuals: int | None = None
) -> Iterator[np.ndarray]:
    """Yield the final rows in frame order, with ids from 1 and gaps filled."""
    if individuals is not None and individuals < 1:
        raise InputError(f"The number of individuals must be at least 1, not {individuals}.")
    tracks = []
    for serial in np.unique(rows["id"]):
        own = rows[rows["id"] == serial]
        seen = own[own["observed"]]
        if len(seen) < 3:
            continue
        frames = np.arange(seen["frame"][0], own["frame"][-1] + 1)
        track = seen[np.searchsorted(seen["frame"], frames, side="right") - 1]
        track["observed"] = track["frame"] == frames
        track["frame"], track["time"], track["class_id"] = frames, np.asarray(times)[frames - 1], seen["class_id"][-1]
        for axis in range(4):
            track["box"][:, axis] = np.interp(frames, seen["frame"], seen["box"][:, axis])
        track["id"] = len(tracks) + 1
        tracks.append(track)
    if tracks:
        result = np.concatenate(tracks)
        yield result[np.argsort(result["frame"], kind="stable")]
