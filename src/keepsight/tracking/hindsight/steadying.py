"""Takes the camera's motion out of the boxes before they are revised, and puts it back afterwards."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from keepsight.tracking.core.compiled import NONE
from keepsight.tracking.core.state import VIEW
from keepsight.tracking.hindsight.chains import EARLIER
from keepsight.tracking.parameters import P
from keepsight.types import Array


def views_of(rows: Array) -> Array:
    """The view on each frame that has rows. Plain `ROW`s know of no motion."""
    first = np.flatnonzero(np.diff(rows["frame"], prepend=0))
    views = np.zeros(len(first), [("frame", "i8"), *VIEW.items()])
    for field in {"frame", *VIEW}.intersection(rows.dtype.names or ()):
        views[field] = rows[field][first]
    return views


def steadied(rows: Array, views: Array, back: bool = False) -> Array:
    """The rows with their boxes moved into the steady view, or back into the picture. Boxes stay upright."""
    if not (views["turn"].any() or views["shift"].any()):
        return rows
    turn, shift = (np.interp(rows["frame"], views["frame"], views[field]) for field in VIEW)
    factor, shift = (np.exp(-turn), -shift * np.exp(-turn)) if back else (np.exp(turn), shift)
    rows, (first, last) = rows.copy(), rows["box"].astype(float).view(complex).T
    centre, half = (first + last) / 2 * factor + shift, (last - first) / 2 * np.abs(factor)
    rows["box"] = np.column_stack([centre - half, centre + half]).view(float)
    return rows


def jumps(nodes: Array, frames: Array) -> Array:
    """How far the picture has jumped by each of the frames, as x + iy, going by the sudden steps that tracks share.

    The online tracker finds jumps too, but it misses small ones, and takes the start of a pan for one. It also makes
    some up from a few tracks when many are missed, so a jump needs a good share of the objects in view.
    """
    runs, run, crowd = np.unique(nodes["frame"], return_inverse=True, return_counts=True)
    earlier = nodes["links"][:, EARLIER]
    voters = np.flatnonzero((earlier != NONE) & (run[earlier] == run - 1))
    steps, run, sizes = _sudden_steps(nodes)[voters], run[voters], nodes["measured"][voters, 2:]
    counts = np.bincount(run, minlength=len(runs))
    ordered = np.column_stack([axis[np.lexsort([axis, run])] for axis in steps.T])
    common = _medians(ordered, np.searchsorted(run, run), counts[run])
    doubt = P.step_doubt * np.hypot(*((steps - common) / sizes).T) / np.sqrt(np.maximum(counts[run] - 1, 1))
    agreed = np.bincount(run, np.hypot(*(common / sizes).T) > P.least_step + doubt, len(runs))
    in_view = sliding_window_view(np.pad(crowd, P.crowd_runs), 2 * P.crowd_runs + 1).max(axis=1)
    found = np.zeros(len(runs), complex)
    found[run] = common[:, 0] + 1j * common[:, 1]
    return np.interp(frames, runs, np.cumsum(found * (agreed > np.maximum(counts / 2, P.step_share * in_view).clip(1))))


def _sudden_steps(nodes: Array) -> Array:
    """The step to each node, less what the median velocity of its track's five nearest steps explains."""
    (earlier, later), centres, each = nodes["links"].T, nodes["measured"][:, :2], np.arange(len(nodes))
    seconds = np.maximum(nodes["time"] - nodes["time"][earlier], 1e-6)[:, None]
    velocities = np.where(earlier[:, None] == NONE, np.nan, (centres - centres[earlier]) / seconds)
    near = np.column_stack([each, earlier, later, *(np.append(side, NONE)[side] for side in (earlier, later))])
    ordered = np.sort(np.append(velocities, [[np.nan, np.nan]], axis=0)[near], axis=1)  # NONE takes the NaN, put last
    return (velocities - _medians(ordered.reshape(-1, 2), 5 * each, np.isfinite(ordered[..., 0]).sum(axis=1))) * seconds


def _medians(ordered: Array, starts: Array, counts: Array) -> Array:
    """The median of each of several sorted ranges."""
    return (ordered[starts + (counts - 1) // 2] + ordered[starts + counts // 2]) / 2
