import numpy as np
import pytest

from keepsight.metrics.mot import score_tracks
from keepsight.metrics.overlaps import Trajectories
from keepsight.metrics.results import Switch


def paths(*rows):
    """Boxes of side 10 from (frame, id, left) rows."""
    frames, ids, left = np.array(rows, float).reshape(-1, 3).T
    return Trajectories(frames, ids, np.column_stack([left, 0 * left, left + 10, 0 * left + 10]))


def test_one_gap_worked_by_hand():
    truth = paths(*[(frame, 1, frame) for frame in range(1, 11)])
    tracks = paths(*[(frame, 7 if frame < 4 else 8, frame) for frame in range(1, 11) if frame != 4])
    score = score_tracks(truth, tracks)
    figures = score.figures()
    assert score.switches == (Switch(5, 1, 7, 8, "gap", 1),)
    assert figures["MOTA"] == pytest.approx(80)
    assert figures["Purity"] == pytest.approx(100 * 6 / 9)
    assert figures["IDF1"] == pytest.approx(100 * 12 / 19)
    assert figures["HOTA"] == pytest.approx(100 * np.sqrt(0.9 * (3 * 0.3 + 6 * 0.6) / 9))


def test_a_crossing_swaps_two_ids():
    truth = [(f, 1, 3 * f) for f in range(1, 12)] + [(f, 2, 37 - 3 * f) for f in range(1, 12)]
    tracks = [(frame, true_id if frame <= 6 else 3 - true_id, left) for frame, true_id, left in truth]
    switches = score_tracks(paths(*truth), paths(*tracks)).switches
    assert [(each.frame, each.true_id, each.cause) for each in switches] == [(7, 1, "crossing"), (7, 2, "crossing")]


@pytest.mark.parametrize(("speed", "cause"), [(8, "fast"), (1, "other")])
def test_a_new_id_without_a_gap(speed, cause):
    truth = paths(*[(frame, 1, speed * frame) for frame in range(1, 7)])
    tracks = truth._replace(ids=np.array([1, 1, 1, 2, 2, 2]))
    assert score_tracks(truth, tracks).switches == (Switch(4, 1, 1, 2, cause, 0),)


def test_nothing_tracked_and_nothing_true():
    assert score_tracks(paths((1, 1, 0)), paths()).figures()["FN"] == 1
    assert score_tracks(paths(), paths((1, 1, 0))).figures()["FP"] == 1
    assert score_tracks(paths(), paths()).figures()["HOTA"] == 0


def test_huge_frames_and_ids_cost_nothing():
    truth = paths((1, 10**15, 0), (10**15, 10**15, 0))
    assert score_tracks(truth, truth).figures()["HOTA"] == pytest.approx(100)
