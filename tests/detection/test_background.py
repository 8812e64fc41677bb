import cv2
import numpy as np
import pytest
import skimage.data

from keepsight.detection.background import MotionDetector

FLOOR = cv2.cvtColor(skimage.data.gravel()[:240, :320] // 4 + 140, cv2.COLOR_GRAY2BGR)


def arena(*mice, light=1.0, seed=0):
    image = FLOOR.copy()
    for x, y in mice:
        cv2.ellipse(image, (x, y), (14, 8), 0, 0, 360, (40, 45, 50), -1)
    return np.clip(image * light + np.random.default_rng(seed).normal(0, 4, image.shape), 0, 255).astype(np.uint8)


def centres(found):
    strong = found[found[:, 4] > 0.5]
    return sorted(((strong[:, :2] + strong[:, 2:4]) / 2).round().tolist())


def test_a_mouse_that_was_there_from_the_start_leaves_no_ghost():
    detector = MotionDetector()
    for step in range(30):
        found = detector(arena((40 + 4 * step, 100), seed=step))
    assert np.array(centres(found)) == pytest.approx(np.array([[156, 100]]), abs=2)


def test_a_resting_mouse_stays_while_the_light_fades():
    detector = MotionDetector()
    detector.prime([arena(seed=99)])
    for step in range(200):
        found = detector(arena((100, 100), (200, 50 + step // 2), light=1 - step / 600, seed=step))
        assert np.array(centres(found)) == pytest.approx(np.array([[100, 100], [200, 50 + step // 2]]), abs=2)


def test_noise_alone_is_nothing():
    detector = MotionDetector()
    assert not any(len(detector(arena(seed=step))) for step in range(20))


def test_a_nudge_of_the_camera_is_no_object():
    detector = MotionDetector()
    detector.prime([arena()])
    for step in range(5):
        found = detector(np.roll(arena((100, 100), seed=step), 4 * (step > 1), axis=1))
    assert np.array(centres(found)) == pytest.approx(np.array([[104, 100]]), abs=2)


def test_mice_that_touch_stay_two():
    detector = MotionDetector()
    detector.prime([arena(seed=99)])
    for step in range(40):
        mice = [(100 + 2 * step, 100), (220 - 2 * step, 113)]
        found = detector(arena(*mice, seed=step))
        assert np.array(sorted(centres(found), key=lambda centre: centre[1])) == pytest.approx(np.array(mice), abs=4)


def test_one_larger_animal_is_not_split():
    detector = MotionDetector()
    detector.prime([arena(seed=99)])
    for step in range(30):
        rat = [(200, 150), (210, 156), (220, 150)] if step > 15 else []
        found = detector(arena((40 + step, 50), (40 + step, 100), *rat, seed=step))
    assert len(centres(found)) == 3
