"""`pose` and `motion check` as kinds of run, their Python keywords, and the lock."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import keepsight as ks
from keepsight.metrics.motion_lock import lock_labels
from keepsight.motion.pose_file import write_poses

HEAVY = ("av", "cv2", "openvino", "matplotlib", "PIL", "mujoco")


@pytest.fixture
def folder(tmp_path, monkeypatch, figure):
    monkeypatch.chdir(tmp_path)
    write_poses("take.csv", figure.film("right", "squat"))
    ks.learn_routine("take.csv", "warm.toml")
    Path("labels.csv").write_text("candidate,reference,performer,truth\ntake.csv,warm.toml,a,pass\n")
    return tmp_path


def loaded_by(*commands):
    code = f"import sys\nfrom keepsight.cli.app import main\nassert not any(map(main, {commands}))\nprint(*sys.modules)"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    return set(ended.stdout.splitlines()[-1].split())


def test_help_loads_nothing_heavy():
    commands = ("pose", "arm", "motion learn", "motion check", "motion lock", "eval motion")
    assert not {*HEAVY, "numpy", "pydantic"} & loaded_by(*([*line.split(), "--help"] for line in commands))


def test_checking_pose_files_loads_no_video_library(folder):
    assert not set(HEAVY) & loaded_by(["motion", "check", "warm.toml", "take.csv", "take.csv"])


def test_a_stored_check_is_typed_and_skipped(cli, folder):
    first, again = (cli("motion", "check", "warm.toml", "take.csv", "--out", "o", "--no-video", "--json") for _ in "12")
    made = Path("o/take-motion/run.json").stat().st_mtime_ns
    assert (
        first.json
        == again.json
        == cli("motion", "check", "warm.toml", "take.csv", "--out", "o", "--no-video", "--json").json
    )
    assert Path("o/take-motion/run.json").stat().st_mtime_ns == made
    assert ks.read_run("o/take-motion").result.steps == ks.check_routine("warm.toml", "take.csv").steps


def test_a_result_is_the_json_of_the_command(cli, folder):
    result = ks.check_routine("warm.toml", "./take.csv")
    assert [result.as_dict()] == cli("motion", "check", "warm.toml", "./take.csv", "--json").json["results"]
    assert result.steps[0].name == result["steps"][0]["name"] == "right arm up"


def test_python_errors_name_python_arguments(folder):
    with pytest.raises(ks.InputError, match=r"'trak'.*track"):
        ks.load_poses("take.csv", trak=1)
    with pytest.raises(ks.InputError, match="start and end leave no frames"):
        ks.check_routine("warm.toml", "take.csv", start=99)


def test_a_lock_covers_every_module(folder):
    package = Path(ks.__file__).parent
    locked = {package / name for name in lock_labels("labels.csv").code}
    assert ks.evaluate_motion("labels.csv").lock.changed == []
    own = [module for name, module in sys.modules.items() if name.partition(".")[0] == "keepsight"]
    assert {Path(module.__file__) for module in own} <= locked


def test_a_lock_from_another_layout_reads_as_one_change(folder):
    lock = lock_labels("labels.csv").to_dict()
    code = {"motion/hills.py": "0" * 64, "motion/words.py": lock["code"]["motion/routines/learning/words.py"]}
    Path("labels.lock.json").write_text(json.dumps(lock | {"code": code}))
    (line,) = ks.evaluate_motion("labels.csv")["lock"]["changed"]
    assert line == "code: this is another version of keepsight, with 1 of 2 locked files changed"


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("motion check warm.toml take.csv --model take.csv", "--model"),
        ("motion check warm.toml take.csv --track 1", "--track"),
        ("motion check warm.toml take.csv --overwrite", "--overwrite"),
        ("motion check warm.toml take.csv --video", "--video"),
        ("motion check warm.toml take.csv --duration 2", "--duration"),
        ("motion check warm.toml take.csv --frame-size 64x48", "--frame-size"),
        ("motion check warm.toml take.csv --start 2 --end 1", "--end"),
        ("motion learn take.csv --gallery g", "--gallery"),
        ("pose clip.mp4 --y-axis up", "--y-axis"),
        ("pose clip.mp4 --frame-size wide", "--frame-size"),
        ("pose clip.mp4 --track 1 --tracks t --gallery g", "--gallery"),
        ("pose clip.mp4 --out p.csv --cluster local", "--cluster"),
        ("eval motion labels.csv --overwrite", "--overwrite"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(cli, folder, line, flag):
    ended = cli(*line.split())
    assert (ended.status, ended.err.count("\n")) == (2, 1) and flag in ended.err


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"track": 1}, "track is not for poses"),
        ({"joints": ["right_wrist", "left_wirst"]}, "unknown joint 'left_wirst'"),
        ({"joints": ["right_wrist"], "method": "dtw"}, "leave out joints"),
    ],
)
def test_a_keyword_that_would_do_nothing_is_refused(folder, given, message):
    with pytest.raises(ks.InputError, match=message):
        ks.check_routine("warm.toml", ks.load_poses("take.csv"), **given)
