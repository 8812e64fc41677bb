import numpy as np
import pytest

from keepsight.motion.estimation.load import load_poses, stream_poses
from keepsight.motion.pose_file import read_poses
from keepsight.tables.tracks import HEADER
from keepsight.video.reader import VideoReader
from keepsight.video.writer import VideoWriter


@pytest.fixture(scope="module")
def pair(examples, tmp_path_factory):
    """Two figures side by side, around x = 240 and x = 720."""
    path = tmp_path_factory.mktemp("pair") / "pair.mp4"
    images = [frame.image for frame in VideoReader(examples / "wave.mp4")]
    with VideoWriter(path, 20) as writer:
        for k in range(16):
            writer.write(np.hstack([images[k], images[k + 40]]), k / 20)
    return path


def noses(path):
    return read_poses(path).points[:, 0, 0]


def test_the_run_the_file_and_python_agree(cli, pair, tmp_path):
    assert cli("pose", pair, "--out", tmp_path, "--json").json["runs"][0]["person_share"] == 1
    assert cli("pose", pair, "--out", tmp_path, "--json").json["runs"][0]["skipped"]
    assert cli("pose", pair, "--out", tmp_path / "alone.csv").status == 0
    assert (tmp_path / "alone.csv").read_bytes() == (tmp_path / "pair-pose" / "poses.csv").read_bytes()
    assert len(list(VideoReader(tmp_path / "pair-pose" / "video.mp4"))) == 16
    poses = load_poses(tmp_path / "alone.csv")
    np.testing.assert_array_equal(poses.points, load_poses(pair).points)
    np.testing.assert_allclose(poses.points, [found.points for found in stream_poses(pair)], atol=0.01)
    assert "--overwrite" in cli("pose", pair, "--out", tmp_path / "alone.csv").err


def test_an_id_or_a_name_chooses_the_person(cli, pair, tmp_path):
    people = [(1, "Ann", 120, range(1, 17)), (7, "Bo", 600, range(1, 11))]
    rows = (f"{k},{k / 20},{i},person,{name},{x},30,240,360,1,1,1\n" for i, name, x, frames in people for k in frames)
    (tmp_path / "tracks.csv").write_text(HEADER + "".join(rows))

    def pose(*flags):
        return cli(
            "pose", pair, "--out", tmp_path / "p.csv", "--overwrite", "--tracks", tmp_path / "tracks.csv", *flags
        )

    assert pose("--track", 1).status == 0
    np.testing.assert_allclose(noses(tmp_path / "p.csv"), 240, atol=8)
    assert pose("--name", "bo").status == 0
    np.testing.assert_allclose(noses(tmp_path / "p.csv"), [720] * 10 + [np.nan] * 6, atol=8)
    assert "choose from 1, 7" in pose("--track", 2).err
    assert "choose from Ann, Bo" in pose("--name", "Cy").err
    assert "add --track ID or --name NAME" in pose().err


def test_ids_are_those_of_the_tracking_run_beside_it(cli, pair, examples, tmp_path):
    (tmp_path / "det.txt").write_text("".join(f"{k},-1,{x},30,240,360,0.9\n" for k in range(1, 17) for x in (600, 120)))
    assert cli("track", pair, "--detections", tmp_path / "det.txt", "--out", tmp_path, "--no-video").status == 0
    rows = np.loadtxt(tmp_path / "pair" / "mot.txt", delimiter=",")
    for track, left in {int(row[1]): row[2] for row in rows}.items():
        assert cli("pose", pair, "--out", tmp_path, "--track", track, "--overwrite", "--no-video").status == 0
        np.testing.assert_allclose(noses(tmp_path / "pair-pose" / "poses.csv"), left + 120, atol=10)
    other = cli("pose", examples / "wave.mp4", "--out", tmp_path, "--track", 1, "--tracks", tmp_path / "pair")
    assert "tracks of another video" in other.err


def test_a_video_of_nobody_is_one_line_and_leaves_nothing(cli, tmp_path):
    with VideoWriter(tmp_path / "wall.mp4", 20) as writer:
        for k in range(5):
            writer.write(np.full((120, 160, 3), 90, np.uint8), k / 20)
    ended = cli("pose", tmp_path / "wall.mp4", "--out", tmp_path / "runs")
    assert (ended.status, ended.err.count("\n")) == (2, 1)
    assert "no person is seen" in ended.err
    assert not list((tmp_path / "runs").iterdir())
