"""HOTA, the CLEAR metrics, IDF1 and id purity, with the definitions and thresholds of TrackEval."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keepsight.assignment import assign_sparse
from keepsight.jit import kernel
from keepsight.metrics.overlaps import Overlaps, Trajectories, find_overlaps
from keepsight.metrics.results import Switch
from keepsight.metrics.switches import explain_switches
from keepsight.types import Array

_EPSILON = np.finfo(float).eps
_ALPHAS = np.arange(0.05, 0.99, 0.05)
"""HOTA is the mean over these IoU thresholds."""
_MATCH_IOU = 0.5


@dataclass(frozen=True)
class MotScores:
    """Sums that add up over sequences, from which `figures` works out the metrics."""

    counts: dict[str, float]
    by_alpha: Array
    """5 x 19: at each of HOTA's thresholds, the matches and their sums of IoU, AssA, AssRe and AssPr."""
    switches: tuple[Switch, ...]

    def figures(self) -> dict[str, float]:
        """Shares from 0 to 100, and counts, under TrackEval's names."""
        n = self.counts
        true, tracked, hits = n["GT_Dets"], n["Dets"], n["TP"]
        found, overlap, *association = self.by_alpha
        ass_a, ass_re, ass_pr = association / np.maximum(1, found)
        det_a = found / np.maximum(1, true + tracked - found)
        shares = {
            "HOTA": np.sqrt(det_a * ass_a),
            "DetA": det_a,
            "AssA": ass_a,
            "DetRe": found / max(1, true),
            "DetPr": found / max(1, tracked),
            "AssRe": ass_re,
            "AssPr": ass_pr,
            "LocA": np.where(found > 0, overlap / np.maximum(1, found), 1),
            "MOTA": (2 * hits - tracked - n["IDSW"]) / true if true else 0,
            "MOTP": n["overlap"] / max(1, hits),
            "IDF1": 2 * n["IDTP"] / max(1, true + tracked),
            "IDP": n["IDTP"] / max(1, tracked),
            "IDR": n["IDTP"] / max(1, true),
            "Purity": n["pure"] / max(1, hits),
        }
        counts = {"FP": tracked - hits, "FN": true - hits, "IDFP": tracked - n["IDTP"], "IDFN": true - n["IDTP"]}
        counts |= {name: count for name, count in n.items() if name not in ("overlap", "pure")}
        return {k: 100 * float(np.mean(v)) for k, v in shares.items()} | {k: int(v) for k, v in counts.items()}


def combine(scores: Iterable[MotScores]) -> MotScores:
    """Pool one or more sequences, weighting each by its boxes."""
    parts = list(scores)
    counts = {name: sum(part.counts[name] for part in parts) for name in parts[0].counts}
    switches = tuple(switch for part in parts for switch in part.switches)
    return MotScores(counts, np.sum([part.by_alpha for part in parts], axis=0), switches)


def score_tracks(
    truth: Trajectories, tracks: Trajectories, *, scored: Array | None = None, distractors: Array | None = None
) -> MotScores:
    """Score one sequence. Rows may be in any order, but an id may occur only once on a frame.

    ``scored`` marks the true rows that count, and ``distractors`` those whose matched boxes are forgiven.
    """
    truth, order = _in_frame_order(truth)
    tracks, _ = _in_frame_order(tracks)
    if distractors is not None and distractors.any():
        tracks = _forgive(truth, tracks, distractors[order])
    if scored is not None and not scored.all():
        truth = truth.take(scored[order])

    pairs = find_overlaps(truth, tracks)
    objects, object_sizes = _number(truth.ids)
    ids, id_sizes = _number(tracks.ids)
    by_object = np.argsort(objects.astype(np.min_scalar_type(len(object_sizes))), kind="stable")
    links = _Links(*_find_links(by_object, objects, ids, pairs.starts, pairs.tracked_rows, len(id_sizes)))

    matches = pairs.match(np.where(pairs.ious >= _MATCH_IOU - _EPSILON, pairs.ious, 0), links.of_pair)
    partners = np.full(len(objects), -1)
    partners[pairs.true_rows[matches]] = pairs.tracked_rows[matches]
    switches = explain_switches(truth, tracks, partners, by_object)
    counts: dict[str, float] = {
        "TP": len(matches),
        "IDSW": len(switches),
        "Frag": _fragments(pairs, objects, partners, by_object),
        **_coverage(np.bincount(objects[partners >= 0], minlength=len(object_sizes)) / object_sizes),
        "IDTP": _identity_hits(links, links.tally(pairs.ious >= _MATCH_IOU), len(object_sizes), len(id_sizes)),
        "GT_Dets": len(objects),
        "Dets": len(ids),
        "GT_IDs": len(object_sizes),
        "IDs": len(id_sizes),
        "overlap": pairs.ious[matches].sum(),
        "pure": _longest_per_object(links.objects, links.tally(matches)),
    }
    return MotScores(counts, _hota_sums(pairs, links, object_sizes[links.objects], id_sizes[links.ids]), switches)


class _Links(NamedTuple):
    """The combinations of a true object and a track whose boxes ever overlap, in the order of the objects."""

    of_pair: Array
    objects: Array
    ids: Array

    def tally(self, pairs: Array) -> Array:
        return np.bincount(self.of_pair[pairs], minlength=len(self.ids))


def _in_frame_order(tracks: Trajectories) -> tuple[Trajectories, Array]:
    frames = np.asarray(tracks.frames, np.int64)
    order = np.argsort(frames, kind="stable")
    boxes = np.asarray(tracks.boxes, np.float64).reshape(-1, 4)
    return Trajectories(frames, np.asarray(tracks.ids, np.int64), boxes).take(order), order


def _number(ids: Array) -> tuple[Array, Array]:
    """Ids renumbered from 0, and the number of rows of each."""
    distinct, sizes = np.unique(ids, return_counts=True)
    return distinct.searchsorted(ids), sizes


def _forgive(truth: Trajectories, tracks: Trajectories, distractors: Array) -> Trajectories:
    pairs = find_overlaps(truth, tracks)
    matches = pairs.match(np.where(pairs.ious >= _MATCH_IOU - _EPSILON, pairs.ious, 0))
    keep = np.ones(len(tracks.ids), bool)
    keep[pairs.tracked_rows[matches[distractors[pairs.true_rows[matches]]]]] = False
    return tracks.take(keep)


@kernel
def _find_links(
    by_object: Array, objects: Array, ids: Array, starts: Array, tracked_rows: Array, id_count: int
) -> tuple[Array, Array, Array]:
    of_pair = np.empty(len(tracked_rows), np.int64)
    link_objects, link_ids = np.empty(len(tracked_rows), np.int64), np.empty(len(tracked_rows), np.int64)
    latest = np.zeros(id_count, np.int64)  # each id's newest link, counted from 1
    count = 0
    for row in by_object:
        for pair in range(starts[row], starts[row + 1]):
            track = ids[tracked_rows[pair]]
            if latest[track] == 0 or link_objects[latest[track] - 1] != objects[row]:
                link_objects[count], link_ids[count] = objects[row], track
                count += 1
                latest[track] = count
            of_pair[pair] = latest[track] - 1
    return of_pair, link_objects[:count], link_ids[:count]


def _hota_sums(pairs: Overlaps, links: _Links, object_sizes: Array, id_sizes: Array) -> Array:
    """The sizes are those of each link's object and track."""
    ious, count = pairs.ious, len(links.ids)
    rivals = np.bincount(pairs.tracked_rows, ious)[pairs.tracked_rows]
    rivals += np.bincount(pairs.true_rows, ious)[pairs.true_rows]
    shared = np.bincount(links.of_pair, ious / np.maximum(rivals - ious, _EPSILON), minlength=count)
    alignment = shared / (object_sizes + id_sizes - shared)
    matches = pairs.match(alignment[links.of_pair] * ious)

    levels = len(_ALPHAS) + 1
    level = np.searchsorted(_ALPHAS - _EPSILON, ious[matches], "right")
    hits = np.bincount(level * count + links.of_pair[matches], minlength=levels * count).reshape(levels, count)
    hits = np.cumsum(hits[:0:-1], axis=0)[::-1]
    overlap = np.cumsum(np.bincount(level, ious[matches], minlength=levels)[:0:-1])[::-1]
    association = [
        (hits * hits / size).sum(axis=1) for size in (object_sizes + id_sizes - hits, object_sizes, id_sizes)
    ]
    return np.array([hits.sum(axis=1), overlap, *association])


def _fragments(pairs: Overlaps, objects: Array, partners: Array, by_object: Array) -> int:
    """How often an object was found again after being lost. As in TrackEval, a frame with no boxes loses nobody."""
    rows = by_object[partners[by_object] >= 0]
    frame = pairs.spans[:, 0].searchsorted(rows, "right")
    return int(np.count_nonzero((np.diff(objects[rows]) == 0) & (np.diff(frame) > 1)))


def _coverage(shares: Array) -> dict[str, float]:
    mostly, partly = int(np.sum(shares > 0.8)), int(np.sum(shares >= 0.2))
    return {"MT": mostly, "PT": partly - mostly, "ML": len(shares) - partly}


def _identity_hits(links: _Links, hits: Array, object_count: int, id_count: int) -> int:
    """The boxes that are right when each object keeps its one best track for the whole sequence."""
    starts = links.objects.searchsorted(np.arange(object_count + 1))
    best = assign_sparse(starts, links.ids, hits.astype(np.float64), id_count)
    return int(hits[best[links.objects] == links.ids].sum())


def _longest_per_object(objects: Array, hits: Array) -> int:
    longest = np.zeros(objects.max(initial=0) + 1, np.int64)
    np.maximum.at(longest, objects, hits)
    return int(longest.sum())
