"""Optimal assignment with gating: pair rows with columns for the greatest total gain, leaving any of them unpaired.

The solver is the shortest augmenting path method on the allowed pairs only. A search never leaves the group of rows
and columns that compete with each other, so a frame of many well-separated objects costs time in proportion to their
number. The public functions can be called from Python and from other Numba code.
"""

import numpy as np

from keepsight.jit import kernel

UNPAIRED = -1
PAIRS_PER_ROW = 16

# The dual price of a column, and the scratch values of the search that last reached it.
_COLUMN = np.dtype(
    [
        ("price", "f8"),
        ("owner", "i8"),  # the row that holds it
        ("gain", "f8"),  # of the pair with its owner
        ("search", "i8"),  # the row whose search last reached it
        ("distance", "f8"),
        ("bidder", "i8"),  # the row from which the shortest path arrives
        ("bid_gain", "f8"),
    ]
)


@kernel
def assign(gain: np.ndarray, min_gain: float = 0.0) -> np.ndarray:
    """Return each row's column, or -1, in the pairing with the greatest total of the N x M matrix ``gain``.

    Only pairs whose gain is above ``min_gain`` (and above 0) are allowed. For costs, pass ``max_cost - cost``.
    """
    row_count, column_count = gain.shape
    starts = np.empty(row_count + 1, np.int64)
    columns = np.empty(gain.size, np.int64)
    gains = np.empty(gain.size, np.float64)
    starts[0] = count = 0
    for row in range(row_count):
        for column in range(column_count):
            if gain[row, column] > min_gain:
                columns[count], gains[count] = column, gain[row, column]
                count += 1
        starts[row + 1] = count
    return assign_sparse(starts, columns, gains, column_count)


@kernel
def assign_sparse(starts: np.ndarray, columns: np.ndarray, gains: np.ndarray, column_count: int) -> np.ndarray:
    """As `assign`, for allowed pairs listed row by row: row ``r`` has entries ``starts[r]`` up to ``starts[r + 1]``."""
    chosen = np.empty(len(starts) - 1, np.int64)
    reached = np.empty(column_count, np.int64)
    state = np.empty(column_count, _COLUMN)
    for column in range(column_count):
        state[column].price = 0.0
        state[column].owner = state[column].search = UNPAIRED
    for row in range(len(chosen)):
        chosen[row] = UNPAIRED
        if starts[row + 1] > starts[row]:
            _add_row(row, starts, columns, gains, state, reached, chosen)
    return chosen


@kernel(_nrt=False, forceinline=True)
def offer(starts: np.ndarray, columns: np.ndarray, gains: np.ndarray, row: int, column: int, gain: float) -> None:
    """Add a pair to the last row so far of the lists for `assign_sparse`. A row keeps its best `PAIRS_PER_ROW`."""
    place = starts[row + 1]
    if place - starts[row] < PAIRS_PER_ROW:
        starts[row + 1] += 1
        gains[place] = -np.inf
    else:
        place -= 1
        for other in range(starts[row], starts[row + 1]):
            place = other if gains[other] < gains[place] else place
    if not gain < gains[place]:
        columns[place], gains[place] = column, gain


@kernel(_nrt=False)  # counting references to six arrays would take longer than most searches
def _add_row(
    root: int,
    starts: np.ndarray,
    columns: np.ndarray,
    gains: np.ndarray,
    state: np.ndarray,
    reached: np.ndarray,
    chosen: np.ndarray,
) -> None:
    """Extend an optimal pairing by one row, with Dijkstra's search for the cheapest chain of displacements.

    A chain ends at a free column or with a row that goes unpaired. ``reached`` lists settled columns, then open ones.
    """
    settled = count = 0
    row, offset = root, 0.0
    quitter, length = root, 0.0
    end = UNPAIRED
    while True:
        for pair in range(starts[row], starts[row + 1]):
            column = state[columns[pair]]
            distance = offset + column.price - gains[pair]
            if column.search != root:
                column.search, column.distance = root, np.inf
                reached[count] = columns[pair]
                count += 1
            if distance < column.distance:
                column.distance, column.bidder, column.bid_gain = distance, row, gains[pair]
        nearest, shortest = UNPAIRED, length
        for place in range(settled, count):
            if state[reached[place]].distance < shortest:
                nearest, shortest = place, state[reached[place]].distance
        if nearest == UNPAIRED:
            break
        reached[settled], reached[nearest] = reached[nearest], reached[settled]
        column = state[reached[settled]]
        if column.owner == UNPAIRED:
            end, length = reached[settled], shortest
            break
        settled += 1
        row, offset = column.owner, shortest + column.gain - column.price
        column.price -= shortest  # completed below, once the chain's length is known
        column.distance = -np.inf  # settled: rounding errors must not reopen it
        if offset < length:
            quitter, length = row, offset
    for place in range(settled):
        state[reached[place]].price += length
    if end == UNPAIRED:
        end, chosen[quitter] = chosen[quitter], UNPAIRED
    while end != UNPAIRED:
        column = state[end]
        column.owner, column.gain = column.bidder, column.bid_gain
        chosen[column.owner], end = end, chosen[column.owner]
