import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from keepsight.assignment import assign


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.integers(0, 25), st.integers(0, 25), st.floats(0, 0.95), st.booleans(), st.integers(0, 2**32))
def test_total_gain_equals_scipys(rows, columns, gate, ties, seed):
    gain = np.random.default_rng(seed).uniform(-0.2, 1, (rows, columns))
    if ties:
        gain = gain.round(1)
    chosen = assign(gain, gate)
    paired = np.flatnonzero(chosen >= 0)
    allowed = np.where(gain > gate, gain, 0)
    assert len(set(chosen[paired])) == len(paired)
    assert (gain[paired, chosen[paired]] > gate).all()
    assert gain[paired, chosen[paired]].sum() == pytest.approx(allowed[linear_sum_assignment(-allowed)].sum())


def test_one_good_pair_beats_two_poor_ones():
    assert assign(np.array([[0.9, 0.3], [0.3, 0.0]])).tolist() == [0, -1]


def test_a_row_gives_way_when_that_gains_more():
    assert assign(np.array([[0.9, 0.8], [0.7, 0.0]])).tolist() == [1, 0]
