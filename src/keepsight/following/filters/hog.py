"""Felzenszwalb's histograms of oriented gradients (fHOG) in 4 px cells."""

import numpy as np

from keepsight.following.filters.patches import CELL
from keepsight.jit import kernel
from keepsight.types import Array

BINS = 18
CHANNELS = 31
"""18 signed directions, 9 unsigned ones and 4 measures of texture."""

_f = np.float32


def fhog(patches: Array) -> Array:
    """Return K x 31 x H/4 x W/4 features for K x H x W (grey) or K x H x W x 3 (colour) uint8 patches."""
    count, height, width = patches.shape[:3]
    features = np.empty((count, CHANNELS, height // CELL, width // CELL), np.float32)
    _fhog_all(np.ascontiguousarray(patches).reshape(count, height, -1), patches[0, 0].size // width, features)
    return features


@kernel(fastmath=True)
def _fhog_all(patches: Array, colours: int, features: Array) -> None:
    for k in range(len(patches)):
        histogram = _histogram(patches[k], colours)
        _normalise(histogram, _block_gains(histogram), features[k])


@kernel(fastmath=True)
def _histogram(patch: Array, colours: int) -> Array:
    """Share each pixel's gradient between its four nearest cells; return rows x columns x directions."""
    height, width = patch.shape[0], patch.shape[1] // colours
    cells = np.zeros((height // CELL + 2, width // CELL + 2, BINS), np.float32)
    gradient = np.zeros((2, width * colours), np.float32)
    strongest = np.zeros((2, width), np.float32) if colours > 1 else gradient
    magnitude = np.empty(width, np.float32)
    direction = np.empty(width, np.uint32)
    for y in range(height):
        _differences(patch[max(y - 1, 0)], patch[y], patch[min(y + 1, height - 1)], colours, gradient[0], gradient[1])
        if colours > 1:
            _strongest_colour(gradient[0], gradient[1], strongest[0], strongest[1])
        _to_polar(strongest[0], strongest[1], magnitude, direction)
        row, below = (y + 2) // CELL, _f((y + 2) % CELL + 0.5) / _f(CELL)
        _vote(magnitude, direction, below, cells[row], cells[row + 1])
    return cells


@kernel(fastmath=True)
def _differences(above: Array, row: Array, below: Array, colours: int, dx: Array, dy: Array) -> None:
    for i in range(len(row)):
        dy[i] = _f(below[i]) - _f(above[i])
    right, inner = row[2 * colours :], dx[colours:]
    for i in range(len(right)):
        inner[i] = _f(right[i]) - _f(row[i])


@kernel(fastmath=True)
def _strongest_colour(dx: Array, dy: Array, best_dx: Array, best_dy: Array) -> None:
    for x in range(len(best_dx)):
        gx, gy = dx[3 * x], dy[3 * x]
        for colour in range(1, 3):
            cx, cy = dx[3 * x + colour], dy[3 * x + colour]
            stronger = cx * cx + cy * cy > gx * gx + gy * gy
            gx, gy = (cx if stronger else gx), (cy if stronger else gy)
        best_dx[x], best_dy[x] = gx, gy


@kernel(fastmath=True)
def _to_polar(dx: Array, dy: Array, magnitude: Array, direction: Array) -> None:
    """Find the nearest of 18 directions by comparing the slope with tan 10°, 30°, 50° and 70°."""
    for x in range(len(dx)):
        run, rise = abs(dx[x]), abs(dy[x])
        magnitude[x] = np.sqrt(run * run + rise * rise)
        nearest = _f(rise > _f(0.17633) * run) + _f(rise > _f(0.57735) * run)
        nearest += _f(rise > _f(1.19175) * run) + _f(rise > _f(2.74748) * run)
        nearest = _f(9) - nearest if dx[x] < 0 else nearest
        direction[x] = np.uint32(_f(BINS) - nearest if (dy[x] < 0) & (nearest > 0) else nearest)


@kernel(fastmath=True)
def _vote(magnitude: Array, direction: Array, below: np.float32, upper: Array, lower: Array) -> None:
    columns = len(magnitude) // CELL
    for phase in range(CELL):  # neighbours often hit one bin, so visiting them apart avoids waiting on memory
        right = _f((phase + 2) % CELL + 0.5) / _f(CELL)
        left = _f(1) - right
        for cell in range(columns):
            x, column = np.uint64(cell * CELL + phase), np.uint64(cell + (phase + 2) // CELL)
            low, towards, following = magnitude[x] * below, direction[x], column + np.uint64(1)
            high = magnitude[x] - low
            upper[column, towards] += high * left
            upper[following, towards] += high * right
            lower[column, towards] += low * left
            lower[following, towards] += low * right


@kernel(fastmath=True)
def _block_gains(cells: Array) -> Array:
    """Return the inverse norms of the four 2 x 2 blocks that hold each cell, as 4 x cells."""
    rows, columns = cells.shape[0] - 2, cells.shape[1] - 2
    energy = np.zeros((rows + 2, columns + 2), np.float32)
    for y in range(rows + 2):
        for x in range(columns + 2):
            cell = cells[min(max(y, 1), rows), min(max(x, 1), columns)]
            for towards in range(BINS // 2):
                energy[y, x] += (cell[towards] + cell[towards + BINS // 2]) ** 2
    gains = np.empty((4, rows * columns), np.float32)
    for block in range(4):
        for y in range(rows):
            top, bottom = energy[y + block // 2, block % 2 :], energy[y + block // 2 + 1, block % 2 :]
            out = gains[block, y * columns :]
            for x in range(columns):
                out[x] = _f(1) / np.sqrt(top[x] + top[x + 1] + bottom[x] + bottom[x + 1] + _f(100))
    return gains


@kernel(fastmath=True)
def _normalise(cells: Array, gains: Array, features: Array) -> None:
    rows, columns = features.shape[1:]
    flat = features.reshape(CHANNELS, -1)
    raw = np.empty((BINS + BINS // 2, rows * columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            for towards in range(BINS):
                raw[towards, y * columns + x] = cells[y + 1, x + 1, towards]
    for towards in range(BINS // 2):
        for i in range(rows * columns):
            raw[BINS + towards, i] = raw[towards, i] + raw[towards + BINS // 2, i]
    flat.fill(0)
    for channel in range(len(raw)):
        share = _f(0.2357) if channel < BINS else _f(0)
        for block in range(4):
            _add_clipped(raw[channel], gains[block], flat[channel], flat[len(raw) + block], share)


@kernel(fastmath=True)
def _add_clipped(raw: Array, gain: Array, feature: Array, texture: Array, share: np.float32) -> None:
    for i in range(len(raw)):
        clipped = min(raw[i] * gain[i], _f(0.2))
        feature[i] += _f(0.5) * clipped
        texture[i] += share * clipped
