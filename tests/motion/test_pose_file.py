import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.errors import InputError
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
