from pathlib import Path

import cv2
import numpy as np
import pytest

from keepsight.motion.estimation.subject import PoseEstimator
from keepsight.motion.estimation.weights import load_blazepose
from keepsight.motion.pose_file import read_poses
from keepsight.motion.poses import INDEX, MIRRORED, Poses
from keepsight.video.reader import VideoReader

TRUTH = read_poses(Path(__file__).parents[1] / "data" / "pose" / "wave-truth.csv")[:60]
RIGHT_ARM = [INDEX["right_elbow"], INDEX["right_wrist"]]


@pytest.fixture(scope="module")
def images(examples):
    return [frame.image for frame in VideoReader(examples / "wave.mp4")][:60]


def estimate(images, box=None, model=None):
    estimator = PoseEstimator(model or load_blazepose())
    found = [estimator.update(image, time, box) for image, time in zip(images, TRUTH.times, strict=False)]
    return Poses(TRUTH.times[: len(found)], *zip(*found, strict=True))


def misses(poses, scale=1, shift=(0, 0)):
    """Pixels between each observed body joint and the truth."""
    return np.linalg.norm(poses.observed_points - TRUTH.points[: len(poses)] * scale - shift, axis=2)[:, 5:]


def with_stranger(image, figure, x, scale=1.0):
    """The figure in other colours, with its middle at x."""
    mask = (cv2.absdiff(figure, figure[:, :1].repeat(figure.shape[1], axis=1)).max(axis=2) > 25).astype(np.uint8)
    dressed = figure.copy()
    dressed[122:] = dressed[122:, :, ::-1]
    move = np.array([[scale, 0, x - 240 * scale], [0, scale, 200 - 200 * scale]])
    dressed, mask = (cv2.warpAffine(each, move, image.shape[1::-1]) for each in (dressed, mask))
    return np.where(mask[..., None] > 0, dressed, image)


def test_every_joint_is_seen_where_it_was_drawn(images):
    errors = misses(estimate(images))
    assert errors.max() < 16
    assert np.median(errors) < 5


def test_it_stays_on_one_person_when_another_passes_in_front(images):
    poses = estimate([with_stranger(image, images[0], 20 * k - 400, 1.1) for k, image in enumerate(images)])
    assert np.nanmedian(np.nan_to_num(misses(poses)), axis=1).max() < 25
    assert misses(poses)[-10:].max() < 16


def test_somebody_else_does_not_take_the_place_of_a_person_who_left(images):
    empty = images[0][:, :1].repeat(480, axis=1)
    seen = estimate(images[:20] + [with_stranger(empty, images[0], 240)] * 25 + images[45:]).observed.any(axis=1)
    assert seen.tolist() == [True] * 20 + [False] * 25 + [True] * 15


def test_a_change_of_light_does_not_lose_the_person(images):
    assert estimate(images[:20] + [image // 2 for image in images[20:30]]).observed[:, 5:7].all()


def test_a_box_chooses_the_person(images):
    wide = [np.pad(image, ((0, 0), (0, 200), (0, 0)), "edge") for image in images[:12]]
    both = [with_stranger(image, images[0], 500, 0.8) for image in wide]
    assert misses(estimate(both)).max() < 16
    assert abs(estimate(both, np.array([440.0, 90, 560, 350])).points[:, 0, 0] - 500).max() < 10


def test_a_small_person_in_a_large_frame_is_found(images):
    poses = estimate([np.pad(image, ((0, 680), (0, 1440), (0, 0)), "edge") for image in images[:16]])
    assert misses(poses)[-3:].max() < 16


@pytest.mark.parametrize("cover", ["grey", "pattern"])
def test_a_covered_arm_is_unobserved(images, cover):
    pattern = cv2.resize(np.random.default_rng(0).integers(0, 255, (12, 5, 3), np.uint8), (110, 260))
    edited = [image.copy() for image in images[:34]]
    for image in edited[14:]:
        image[:260, 88:198] = 128 if cover == "grey" else pattern
    observed = estimate(edited).observed
    assert observed[:14].all()
    late = cv2.__version__.startswith("4.")  # its coarser warp leaves the elbow at 0.52, not 0.41, on the first frame
    assert not observed[14 + late :, RIGHT_ARM].any()
    assert observed[14:, INDEX["left_wrist"]].all()


def test_joints_outside_the_frame_are_unobserved(images):
    observed = estimate([np.ascontiguousarray(image[:270]) for image in images[:8]]).observed
    assert observed[:, 5:11].all()
    assert not observed[:, INDEX["left_knee"] :].any()


def test_a_brief_swap_of_sides_by_the_network_is_undone(images):
    class Swapping:
        find = load_blazepose().find

        def body(self, image, region):
            body = load_blazepose().body(image, region)
            return body._replace(points=body.points[list(MIRRORED)]) if image is images[16] else body

    assert misses(estimate(images[:20], model=Swapping())).max() < 16


def test_a_body_read_upside_down_is_put_right(images):
    class Misled:
        """From the 13th frame it keeps reading the figure upside down, unless given an upright region anew."""

        find = load_blazepose().find

        def __init__(self):
            self.turned = 0

        def body(self, image, region):
            body = load_blazepose().body(image, region._replace(up=np.array([0, -region.radius])))
            if any(image is each for each in images[12:16]):
                self.turned += 45
            elif region.up[1] < 0:
                return body
            turn = np.radians(min(self.turned, 180))
            up = body.region.radius * np.array([np.sin(turn), -np.cos(turn)])
            return body._replace(points=body.points + 40, heat=0.6 * body.heat, region=body.region._replace(up=up))

    errors = misses(estimate(images[:34], model=Misled()))
    assert errors[-8:].max() < 16


@pytest.mark.parametrize(("zoom", "top"), [(1.5, 140), (1.8, 200)])
def test_a_cut_to_a_close_up_without_the_head_shows_nobody(images, zoom, top):
    move = np.array([[zoom, 0, 240 * (1 - zoom)], [0, zoom, -zoom * top]])
    close = [
        cv2.warpAffine(image, move, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE) for image in images[20:40]
    ]
    poses = estimate(images[:20] + close + images[40:])
    assert poses.observed.any(axis=1).tolist() == [True] * 20 + [False] * 20 + [True] * 20
    assert np.nanmax(misses(poses)) < 16
