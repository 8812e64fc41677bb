"""Crossings, visits and absences, on result files of 10 frames/s."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keepsight as ks

LINE, ZONE = (300, 0, 300, 600), (300, 0, 600, 600)


@pytest.fixture(scope="module")
def measure(tmp_path_factory):
    file = tmp_path_factory.mktemp("tracks") / "tracks.txt"

    def measure(xs, ys=300, size=(40, 100), frames=None, right=np.inf, line=LINE, zone=ZONE, **options):
        """One track of boxes round the points, cut off at `right`. `size` may differ from row to row."""
        points = np.column_stack(np.broadcast_arrays(xs, ys))
        first, last = points - np.divide(size, 2), np.minimum(points + np.divide(size, 2), (right, np.inf))
        frames = np.arange(1, len(points) + 1) if frames is None else frames
        rows = np.column_stack([frames, np.ones(len(points)), first + 1, last - first])
        header = "frame,id,left,top,width,height"
        np.savetxt(file, rows, "%d,%d,%.3f,%.3f,%.3f,%.3f", header=header, comments="")
        return ks.summarize(file, lines={"line": line}, zones={"zone": zone}, **{"fps": 10} | options).total

    return measure


def walk(*stops, step=5):
    return np.concatenate([*(np.arange(a, b, step * np.sign(b - a)) for a, b in pairwise(stops)), stops[-1:]])


def counts(total):
    """Crossings back, crossings forth, and visits."""
    return *total.lines["line"].values(), total.zones["zone"].visits


def swaying(share=0.7, period=20, frames=200, width=40):
    return 300 + share * width / 2 * np.sin(2 * np.pi * np.arange(frames) / period)


@given(st.floats(0.05, 0.75), st.integers(4, 60), st.integers(130, 300), st.sampled_from([10, 40, 160]), st.booleans())
def test_swaying_on_the_way_changes_no_crossing(measure, share, period, frames, width, goes_on):
    xs = np.concatenate([walk(120, 300), swaying(share, period, frames, width), walk(300, 500 if goes_on else 120)])
    back, forth, visits = counts(measure(xs, size=(width, 100)))
    assert (back, forth) == (0, goes_on)
    assert goes_on <= visits <= 1


@given(st.floats(0.05, 0.75), st.integers(4, 40), st.integers(100, 300), st.integers(0, 40))
def test_an_object_that_only_sways_on_a_line_crosses_nothing(measure, share, period, frames, start):
    assert counts(measure(swaying(share, period, frames + start)[start:]))[:2] == (0, 0)


@given(st.lists(st.integers(20, 250), min_size=2, max_size=9), st.sampled_from([2, 15, 90, 600]))
def test_each_passage_that_gets_clear_counts_at_any_speed(measure, reaches, step):
    stops = [300 + reach * (1 if index % 2 else -1) for index, reach in enumerate(reaches)]
    assert counts(measure(walk(*stops, step=step))) == ((len(stops) - 1) // 2, len(stops) // 2, len(stops) // 2)


def test_waiting_or_pacing_along_an_edge_is_no_visit(measure):
    jitter = np.random.default_rng(0).normal(300, 2, 300)
    assert counts(measure([*walk(200, 300), *jitter, *walk(300, 200)])) == (0, 0, 0)
    assert counts(measure([*walk(200, 300), *jitter])) == (0, 0, 0)
    assert counts(measure(swaying(0.4), ys=np.linspace(100, 500, 200))) == (0, 0, 0)
    assert counts(measure([*walk(400, 300), *swaying(), *walk(300, 400)])) == (0, 0, 1)


@pytest.mark.parametrize("stops", [(296, 400), (200, 304), (290, 310)])
def test_a_track_that_begins_or_ends_near_the_line_crosses_it(measure, stops):
    assert counts(measure(walk(*stops, step=2))) == (0, 1, 1)
    assert counts(measure(walk(*stops, step=2)[::-1])) == (1, 0, 1)


def test_an_object_first_seen_waiting_on_the_line_crosses_when_it_goes_on(measure):
    assert counts(measure([*[293] * 100, *walk(293, 303, 292, 400)])) == (0, 1, 1)


def test_a_large_object_crosses_a_line_near_the_frames_edge(measure):
    assert counts(measure(walk(150, 410), size=(200, 100), right=360)) == (0, 1, 1)
    assert counts(measure(walk(150, 410, 150), size=(200, 100), right=360)) == (1, 1, 1)
    assert counts(measure(walk(400, 100, 400), size=(200, 100), line=(150, 0, 150, 600)))[:2] == (1, 1)


def test_a_box_that_is_half_hidden_for_a_moment_is_not_clear(measure):
    xs, widths = np.full(100, 300.0), np.full(100, 40)
    xs[[30, 70]], xs[50], widths[[30, 50, 70]] = 288, 312, 16
    assert counts(measure(xs, size=np.column_stack([widths, np.full(100, 100)]))) == (0, 0, 0)


def test_with_the_bottom_anchor_only_the_feet_must_get_clear(measure):
    options = {"size": (40, 200), "line": (0, 400, 900, 400), "zone": (0, 400, 900, 300), "anchor": "bottom"}
    assert counts(measure(300, walk(270, 330, 270), **options)) == (1, 1, 1)
    assert counts(measure(300, [*walk(270, 300), *swaying(0.7), *walk(300, 330)], **options)) == (0, 1, 1)


def test_a_zone_smaller_than_the_animal_is_visited(measure):
    xs = [*walk(100, 300), *swaying(0.5, width=120), *walk(300, 500, 100)]
    assert counts(measure(xs, size=(120, 80), zone=(290, 290, 20, 20)))[2] == 2


def test_a_zone_along_a_wall_and_a_rest_half_inside_are_visits(measure):
    assert counts(measure(walk(200, 500, 200), ys=3))[2] == 1
    assert counts(measure([*walk(200, 310), *[310] * 100, *walk(310, 200)]))[2] == 1


def test_going_round_a_lines_end_is_no_crossing(measure):
    xs, ys = np.concatenate([walk(200, 400), [400] * 81, walk(400, 200)]), [*[700] * 41, *walk(700, 300), *[300] * 41]
    assert counts(measure(xs, ys))[:2] == (1, 0)
    turn = np.arange(100) / 3
    assert counts(measure(300 + 8 * np.sin(turn), 600 + 8 * np.cos(turn)))[:2] == (0, 0)


@given(st.integers(10, 1000))
def test_no_path_runs_across_an_absence(measure, missing):
    xs = [*walk(400, 420), *walk(420, 400), *walk(100, 120)]
    total = measure(xs, frames=np.arange(1, 16) + np.arange(15) // 5 * missing)
    assert counts(total) == (0, 0, 2)
    assert (total.distance, total.mean_speed, total.top_speed, total.in_view) == pytest.approx((60, 50, 50, 1.5))


def test_a_gap_of_under_a_second_is_no_absence(measure):
    total = measure([*walk(260, 270), *walk(320, 330)], frames=[1, 2, 3, 13, 14, 15])
    assert (counts(total), total.distance) == ((0, 1, 1), 70)


@pytest.mark.parametrize(("stride", "fps"), [(1, 0.2), (50, 10)])
def test_a_box_every_five_seconds_makes_a_path(measure, stride, fps):
    total = measure([100, 200, 400, 500, 100], frames=1 + stride * np.array([0, 1, 2, 3, 30]), fps=fps)
    assert counts(total) == (0, 1, 1)
    assert (total.distance, total.in_view, total.zones["zone"].seconds) == pytest.approx((400, 25, 10))
