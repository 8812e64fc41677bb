"""The line that a step's leading joint draws, which tells a clockwise circle from an anticlockwise one."""

import numpy as np

POINTS = 12
MIN_LOOP = 0.22
"""A path has a direction if it is this many arm lengths, on average, from itself run backwards."""


def trace(track: np.ndarray) -> np.ndarray:
    """`POINTS` x 2 evenly spaced along the observed part of a joint's T x 2 track."""
    track = track[np.isfinite(track[:, 0])]
    if not len(track):
        return np.full((POINTS, 2), np.nan)
    along = np.concatenate([[0], np.linalg.norm(np.diff(track, axis=0), axis=1).cumsum()])
    marks = np.linspace(0, along[-1], POINTS)
    return np.stack([np.interp(marks, along, track[:, axis]) for axis in (0, 1)], axis=1)


def apart(first: np.ndarray, second: np.ndarray) -> float:
    """The mean distance between two traces, wherever each is drawn."""
    offsets = first - second
    return float(np.linalg.norm(offsets - offsets.mean(axis=0), axis=1).mean())


def is_loop(path: np.ndarray) -> bool:
    return apart(path, path[::-1]) >= MIN_LOOP


def is_reversed(track: np.ndarray, path: np.ndarray) -> bool:
    """Whether a track clearly follows the path backwards."""
    drawn, wanted = trace(track), trace(path)
    return is_loop(drawn) and apart(drawn[::-1], wanted) < 0.5 * apart(drawn, wanted)
