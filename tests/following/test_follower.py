from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keepsight as ks
from keepsight.following.settings import BAWCF, METHODS
from keepsight.metrics.follow import overlaps


def follow(frames, box, method="fast"):
    """`ok`, the box and the confidence on each frame after the first."""
    follower = ks.Follower(method)
    follower.init(frames[0], box)
    return [
        np.array(each) for each in zip(*((*follower.update(f), follower.confidence) for f in frames[1:]), strict=True)
    ]


def ious(boxes, truth):
    return overlaps(boxes, np.array(truth[1:], float))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_follows_a_target_that_moves_and_grows(scene, method):
    truth = [(60 + 4 * i, 80 + 2 * i, 30 * 1.015**i, 40 * 1.015**i) for i in range(25)]
    ok, boxes, _ = follow([scene.frame(box) for box in truth], truth[0], method)
    assert ok.all() and ious(boxes, truth).min() > 0.75


def test_the_adaptive_weight_and_its_inertia_change_the_result(scene):
    truth = [(60 + 4 * i, 80, 30, 40 + i) for i in range(12)]
    frames = [scene.frame(box) for box in truth]
    usual = follow(frames, truth[0], BAWCF)[1]
    for changed in (replace(BAWCF, kappa=1e6), replace(BAWCF, least_inertia=0)):
        assert np.abs(follow(frames, truth[0], changed)[1] - usual).max() > 1e-4


def test_the_box_changes_shape(scene):
    truth = [(100, 80, 30 + 0.6 * i, 50 - 0.4 * i) for i in range(50)]
    _, boxes, _ = follow([scene.frame(box) for box in truth], truth[0])
    assert ious(boxes, truth)[-1] > 0.75 and boxes[-1, 2] > 1.5 * boxes[-1, 3]


def test_camera_jolts_wider_than_the_search_area_are_followed_at_once(scene):
    pans = [(0, 0), (0, 0), (50, 10), (5, -30), (-45, 0), (0, 20)]
    truth = [(150 - x, 110 - y, 20, 20) for x, y in pans]
    ok, boxes, _ = follow([scene.frame(box, pan) for box, pan in zip(truth, pans, strict=True)], truth[0])
    assert ok.all() and ious(boxes, truth).min() > 0.7


@pytest.mark.parametrize("method", ["fast", "accurate"])
def test_a_vanished_target_is_lost_and_found_again_elsewhere(scene, method):
    here, there = (40, 40, 30, 30), (250, 170, 30, 30)
    frames = [scene.frame(here)] * 11 + [scene.frame()] * 60 + [scene.frame(there)] * 50
    ok, boxes, confidence = follow(frames, here, method)
    assert ok[:10].all() and not ok[10:70].any() and ok[-5:].all()
    assert confidence[10:70].max() < confidence[ok].min() and confidence[:10].min() > 0.9
    assert boxes[-1] == pytest.approx(there, abs=3)


def test_nothing_is_learned_while_lost(scene):
    follower, box = ks.Follower(), (40, 40, 30, 30)
    follower.init(scene.frame(box), box)
    model = follower._model
    learned = [model.position.appearance, model.colours.histograms, model.sizes[0].numerator]
    before = [each.copy() for each in learned]
    assert not any(follower.update(scene.frame())[0] for _ in range(5))
    np.testing.assert_equal([model.position.appearance, *learned[1:]], before)


def test_init_corrects_at_any_time(scene):
    follower, box = ks.Follower(), (200, 150, 40, 30)
    follower.init(scene.frame(), (20, 20, 25, 25))
    follower.update(scene.frame(box))
    follower.init(scene.frame(box), box)
    assert follower.update(scene.frame((204, 152, 40, 30)))[1] == pytest.approx((204, 152, 40, 30), abs=1.5)


@pytest.mark.parametrize("box", [(90.5, 70.25, 33.3, 41.7), (60, 100, 120, 3), (100, 60, 2, 80), (100, 100, 4, 4)])
@pytest.mark.parametrize("grey", [False, True])
def test_float_thin_and_tiny_boxes_in_colour_and_grey(scene, box, grey):
    truth = np.array(box) + np.outer(range(10), (1, 1, 0, 0))
    frames = [cv2.cvtColor(scene.frame(each), cv2.COLOR_BGR2GRAY) if grey else scene.frame(each) for each in truth]
    ok, boxes, _ = follow(frames, box)
    error = boxes[-1, :2] + boxes[-1, 2:] / 2 - truth[-1, :2] - truth[-1, 2:] / 2
    assert ok.all() and (np.abs(error) < 1.5 + 0.03 * truth[-1, 2:]).all()
    assert boxes[-1, 2:] == pytest.approx(box[2:], rel=0.3)


def test_a_box_partly_outside_follows_the_target_in(scene):
    truth = [(-12 + 3 * i, 100, 40, 40) for i in range(30)]
    ok, boxes, _ = follow([scene.frame(box) for box in truth], truth[0])
    assert ok.all() and ious(boxes, truth)[-1] > 0.6


def test_the_frame_may_change_its_size(scene):
    frame = scene.frame((100, 80, 30, 40))
    ok, boxes, _ = follow([frame, frame, cv2.resize(frame, None, fx=2, fy=2)], (100, 80, 30, 40))
    assert ok.all() and boxes[-1] == pytest.approx((200, 160, 60, 80), abs=4)


@given(
    st.tuples(*[st.floats(-50, 0.5)] * 2, *[st.floats(51, 400)] * 2),
    st.tuples(st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 3, 4])),
    st.sampled_from([1, 256]),
)
def test_blank_noisy_and_minute_frames_give_finite_answers(box, shape, levels):
    _, boxes, confidence = follow(np.random.default_rng(0).integers(0, levels, (4, *shape), np.uint8), box)
    assert np.isfinite(boxes).all() and (boxes[:, 2:] > 0).all() and ((confidence >= 0) & (confidence <= 1)).all()


@pytest.mark.parametrize(
    ("image", "box", "message"),
    [
        (np.zeros((50, 60, 3), np.uint8), (60, 0, 5, 5), "wholly outside the 60 x 50 frame"),
        (np.zeros((50, 60, 3), np.uint8), (5, 5, 0, 5), "w and h above 0"),
        (np.zeros((50, 60, 3), np.uint8), (np.nan, 5, 5, 5), "not usable"),
        (np.zeros((50, 60, 3), np.uint8), (5, 5, 5), "not four numbers"),
        (np.zeros((50, 60, 3)), (5, 5, 5, 5), "uint8"),
        (np.zeros((3, 50, 60), np.uint8), (5, 5, 5, 5), "height x width x 3"),
        (None, (5, 5, 5, 5), "check that the frame was read"),
    ],
)
def test_bad_input_is_named(image, box, message):
    with pytest.raises(ks.InputError, match=message):
        ks.Follower().init(image, box)


def test_misuse_is_named(scene):
    with pytest.raises(ks.InputError, match="call init"):
        ks.Follower().update(scene.frame())
    with pytest.raises(ks.InputError, match="choose from fast, accurate"):
        ks.Follower("csrt")


@pytest.mark.parametrize("wrong", [None, 3, {"a": 1}, object(), [[1], [1, 2]], np.ones(7)])
def test_arguments_of_a_wrong_type_are_refused(scene, wrong):
    follower, image, box = ks.Follower(), scene.frame(), (5, 5, 20, 20)
    follower.init(image, box)
    for call, *arguments in ((ks.Follower, wrong), (follower.init, wrong, box), (follower.init, image, wrong)):
        with pytest.raises(ks.InputError):
            call(*arguments)
    with pytest.raises(ks.InputError):
        follower.update(wrong)
