"""Naming a whole file's tracks: where the individual changed, and who it was back to the start."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from keepsight.boxes import iou_matrix
from keepsight.naming.tracks.stretches import MATCH, Stretch, find_stretches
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
class Piece:
    """A track from frame `first` on. Frames before `named_from` are in doubt, and get no name."""

    first: int
    named_from: int
    name: int
    score: float
    body: tuple[int, int]
    """Pieces of one body keep one id."""


def matches_by_track(evidence: Iterable[Array], chunks: Chunks, gap: float | None) -> dict[int, Array]:
    """Tie the matches made online to the final tracks, by frame and box. `gap` is the gallery's."""
    break_at = min(_BREAK, _BREAK_PER_GAP * gap) if gap else _BREAK
    found: dict[int, bytearray] = defaultdict(bytearray)
    last: dict[int, Array] = {}
    records = iter(evidence)
    record = next(records, None)
    for rows in chunks():
        frames = np.ascontiguousarray(rows["frame"])
        while record is not None and len(rows) and record["frame"] <= frames[-1]:
            here = rows[slice(*np.searchsorted(frames, [record["frame"], record["frame"] + 1]))]
            shared = iou_matrix(record["box"][None].astype(float), here["box"].astype(float))[0]
            if shared.max(initial=0) >= _SAME_BOX:
                track, embedding = int(here["id"][shared.argmax()]), record["embedding"].astype(np.float32)
                before = last.pop(track, None)
                change = (
                    0 if before is None else (1 - embedding @ before) * (_SUSPECT_WEIGHT if record["suspect"] else 1)
                )
                facts = (record["frame"], record["time"], record["names"], record["scores"], change / break_at)
                found[track] += np.array(facts, MATCH).tobytes()
                last[track] = embedding
                if len(last) > _FORGOTTEN_TRACKS:
                    del last[next(iter(last))]
            record = next(records, None)
    return {track: np.frombuffer(data, MATCH) for track, data in found.items()}


def find_pieces(
    matches: Mapping[int, Array], pin: Callable[[list[Window]], Mapping[Window, tuple[int, int]]]
) -> dict[int, list[Piece]]:
    """Each track's pieces. `pin` narrows windows to the old body's last frame and the new one's first."""
    pieces: dict[int, list[Piece]] = {}
    windows: dict[Window, Piece] = {}
    for track, own in matches.items():
        stretches = find_stretches(own)
        pieces[track] = [Piece(0, 0, stretches[0].name, stretches[0].score, (track, 0))]
        known = stretches[0].name
        for index, stretch in enumerate(stretches[1:], 1):
            resumes = stretch.name == known or _is_blink(own, stretches, index)
            changed = not resumes and (own["change"][stretch.start] >= 1 or min(known, stretch.name) >= 0)
            window = Window(track, *own["frame"][stretch.start - 1 : stretch.start + 1].tolist())
            body = (track, index) if changed else pieces[track][-1].body
            piece = Piece(window.before + 1, window.after, stretch.name, stretch.score, body)
            pieces[track].append(piece)
            if not resumes and window.after > window.before + 1:
                windows[window] = piece
            known = stretch.name if changed or stretch.name >= 0 else known
    for window, (last, first) in pin(list(windows)).items():
        windows[window].first, windows[window].named_from = last + 1, first
    return pieces


def _is_blink(matches: Array, stretches: list[Stretch], index: int) -> bool:
    """Whether a stretch is only a moment of doubt, such as a passing hand, in the midst of one individual."""
    before, stretch, *after = stretches[index - 1 : index + 2]
    if stretch.name >= 0 or not after or after[0].name != before.name:
        return False
    return bool(matches["time"][stretch.stop - 1] - matches["time"][stretch.start] < _BRIEF_SECONDS)
