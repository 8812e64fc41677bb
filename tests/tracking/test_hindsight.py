import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.errors import InputError
from keepsight.spool import Spool
from keepsight.tracking.hindsight import stretches
from keepsight.tracking.hindsight.chains import make_nodes
from keepsight.tracking.hindsight.revise import revise
from keepsight.tracking.hindsight.steadying import jumps
from keepsight.tracking.online.tracker import Tracker
from keepsight.types import ROW

FPS = 30


def box(x, y=100, score=0.9, class_id=0):
    return [x, y, x + 40, y + 100, score, class_id]


def spool(frames, cuts=(), **options):
    """Track frames of detections, where None is a frame without a detector run."""
    tracker, rows = Tracker(FPS, **options), []
    for number, boxes in enumerate(frames, 1):
        if number in cuts:
            tracker.cut()
        tracker.coast() if boxes is None else tracker.update(boxes)
        rows.append(tracker.spool(number))
    return np.concatenate(rows)


def revised(rows, length, **options):
    return np.concatenate([np.empty(0, ROW), *revise(rows, np.arange(length) / FPS, **options)])


def track(frames, cuts=(), **options):
    return revised(spool(frames, cuts), len(frames), cuts=cuts, **options)


def spans(rows):
    """Each id's first and last frame, having checked that it has each frame between them once."""
    frames = {each: rows["frame"][rows["id"] == each].tolist() for each in np.unique(rows["id"]).tolist()}
    assert all(own == list(range(own[0], own[-1] + 1)) for own in frames.values())
    return {each: (own[0], own[-1]) for each, own in frames.items()}


def wanderers(count, length, seed, missed=0.15):
    """Frames of jittery detections of objects that each keep to their own lane."""
    rng = np.random.default_rng(seed)
    xs = 200 * np.sin(np.arange(length)[:, None] / 70 + rng.uniform(0, 6, count)) + rng.normal(0, 1, (length, count))
    return [[box(x, 300 * k) for k, x in enumerate(row) if rng.random() > missed] for row in xs]


def test_a_gap_is_filled_on_the_path():
    rows = track([[] if 30 <= n < 50 else [box(4 * n)] for n in range(80)])
    assert spans(rows) == {1: (1, 80)}
    assert rows["observed"].tolist() == [not 30 <= n < 50 for n in range(80)]
    assert rows["box"] == pytest.approx(np.array([box(4 * n)[:4] for n in range(80)]), abs=0.5)
    assert rows["time"] == pytest.approx(np.arange(80) / FPS)


def test_a_broken_track_is_linked():
    rows = spool([[] if 30 <= n < 60 else [box(4 * n)] for n in range(90)], max_lost=0.1)
    assert len(set(rows["id"])) == 2
    assert spans(revised(rows, 90)) == {1: (1, 90)}


def test_a_swap_at_a_crossing_is_undone():
    rows = spool([[box(5 * n), box(400 - 5 * n, 105)] for n in range(80)])
    rows["id"] = np.where(rows["frame"] > 41, 3 - rows["id"], rows["id"])
    final = revised(rows, 80)
    apart = np.abs(np.arange(80) - 40) > 2
    assert final["box"][final["id"] == 1, 0][apart] == pytest.approx(5 * np.arange(80)[apart], abs=1)


def test_links_made_by_appearance_are_left_alone():
    tracker, rows = Tracker(FPS), []
    for n in range(80):
        tracker.update([box(200 - 4 * abs(n - 40)), box(200 + 4 * abs(n - 40))], embeddings=np.eye(2))
        rows.append(tracker.spool(n + 1))
    rows = np.concatenate(rows)
    assert rows["appearance_margin"].any() and not rows["name_score"].any()
    final = revised(rows, 80)
    assert spans(final) == {1: (1, 80), 2: (1, 80)}
    assert final["box"][final["id"] == 1, 0].max() < 205
    assert not final["name_score"].any()


def test_rows_may_lie_in_a_spool_or_be_plain_rows(tmp_path):
    rows, on_disk = spool(wanderers(3, 100, 0)), Spool(tmp_path)
    on_disk.append(rows)
    expected = revised(rows, 100)
    for given_rows in (on_disk, rows[list(ROW.names)].astype(ROW)):
        assert np.array_equal(revised(given_rows, 100, folder=tmp_path), expected)
    assert next(revise(rows, np.arange(100) / FPS)).dtype == ROW


def test_first_frames_are_restored_and_flickers_dropped():
    frames = [
        [box(n)] + [box(300, score=0.7 if n < 25 else 0.9)] * (n >= 20) + [box(700)] * (n == 40) for n in range(90)
    ]
    assert spans(track(frames)) == {1: (1, 90), 2: (21, 90)}


def test_a_steady_object_is_kept_among_much_surer_ones():
    assert spans(track([[box(n, score=0.99), box(300, score=0.55)] for n in range(90)])) == {1: (1, 90), 2: (1, 90)}


def test_a_single_image_keeps_its_objects():
    assert spans(track([[box(0), box(300, score=0.6)]])) == {1: (1, 1), 2: (1, 1)}


def test_smoothing_follows_the_noise():
    truth = np.array([box(2 * n) for n in range(200)], float)
    noisy = truth + np.pad(np.random.default_rng(0).normal(0, 4, (200, 4)), ((0, 0), (0, 2)))
    assert np.abs(track(noisy[:, None])["box"] - truth[:, :4]).mean() < 0.45 * np.abs(noisy - truth)[:, :4].mean()
    dancer = np.array([box(30 * np.sin(n / 4)) for n in range(200)])
    assert np.abs(track(dancer[:, None])["box"] - dancer[:, :4]).max() < 1


def test_sparse_detections_give_every_frame_a_box():
    rows = track([None if n % 8 else [box(3 * n)] for n in range(86)])
    assert spans(rows) == {1: (1, 86)}
    assert rows["frame"][rows["observed"]].tolist() == list(range(1, 86, 8))
    assert rows["box"][:, 0] == pytest.approx(3 * np.arange(86), abs=1.5)


def test_the_flow_between_detections_is_kept():
    path, tracker, rows = 20 * np.abs(np.sin(np.arange(61) * np.pi / 15)), Tracker(FPS), []
    table = np.empty((0, 8))
    for n, x in enumerate(path):
        table = tracker.coast(n / FPS, table[:, :4] + (x - path[n - 1]) * np.array([1, 0, 1, 0]))
        if n % 15 == 0:
            table = tracker.update([box(x)], n / FPS)
        rows.append(tracker.spool(n + 1))
    assert revised(np.concatenate(rows), 61)["box"][:, 0] == pytest.approx(path, abs=8)


def hand_held(length, zoom=0.0):
    """For each frame, the 3 x 3 transform into the picture of a camera that shakes, rolls, pans and zooms."""
    rng, frames = np.random.default_rng(0), np.arange(length)
    factors = np.exp(zoom * frames + 1j * rng.normal(0, 0.01, length))
    shifts = rng.normal(0, 15, (length, 2)) + frames[:, None] * [6, 0]
    return np.array(
        [[[a.real, -a.imag, x], [a.imag, a.real, y], [0, 0, 1]] for a, (x, y) in zip(factors, shifts, strict=True)]
    )


def pictured(view, x):
    centre, half = (view @ [x + 20, 150, 1])[:2], np.hypot(*view[0, :2]) * np.array([20, 50])
    return [*(centre - half), *(centre + half), 0.9, 0]


@pytest.mark.parametrize("stretch", [50_000, 40])
@pytest.mark.parametrize("every", [1, 5])
def test_a_measured_camera_motion_is_kept_on_every_frame(monkeypatch, stretch, every):
    monkeypatch.setattr(stretches, "STRETCH_ROWS", stretch)
    views, tracker, rows = hand_held(401, zoom=0.002), Tracker(FPS), []
    truth = np.array([pictured(view, 2 * n) for n, view in enumerate(views)])
    for n, view in enumerate(views):
        camera = (view @ np.linalg.inv(views[max(n - 1, 0)]))[:2]
        boxes = [] if 200 <= n < 230 else truth[n : n + 1]
        tracker.coast(camera=camera) if n % every else tracker.update(boxes, camera=camera)
        rows.append(tracker.spool(n + 1))
    final = revised(np.concatenate(rows), 401)
    assert spans(final) == {1: (1, 401)}
    assert final["box"] == pytest.approx(truth[:, :4], abs=5)


@pytest.mark.parametrize("stretch", [50_000, 40])
def test_jumps_that_only_the_boxes_show_are_kept_in_gaps_and_bridges(monkeypatch, stretch):
    monkeypatch.setattr(stretches, "STRETCH_ROWS", stretch)
    xs = np.array([[n + 300 * k + 90 * (n // 50 % 3) for k in range(4)] for n in range(500)])
    hidden = {(n, 0) for n in range(40, 60)} | {(n, 1) for n in range(120, 380)}
    rows = spool([[box(x) for k, x in enumerate(row) if (n, k) not in hidden] for n, row in enumerate(xs)])
    for given_rows in (rows, rows[list(ROW.names)].astype(ROW)):
        assert revised(given_rows, 500, individuals=4)["box"][:, 0] == pytest.approx(xs.ravel(), abs=1)


def test_tracks_that_slip_onto_their_missed_neighbours_are_no_jump():
    rows = spool([[box(100 * k) for k in range(4)]] * 60)
    rows["id"] += 10 * (rows["frame"] > 30)
    rows["id"][np.isin(rows["id"], [12, 14])] -= 11
    rows = rows[(rows["frame"] != 30) | (rows["id"] % 2 == 1)]
    nodes, _ = make_nodes(rows, rows["box"], np.empty(0, int), 1 / FPS)
    assert not jumps(nodes, np.arange(1, 61)).any()
    rows = rows[np.isin(rows["id"], [1, 3])]  # without the neighbours, the same steps are one
    nodes, _ = make_nodes(rows, rows["box"], np.empty(0, int), 1 / FPS)
    assert jumps(nodes, np.array([30, 31])) == pytest.approx([0, 100])


@pytest.mark.parametrize(
    "camera", [[[1.05, 0, 0], [0, 1.05, 0]], [[0.95, 0, 0], [0, 0.95, 0]], [[0, 0, 0]] * 2, [[1, 0, 1e300], [0, 1, 0]]]
)
def test_an_endless_zoom_or_an_absurd_motion_leaves_later_boxes_exact(camera):
    tracker, rows = Tracker(FPS), []
    for n in range(3000):
        tracker.update([box(n - 2900)] * (n >= 2900), camera=camera if n < 2900 else None)
        rows.append(tracker.spool(n + 1))
    assert revised(np.concatenate(rows), 3000)["box"][:, 0] == pytest.approx(np.arange(100), abs=0.1)


def test_nothing_crosses_a_cut():
    assert spans(track([[box(0)]] * 60, cuts=[31])) == {1: (1, 30), 2: (31, 60)}


def test_a_track_has_one_class_and_names_pass_through():
    rows = spool([[] if n == 20 else [box(n, class_id=16 if n < 5 else 15)] for n in range(40)])
    rows["name"] = rows["frame"]
    final = revised(rows, 40)
    assert set(final["class_id"]) == {15}
    assert final["name"].tolist() == [-1 if n == 21 else n for n in range(1, 41)]


def arena():
    """Two animals that each vanish for a long time and turn up a little way off, and a reflection."""
    return [
        [box(0 if n < 100 else 150)] * (not 100 <= n < 300)
        + [box(900 if n < 200 else 800)] * (not 200 <= n < 350)
        + [box(2000)] * (20 <= n < 60)
        for n in range(450)
    ]


@pytest.mark.parametrize("stretch", [50_000, 40])
def test_individuals(monkeypatch, stretch):
    monkeypatch.setattr(stretches, "STRETCH_ROWS", stretch)
    assert len(spans(track(arena()))) == 5
    rows = track(arena(), individuals=2)
    assert spans(rows) == {1: (1, 450), 2: (1, 450)}
    assert rows["box"][rows["id"] == 1, 0].max() < 151 and rows["box"][rows["id"] == 2, 0].min() > 799
    assert len(spans(track(arena(), individuals=1))) == 1


def test_an_individual_survives_a_moment_of_double_detection():
    assert spans(track([[box(0)] * (n < 63) + [box(90)] * (n >= 60) for n in range(120)], individuals=1)) == {
        1: (1, 120)
    }


def test_individuals_must_be_positive():
    with pytest.raises(InputError, match="at least 1"):
        track([[box(0)]], individuals=0)


def test_short_stretches_give_the_tracks_of_one_long_one(monkeypatch):
    rows = spool(wanderers(5, 1500, 0))
    whole = revised(rows, 1500)
    monkeypatch.setattr(stretches, "STRETCH_ROWS", 300)
    pieces = revised(rows, 1500)
    assert len(spans(whole)) == 5
    assert pieces[["frame", "id", "observed"]].tolist() == whole[["frame", "id", "observed"]].tolist()
    assert pieces["box"] == pytest.approx(whole["box"], abs=2)


def test_memory_does_not_grow_with_length(monkeypatch):
    monkeypatch.setattr(stretches, "STRETCH_ROWS", 2000)
    monkeypatch.setattr("keepsight.spool._IN_MEMORY", 2000)
    rows, times, peaks = spool(wanderers(4, 20_000, 0)), np.arange(20_000) / FPS, []
    for length in (100, 8000, len(rows)):
        tracemalloc.start()
        assert sum(map(len, revise(rows[:length], times))) >= length
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


@given(st.integers(0, 2**32), st.sampled_from([None, 1, 3]), st.sampled_from([30, 400]), st.sampled_from([1, 7]))
def test_results_are_always_well_formed(seed, individuals, stretch, every):
    rng = np.random.default_rng(seed)
    frames = [
        [box(each[0], each[1] / 10, rng.random(), rng.integers(2)) for each in boxes]
        for boxes in wanderers(4, 600, seed, 0.4)
    ]
    frames = [None if n % every else [] if n // 100 == seed % 8 else boxes for n, boxes in enumerate(frames)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stretches, "STRETCH_ROWS", stretch)
        rows = track(frames, cuts=[] if individuals else [1 + seed % 600], individuals=individuals)
    found = spans(rows)
    assert list(found) == list(range(1, len(found) + 1)) and len(found) <= (individuals or len(found))
    assert (np.diff(rows["frame"]) >= 0).all()
    assert np.isfinite(rows["box"]).all() and (rows["box"][:, 2:] > rows["box"][:, :2]).all()
    assert len(set(rows[["id", "class_id"]].tolist())) == len(found)
