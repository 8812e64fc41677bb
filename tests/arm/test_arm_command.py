import csv
import sys

import numpy as np
import pytest

from keepsight.arm.job import drive_arm
from keepsight.arm.settings import ArmSettings
from keepsight.files import sha256
from keepsight.motion.pose_file import write_poses
from keepsight.runs.run import read_run
from keepsight.video.reader import VideoReader

mujoco = pytest.importorskip("mujoco")


@pytest.fixture
def wave(person, waving, tmp_path):
    write_poses(tmp_path / "wave.csv", person(waving))
    return tmp_path / "wave.csv"


def test_the_same_seed_gives_the_same_files_which_replay(cli, wave, tmp_path):
    result = cli("arm", wave, "--out", tmp_path / "a", "--seed", 7, "--seeds", 1, "--json").json
    assert "A/B" in cli("arm", wave, "--out", tmp_path / "b", "--seed", 7, "--seeds", 1).out
    first, second = tmp_path / "a" / "wave-arm", tmp_path / "b" / "wave-arm"
    files = [path.relative_to(first) for path in first.rglob("*.*") if path.name not in ("run.json", "report.html")]
    assert {"video.mp4", "errors.png", "summary.png", "tracking.png", "pairs.csv"} < set(map(str, files))
    assert [sha256(first / name) for name in files] == [sha256(second / name) for name in files]
    assert (result["mujoco"], result["model"]["xml_sha256"]) == (mujoco.__version__, sha256(first / "model.xml"))

    steps, targets = np.load(first / "steps" / "all-7.npz"), np.load(first / "targets.npz")
    model = mujoco.MjModel.from_xml_string(str(steps["xml"]))
    data, angles = mujoco.MjData(model), []
    data.qpos[:], data.qvel[:] = targets["q_ref"][0], targets["qd_ref"][0]
    for torque, forces in zip(steps["pd_torque"], steps["push_force"], strict=True):
        angles.append(data.qpos.copy())
        data.ctrl[:], data.xfrc_applied[2::2, 0:3:2] = torque, forces
        mujoco.mj_step(model, data)
    np.testing.assert_allclose(angles, steps["pd_q"], atol=1e-6)
    with (first / "pairs.csv").open() as file:
        rows = {(row["condition"], row["controller"], row["joint"]): row for row in csv.DictReader(file)}
    rms = np.degrees(np.sqrt(np.mean((angles - targets["q_ref"]) ** 2)))
    assert float(rows["all", "B", "all"]["rms_deg"]) == result["pairs"][-1]["pd"]["rms_deg"] == pytest.approx(rms)


def test_from_a_video_with_a_routine_and_own_conditions(cli, examples, tmp_path):
    video = examples / "wave.mp4"
    assert cli("motion", "learn", video, "--out", tmp_path / "wave.toml").status == 0
    own = "seeds = [1]\n[conditions.nominal]\n[conditions.weak]\ntorque_cap_nm = 1\n[conditions.storm]\npush_n = 1e6"
    (tmp_path / "arm.toml").write_text(own)
    flags = ("--settings", tmp_path / "arm.toml", "--routine", tmp_path / "wave.toml", "--out", tmp_path)
    result = cli("arm", video, *flags, "--json").json
    nominal, weak, storm = result["pairs"]
    assert nominal["pd"]["steps_completed"] == result["routine"]["steps_completed"] == result["routine"]["steps"] >= 3
    assert weak["pd"]["steps_completed"] == 0
    assert (storm["pd"]["diverged"], storm["pd"]["rms_deg"]) == (True, None)
    assert len(list(VideoReader(tmp_path / "wave-arm" / "video.mp4"))) == 120
    assert "skipped" in cli("arm", video, *flags).err


def test_another_controller_is_never_answered_from_an_earlier_run(wave, tmp_path):
    (tmp_path / "arm.toml").write_text("seeds = [0]\n[gains]\nkp = 0\nkd = [0, 0]\n[conditions.pushes]")
    options = {"settings": tmp_path / "arm.toml", "controller": lambda now: now.tau_ff, "video": False}
    (pair,) = drive_arm(wave, tmp_path, **options).result["pairs"]
    assert pair["feedforward"] == pair["pd"] == pair["custom"]
    assert pair["world"]["pushes"]
    with pytest.raises(ValueError, match="another controller"):
        drive_arm(wave, tmp_path, **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[gains]\nkp = [1, 2, 3]", "gains.kp: give one number, two"),
        ("[gains]\nkp = nan", "gains.kp, item 1"),
        ("[conditions.windy]\npush = 3", "conditions.windy.push is not a setting"),
        ('[conditions."../up"]', "may hold only letters"),
        ("[conditions.a]\n[conditions.A]", "only once"),
        ("seeds = []", "seeds"),
        ("format_version = 2", "newer keepsight"),
        ("kp: 3", "not valid TOML"),
    ],
)
def test_a_bad_settings_file_is_one_line(cli, wave, tmp_path, text, message):
    (tmp_path / "arm.toml").write_text(text)
    ended = cli("arm", wave, "--settings", tmp_path / "arm.toml", "--out", tmp_path / "runs")
    assert (ended.status, ended.err.count("\n")) == (2, 1)
    assert message in ended.err


def test_without_mujoco_it_says_how_to_install_it(cli, wave, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", None)
    ended = cli("arm", wave)
    assert (ended.status, ended.err.count("\n")) == (2, 1)
    assert "[arm]" in ended.err


@pytest.mark.parametrize("joint", [0, 1])
def test_a_joint_that_goes_all_the_way_round_is_followed(person, tmp_path, joint):
    degrees = np.zeros((121, 4))
    degrees[:, joint] = -250 * (1 - np.cos(np.linspace(0, np.pi, 121)))
    write_poses(tmp_path / "twirl.csv", person(degrees))
    run = drive_arm(tmp_path / "twirl.csv", settings=ArmSettings(seeds=[0], conditions={"nominal": {}}))
    q = np.degrees(np.load(run.folder / "steps" / "nominal-0.npz")["pd_q"])
    np.testing.assert_allclose(q[:2001:50], degrees[::3], atol=1)
    assert run.result.targets.max_deviation_deg < 1 and run.result.pairs[0].pd.limit_violation_s == 0
    assert run.result.model.limits_deg[joint][0] == -505


def test_what_the_arm_cannot_follow_is_reported(cli, person, tmp_path):
    write_poses(tmp_path / "jump.csv", person(np.repeat([[0, 0, 0, 0], [0, 150, 0, 0]], 60, axis=0)))
    ended = cli("arm", tmp_path / "jump.csv", "--seeds", 1, "--no-video", "--out", tmp_path)
    targets, page = read_run(tmp_path / "jump-arm").result.targets, (tmp_path / "jump-arm" / "report.html").read_text()
    assert targets.max_deviation_deg == pytest.approx(62, abs=3) and 0.03 < targets.far_share < 0.07
    assert targets.max_deviation_at_s == pytest.approx(2, abs=0.04)
    assert all(f"at most {targets.max_deviation_deg:.0f}°, at 0:02.0" in text for text in (ended.err, page))
    assert all("is the median over the seeds" in text for text in (ended.out, page))
