"""Finds the points near a place without looking at the others, so that work grows only with the number of objects."""

import math
from typing import NamedTuple

import numpy as np

from keepsight.tracking.core.compiled import helper, stage

_FEW = 24  # so few points are quicker to go through than to sort


class Grid(NamedTuple):
    """Points sorted by square-ish cells, row by row: cell `c` holds `order[starts[c]:starts[c + 1]]`."""

    points: np.ndarray
    order: np.ndarray
    starts: np.ndarray
    near: np.ndarray  # where `find_near` leaves its answer, with one place to spare
    side: int
    left: float
    top: float
    per_x: float
    per_y: float


@stage
def make_grid(points: np.ndarray) -> Grid:
    """Index N x 2 points in about N / 2 cells."""
    count = len(points)
    side = 1 if count <= _FEW else int(math.sqrt(count / 2))
    left = top = math.inf
    right = bottom = -math.inf
    for point in range(count):
        left, right = min(left, points[point, 0]), max(right, points[point, 0])
        top, bottom = min(top, points[point, 1]), max(bottom, points[point, 1])
    per_x, per_y = side / max(right - left, 1e-9), side / max(bottom - top, 1e-9)
    starts, order = np.zeros(side * side + 1, np.int64), np.empty(count, np.int64)
    cells = np.empty(count + 1, np.int64)
    if side == 1:
        starts[1] = count
        for point in range(count):
            order[point] = point
        return Grid(points, order, starts, cells, side, left, top, 0.0, 0.0)
    for point in range(count):
        row, column = _cell((points[point, 1] - top) * per_y, side), _cell((points[point, 0] - left) * per_x, side)
        cells[point] = row * side + column
        starts[cells[point]] += 1
    for cell in range(side * side):
        starts[cell + 1] += starts[cell]
    for point in range(count - 1, -1, -1):
        starts[cells[point]] -= 1
        order[starts[cells[point]]] = point
    return Grid(points, order, starts, cells, side, left, top, per_x, per_y)


@helper
def find_near(grid: Grid, x: float, y: float, reach_x: float, reach_y: float) -> int:
    """Write the points within reach of x, y on both axes to `grid.near`, and return how many."""
    points, order, starts, near, side, left, top, per_x, per_y = grid
    first, last = _cell((x - reach_x - left) * per_x, side), _cell((x + reach_x - left) * per_x, side)
    count = 0
    for row in range(_cell((y - reach_y - top) * per_y, side), _cell((y + reach_y - top) * per_y, side) + 1):
        for place in range(starts[row * side + first], starts[row * side + last + 1]):
            point = near[count] = order[place]
            count += (abs(points[point, 0] - x) <= reach_x) & (abs(points[point, 1] - y) <= reach_y)
    return count


@helper
def _cell(position: float, side: int) -> int:
    return int(min(position, side - 1.0)) if position > 0 else 0
