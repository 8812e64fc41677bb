"""Which true boxes count, and what a tracker may report without penalty: distractors, and ignored regions."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from keepsight.errors import InputError
from keepsight.metrics.mot import MotScores, score_tracks
from keepsight.metrics.overlaps import Trajectories
from keepsight.tables.box_table import BoxTable
from keepsight.types import Array

_PEDESTRIAN = 1
_PEDESTRIAN_NAMES = {"1", "person", "pedestrian"}
UNPOWERED = 6  # a vehicle without a motor
_LAST_CLASS = 13
_PEOPLE_WHO_DO_NOT_COUNT = (7, 8, 12)  # static person, distractor, reflection
_DISTRACTORS = {
    "mot17": (2, *_PEOPLE_WHO_DO_NOT_COUNT),  # 2: person on a vehicle
    "mot20": (2, UNPOWERED, *_PEOPLE_WHO_DO_NOT_COUNT),
}
_VISDRONE_REGIONS = (0, 11)  # ignored region, others
PROTOCOLS = ("auto", *_DISTRACTORS, "visdrone", "plain")
ALIASES = {"mot15": "plain", "mot16": "mot17", "none": "plain"}


@dataclass(frozen=True)
class Truth:
    """One sequence's ground truth, in the file's pixels."""

    rows: Trajectories
    scored: Array
    protocol: str
    distractors: Array | None = None
    regions: Trajectories | None = None
    """Boxes that lie mostly within these do not count."""

    def score(self, tracks: Trajectories) -> MotScores:
        tracks = tracks.take(~_covered(tracks, self.regions)) if self.regions else tracks
        return score_tracks(self.rows, tracks, scored=self.scored, distractors=self.distractors)


def truth_of(found: BoxTable, protocol: str = "auto", wanted: Collection[str] = ()) -> Truth:
    """Decide which rows of a ground truth file count."""
    rows, path = Trajectories(found.frames, found.ids, found.boxes), found.table.path
    scored = np.ones(len(found.frames), bool) if found.scores is None else found.scores != 0
    numbers = None if found.class_names else found.class_ids
    if protocol == "auto":
        protocol = _guess_protocol(numbers, scored, found.table.width)
    if not len(scored):
        return Truth(rows, scored, protocol)
    if wanted and found.class_ids is None:
        raise InputError(f"{path} gives no classes: leave out --classes")
    if wanted and protocol not in _DISTRACTORS:
        scored &= of_classes(found, wanted)
    if protocol == "plain":
        return Truth(rows, scored, protocol)
    if numbers is None:
        raise InputError(f"{path} has no class numbers, which {protocol} needs: use --protocol plain")
    if protocol == "visdrone":
        regions = rows.take(is_region := np.isin(numbers, _VISDRONE_REGIONS))
        return Truth(rows, scored & ~is_region & ~_covered(rows, regions), protocol, regions=regions)
    if wanted and _PEDESTRIAN_NAMES.isdisjoint(wanted):
        raise InputError(
            f"in {path} only class 1 counts, which {protocol} takes for pedestrians: "
            f"leave out --classes, or if they are the same give --classes 1,{min(wanted)}"
        )
    return Truth(rows, scored & (numbers == _PEDESTRIAN), protocol, np.isin(numbers, _DISTRACTORS[protocol]))


def of_classes(found: BoxTable, wanted: Collection[str]) -> Array:
    """Which rows have one of these class names or numbers."""
    named = [index for index, name in enumerate(found.class_names) if name.casefold() in wanted]
    numbered = [int(name) for name in wanted if name.isdecimal() and len(name) < 10]
    return np.isin(np.asarray(found.class_ids), named if found.class_names else numbered)


def _guess_protocol(classes: Array | None, considered: Array, width: int) -> str:
    """The benchmark that uses class numbers and marks as this file does, or else ``plain``."""
    if classes is None or classes.min() < 0 or classes.max() > _LAST_CLASS:
        return "plain"
    if width == 10 and np.array_equal(classes == 0, ~considered & (classes != 11)) and not considered.all():
        return "visdrone"
    others = classes != _PEDESTRIAN
    # MOTChallenge marks every other class as ignored. Without that, 1, 2 and 3 are more likely the user's own classes.
    marked = not considered[others].all() and np.isin(classes, _PEOPLE_WHO_DO_NOT_COUNT).any() and not others.all()
    return "mot17" if classes.min() > 0 and (marked or not considered[others].any()) else "plain"


def _covered(rows: Trajectories, regions: Trajectories) -> Array:
    """Which boxes have half or more of their area within the union of their frame's regions."""
    covered, order = np.zeros(len(rows.frames), bool), np.argsort(rows.frames, kind="stable")
    frames = rows.frames[order]
    for frame in np.unique(regions.frames):
        own, here = regions.boxes[regions.frames == frame], order[slice(*frames.searchsorted([frame, frame + 1]))]
        # The regions' edges cut the frame into cells, each wholly inside the union or wholly outside.
        inside, shared = [], []
        for axis in (0, 1):
            edges, (low, high) = np.unique(own[:, axis::2]), rows.boxes[here, axis::2].T[..., None]
            inside.append((own[:, [axis]] <= edges[:-1]) & (edges[1:] <= own[:, [axis + 2]]))
            shared.append(np.diff(np.clip(edges, low, high)))
        area = ((shared[0] @ (inside[0].T @ inside[1])) * shared[1]).sum(axis=1)
        covered[here] = (area > 0) & (2 * area >= (rows.boxes[here, 2:] - rows.boxes[here, :2]).prod(axis=1))
    return covered
