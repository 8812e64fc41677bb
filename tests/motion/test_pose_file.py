import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.errors import InputError
from keepsight.motion import pose_file
from keepsight.motion.estimation.load import load_poses
from keepsight.motion.pose_file import as_stored, read_poses, write_poses
from keepsight.motion.poses import INDEX, Poses

ARM = [f"left_{part}" for part in ("shoulder", "elbow", "wrist")]
HEADER = "time," + ",".join(f"{joint}_{part}" for joint in ARM for part in ("x", "y", "confidence"))
ROW = "1,2,0.9,3,4,0.8,5.5,6,1"
CLEAN = f"{HEADER}\n0,{ROW}\n0.04,1,2,0.9,3,4,0.2,,,0\n"


def read(folder, text):
    (folder / "poses.csv").write_text(text, encoding="utf-8")
    return read_poses(folder / "poses.csv")


@given(st.integers(0, 2**32))
def test_a_file_keeps_the_poses_and_what_was_observed(tmp_path_factory, seed):
    random, path = np.random.default_rng(seed), tmp_path_factory.getbasetemp() / "round-trip.csv"
    poses = Poses(
        random.uniform(0.01, 1, 9).cumsum(), random.normal(0, 900, (9, 17, 2)), random.uniform(0.49, 0.51, (9, 17))
    )
    poses.points[3], poses.confidence[3] = np.nan, 0
    write_poses(path, poses)
    np.testing.assert_array_equal(read_poses(path).observed, poses.observed)
    np.testing.assert_array_equal(read_poses(path).points, as_stored(poses).points)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeffMy warm-up\n\n" + CLEAN.title().replace("_", " ").replace("\n", "\r\n\r\n"),
        CLEAN.replace(",,,0", ",NaN,NaN,0.9"),
    ],
)
def test_any_subset_of_joints_as_people_save_it(tmp_path, text):
    poses, arm = read(tmp_path, text), [INDEX[joint] for joint in ARM]
    assert poses.times.tolist() == [0, 0.04]
    assert poses.points[0, arm].tolist() == [[1, 2], [3, 4], [5.5, 6]]
    assert np.argwhere(poses.observed).tolist() == [[0, 5], [0, 7], [0, 9], [1, 5]]


def test_without_confidences_only_the_origin_is_unobserved(tmp_path):
    header = "time," + ",".join(f"{joint}_x,{joint}_y" for joint in ARM)
    assert read(tmp_path, f"{header}\n0,1,2,3,4,5,6\n1,0,2,3,4,0,0\n").observed.sum(axis=1).tolist() == [3, 2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no rows"),
        (HEADER, "no rows"),
        (f"{HEADER}\n0,{ROW}\n0.2,{ROW}\n0.1,{ROW}", "line 4: time goes backwards from 0.2 to 0.1"),
        (f"{HEADER}\n0,{ROW}\n0,{ROW}", "line 3: time repeats"),
        (f"{HEADER}\n0,{ROW}\n,{ROW}", "line 3: the time is empty"),
        (f"{HEADER}\n0,{ROW}\n33,{ROW}", "times in seconds"),
        (f"{HEADER}\n0,1,2,0,3,4,0,5,6,0.1", "no person"),
        (f"{HEADER}\n0,1,2,90,3,4,80,5,6,99", "left_shoulder's confidence must be from 0 to 1"),
        (f"{HEADER}\n0,1e300,2,1,3,4,1,5,6,1", "must be in pixels"),
        ("time,nose_x,nose_y,nose_confidence\n0,1,2,1", r"too few joints \(only nose\)"),
        ("time,nose_x\n0,1", "nose_y"),
        ("time,x0,y0\n0,1,2", "no joints"),
        (CLEAN.replace("time", "frame"), "column named 'time'"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@pytest.mark.parametrize("word", ["v", "likelihood", "Vis", "prob", "c", "presence"])
def test_a_confidence_by_another_name(tmp_path, word):
    assert read(tmp_path, CLEAN.replace("confidence", word)).observed.sum(axis=1).tolist() == [3, 1]


@pytest.mark.parametrize(("word", "seen", "hidden"), [("v", 2, 1), ("visible", "True", "False")])
def test_visibility_as_a_flag(tmp_path, word, seen, hidden):
    rows = f"0,1,2,{seen},3,4,{seen},5,6,{seen}\n0.1,1,2,{seen},3,4,{hidden},5,6,{hidden}"
    assert read(tmp_path, f"{HEADER.replace('confidence', word)}\n{rows}").observed.sum(axis=1).tolist() == [3, 1]


def test_no_column_that_may_be_a_confidence_is_passed_over(tmp_path, caplog):
    def with_column(title):
        return read(tmp_path, f"{HEADER},{title}\n0,{ROW},1\n0.1,{ROW},0.1").observed.sum()

    with pytest.raises(InputError, match="'left_shoulder_quality' that may be a confidence"):
        read(tmp_path, CLEAN.replace("confidence", "quality"))
    assert (with_column("left_wrist_presence"), with_column("left_wrist_z"), caplog.text) == (5, 6, "")
    assert with_column("left_wrist_quality") == 6 and "left_wrist_quality" in caplog.text


def test_fractions_need_the_frames_size(cli, figure, tmp_path):
    poses, path = figure.film("right"), tmp_path / "fractions.csv"
    table = Poses(poses.times, poses.points / (1280, 720), poses.confidence).table()
    np.savetxt(path, table, delimiter=",", header=",".join(pose_file.HEADER), comments="")
    ended = cli("motion", "learn", path, "--out", tmp_path / "r.toml")
    assert ended.status == 2 and "fractions of the frame" in ended.err and "--frame-size" in ended.err
    np.testing.assert_allclose(load_poses(path, frame_size=(1280, 720)).points, poses.points)
    assert cli("motion", "learn", path, "--out", tmp_path / "r.toml", "--frame-size", "1280x720").status == 0
    assert cli("motion", "check", tmp_path / "r.toml", path, "--frame-size", "1280x720").status == 0


@pytest.mark.parametrize("lowest", ["left_hip", "left_knee", None])
def test_y_that_points_up_is_named(figure, tmp_path, lowest):
    poses, path = figure.film("right", "squat"), tmp_path / "up.csv"
    poses.points[:, 0], poses.confidence[:, 0] = poses.points[:, 5:7].mean(axis=1) - (0, 30), 1
    poses.confidence[:, INDEX.get(lowest, 17) :] = 0
    write_poses(path, Poses(poses.times, poses.points * (1, -1) + (0, 720), poses.confidence))
    with pytest.raises(InputError, match='y may point up: add y_axis="up"'):
        load_poses(path)
    for y_axis, sign in (("up", 1), ("down", -1)):
        points = load_poses(path, y_axis=y_axis).points
        arm = poses.points[:, 9] - poses.points[:, 5]
        np.testing.assert_allclose(points[:, 9] - points[:, 5], arm * (1, sign), atol=0.02)


def test_someone_lying_down_is_not_upside_down(figure, tmp_path):
    poses = figure.film("right")
    write_poses(tmp_path / "lying.csv", Poses(poses.times, poses.points[..., ::-1], poses.confidence))
    assert len(read_poses(tmp_path / "lying.csv")) == len(poses)


@pytest.mark.parametrize("step", [1, 2, 33.3, 40])
def test_frames_and_milliseconds_are_not_seconds(tmp_path, step):
    with pytest.raises(InputError, match="frame numbers or milliseconds"):
        read(tmp_path, "\n".join([HEADER, *(f"{k * step},{ROW}" for k in range(30))]))
