import functools

import cv2
import numpy as np
import pytest

from keepsight.errors import InputError
from keepsight.lab.experiments import run_experiment, save_scene
from keepsight.lab.scene import FALSE, detect, make_scene
from keepsight.lab.settings import EXPERIMENTS, UNUSED, LabSettings
from keepsight.video.reader import VideoReader


@functools.cache
def rows(name):
    return run_experiment(name, **({"seeds": 2} if name == "drift" else {}))["rows"]


def row(name, **wanted):
    (found,) = [each for each in rows(name) if wanted.items() <= each.items()]
    return found


def test_balls_stay_in_the_field_and_are_drawn_where_the_truth_is():
    scene = make_scene(LabSettings(balls=1, texture="plain", frames=200), 3)
    assert scene.boxes.min() >= 0 and scene.boxes.max() <= 96
    for frame in range(0, 200, 17):
        moments = cv2.moments(scene.picture(frame) - 30)
        centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
        assert centre == pytest.approx(scene.boxes[frame, 0, :2] + 7, abs=0.05)


def test_the_detector_has_the_faults_asked_for():
    settings = LabSettings(frames=1000, jitter=2, miss_rate=0.2, false_boxes=1.5)
    scene = make_scene(settings, 0)
    seen = detect(scene, settings, 0)
    shifts = np.vstack(
        [
            (each.boxes[:, :4] - truth[each.balls])[each.balls != FALSE]
            for each, truth in zip(seen, scene.boxes, strict=True)
        ]
    )
    assert (len(shifts) / 5000, shifts.std()) == pytest.approx((0.8, 2), rel=0.03)
    assert np.mean([np.sum(each.balls == FALSE) for each in seen]) == pytest.approx(1.5, rel=0.1)


@pytest.mark.parametrize(
    ("name", "wanted", "published"),
    [
        ("gaps", {"jitter": 0, "miss_rate": 0, "max_age": 0}, 0.5),
        ("gaps", {"jitter": 0, "miss_rate": 0.1, "max_age": 0}, 18.62),
        ("gaps", {"jitter": 0, "miss_rate": 0.1, "max_age": 1}, 2.88),
        ("motion", {"jitter": 1.5, "miss_rate": 0, "motion": "none"}, 1.5),
        ("motion", {"jitter": 1.5, "miss_rate": 0, "motion": "naive"}, 4.75),
        ("motion", {"jitter": 1.5, "miss_rate": 0, "motion": "kalman"}, 1.88),
        ("appearance", {"looks": "none", "tracker": "textbook"}, 20.38),
        ("appearance", {"looks": "identical", "tracker": "textbook"}, 20.12),
    ],
)
def test_switches_agree_with_the_lecture_within_the_spread(name, wanted, published):
    found = row(name, **wanted)
    assert found["switches"] == pytest.approx(published, abs=found["switches_sd"])


@pytest.mark.parametrize(("jitter", "miss_rate"), [(0, 0), (1.5, 0), (0, 0.1), (1.5, 0.1), (3, 0.2)])
def test_the_default_tracker_switches_no_more_than_the_best_textbook_setting(jitter, miss_rate):
    *textbook, default = (row("gaps", jitter=jitter, miss_rate=miss_rate, max_age=age) for age in (0, 1, 2, 3, 5, None))
    best = min(textbook, key=lambda each: each["switches"])
    assert default["switches"] <= best["switches"] + best["switches_sd"]
    assert default["labelled"] > 0.9


def test_prediction_pays_from_half_a_box_a_frame():
    slow, fast = ([row("speed", speed=px, motion=m)["switches"] for m in ("none", "naive")] for px in (1.89, 7.56))
    assert slow[0] < slow[1] and fast[0] > 1.3 * fast[1]


def test_purity_is_lowest_for_a_gap_in_the_middle():
    found = [each for each in rows("purity") if each["tracker"] == "textbook"]
    assert [each["switches"] for each in found] == [1] * 5
    assert [each["purity"] for each in found] == pytest.approx([37 / 39, 29 / 39, 20 / 39, 30 / 39, 38 / 39])


def test_mota_rises_with_max_age_and_can_be_negative():
    assert row("mota", false_boxes=0, max_age=0)["mota"] < 0.8 < row("mota", false_boxes=0, max_age=3)["mota"]
    assert row("mota", false_boxes=6, max_age=3)["mota"] < 0


def test_flow_has_a_speed_limit_and_needs_texture():
    for method in ("lucas-kanade", "farneback", "sparse"):
        assert row("flow", dx=5, method=method)["error"] < 0.3 < 3 < row("flow", dx=12, method=method)["error"]
        assert row("flow", subject="textured ball", method=method)["error"] < 0.1
    assert row("flow", subject="plain ball", method="lucas-kanade")["answered"] == 0
    assert row("flow", subject="plain ball", method="farneback")["error"] > 1


def test_flow_drifts_without_a_detector():
    alone, helped = row("drift", balls=5, method="flow"), row("drift", method="flow, detector every 10")
    assert alone["first_error"] < 0.3 and alone["last_error"] > 3 * helped["last_error"]
    assert row("drift", method="our follower")["iou"] > 0.7 > row("drift", method="MIL")["iou"]


def test_every_experiment_prints_and_plots(cli, tmp_path):
    ended = cli("lab", "all", "--seeds", 1, "--frames", 6, "--jitter", 1, "--out", tmp_path)
    assert ended.status == 0 and all(f"{name}: mean" in ended.out for name in EXPERIMENTS)
    assert [cv2.imread(str(path)).std() > 10 for path in tmp_path.glob("lab/*.png")] == [True] * len(EXPERIMENTS)


OTHER_VALUES = {"balls": 3, "size": 5, "field": 64, "frames": 12, "speed": 1, "texture": "plain", "jitter": 6}
OTHER_VALUES |= {"miss_rate": 0.4, "false_boxes": 3, "looks": "distinct", "min_iou": 0.9, "seeds": 2, "seed": 5}


@pytest.mark.parametrize("name", [*EXPERIMENTS, "scene"])
def test_each_setting_acts_or_is_refused(name, tmp_path):
    def outcome(**settings):
        if name == "scene":
            folder = save_scene(tmp_path, **settings)
            return [(folder / file).read_bytes() for file in ("video.mp4", "det/det.txt")]
        return [row for row in run_experiment(name, **small | settings).rows if row.get("method") != "MIL"]

    assert set(OTHER_VALUES) == set(vars(LabSettings()))
    small = {"seeds": 1, "frames": 16, "field": 40, "speed": 12, "jitter": 3, "false_boxes": 1}
    small = {key: value for key, value in small.items() if key not in UNUSED[name].split()}
    usual = outcome()
    for key, value in OTHER_VALUES.items():
        if key in UNUSED[name].split():
            with pytest.raises(InputError, match=f"{key} changes nothing"):
                outcome(**{key: value})
        else:
            assert outcome(**{key: value}) != usual, key


def test_gaps_as_json_with_a_detector_of_ones_own(cli, tmp_path):
    found = cli("lab", "gaps", "--miss-rate", 0.3, "--balls", 2, "--out", tmp_path, "--json").json["rows"]
    assert [(r["jitter"], r["miss_rate"], r["max_age"]) for r in found] == [(0, 0.3, a) for a in (0, 1, 2, 3, 5, None)]


def test_a_saved_scene_can_be_tracked_and_scored(cli, tmp_path):
    folder = cli("lab", "scene", "--balls", 1, "--out", tmp_path, "--json").json["folder"]
    assert len(list(VideoReader(f"{folder}/video.mp4"))) == 40
    assert cli("track", folder, "--tracker", "sort", "--motion", "none", "--out", tmp_path / "runs").status == 0
    assert cli("eval", "mot", folder, tmp_path / "runs", "--json").json["combined"]["HOTA"] == pytest.approx(100)
    assert cli("lab", "scene", "--balls", 1, "--out", tmp_path).status == 2
    assert cli("lab", "scene", "--balls", 1, "--out", tmp_path, "--overwrite").status == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--miss-rate 10", "from 0 to 1"),
        ("--balls 0", "from 1 to 200"),
        ("--jitter nan", "--jitter is nan"),
        ("--size 60", "--field of at least 120"),
        ("--looks pretty", "choose from"),
        ("--balls 200 --frames 2000", "over 200,000 boxes"),
    ],
)
def test_settings_out_of_range(cli, tmp_path, flags, message):
    ended = cli("lab", "gaps", *flags.split(), "--out", tmp_path)
    assert ended.status == 2 and message in ended.err.lower()
