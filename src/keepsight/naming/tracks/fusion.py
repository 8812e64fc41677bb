"""Score fusion: a track remembers its last few match results, never an average of embeddings.

An average is poisoned when the body in a track changes, and keeps the old name alive. Votes are simply outvoted.
"""

import logging
import math
from collections import OrderedDict, defaultdict, deque
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from keepsight.naming.tracks.changes import ChangeDetector
from keepsight.types import Array

log = logging.getLogger(__name__)

CANDIDATE = 0.70
"""The calibrated score from which a match names somebody."""
LOCK = 0.85
"""The fused score from which a track is Locked."""
RELEASE = 0.55
"""The score below which a track lets go of the name that it has."""
PROMPT = 0.1
"""Seconds between matches that are brought forward."""

_BACK_OFF, _YOUNG_SECONDS, _SURPRISING_COSINE = 0.3, 3.0, 0.7


class Match(NamedTuple):
    """Who one crop, or a window of crops, shows. `similarity` is the calibrated score, from 0 to 1."""

    name: str | None = None
    similarity: float = 0.0

    @property
    def known(self) -> bool:
        return self.name is not None


UNKNOWN = Match()


class State(Enum):
    """How sure a track is of its name. The value is the time until its next match, in seconds."""

    Unknown = 1 / 3
    Candidate = 2 / 3
    Locked = 2.0


def fuse(votes: Sequence[Match]) -> Match:
    """The name with the largest summed similarity, at its mean similarity; unknown if under half are known."""
    similarities: dict[str, list[float]] = defaultdict(list)
    for vote in reversed(votes):  # newest first, because max() keeps the first of equals
        if vote.name is not None:
            similarities[vote.name].append(vote.similarity)
    if not similarities or 2 * sum(map(len, similarities.values())) < len(votes):
        return UNKNOWN
    best = max(similarities, key=lambda name: round(math.fsum(similarities[name]), 9))
    return Match(best, math.fsum(similarities[best]) / len(similarities[best]))


def next_state(state: State, score: float) -> State:
    """Rise at CANDIDATE and LOCK, but fall only below RELEASE."""
    if score < RELEASE:
        return State.Unknown
    if score >= LOCK or state is State.Locked:
        return State.Locked
    return State.Candidate if score >= CANDIDATE else state


class TrackState:
    """The votes, committed result and rematch schedule of one track."""

    def __init__(self, track_id: int, vote_window: int = 5) -> None:
        self.track_id = track_id
        self.votes: deque[Match] = deque(maxlen=vote_window)
        self.committed = UNKNOWN
        self.state = State.Unknown
        self.last_embedding: Array | None = None
        self.last_match_time = self.surprise_time = self.retry_time = -math.inf
        self.urgent = False
        self.changes = ChangeDetector()

    def should_match(self, time: float) -> bool:
        """Whether a match is due at `time`, in seconds. A clock that was set back makes one due."""
        wait = PROMPT if self.urgent or self.changes.raised else self.state.value
        return not 0 <= time - self.last_match_time < wait - 1e-3

    def wants_evidence(self, time: float) -> bool:
        """The schedule for a file, whose names come from hindsight and need not be quick.

        The longer a track has gone without a surprise, the less often it is matched, down to a Locked one's rate.
        """
        age = self.last_match_time - self.surprise_time if self.votes else 0.0
        wait = min(max(self.state.value, _BACK_OFF * age), max(State.Candidate.value, age), State.Locked.value)
        if self.changes.raised or (self.urgent and age < _YOUNG_SECONDS):
            wait = State.Unknown.value
        return not 0 <= time - self.last_match_time < wait - 1e-3

    def vote_for(self, nearest: Match) -> Match:
        """The vote that a crop's nearest individual casts: the track's own name counts down to RELEASE."""
        needed = RELEASE if nearest.name == self.committed.name else CANDIDATE
        return nearest if nearest.similarity >= needed else UNKNOWN

    def record_match(self, embedding: Array, now: Match, time: float) -> None:
        """Add the current frame's vote, and update the committed result, the state and the schedule."""
        before, state_before = self.committed, self.state
        switched = now.known and before.known and now.name != before.name
        if switched:
            self.votes.clear()
        self.votes.append(now)
        self.committed = fuse(self.votes)
        self.state = State.Unknown if switched else next_state(self.state, self.committed.similarity)
        if switched or self.last_embedding is None or embedding @ self.last_embedding < _SURPRISING_COSINE:
            self.surprise_time = time
        self.last_embedding, self.last_match_time = embedding, time
        self.urgent = self.committed.known and not now.known

        if switched:
            log.debug(
                "Track %d identity switch %s -> %s (frame score %.3f); votes cleared, demoted to Unknown",
                *(self.track_id, before.name, now.name, now.similarity),
            )
        elif (self.committed.name, self.state) != (before.name, state_before):
            log.debug(
                "Track %d name %s -> %s (fused %.3f, votes %d, state %s -> %s)",
                *(self.track_id, before.name or "unknown", self.committed.name or "unknown"),
                *(self.committed.similarity, len(self.votes), state_before.name, self.state.name),
            )

    def forget(self) -> None:
        """Drop the votes and match at once: after a cut, nothing says that this is the same body."""
        self.votes.clear()
        self.committed, self.state, self.last_match_time = UNKNOWN, State.Unknown, -math.inf


class TrackStates:
    """The one place that creates track states and evicts the least recently used."""

    def __init__(self, vote_window: int = 5, max_tracks: int = 1000) -> None:
        self.vote_window = vote_window
        self.max_tracks = max_tracks
        self.tracks: OrderedDict[int, TrackState] = OrderedDict()

    def ensure(self, track_id: int) -> TrackState:
        """The state of a track, created if it is new, and marked as the most recently used."""
        if track_id not in self.tracks:
            if len(self.tracks) >= self.max_tracks:
                log.debug("Track %d evicted (LRU, max_tracks=%d)", self.tracks.popitem(last=False)[0], self.max_tracks)
            self.tracks[track_id] = TrackState(track_id, self.vote_window)
            facts = (track_id, self.vote_window, len(self.tracks), self.max_tracks)
            log.debug("Track %d created (vote_window=%d, tracked=%d/%d)", *facts)
        self.tracks.move_to_end(track_id)
        return self.tracks[track_id]
