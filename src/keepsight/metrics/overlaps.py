"""Which true and tracked boxes overlap, frame by frame, and the best one-to-one matching of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keepsight.assignment import UNPAIRED, assign_sparse
from keepsight.jit import kernel
from keepsight.overlap import box_at, iou
from keepsight.types import Array

_KEEP_BONUS = 1000.0
"""Makes a pair that was matched on the previous frame beat any other, as the CLEAR metrics ask."""
_TIE = 1e-10
"""Matchings whose gains differ by a smaller share count as tied."""


class Trajectories(NamedTuple):
    """One box per row."""

    frames: Array
    ids: Array
    boxes: Array
    """N x 4: x1 y1 x2 y2."""

    def take(self, rows: Array) -> "Trajectories":
        """The rows with these indices, or where this mask is true."""
        index = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Trajectories(self.frames[index], self.ids[index], self.boxes.take(index, axis=0))


@dataclass(frozen=True)
class Overlaps:
    """Every pair of a true and a tracked box that touch on a frame, in the order of the true rows."""

    spans: Array
    """For each frame that has boxes of both kinds: its first and end true row, then its first and end tracked row."""
    starts: Array
    """True row ``r`` has the pairs from ``starts[r]`` up to ``starts[r + 1]``."""
    true_rows: Array
    tracked_rows: Array
    ious: Array

    def match(self, gains: Array, links: Array | None = None) -> Array:
        """The indices of the pairs that give each frame its greatest total gain. Pairs of gain 0 are never chosen.

        ``links`` numbers the pairs by their two ids; with it, a link that was matched on the previous frame is kept.
        """
        keep = links is not None
        links = np.zeros(len(gains), np.int64) if links is None else links
        gains = gains.copy()
        chosen = np.full(len(self.starts) - 1, UNPAIRED)
        matched_on = np.full(links.max(initial=0) + 1, -2)
        frame = 0
        while True:
            frame = _match_frames(
                frame, self.spans, self.starts, self.tracked_rows, gains, keep, links, matched_on, chosen
            )
            if frame == len(self.spans):
                return chosen[chosen != UNPAIRED]
            pairs = self._break_tie(frame, gains)
            chosen[self.true_rows[pairs]], matched_on[links[pairs]] = pairs, frame
            frame += 1

    def _break_tie(self, frame: int, gains: Array) -> Array:
        """Choose among equally good matchings as TrackEval does: by SciPy's solver on the frame's full matrix."""
        from scipy.optimize import linear_sum_assignment

        first, end, first_column, end_column = self.spans[frame]
        pairs = np.arange(self.starts[first], self.starts[end])
        rows, columns = self.true_rows[pairs] - first, self.tracked_rows[pairs] - first_column
        matrix = np.zeros((end - first, end_column - first_column))
        matrix[rows, columns] = gains[pairs]
        partner = np.full(end - first, UNPAIRED)
        paired, partners = linear_sum_assignment(-matrix)
        partner[paired] = partners
        return pairs[(partner[rows] == columns) & (gains[pairs] > 0)]


def find_overlaps(truth: Trajectories, tracks: Trajectories) -> Overlaps:
    """Both must be in frame order, with float64 boxes."""
    frames = truth.frames[np.flatnonzero(np.diff(truth.frames, prepend=truth.frames[:1] - 1))]
    ends = [each.frames.searchsorted(frames, side) for each in (truth, tracks) for side in ("left", "right")]
    spans = np.column_stack(ends)[ends[3] > ends[2]]
    counts = np.zeros(len(truth.frames), np.int64)
    room = 8 * len(counts)
    while True:
        tracked_rows, ious = np.empty(room, np.int64), np.empty(room)
        total = _list_pairs(spans, truth.boxes, tracks.boxes, counts, tracked_rows, ious)
        if total <= room:
            break
        room = total
    starts = np.concatenate([[0], np.cumsum(counts)])
    return Overlaps(spans, starts, np.repeat(np.arange(len(counts)), counts), tracked_rows[:total], ious[:total])


@kernel
def _list_pairs(spans: Array, truth: Array, tracks: Array, counts: Array, tracked_rows: Array, ious: Array) -> int:
    """Count all pairs, and store as many as there is room for."""
    total = 0
    for frame in range(len(spans)):
        for row in range(spans[frame, 0], spans[frame, 1]):
            a, before = box_at(truth, row), total
            for column in range(spans[frame, 2], spans[frame, 3]):
                b = box_at(tracks, column)
                if min(min(a[2], b[2]) - max(a[0], b[0]), min(a[3], b[3]) - max(a[1], b[1])) > 0:
                    if total < len(ious):
                        tracked_rows[total], ious[total] = column, iou(a, b)
                    total += 1
            counts[row] = total - before
    return total


@kernel
def _match_frames(
    start: int,
    spans: Array,
    starts: Array,
    columns: Array,
    gains: Array,
    keep: bool,
    links: Array,
    matched_on: Array,
    chosen: Array,
) -> int:
    """Fill in each true row's pair, from frame ``start`` up to the first frame with a tie, which is returned."""
    for frame in range(start, len(spans)):
        first, end = spans[frame, 0], spans[frame, 1]
        if keep:
            for pair in range(starts[first], starts[end]):
                if gains[pair] > 0 and matched_on[links[pair]] == frame - 1:
                    gains[pair] += _KEEP_BONUS
        span = (first, end, spans[frame, 2], spans[frame, 3])
        if not (_take_favourites(span, starts, columns, gains, chosen) or _solve(span, starts, columns, gains, chosen)):
            for row in range(first, end):
                chosen[row] = UNPAIRED
            return frame
        for row in range(first, end):
            if chosen[row] != UNPAIRED:
                matched_on[links[chosen[row]]] = frame
    return len(spans)


@kernel
def _take_favourites(span: tuple[int, ...], starts: Array, columns: Array, gains: Array, chosen: Array) -> bool:
    """Give each row its best pair. That is the one best matching unless a row is torn or two want one column."""
    taken = np.zeros(span[3] - span[2], np.int64)
    for row in range(span[0], span[1]):
        chosen[row], best, second = UNPAIRED, 0.0, 0.0
        for pair in range(starts[row], starts[row + 1]):
            second = max(second, min(best, gains[pair]))
            if gains[pair] > best:
                chosen[row], best = pair, gains[pair]
        if best > 0:
            column = columns[chosen[row]] - span[2]
            if taken[column] or second > best * (1 - _TIE):
                return False
            taken[column] = 1
    return True


@kernel
def _solve(span: tuple[int, ...], starts: Array, columns: Array, gains: Array, chosen: Array) -> bool:
    """Solve one frame twice, with the gains nudged in opposite ways. Two different answers mean a tie: False."""
    offset, count = starts[span[0]], starts[span[1]] - starts[span[0]]
    local_starts, local_columns = np.empty(span[1] - span[0] + 1, np.int64), np.empty(count, np.int64)
    up, down = np.empty(count), np.empty(count)
    for row in range(len(local_starts)):
        local_starts[row] = starts[span[0] + row] - offset
    for pair in range(count):
        nudge = _TIE * ((pair + 1) ** 3 * 7919 % 10007) / 10007  # irregular, so that no two sums of them are alike
        local_columns[pair] = columns[offset + pair] - span[2]
        up[pair], down[pair] = gains[offset + pair] * (1 + nudge), gains[offset + pair] * (1 - nudge)
    one = assign_sparse(local_starts, local_columns, up, span[3] - span[2])
    other = assign_sparse(local_starts, local_columns, down, span[3] - span[2])
    for row in range(len(one)):
        if one[row] != other[row]:
            return False
        chosen[span[0] + row] = UNPAIRED
        for pair in range(local_starts[row], local_starts[row + 1]):
            if local_columns[pair] == one[row] and up[pair] > 0:
                chosen[span[0] + row] = offset + pair
    return True
