"""What one track's path says: time in view, distance, speed, time in a zone and crossings of a line."""

import math
from typing import NamedTuple

import numpy as np

from keepsight.types import Array

_WOBBLE_SECONDS = 0.2
_WOBBLE_FACTOR = 2.0
_WIDEST_BAND = 0.25
"""Movement of over this share of the box's size is never taken for wobble."""
_SPEED_SECONDS = 0.5


class Trajectory(NamedTuple):
    times: Array
    points: Array
    """N x 2, in pixels."""
    shown: Array
    """How long each row's frame lasts, in seconds."""
    route: Array
    """The points that are left once the detector's wobble is taken out."""

    @property
    def distance(self) -> float:
        return float(np.hypot(*np.diff(self.route, axis=0).T).sum())

    @property
    def top_speed(self) -> float:
        """The greatest speed over half a second, or over the whole track if it is shorter, in pixels a second."""
        later = np.minimum(self.times.searchsorted(self.times + _SPEED_SECONDS - 1e-6), len(self.times) - 1)
        seconds = self.times[later] - self.times
        whole = (seconds > 0) & (seconds >= min(_SPEED_SECONDS, seconds[0]) - 1e-6)
        return float((np.hypot(*(self.points[later] - self.points).T)[whole] / seconds[whole]).max(initial=0))

    def visits(self, polygon: Array) -> tuple[float, int]:
        """The seconds spent inside a polygon, and the number of separate stays."""
        stays = np.diff(_inside(self.route, polygon).astype(int), prepend=0) == 1
        inside = _inside(self.points, polygon)
        return float(self.shown[inside].sum()), max(int(stays.sum()), int(inside.any()))

    def crossings(self, line: Array) -> dict[str, int]:
        """How often the path crossed a 2 x 2 segment, by the direction on screen: left and right, or up and down."""
        along = line[1] - line[0]
        across = np.array([along[1], -along[0]])
        axis = int(abs(across[1]) > abs(across[0]))
        sides = (self.route - line[0]) @ (across * np.sign(across[axis]))
        points, sides = self.route[sides != 0], sides[sides != 0]  # a point on the line has not crossed yet
        at = np.flatnonzero((sides[1:] > 0) != (sides[:-1] > 0))
        met = points[at] + (points[at + 1] - points[at]) * (sides[at] / (sides[at] - sides[at + 1]))[:, None]
        place = (met - line[0]) @ along / (along @ along)
        onward = sides[at[(place >= 0) & (place <= 1)]] < 0
        back, forth = directions(line)
        return {back: int(np.sum(~onward)), forth: int(np.sum(onward))}


def directions(line: Array) -> tuple[str, str]:
    width, height = np.abs(line[1] - line[0])
    return ("up", "down") if width > height else ("left", "right")


def trace(rows: Array, period: float, anchor: str = "centre") -> Trajectory:
    """The path of one track's `ROW`s, in frame order. `period` is the usual time between frames, in seconds."""
    times, boxes = rows["time"].copy(), rows["box"].astype(float)
    points = (boxes[:, :2] + boxes[:, 2:]) / 2
    if anchor == "bottom":
        points[:, 1] = boxes[:, 3]
    shown = np.append(np.where(np.diff(rows["frame"]) == 1, np.diff(times), period), period)
    size = np.sqrt(np.median(np.abs((boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]))))
    band = min(_wobble(points, max(1, round(_WOBBLE_SECONDS / period))), _WIDEST_BAND * size)
    return Trajectory(times, points, shown, points[_beyond_band(points, band)])


def _wobble(points: Array, lag: int) -> float:
    """How far the points stray from steady motion: about six standard deviations of jitter, and 0 for a clean path."""
    if len(points) <= 2 * lag:
        return 0.0
    bends = points[2 * lag :] - 2 * points[lag:-lag] + points[: -2 * lag]
    return _WOBBLE_FACTOR * float(np.median(np.hypot(*bends.T)))


def _beyond_band(points: Array, band: float) -> list[int]:
    """The first and last row, and each whose point lies at least `band` from the one kept before it."""
    places = points.tolist()
    kept = [0]
    for row in range(1, len(places)):
        if math.dist(places[row], places[kept[-1]]) >= band or row == len(places) - 1:
            kept.append(row)
    return kept


def _inside(points: Array, polygon: Array) -> Array:
    """By the even-odd rule. Left and top edges are inside, so zones that touch share no point."""
    x, y = points.T
    inside = np.zeros(len(points), bool)
    for (x1, y1), (x2, y2) in zip(polygon, np.roll(polygon, 1, axis=0), strict=True):
        if y1 != y2:
            inside ^= ((y1 > y) != (y2 > y)) & (x < x1 + (y - y1) * (x2 - x1) / (y2 - y1))
    return inside
