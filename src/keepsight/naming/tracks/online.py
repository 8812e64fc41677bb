"""Naming tracks frame by frame: plan which crops are due, embed them in one batch, then record."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from keepsight.naming import crops
from keepsight.naming.matching.matcher import Matcher
from keepsight.naming.tracks.changes import signatures
from keepsight.naming.tracks.fusion import PROMPT, TrackState, TrackStates
from keepsight.types import Array, Image
from keepsight.video.frame import Frame

_MOST_COMPARED = 2000

Embed = Callable[[Sequence[Image]], Array]
"""From BGR crops to embeddings."""


class Sample(NamedTuple):
    """One match, as evidence for hindsight. `suspect` says that the body may have changed since the one before."""

    box: Array
    embedding: Array
    scores: Array
    suspect: bool


class Namer:
    """Fills in the names of each frame's rows. If `hindsight` will revise them, fewer matches do."""

    def __init__(self, matcher: Matcher, embed: Embed, hindsight: bool = False) -> None:
        self.matcher, self.embed = matcher, embed
        self.states = TrackStates()
        self._is_due = TrackState.wants_evidence if hindsight else TrackState.should_match
        self._index = {name: index for index, name in enumerate(matcher.names)}
        self._step = 0
        self._compared_time = -math.inf

    def update(self, frame: Frame, rows: Array, kinds: Sequence[Hashable], cut: bool = False) -> list[Sample]:
        """Set `name` and `name_score` in place, given each row's kind. Returns the matches made on this frame."""
        self._step += 1
        rows["name"], rows["name_score"] = -1, 0
        if cut:
            for state in self.states.tracks.values():
                state.forget()
        ids = enumerate(rows["id"].tolist())
        tracks = {row: self.states.ensure(track) for row, track in ids if self.matcher.knows(kinds[row])}
        samples = []
        if due := self._plan(frame, rows, tracks) if tracks else {}:
            embeddings = self.embed(list(due.values()))
            all_scores = self.matcher.scores(embeddings, [kinds[row] for row in due])
            for row, embedding, scores in zip(due, embeddings, all_scores, strict=True):
                state, appearance = tracks[row], self.matcher.appearance(embedding, kinds[row])
                state.record_match(appearance, state.vote_for(self.matcher.nearest(scores)), frame.time)
                samples.append(Sample(rows["box"][row], appearance, scores, state.changes.clear()))
        self._commit(rows, tracks)
        return samples

    def _plan(self, frame: Frame, rows: Array, tracks: dict[int, TrackState]) -> dict[int, Image]:
        """The crops to embed now, by row. A crop that is too small or blurred is tried again shortly."""
        observed, boxes = rows["observed"].tolist(), rows["box"]
        detector_ran = any(observed)
        for row, state in tracks.items():
            state.changes.seen(self._step, observed[row], detector_ran)
        if not 0 <= frame.time - self._compared_time < PROMPT - 1e-3:
            self._compared_time = frame.time
            self._look_for_changes(frame, boxes, tracks)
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

    def _look_for_changes(self, frame: Frame, boxes: Array, tracks: dict[int, TrackState]) -> None:
        shares = crops.overlaps(boxes).tolist() if len(boxes) <= _MOST_COMPARED else [0.0] * len(boxes)
        for (row, state), signature in zip(tracks.items(), signatures(frame, boxes[list(tracks)]), strict=True):
            state.changes.overlapped(shares[row])
            state.changes.compare(signature)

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
