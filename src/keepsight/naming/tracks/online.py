"""Naming tracks frame by frame: plan which crops are due, embed them in one batch, then record."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from keepsight.naming import crops
from keepsight.naming.matching.matcher import Matcher
from keepsight.naming.tracks.fusion import PROMPT, TrackState, TrackStates
from keepsight.naming.tracks.suspicion import GLANCE_SIDE, Glance, overlaps
from keepsight.types import Array, Image
from keepsight.video.frame import Frame, fit

_MOST_COMPARED = 2000

Embed = Callable[[Sequence[Image]], Array]
"""From BGR crops to embeddings."""


class Sample(NamedTuple):
    """One match, as evidence for hindsight. `suspect` says that the body may have changed since the one before."""

    box: Array
    embedding: Array
    scores: Array
    suspect: bool


def glancer(frame: Frame) -> Callable[[Array], Glance | None]:
    """A function from a box on this frame to its glance."""
    small = frame.scaled(fit(frame.size, GLANCE_SIDE))
    return lambda box: Glance.of(small, box * (small.shape[1] / frame.size[0]))


class Namer:
    """Fills in the names of each frame's rows. If `hindsight` will revise them, fewer matches do."""

    def __init__(self, matcher: Matcher, embed: Embed, vote_window: int = 5, hindsight: bool = False) -> None:
        self.matcher, self.embed = matcher, embed
        self.states = TrackStates(vote_window)
        self._is_due = TrackState.wants_evidence if hindsight else TrackState.should_match
        self._index = {name: index for index, name in enumerate(matcher.names)}
        self._step = 0
        self._glance_time = -math.inf

    def update(self, frame: Frame, rows: Array, kinds: Sequence[Hashable], cut: bool = False) -> list[Sample]:
        """Set `name` and `name_score` in place, given each row's kind. Returns the matches made on this frame."""
        self._step += 1
        rows["name"], rows["name_score"] = -1, 0
        if cut:
            for state in self.states.tracks.values():
                state.forget()
        tracks = {
            row: self.states.ensure(track_id)
            for row, track_id in enumerate(rows["id"].tolist())
            if self.matcher.knows(kinds[row])
        }
        due = self._plan(frame, rows, tracks) if tracks else {}
        samples = self._match(due, frame.time, rows, kinds, tracks) if due else []
        self._commit(rows, tracks)
        return samples

    def _plan(self, frame: Frame, rows: Array, tracks: dict[int, TrackState]) -> dict[int, Image]:
        """The crops to embed now, by row. A crop that is too small or blurred is tried again shortly."""
        observed, boxes = rows["observed"].tolist(), rows["box"]
        detector_ran = any(observed)
        for row, state in tracks.items():
            state.suspicion.seen(self._step, observed[row], detector_ran)
        if not 0 <= frame.time - self._glance_time < PROMPT - 1e-3:
            self._glance_time = frame.time
            self._glance(frame, boxes, tracks)
        due = {}
        for row, state in tracks.items():
            if not self._is_due(state, frame.time) or frame.time < state.retry_time <= frame.time + PROMPT:
                continue
            is_large = crops.large_enough(*(boxes[row, 2:] - boxes[row, :2]))
            if is_large and not crops.flaw(crop := crops.cut(frame.image, boxes[row])):
                due[row] = crop
            else:
                state.retry_time = frame.time + PROMPT - 1e-3
        return due

    def _glance(self, frame: Frame, boxes: Array, tracks: dict[int, TrackState]) -> None:
        glance = glancer(frame)
        shares = overlaps(boxes).tolist() if len(boxes) <= _MOST_COMPARED else [0.0] * len(boxes)
        for row, state in tracks.items():
            state.suspicion.overlapped(shares[row])
            state.suspicion.glanced(glance(boxes[row]))

    def _match(
        self, due: dict[int, Image], time: float, rows: Array, kinds: Sequence[Hashable], tracks: dict[int, TrackState]
    ) -> list[Sample]:
        embeddings = self.embed(list(due.values()))
        all_scores = self.matcher.scores(embeddings, [kinds[row] for row in due])
        samples = []
        for row, embedding, scores in zip(due, embeddings, all_scores, strict=True):
            state = tracks[row]
            appearance = self.matcher.appearance(embedding, kinds[row])
            state.record_match(appearance, state.vote_for(self.matcher.nearest(scores)), time)
            samples.append(Sample(rows["box"][row], appearance, scores, state.suspicion.clear()))
        return samples

    def _commit(self, rows: Array, tracks: dict[int, TrackState]) -> None:
        """Give each name to the one track with the best claim. Of two claims, the older is checked again at once."""
        holders: dict[str, TrackState] = {}
        for row, state in sorted(tracks.items(), key=lambda item: -item[1].committed.similarity):
            if (name := state.committed.name) is None:
                continue
            if (holder := holders.setdefault(name, state)) is state:
                rows["name"][row], rows["name_score"][row] = self._index[name], state.committed.similarity
            elif holder.last_match_time < state.last_match_time:
                holder.urgent = True
