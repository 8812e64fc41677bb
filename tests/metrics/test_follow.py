import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.metrics.follow import combine, overlaps, score

NONE = [np.nan] * 4
TRUTH = np.array([[10, 10, 10, 10], [10, 10, 10, 10], NONE, [10, 10, 10, 10], [10, 10, 10, 10]])
BOXES = np.array([[10, 10, 10, 10], [15, 10, 10, 10], [90, 90, 10, 10], [30, 10, 10, 10], NONE])
whole_boxes = st.tuples(st.integers(0, 20), st.integers(0, 20), st.integers(0, 12), st.integers(1, 12))


def test_frames_with_no_target_are_left_out_and_a_missing_box_is_a_miss():
    # IoUs are 1, 1/3, 0 and 0, which pass 20, 7, 0 and 0 of the 21 thresholds; distances are 0, 5, 20 and none.
    assert score(BOXES, TRUTH).figures() == pytest.approx(
        {"precision": 3 / 4, "auc": 27 / 21 / 4, "success": 1 / 4, "frames": 4}
    )


def test_the_published_rule_counts_them_as_precise_and_repeats_the_last_box():
    assert score(BOXES, TRUTH, published=True).figures() == pytest.approx(
        {"precision": 1, "auc": 27 / 21 / 5, "success": 1 / 5, "frames": 5}
    )


def test_each_sequence_counts_the_same():
    long = np.tile(TRUTH[0], (100, 1))
    assert combine([score(long, long), score(BOXES[3:4] + 50, TRUTH[:1])]).figures()["precision"] == 0.5


@given(whole_boxes, whole_boxes)
def test_overlap_equals_counting_pixels(a, b):
    first, second = ({(x + i, y + j) for i in range(w) for j in range(h)} for x, y, w, h in (a, b))
    expected = len(first & second) / max(len(first | second), 1)
    assert overlaps(np.array([a], float), np.array([b], float))[0] == pytest.approx(expected)
