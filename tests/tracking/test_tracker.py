import inspect
import pickle
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.detection.inputs import as_detections
from keepsight.errors import InputError
from keepsight.tracking.online.tracker import Tracker
from keepsight.tracking.sort import Sort

ID, SCORE, CLASS, INDEX = 4, 5, 6, 7


def box(x, y=100, width=40, height=100, score=0.9, class_id=0):
    return [x, y, x + width, y + height, score, class_id]


def ids_by_input(table, count):
    ids = np.zeros(count, int)
    ids[table[:, INDEX].astype(int)] = table[:, ID]
    return ids.tolist()


def run(frames, tracker=None, **each):
    """The id of each detection of each frame, or 0."""
    tracker = tracker or Tracker()
    return [
        ids_by_input(tracker.update(boxes, **{key: values[n] for key, values in each.items()}), len(boxes))
        for n, boxes in enumerate(frames)
    ]


def test_first_frame_gives_boxmot_columns():
    table = Tracker().update(np.array([box(10, class_id=3), box(300, score=0.7)]))
    assert table == pytest.approx(np.array([[10, 100, 50, 200, 1, 0.9, 3, 0], [300, 100, 340, 200, 2, 0.7, 0, 1]]))


def test_crossing_objects_keep_their_ids():
    assert run([[box(5 * n), box(400 - 5 * n, 105)] for n in range(80)]) == [[1, 2]] * 80


@pytest.mark.parametrize("speed", [0, 3, 12])
def test_an_object_is_recovered_after_a_gap(speed):
    ids = run([[] if 30 <= n < 70 else [box(speed * n)] for n in range(80)])
    assert ids[70:] == [[1]] * 10


def test_a_track_ends_after_max_lost():
    ids = run([[] if 10 <= n < 30 else [box(0)] for n in range(40)], Tracker(max_lost=0.5))
    assert ids[-1] == [2]


def test_a_long_pause_in_the_timestamps_ends_tracks():
    ids = run([[box(0)]] * 6, timestamp=[0, 0.1, 0.2, 60, 60.1, 60.2])
    assert ids == [[1]] * 3 + [[2]] * 3


@pytest.mark.parametrize("score", [0.15, 0.3])
def test_weak_detections_continue_a_track_but_start_none(score):
    frames = [[box(2 * n, score=score if 20 <= n < 35 else 0.9), box(600, score=score)] for n in range(40)]
    assert run(frames) == [[1, 0]] * 40


@pytest.mark.parametrize(("high", "low"), [(0.99, 0.55), (0.5, 0.4), (1.0, 1.0)])
def test_steady_objects_are_tracked_on_any_scale_of_scores(high, low):
    frames = [[box(n, score=high)] + [box(300, score=low)] * (n >= 30) for n in range(60)]
    assert run(frames)[-10:] == [[1, 2]] * 10


def test_a_class_that_always_scores_low_is_tracked():
    assert run([[box(n, score=0.95), box(300, score=0.45, class_id=39)] for n in range(120)])[-1] == [1, 2]


def test_a_flicker_gets_no_id():
    frames = [[box(n)] + [box(500, score=0.6)] * (n == 10) for n in range(20)]
    assert run(frames)[10] == [1, 0]


def test_two_frames_a_second_with_dropped_frames():
    times = [0, 0.5, 1, 1.5, 3, 3.5, 4.5, 5]
    assert run([[box(70 * t), box(900 - 70 * t, 300)] for t in times], timestamp=times) == [[1, 2]] * len(times)


def test_detections_on_every_sixth_frame_only():
    ids = run([[] if n % 6 else [box(2 * n)] + [box(500, score=0.8)] * (n > 0) for n in range(61)])
    assert ids[-1] == [1, 2]


def test_a_sudden_start_among_still_objects():
    frames = [[box(100 * k, 400) for k in range(8)] + [box(8 * max(n - 100, 0))] for n in range(130)]
    assert run(frames)[-1] == list(range(1, 10))


def test_small_jittery_objects_keep_their_ids_through_bounces():
    rng = np.random.default_rng(0)
    ways = rng.uniform(0, 80, (20, 2)) + np.arange(90)[:, None, None] * rng.normal(0, 2.5, (20, 2))
    places = np.abs(ways % 160 - 80) + rng.normal(0, 1, ways.shape) + 200 * np.arange(20)[:, None]
    ids = np.array(run([[box(x, y, 14, 14) for x, y in frame] for frame in places]))
    assert (ids == np.arange(1, 21)).all()


def test_a_cat_called_a_dog_stays_one_cat():
    tracker = Tracker()
    tables = [tracker.update([box(3 * n, class_id=16 if n % 4 == 3 else 15)]) for n in range(20)]
    assert [table[:, [ID, CLASS]].tolist() for table in tables] == [[[1, 15]]] * 20


def test_one_object_detected_as_two_classes_is_one_track():
    assert run([[box(n, score=0.7, class_id=16), box(n + 1, score=0.8, class_id=15)] for n in range(20)])[-1] == [0, 1]


def test_a_rider_and_the_bicycle_stay_two_tracks():
    def frame(n):
        rider, bicycle = box(3 * n + 20, 100, 40, 100), box(3 * n, 130, 80, 80, class_id=1)
        return [rider] if n < 10 else [bicycle] if n < 15 else [rider, bicycle]

    assert run([frame(n) for n in range(30)])[-1] == [1, 2]


def test_per_class_never_mixes_classes():
    assert run([[box(0, class_id=n // 10)] for n in range(20)], Tracker(per_class=True))[-1] == [2]


def test_lost_tracks_are_predicted_on_request():
    tracker = Tracker()
    run([[box(5 * n)] for n in range(30)] + [[]] * 3, tracker)
    assert tracker.lost() == pytest.approx(np.array([[160, 100, 200, 200, 1, 0.9, 0, -1]]), abs=1.5)


def test_rows_hold_a_track_that_is_just_hidden():
    tracker = Tracker()
    run([[box(100 + n), box(90, 90, 100, 130), box(0, 0), box(400, 300)][n >= 40 :] for n in range(43)], tracker)
    rows = tracker.rows(43)
    assert dict(zip(rows["id"], rows["observed"], strict=True)) == {1: False, 2: True, 3: True, 4: True}
    assert rows["box"][0] == pytest.approx([142, 100, 182, 200], abs=2)


def test_coasting_is_no_miss():
    tracker = Tracker(max_lost=0.1)
    run([[box(5 * n)] for n in range(20)], tracker)
    for n in range(20, 30):
        table = tracker.coast(n / 30)
    assert table == pytest.approx(np.array([[145, 100, 185, 200, 1, 0.9, 0, -1]]), abs=2)
    assert tracker.update([box(150)], 1.0)[:, ID].tolist() == [1]


def test_optical_flow_takes_a_track_round_a_corner():
    tracker = Tracker()
    run([[box(5 * n), box(900)] for n in range(20)], tracker)
    table = tracker.coast(19 / 30)
    for n in range(20, 35):
        table = tracker.coast(n / 30, table[:, :4] + [[-10, 10, -10, 10], [np.nan] * 4])
    assert table[1, :4] == pytest.approx(box(900)[:4], abs=0.1)
    assert ids_by_input(tracker.update([box(-55, 250), box(900)], 34 / 30), 2) == [1, 2]


def test_a_jump_of_the_camera_is_found_from_the_boxes():
    places = [(0, 100), (130, 160), (300, 80), (380, 200)]
    assert run([[box(x + 90 * (n >= 20), y) for x, y in places] for n in range(25)]) == [[1, 2, 3, 4]] * 25


def test_camera_motion_from_an_affine_or_from_images():
    world = cv2.resize(np.random.default_rng(0).integers(0, 255, (30, 80, 3), np.uint8), (2400, 900))
    pans = [0] * 10 + [60, 0, 70, 10, 80]
    frames = [[box(600 - pan, 300, 20, 20)] for pan in pans]
    cameras = [[[1, 0, before - pan], [0, 1, 0]] for before, pan in zip([0, *pans], pans, strict=False)]
    assert run(frames) != [[1]] * 15
    assert run(frames, camera=cameras) == [[1]] * 15
    images = [world[:, pan : pan + 1600] for pan in pans]
    assert run(frames, image=images) == [[1]] * 15
    tracker = Tracker()
    assert [tracker.update(*each)[:, ID].tolist() for each in zip(frames, images, strict=True)] == [[1]] * 15


@pytest.mark.parametrize("kind", [Tracker, Sort])
def test_the_image_and_embeddings_may_come_by_position_as_in_boxmot(kind):
    by_position, by_name, image = kind(), kind(), np.zeros((240, 320, 3), np.uint8)
    for n in range(6):
        boxes, vectors = [box(n), box(n + 20)], np.roll(np.eye(2), n // 3, axis=0)
        expected = by_name.update(boxes, n / 10, image=image, embeddings=vectors)
        assert len(expected) == 2
        assert np.array_equal(by_position.update(boxes, image, vectors, timestamp=n / 10), expected)


@pytest.mark.parametrize("kind", [Tracker, Sort])
@pytest.mark.parametrize("wrong", ["fast", {"a": 1}, object(), [[1], [1, 2]], np.ones(7)])
def test_arguments_of_a_wrong_type_are_refused(kind, wrong):
    calls = [partial(kind, **{name: wrong}) for name in inspect.signature(kind).parameters]
    calls += [partial(kind().update, [box(0)], **{name: wrong}) for name in ("timestamp", "embeddings")]
    calls += [partial(method, wrong) for method in (kind().update, kind().coast, kind().rows)]
    if kind is Tracker:
        calls += [partial(kind().update, [box(0)], **{name: wrong}) for name in ("image", "camera")]
        calls += [partial(kind().coast, boxes=wrong), partial(kind().coast, camera=wrong), partial(kind().spool, wrong)]
    for call in calls:
        with pytest.raises(InputError):
            call()


def test_appearance_tells_a_meeting_from_a_crossing():
    frames = [[box(200 - 4 * abs(n - 40)), box(200 + 4 * abs(n - 40))] for n in range(80)]
    looks = np.eye(2, 16) + np.random.default_rng(0).normal(0, 0.1, (80, 2, 16))
    assert run(frames)[-1] == [2, 1]
    assert run(frames, embeddings=looks)[-1] == [1, 2]


def test_useless_embeddings_do_no_harm():
    frames = [[box(5 * n), box(400 - 5 * n, 105)] for n in range(80)]
    assert run(frames, embeddings=np.random.default_rng(0).normal(size=(80, 2, 8))) == [[1, 2]] * 80


def test_cut_keeps_counting_and_reset_does_not():
    tracker = Tracker()
    tracker.update([box(0)], 5.0)
    tracker.cut()
    assert tracker.update([box(0)], 0.0)[:, ID].tolist() == [2]
    tracker.reset()
    assert tracker.update([box(0)])[:, ID].tolist() == [1]


def test_a_pickled_tracker_carries_on_alike():
    frames = (
        np.array([[box(4 * n), box(300 - 2 * n)] for n in range(60)]) + np.random.default_rng(0).random((60, 2, 1)) / 20
    )
    frames[..., 5] = 0
    tracker = Tracker()
    run(frames[:30], tracker)
    twin = pickle.loads(pickle.dumps(tracker))
    assert all(np.array_equal(tracker.update(boxes), twin.update(boxes)) for boxes in frames[30:])


def test_memory_is_bounded_while_objects_come_and_go():
    tracker, sizes = Tracker(), []
    for n in range(20_000):
        table = tracker.update([box(n // 10 % 50 * 300)])
        if n in (1999, 19_999):
            sizes.append(len(pickle.dumps(tracker)))
    assert table[0, ID] == 2000
    assert sizes[0] == sizes[1]


def test_thousands_of_objects():
    rng = np.random.default_rng(0)
    start = np.array([box(70 * (k % 60), 130 * (k // 60)) for k in range(3000)], float)
    tracker, moves = Tracker(), np.tile(rng.normal(0, 1, (3000, 2)), 2)
    for n in range(8):
        order = rng.permutation(3000) if n else np.arange(3000)
        assert ids_by_input(tracker.update((start + np.pad(n * moves, ((0, 0), (0, 2))))[order]), 3000) == list(
            order + 1
        )


@pytest.mark.parametrize("empty", [[], None, np.empty((0, 5)), np.empty((0, 6), np.float32), np.empty(0)])
def test_empty_frames(empty):
    assert Tracker().update(empty).shape == (0, 8)


@pytest.mark.parametrize("dtype", [np.float16, np.float32, ">f8", np.longdouble])
def test_any_float_layout(dtype):
    boxes = np.asfortranarray(np.array([box(10), box(10, width=0), box(200)], dtype))[:, :5]
    boxes.flags.writeable = False
    assert ids_by_input(Tracker().update(boxes), 3) == [1, 0, 2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"boxes": [box(0), box(np.nan)]}, "detection 1 .*NaN"),
        ({"boxes": [box(0, score=np.inf)]}, "NaN"),
        ({"boxes": [box(0, score=87)]}, "score outside 0 to 1"),
        ({"boxes": [[100, 100, 20, 30, 0.9]]}, "give corners"),
        ({"boxes": [[0, 0, 5, 5]]}, "N x 5"),
        ({"boxes": [["a"] * 5]}, "must be numbers"),
        ({"boxes": np.zeros((20_001, 5))}, "drop the weakest"),
        ({"timestamp": 0.5}, "before the last"),
        ({"timestamp": np.nan}, "finite"),
        ({"camera": np.eye(3)}, "2 x 3"),
        ({"image": np.zeros((9, 9, 3))}, "bytes"),
        ({"embeddings": np.ones((2, 4))}, "a row a detection"),
        ({"embeddings": [[np.nan]]}, "NaN"),
        ({"embeddings": "red"}, "embeddings must be numbers"),
        ({"camera": {}}, "2 x 3"),
        ({"timestamp": [1, 2]}, "timestamp must be a number, not list"),
        ({"time_or_image": "frame.jpg"}, "timestamp must be a number, not str"),
        ({"time_or_image": np.zeros((9, 9, 3))}, "bytes"),
        ({"time_or_image": 2.0, "timestamp": 2.0}, "given twice"),
    ],
)
def test_bad_input_is_explained_and_changes_nothing(arguments, message):
    tracker = Tracker()
    tracker.update([box(0)], 1.0)
    before = pickle.dumps(tracker)
    with pytest.raises(InputError, match=message):
        tracker.update(**{"boxes": [box(0)], **arguments})
    assert pickle.dumps(tracker) == before


def test_supervision_detections_come_back_with_ids():
    sv = pytest.importorskip("supervision")
    boxes = np.array([box(0), box(200, score=0.12), box(400)])
    found = sv.Detections(boxes[:, :4], confidence=boxes[:, 4], data={"class_name": np.array(["a", "b", "c"])})
    tracker = Tracker()
    tracked = tracker.update(found)
    assert tracked.tracker_id.tolist() == [1, -1, 2]
    assert tracked[tracked.tracker_id > 0]["class_name"].tolist() == ["a", "c"]
    assert found.tracker_id is None
    assert len(tracker.update(sv.Detections.empty()).tracker_id) == 0


def test_results_shaped_like_those_of_ultralytics():
    torch = pytest.importorskip("torch")
    data = torch.tensor([box(0, score=0.75, class_id=2)], requires_grad=True)
    result = SimpleNamespace(boxes=SimpleNamespace(xyxy=data[:, :4], conf=data[:, 4], cls=data[:, 5]))
    for found in ([result], result, result.boxes, data):
        assert as_detections(found).tolist() == [box(0, score=0.75, class_id=2)]
    assert Tracker().update(result)[:, [ID, CLASS]].tolist() == [[1, 2]]


place, size = st.sampled_from([0, 5, 30, -1e6]), st.sampled_from([0, 1e-4, 20, 25, 1e6])
any_box = st.builds(box, place, place, size, size, st.sampled_from([0, 0.2, 0.6, 1]), st.integers(-1, 1))


@given(st.lists(st.tuples(st.lists(any_box, max_size=30), st.sampled_from([0, 1e-9, 0.03, 1, 1e5])), max_size=25))
def test_results_are_always_well_formed(frames):
    tracker, time = Tracker(), 0
    for boxes, step in frames:
        table = tracker.update(boxes, time := time + step)
        assert np.isfinite(table).all() and np.isfinite(tracker.lost()).all()
        assert (table[:, 2:4] >= table[:, :2]).all()
        assert len(set(table[:, ID])) == len(set(table[:, INDEX])) == len(table)
        assert [boxes[int(index)][4] for index in table[:, INDEX]] == table[:, SCORE].tolist()
