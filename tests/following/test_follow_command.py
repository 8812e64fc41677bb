"""`keepsight follow`, on the scene of this folder's conftest."""

import http.client
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest

import keepsight as ks
from keepsight.runs import outputs, view
from keepsight.tables.follow_boxes import read_boxes
from keepsight.video.reader import VideoReader
from keepsight.video.writer import VideoWriter

TRUTH = np.array([(40 + 2 * i, 60, 32, 40) for i in range(30)], float)
IN_FILES = TRUTH + np.array([1, 1, 0, 0])
HIDDEN = range(15, 20)


@pytest.fixture(scope="module")
def video(scene, tmp_path_factory):
    path = tmp_path_factory.mktemp("videos") / "walk.mp4"
    with VideoWriter(path, 10) as writer:
        for index, box in enumerate(TRUTH):
            writer.write(scene.frame(None if index in HIDDEN else box), index / 10)
    return path


def test_the_run_folder_and_its_events(cli, video, tmp_path):
    ended = cli("follow", video, "--box", "40,60,32,40", "--out", tmp_path, "--events")
    run = ks.read_run(tmp_path / "walk")
    assert ended.status == 0 and {"mot.txt", "report.html", "tracks.csv"} < set(run.info["files"])
    boxes = read_boxes(run.folder / "boxes.txt")
    np.testing.assert_array_equal(boxes[0], IN_FILES[0])
    np.testing.assert_allclose(boxes, IN_FILES, atol=6)
    assert np.flatnonzero(~run.rows["observed"]).tolist() == list(HIDDEN)
    assert run.rows["score"][HIDDEN].max() < run.rows["score"][run.rows["observed"]].min()
    assert [line.split('"')[3] for line in ended.out.splitlines()] == ["appeared", "left", "appeared"]
    assert len(list(VideoReader(run.folder / "video.mp4"))) == 30
    assert "skipped" in cli("follow", video, "--box", "40, 60, 32, 40", "--out", tmp_path).err
    assert "another box" in cli("follow", video, "--box", "41,60,32,40", "--out", tmp_path).err


def test_several_boxes_from_a_start_time(cli, video, tmp_path):
    boxes = ("--box", "-10,150,50,50", "--box", "50,60,32,40")
    assert cli("follow", video, *boxes, "--start", "0.5", "--out", tmp_path, "--no-video").status == 0
    second = read_boxes(tmp_path / "walk" / "boxes.2.txt")
    assert np.isnan(second[:5]).all() and second[-1] == pytest.approx(IN_FILES[-1], abs=4)
    assert ks.read_run(tmp_path / "walk").rows[["frame", "id"]][:3].tolist() == [(6, 1), (6, 2), (7, 1)]


def test_a_sequence_starts_from_its_first_box_and_can_be_scored(cli, scene, tmp_path):
    (images := tmp_path / "set" / "Walk" / "img").mkdir(parents=True)
    for index, box in enumerate(TRUTH[:8]):
        cv2.imwrite(str(images / f"{index + 1:04}.jpg"), scene.frame(box))
    np.savetxt(images.parent / "groundtruth_rect.txt", IN_FILES[:8], "%d", ",")
    assert cli("follow", tmp_path / "set", "--out", tmp_path / "runs", "--no-video", "--method", "bawcf").status == 0
    np.testing.assert_array_equal(read_boxes(tmp_path / "runs" / "Walk" / "boxes.txt")[0], IN_FILES[0])
    assert cli("eval", "follow", tmp_path / "set", tmp_path / "runs", "--json").json["combined"]["auc"] > 0.85


def test_the_detector_picks_the_first_box(examples):
    run = ks.follow(next((examples / "photos" / "Chelsea").iterdir()), target="cat")
    assert run.classes == ["cat"] and np.ptp(run.rows["box"][0, ::2]) > run.result["width"] / 3


def test_a_box_is_drawn_in_the_live_view(cli, video, tmp_path, monkeypatch):
    shown = []

    def draw_once(self, picture):
        if not shown:
            connection = http.client.HTTPConnection(self.host)
            connection.request("POST", urlsplit(self.url).path + "box", f"[{40 / 320}, 0.25, 0.1, {40 / 240}]")
            assert connection.getresponse().status == 204
        shown.append(picture)

    monkeypatch.setattr(view.LiveView, "show", draw_once)
    assert cli("follow", video, "--show", "--no-video", "--out", tmp_path).status == 0
    np.testing.assert_allclose(read_boxes(tmp_path / "walk" / "boxes.txt"), IN_FILES, atol=6)
    assert len(shown) == 31


def test_a_stream_rotates_its_files(video, tmp_path, monkeypatch):
    monkeypatch.setattr(outputs, "ROTATE_SECONDS", 2.0)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=video.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        run = ks.follow(f"http://127.0.0.1:{server.server_port}/walk.mp4", TRUTH[0], tmp_path, video=False)
        server.shutdown()
    parts = [read_boxes(run.folder / name) for name in ("boxes.txt", "boxes-2.txt")]
    np.testing.assert_allclose(np.concatenate(parts), IN_FILES, atol=6)
    assert len(run.rows) == 30


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((), "add --box x,y,w,h"),
        (("--box", "400,10,20,20"), "wholly outside the 320 x 240 frame"),
        (("--box", "1,2,3"), "not four numbers"),
        (("--box", "1,2,3,4", "--start", "9"), "ends before 9 s"),
        (("--box", "1,2,3,4", "--target", "cat"), "give one of them"),
        (("--box", "1,2,3,4", "--method", "kcf"), "choose from fast"),
    ],
)
def test_mistakes_get_one_line_and_leave_nothing(cli, video, tmp_path, arguments, message):
    ended = cli("follow", video, "--out", tmp_path, *arguments)
    assert ended.status == 2 and message in ended.err and len(ended.err.splitlines()) == 1
    assert not list(tmp_path.iterdir())


def test_a_sequence_whose_truth_may_begin_late_is_refused(cli, awkward, tmp_path):
    shutil.copytree(awkward / "frames_unpadded", tmp_path / "late" / "img")
    (tmp_path / "late" / "groundtruth_rect.txt").write_text("20,20,30,30\n" * 5)
    ended = cli("follow", tmp_path / "late", "--out", tmp_path / "runs")
    assert ended.status == 2 and "12 images and 5 true boxes" in ended.err
