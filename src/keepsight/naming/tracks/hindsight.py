"""Naming a whole file's tracks: where the individual changed, and who it was back to the start."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keepsight.naming.tracks.online import Sample
from keepsight.naming.tracks.stretches import MATCH, TOP, Stretch, find_stretches
from keepsight.overlap import iou_matrix
from keepsight.types import Array

_SAME_BOX = 0.4
_BREAK, _BREAK_PER_GAP, _SUSPECT_WEIGHT = 0.3, 0.85, 1.6
_BRIEF_SECONDS = 1.0
_FORGOTTEN_TRACKS = 2000

Chunks = Callable[[], Iterable[Array]]
"""Gives all rows afresh, in frame order, in chunks that end where a frame ends."""


class Window(NamedTuple):
    """The frames of two matches of a track, between which the individual changed."""

    track: int
    before: int
    after: int


@dataclass
class Segment:
    """A track from frame `first` on. Frames before `named_from` are in doubt, and get no name."""

    first: int
    named_from: int
    name: int
    score: float
    body: tuple[int, int]
    """Segments of one body keep one id."""


def match_record(frame: int, time: float, sample: Sample) -> Array:
    """A match as it waits on disk for hindsight, with its box and embedding."""
    extra = [("box", "f4", (4,)), ("suspect", "?"), ("embedding", "f2", sample.embedding.shape)]
    best = np.resize(np.argsort(-sample.scores)[:TOP], TOP)
    scores = sample.scores[best] * (np.arange(TOP) < len(sample.scores))
    facts = (frame, time, best, scores, sample.box, sample.suspect, sample.embedding)
    return np.array([facts], [*MATCH.descr[:-1], *extra])


def matches_by_track(stored: Iterable[Array], chunks: Chunks, gap: float | None) -> dict[int, Array]:
    """Tie the matches made online to the final tracks, by frame and box. `gap` is the gallery's."""
    break_at = min(_BREAK, _BREAK_PER_GAP * gap) if gap else _BREAK
    found: dict[int, bytearray] = defaultdict(bytearray)
    last: dict[int, Array] = {}
    records = (record for chunk in stored for record in chunk)
    record = next(records, None)
    for rows in chunks():
        frames = np.ascontiguousarray(rows["frame"])
        while record is not None and len(rows) and record["frame"] <= frames[-1]:
            here = rows[slice(*np.searchsorted(frames, [record["frame"], record["frame"] + 1]))]
            shared = iou_matrix(record["box"][None].astype(float), here["box"].astype(float))[0]
            if shared.max(initial=0) >= _SAME_BOX:
                track, embedding = int(here["id"][shared.argmax()]), record["embedding"].astype(np.float32)
                before, weight = last.pop(track, None), _SUSPECT_WEIGHT if record["suspect"] else 1
                change = 0 if before is None else (1 - embedding @ before) * weight
                facts = (record["frame"], record["time"], record["names"], record["scores"], change / break_at)
                found[track] += np.array(facts, MATCH).tobytes()
                last[track] = embedding
                if len(last) > _FORGOTTEN_TRACKS:
                    del last[next(iter(last))]
            record = next(records, None)
    return {track: np.frombuffer(data, MATCH) for track, data in found.items()}


def find_segments(
    matches: Mapping[int, Array], locate: Callable[[list[Window]], Mapping[Window, tuple[int, int]]]
) -> dict[int, list[Segment]]:
    """Each track's segments. `locate` narrows windows to the old body's last frame and the new one's first."""
    segments: dict[int, list[Segment]] = {}
    windows: dict[Window, Segment] = {}
    for track, own in matches.items():
        stretches = find_stretches(own)
        segments[track] = [Segment(0, 0, stretches[0].name, stretches[0].score, (track, 0))]
        known = stretches[0].name
        for index, stretch in enumerate(stretches[1:], 1):
            resumes = stretch.name == known or _is_blink(own, stretches, index)
            changed = not resumes and (own["change"][stretch.start] >= 1 or min(known, stretch.name) >= 0)
            window = Window(track, *own["frame"][stretch.start - 1 : stretch.start + 1].tolist())
            body = (track, index) if changed else segments[track][-1].body
            segment = Segment(window.before + 1, window.after, stretch.name, stretch.score, body)
            segments[track].append(segment)
            if not resumes and window.after > window.before + 1:
                windows[window] = segment
            known = stretch.name if changed or stretch.name >= 0 else known
    for window, (last, first) in locate(list(windows)).items():
        windows[window].first, windows[window].named_from = last + 1, first
    return segments


def _is_blink(matches: Array, stretches: list[Stretch], index: int) -> bool:
    """Whether a stretch is only a moment of doubt, such as a passing hand, in the midst of one individual."""
    before, stretch, *after = stretches[index - 1 : index + 2]
    if stretch.name >= 0 or not after or after[0].name != before.name:
        return False
    return bool(matches["time"][stretch.stop - 1] - matches["time"][stretch.start] < _BRIEF_SECONDS)
