"""Estimate one person's pose frame after frame, and stay on them when others pass."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from keepsight.motion.estimation.blazepose import MIN_SCORE, BlazePose, Body, Region
from keepsight.motion.estimation.clothing import Clothing
from keepsight.motion.estimation.visibility import joint_confidence
from keepsight.motion.poses import INDEX, JOINTS, MIN_CONFIDENCE, MIRRORED

MIN_JOINTS = 3  # fewer observed joints than this are not a person
MAX_PEOPLE = 4  # examined in one search
SAME_CLOTHING, OTHER_CLOTHING = (
    9.0,
    24.0,
)  # CIELAB units; between them, it depends on how much this look varies
SWITCH_MARGIN = 2.0  # CIELAB units by which somebody else, or somebody elsewhere, must fit better
TRUST_AFTER = 0.5  # seconds in view before the clothing is binding, so that a false start is forgotten
CLOTHING_MEMORY, HOME_MEMORY = 5.0, 2.0  # seconds
LOOK_AROUND_EVERY = 0.5  # seconds
BOX_OVERRULES_AFTER = 2.0  # seconds of other clothing inside the given box
LARGEST_TURN = 60.0  # degrees from one look to the next; more is the network guessing
LONGEST_FLIP = 0.4  # seconds; sides that stay swapped for longer are a real turn
CUT_BELOW = 0.5  # correlation between the thumbnails of two frames; a shaking camera stays above it

_TORSO = [INDEX[f"{side}_{part}"] for part in ("shoulder", "hip") for side in ("left", "right")]


class Candidate(NamedTuple):
    body: Body
    confidence: np.ndarray
    clothing: Clothing


class PoseEstimator:
    """Follows the largest person of the first frames, or the one whose box is given."""

    def __init__(self, model: BlazePose) -> None:
        self._model = model
        self._last: Candidate | None = None
        self._clothing: Clothing | None = None
        self._home: Region | None = None  # where the person has been lately; a passer-by cannot drag it away
        self._hidden = np.zeros(len(JOINTS), bool)
        self._seen_for = self._usual_mismatch = 0.0
        self._time = self._seen_at = self._searched_at = self._unflipped_at = -np.inf
        self._searches = 0
        self._thumbnail: np.ndarray | None = None

    def update(self, image: np.ndarray, time: float, box: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The 17 x 2 joints in a BGR image taken at `time` seconds, and their confidences; NaN and 0 for nobody.

        `box` (x1 y1 x2 y2), such as a tracker's, says where the person is.
        """
        if box is not None and time - self._seen_at > BOX_OVERRULES_AFTER:
            self._seen_for = 0.0
        if self._is_cut(image):  # In the old place the network would see a whole body in any close-up.
            self._last = None
        found = self._look(image, self._last.body.region, box) if self._last else None
        if found and self._mismatch(found) > (OTHER_CLOTHING if self._continues(found) else self._tolerance):
            found = None
        doubtful = not found or self._mismatch(found) > self._tolerance
        if doubtful or (box is None and abs(time - self._searched_at) >= LOOK_AROUND_EVERY):
            found, self._searched_at = self._search(image, box, found), time
        if found:
            found = self._unflipped(found, time)
            self._remember(found, time)
        self._time = time
        if not found:
            return np.full((len(JOINTS), 2), np.nan), np.zeros(len(JOINTS))
        return found.body.points, found.confidence

    @property
    def _tolerance(self) -> float:
        return min(SAME_CLOTHING + 2 * self._usual_mismatch, OTHER_CLOTHING)

    def _is_cut(self, image: np.ndarray) -> bool:
        small = cv2.resize(cv2.resize(image, (64, 64)), (16, 16), interpolation=cv2.INTER_AREA)
        before, self._thumbnail = self._thumbnail, small
        return before is not None and cv2.matchTemplate(before, small, cv2.TM_CCOEFF_NORMED).item() < CUT_BELOW

    def _continues(self, found: Candidate) -> bool:
        """Whether this is the body of the frame before: clothes change colour gradually, as a person turns."""
        if not self._last or self._seen_at != self._time:
            return False
        return found.body.region.is_near(self._last.body.region) and (
            self._last.clothing.distance(found.clothing) <= self._tolerance / 2
        )

    def _look(self, image: np.ndarray, region: Region, box: np.ndarray | None) -> Candidate | None:
        body = self._model.body(image, region)
        if body.score < MIN_SCORE or body.region.turn_from(region) > LARGEST_TURN:
            return None
        confidence = joint_confidence(image, body, self._hidden)
        observed = confidence >= MIN_CONFIDENCE
        if observed.sum() < MIN_JOINTS or (box is not None and not _fills(body.points[observed], box)):
            return None
        return Candidate(body, confidence, Clothing.of(image, body.points, observed))

    def _mismatch(self, candidate: Candidate) -> float:
        binding = self._clothing if self._seen_for >= TRUST_AFTER else None
        return binding.distance(candidate.clothing) if binding else 0.0

    def _search(self, image: np.ndarray, box: np.ndarray | None, current: Candidate | None) -> Candidate | None:
        """The best of `current` and everybody else in view, if any of them can be our person."""
        if current and self._seen_for < TRUST_AFTER:
            return current
        others = []
        for region in self._places(image, box, lost=current is None):
            if current and region.is_near(current.body.region):
                continue
            rough = self._model.body(image, region)
            other = self._look(image, rough.region, box) if rough.score >= MIN_SCORE else None
            if other and not (current and other.body.region.is_near(current.body.region)):
                others.append(other)
        if self._seen_for < TRUST_AFTER:
            return max(others, key=lambda other: other.body.region.radius * other.confidence.sum(), default=None)
        for other in others:
            if current and _is_upside_down_twin(other.body, current.body) and self._mismatch(other) <= OTHER_CLOTHING:
                return other
        best = min(others, key=self._cost, default=None)
        to_beat = min(self._tolerance, self._mismatch(current) - SWITCH_MARGIN if current else np.inf)
        return best if best and self._cost(best) < to_beat else current

    def _cost(self, candidate: Candidate) -> float:
        at_home = self._home and candidate.body.region.is_near(self._home)
        return self._mismatch(candidate) + (0 if at_home else SWITCH_MARGIN)

    def _places(self, image: np.ndarray, box: np.ndarray | None, lost: bool) -> Iterator[Region]:
        """Where our person may be."""
        if box is not None:
            yield Region.around(box)
            margin = 0.25 * max(box[2:] - box[:2])
            yield from self._find_within(image, box[:2] - margin, box[2:] + margin)
            return
        if self._home and self._last:
            yield self._home
        yield from self._model.find(image)[:MAX_PEOPLE]
        if lost:  # the finder misses small people, so also try one of nine overlapping quarters, in turn
            half = np.array(image.shape[1::-1]) / 2
            corner = half * ((np.array(divmod(self._searches % 9, 3)) + 1) % 3) / 2
            self._searches += 1
            yield from self._find_within(image, corner, corner + half)

    def _find_within(self, image: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[Region]:
        (left, top), (right, bottom) = low.clip(0).astype(int), high.clip(0).astype(int)
        part = image[top:bottom, left:right]
        regions = self._model.find(part)[:MAX_PEOPLE] if part.size else []
        return [Region(np.add(region.centre, (left, top)), region.up) for region in regions]

    def _unflipped(self, found: Candidate, time: float) -> Candidate:
        """Undo a sudden swap of left and right: nobody turns round between two frames."""
        if self._last and time - self._unflipped_at <= LONGEST_FLIP:
            before, now = (
                points[_TORSO] - points[_TORSO].mean(axis=0) for points in (self._last.body.points, found.body.points)
            )
            kept, swapped = (np.hypot(*(now[order] - before).T).mean() for order in ([0, 1, 2, 3], [1, 0, 3, 2]))
            if kept > max(3 * swapped, 0.15 * found.body.region.radius):
                twins = list(MIRRORED)
                return Candidate(
                    found.body._replace(points=found.body.points[twins]), found.confidence[twins], found.clothing
                )
        self._unflipped_at = time
        return found

    def _remember(self, found: Candidate, time: float) -> None:
        elapsed, region = float(np.clip(time - self._time, 0, 0.2)), found.body.region
        if self._seen_for < TRUST_AFTER and not (self._last and region.is_near(self._last.body.region)):
            self._clothing, self._seen_for = None, 0.0
        self._seen_for += elapsed
        if self._clothing and self._home and elapsed:
            share = elapsed / min(self._seen_for, HOME_MEMORY)
            self._usual_mismatch += share * (self._clothing.distance(found.clothing) - self._usual_mismatch)
            self._clothing = self._clothing.blended(found.clothing, elapsed / min(self._seen_for, CLOTHING_MEMORY))
            self._home = Region(*(old + share * (new - old) for old, new in zip(self._home, region, strict=True)))
        elif not self._clothing:
            self._clothing, self._home = found.clothing, region
        self._last, self._seen_at, self._hidden = found, time, found.confidence < MIN_CONFIDENCE


def _is_upside_down_twin(other: Body, current: Body) -> bool:
    """Whether `other` is a clearer reading of the same body, the other way up: after a cut, legs can pass for arms."""
    same_place = np.hypot(*(other.region.centre - current.region.centre)) < current.region.radius
    return bool(same_place and other.region.turn_from(current.region) > 120 and other.heat.mean() > current.heat.mean())


def _fills(points: np.ndarray, box: np.ndarray) -> bool:
    """Whether N x 2 joints are those of the person in a box: nearly all inside it, and not much smaller."""
    size = box[2:] - box[:2]
    inside = ((points >= box[:2] - 0.1 * size) & (points <= box[2:] + 0.1 * size)).all(axis=1)
    return bool(inside.mean() >= 0.75 and np.ptp(points, axis=0).max() >= 0.3 * size.max())
