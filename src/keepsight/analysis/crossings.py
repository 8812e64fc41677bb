"""Crossings of a line and visits to a zone, counted with hysteresis: the body must get clear of the line or edge.

A body is the ellipse with its `radii` around its point. Distances here are in those radii, so above 1 it is clear.
"""

from itertools import pairwise

import numpy as np

from keepsight.analysis.paths import Trajectory
from keepsight.types import Array

_OFF_CENTRE, _WELL_PAST = 0.25, 0.5
"""Lesser distances, for a body that cannot be seen to get clear."""
_OVER_SWAY = 1.5
_LASTING_SECONDS = 2.0


def directions(line: Array) -> tuple[str, str]:
    width, height = np.abs(line[1] - line[0])
    return ("up", "down") if width > height else ("left", "right")


def count_crossings(path: Trajectory, line: Array) -> dict[str, int]:
    """How often the body went from one side of a 2 x 2 segment to the other, through it, by the direction on screen."""
    back, forth = directions(line)
    (x1, y1), (x2, y2) = line
    start, end = line if (x1 < x2 if forth == "down" else y1 > y2) else line[::-1]  # so that side 1 is `forth`
    passes, sides = _passes(path.points, start, end)
    if not passes.any():
        return {back: 0, forth: 0}
    rows = np.flatnonzero(_settled(sides * _distance(path, start, end), 1))
    turns, net = np.diff(sides[rows]), np.diff(np.append(0, passes.cumsum())[rows])
    return {back: int(np.sum((turns < 0) & (net < 0))), forth: int(np.sum((turns > 0) & (net > 0)))}


def count_visits(path: Trajectory, polygon: Array) -> tuple[float, int]:
    """The seconds that the point spent inside a polygon, and the number of visits.

    A visit ends when the body is clear outside. It counts if the body got clear of the edges that it came over, leapt
    in by its own length, or rested inside. Edges that it did not cross, such as those along a wall, do not matter, and
    a small zone asks for less.
    """
    inside = _inside(path.points, polygon)
    if inside.all() or not inside.any():
        return float(path.shown[inside].sum()), int(inside.any())
    edges = list(pairwise([*polygon, polygon[0]]))
    distances = np.array([_distance(path, *edge) for edge in edges])
    crossed = np.array([_passes(path.points, *edge)[0] != 0 for edge in edges])
    leaps = np.hypot(*np.diff(path.points, axis=0, prepend=path.points[:1]).T / path.radii.T) > 2
    visits, away = 0, np.flatnonzero(~inside & (distances.min(axis=0) > 1))
    for first, last in pairwise([0, *away, len(inside) - 1]):
        if last > first + 1 or inside[first] or inside[last]:
            rows = slice(first, last + 1)
            depth = distances[crossed[:, first:last].any(axis=1), rows].min(axis=0, initial=1e9)
            depth = np.where(inside[rows], depth, -depth)
            entered = (_settled(depth, _room(polygon / path.radii[rows].mean(axis=0))) | leaps[rows]) & inside[rows]
            visits += bool(entered.any() or _longest(depth > _OFF_CENTRE, path.shown[rows]) >= _LASTING_SECONDS)
    return float(path.shown[inside].sum()), visits


def _settled(offsets: Array, margin: float) -> Array:
    """The rows whose side is beyond doubt, from their signed distances: those past the margin, and maybe the two ends.

    A track may begin or end before it is clear, as at the frame's edge. An end counts if it is further out than the
    body swayed; the last must also be well past or still leaving.
    """
    settled = np.abs(offsets) > margin
    if np.ptp(offsets) >= _WELL_PAST * margin:
        first, swayed, _ = _at_end(offsets[::-1], settled[::-1])
        starts = first > min(_OVER_SWAY * swayed, _OFF_CENTRE * margin)
        last, swayed, is_leaving = _at_end(offsets, settled)
        settled[-1] |= last > _OVER_SWAY * swayed and (is_leaving or last > _WELL_PAST * margin)
        settled[0] |= starts
    return settled


def _at_end(offsets: Array, clear: Array) -> tuple[float, float, bool]:
    """How far out the last row is, how far earlier sways to its side went since it was clear, and if it moves away."""
    out = offsets[np.flatnonzero(clear[:-1]).max(initial=-1) + 1 :] * np.sign(offsets[-1])
    came = np.flatnonzero(out <= 0).max(initial=0)
    return out[-1], out[:came].max(initial=0), len(out) == 1 or out[(came + len(out) - 1) // 2] < 0.75 * out[-1]


def _distance(path: Trajectory, start: Array, end: Array) -> Array:
    """From each point to a segment. A body that is against the frame's border can go no further, so needs less."""
    offsets, along = (path.points - start) / path.radii, (end - start) / path.radii
    place = (offsets * along).sum(axis=1) / np.maximum(np.square(along).sum(axis=1), 1e-12)
    away = offsets - place.clip(0, 1)[:, None] * along
    return np.hypot(*np.where(away * path.borders > 0, away / _OFF_CENTRE, away).T)


def _passes(points: Array, start: Array, end: Array) -> tuple[Array, Array]:
    """For each step 1 or -1 if it goes through a segment, else 0; and each point's side, 1 or -1."""
    offsets, along = points - start, end - start
    across = offsets @ (-along[1], along[0])
    sides = np.where(across >= 0, 1, -1)
    turns = np.diff(sides) // 2
    share = np.divide(across[:-1], -np.diff(across), out=np.zeros(len(turns)), where=turns != 0)
    place = (offsets[:-1] + share[:, None] * np.diff(offsets, axis=0)) @ along
    return turns * ((place >= 0) & (place <= along @ along)), sides


def _room(polygon: Array) -> float:
    """How deep a body must get into a polygon given in its radii: 0 if it only just fits, and 1 if there is room."""
    following = np.roll(polygon, -1, axis=0)
    area = abs(polygon[:, 0] @ following[:, 1] - polygon[:, 1] @ following[:, 0]) / 2
    return float(np.clip(area / np.hypot(*(following - polygon).T).sum() - 0.5, 0, 2) / 2)


def _longest(holds: Array, seconds: Array) -> float:
    """The longest time for which a condition holds without a break."""
    return float(np.bincount((~holds).cumsum(), seconds * holds).max())


def _inside(points: Array, polygon: Array) -> Array:
    """By the even-odd rule. Left and top edges are inside, so zones that touch share no point."""
    x, y = points.T
    inside = np.zeros(len(points), bool)
    for (x1, y1), (x2, y2) in zip(polygon, np.roll(polygon, 1, axis=0), strict=True):
        if y1 != y2:
            inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return inside
