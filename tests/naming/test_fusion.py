import logging

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.naming.tracks.fusion import UNKNOWN, Match, State, TrackState, TrackStates, fuse

EMBEDDING = np.ones(4)
VOTES = st.lists(st.just(UNKNOWN) | st.builds(Match, st.sampled_from("ABC"), st.floats(0.55, 1)), max_size=12)


def after(*nearest):
    state = TrackState(1)
    for time, each in enumerate(nearest):
        state.record_match(EMBEDDING, state.vote_for(each), time)
    return state


def test_vote_fusion_sums_similarity():
    assert fuse([Match("A", 0.8), Match("A", 0.8), Match("B", 0.9)]) == ("A", pytest.approx(0.8))


def test_vote_fusion_unknown_gate():
    known = [Match("A", 0.9)] * 2
    assert fuse(known + [UNKNOWN] * 3) == UNKNOWN == fuse([])
    assert fuse(known + [UNKNOWN] * 2).name == "A"


def test_vote_fusion_tie_prefers_recent():
    assert fuse([Match("A", 0.8), Match("B", 0.8)]).name == "B"
    assert fuse([Match("B", 0.9), Match("B", 0.8), Match("A", 0.85), Match("A", 0.85)]).name == "A"


def test_identity_switch_clears_votes():
    state = after(*[Match("A", 0.9)] * 4, Match("B", 0.75))
    assert list(state.votes) == [state.committed] == [("B", 0.75)]
    assert state.state is State.Unknown


def test_identity_switch_survives_high_similarity():
    state = after(Match("A", 0.9), Match("B", 0.99))
    assert (state.committed.name, state.state) == ("B", State.Unknown)
    state.record_match(EMBEDDING, Match("B", 0.99), 3)
    assert state.state is State.Locked


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0.69] * 5, State.Unknown),
        ([0.7], State.Candidate),
        ([0.84] * 5, State.Candidate),
        ([0.85], State.Locked),
        ([0.9] + [0.56] * 9, State.Locked),
        ([0.75] + [0.56] * 9, State.Candidate),
        ([0.9] * 5 + [0.54] * 3, State.Unknown),
        ([0.9] * 5 + [0.54] * 3 + [0.69] * 5, State.Unknown),
    ],
)
def test_states_rise_at_their_thresholds_and_fall_only_below_release(scores, expected):
    state = after(*(Match("A", score) for score in scores))
    assert (state.state, state.committed.known) == (expected, expected is not State.Unknown)


@pytest.mark.parametrize(("score", "wait"), [(0.1, 1 / 3), (0.75, 2 / 3), (0.9, 2)])
def test_each_state_has_its_interval(score, wait):
    state = after(Match("A", score))
    assert not state.should_match(wait - 0.02)
    assert state.should_match(wait)
    assert state.should_match(-5)


def test_an_unknown_match_brings_the_next_forward():
    state = after(*[Match("A", 0.9)] * 5, UNKNOWN)
    assert state.state is State.Locked
    assert state.should_match(5.1)


@given(VOTES)
def test_the_result_is_always_backed_by_half_of_the_last_five_votes(votes):
    state = after(*votes)
    assert len(state.votes) <= 5
    own = [vote.similarity for vote in state.votes if vote.known and vote.name == state.committed.name]
    if state.committed.known:
        assert 2 * sum(vote.known for vote in state.votes) >= len(state.votes)
        assert state.committed.similarity == pytest.approx(np.mean(own))
    else:
        assert state.state is State.Unknown


def test_ensure_creates_a_track_once():
    states = TrackStates(vote_window=3)
    assert states.ensure(5) is states.ensure(5)
    assert states.ensure(5).votes.maxlen == 3


def test_ensure_evicts_the_least_recently_used():
    states = TrackStates()
    for track_id in [*range(1000), 0, 1000]:
        states.ensure(track_id)
    assert len(states.tracks) == 1000
    assert 0 in states.tracks
    assert 1 not in states.tracks


def test_votes_survive_until_a_track_is_evicted():
    states = TrackStates(max_tracks=2)
    for track_id in (1, 2, 1, 3):
        states.ensure(track_id).record_match(EMBEDDING, Match("A", 0.9), 0)
    assert {track_id: len(state.votes) for track_id, state in states.tracks.items()} == {1: 2, 3: 1}


def test_a_switch_and_changes_are_logged_but_not_every_match(caplog):
    caplog.set_level(logging.DEBUG, "keepsight")
    after(*[Match("Nabi", 0.9)] * 4, Match("Mimi", 0.912))
    assert len(caplog.messages) == 2
    assert "unknown -> Nabi" in caplog.messages[0]
    assert "identity switch Nabi -> Mimi" in caplog.messages[1]


def test_creation_and_eviction_are_logged(caplog):
    caplog.set_level(logging.DEBUG, "keepsight")
    states = TrackStates(max_tracks=1)
    for track_id in (2, 2, 5):
        states.ensure(track_id)
    assert [message.split(" (")[0] for message in caplog.messages] == [
        *("Track 2 created", "Track 2 evicted", "Track 5 created")
    ]
