import numpy as np
import pytest

from keepsight.errors import InputError
from keepsight.tracking import sort
from keepsight.tracking.sort import Sort


def boxes(*lefts, score=0.9):
    return np.array([(left, 0, left + 10, 10, score) for left in lefts]).reshape(-1, 5)


def ids(table):
    return table[np.argsort(table[:, 7]), 4].tolist()


def test_kalman_equals_filterpy():
    from filterpy.common import Q_continuous_white_noise
    from filterpy.kalman import KalmanFilter

    centres = np.arange(12)[:, None] * [2, -1] + np.random.default_rng(0).normal(50, 1, (12, 2))
    peer = KalmanFilter(4, 2)
    peer.x, peer.F = np.array([centres[0, 0], 0, centres[0, 1], 0]), np.kron(np.eye(2), [[1, 1], [0, 1]])
    peer.H, peer.R = np.eye(4)[::2], np.eye(2) * (20 * sort.JITTER) ** 2
    peer.P = np.diag(np.array([sort.JITTER, sort.FIRST_SPEED] * 2) * 20) ** 2
    peer.Q = Q_continuous_white_noise(2, 1, (20 * sort.ACCELERATION) ** 2, block_size=2)
    tracker = Sort()
    for frame, centre in enumerate(centres):
        missed = frame in (5, 6)
        table = tracker.update([] if missed else [[*(centre - 10), *(centre + 10), 1]])
        if frame:
            peer.predict()
            peer.update(None if missed else centre)
        assert (tracker.lost() if missed else table)[0, :2] + 10 == pytest.approx(peer.x[::2], abs=1e-9)


@pytest.mark.parametrize(("max_age", "last_id"), [(0, 2), (1, 2), (2, 1)])
def test_a_track_survives_max_age_misses(max_age, last_id):
    tracker = Sort(max_age=max_age)
    assert [ids(tracker.update(found)) for found in (boxes(0), boxes(), boxes(), boxes(0))] == [[1], [], [], [last_id]]


@pytest.mark.parametrize(("motion", "expected"), [("none", 4), ("naive", 12)])
def test_coasting_follows_the_motion_model_and_does_not_age(motion, expected):
    tracker = Sort(fps=1, motion=motion, max_age=0)
    tracker.update(boxes(0), 0)
    tracker.update(boxes(4), 1)
    tracker.coast(2)
    assert tracker.coast(3)[0, 0] == pytest.approx(expected)
    assert tracker.rows(4)[["frame", "id", "observed"]].tolist() == [(4, 1, False)]
    assert ids(tracker.update(boxes(expected), 3)) == [1]


@pytest.mark.parametrize(("assignment", "expected"), [("hungarian", [2, 1]), ("greedy", [1, 3])])
def test_greedy_takes_a_box_that_another_track_needs(assignment, expected):
    tracker = Sort(motion="none", assignment=assignment)
    tracker.update(boxes(0, 5))
    assert ids(tracker.update(boxes(2, -3))) == expected


def test_appearance_outweighs_a_small_lead_in_overlap():
    tracker = Sort(motion="none")
    tracker.update(boxes(0, 2), embeddings=np.eye(2))
    assert ids(tracker.update(boxes(0, 2), embeddings=np.eye(2)[::-1])) == [2, 1]


def test_weak_boxes_cuts_and_reset():
    tracker = Sort()
    assert tracker.update(np.vstack([boxes(50, score=0.2), boxes(0)]))[:, [4, 7]].tolist() == [[1, 1]]
    tracker.cut()
    assert ids(tracker.update(boxes(0))) == [2]
    tracker.reset()
    assert ids(tracker.update(boxes(0))) == [1]


@pytest.mark.parametrize("settings", [{"motion": "fast"}, {"assignment": "best"}, {"max_age": -1}])
def test_bad_settings(settings):
    with pytest.raises(InputError):
        Sort(**settings)
