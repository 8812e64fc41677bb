"""Live sources, against a real RTSP server (MediaMTX) and an HTTP server, both on loopback."""

import functools
import http.client
import json
import shutil
import signal
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest
from rtsp_camera import FPS, PASSWORD, Camera, wait_for

import keepsight as ks
from keepsight.runs import outputs
from keepsight.runs.view import LiveView
from keepsight.video.live import LiveReader
from keepsight.video.reader import VideoReader


def to_and_fro(index, size=(320, 240)):
    image = np.full((size[1], size[0], 3), 64, np.uint8)
    x = 40 + 2 * abs(index % 160 - 80)
    image[60:100, x : x + 40] = 255
    return image


@pytest.fixture
def camera(tmp_path):
    if not shutil.which("mediamtx"):
        pytest.skip("MediaMTX is not installed")
    camera = Camera(tmp_path)
    camera.start(to_and_fro)
    yield camera
    camera.stop()


def command(*arguments):
    line = [sys.executable, "-m", "keepsight", *map(str, arguments)]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def next_event(process, kind):
    return next(event for event in map(json.loads, process.stdout) if event["event"] == kind)


def assert_no_password(folder, *texts):
    for path in folder.rglob("*"):
        assert PASSWORD not in str(path)
        assert path.is_dir() or PASSWORD.encode() not in path.read_bytes()
    assert PASSWORD not in "".join(texts)


def test_a_slow_reader_gets_the_newest_frames(camera):
    with LiveReader(camera.url) as reader:
        frames = iter(reader)
        next(frames)
        sent = camera.sent
        wait_for(lambda: camera.sent > sent + FPS and reader.dropped > 10)
        assert next(frames).number == 2
        assert next(frames).time > 0.5


def test_tracking_outlives_a_restart_with_another_size_and_clock(camera, tmp_path):
    with command("track", camera.url, "--detector", "motion", "--events", "--out", tmp_path / "runs") as process:
        first = next_event(process, "appeared")
        camera.stop()
        camera.start(lambda index: to_and_fro(index, (640, 360)))
        next_event(process, "left")
        sent = camera.sent
        wait_for(lambda: camera.sent > sent + 2 * FPS)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()
    assert process.returncode == 0
    assert "reconnecting" in err
    (folder,) = (tmp_path / "runs").glob("127*")
    run = ks.read_run(folder)
    assert run.result["cuts"]
    assert run.rows["id"][run.rows["frame"] >= run.result["cuts"][-1]].min() > first["id"]
    assert (np.diff(run.rows["time"]) >= 0).all()
    assert len(list(VideoReader(folder / "video.mp4"))) == run.result["frames"]
    assert_no_password(tmp_path / "runs", out, err)


def test_what_was_written_before_a_kill_is_readable(camera, tmp_path):
    with command("track", camera.url, "--detector", "motion", "--events", "--out", tmp_path / "runs") as process:
        next_event(process, "appeared")
        (folder,) = (tmp_path / "runs").glob("127*")
        wait_for(lambda: (folder / "tracks.csv").read_text().count("\n") > 100)
        process.kill()
    tracked = ks.read_run(folder).rows["frame"].max()
    assert len(list(VideoReader(folder / "video.mp4"))) > tracked - 2.5 * FPS > 0


def test_files_are_rotated(camera, tmp_path, monkeypatch):
    ks.track(camera.url, detector="motion", duration=0.5)
    monkeypatch.setattr(outputs, "ROTATE_SECONDS", 2.0)
    run = ks.track(camera.url, tmp_path, detector="motion", duration=5)
    videos = list(run.folder.glob("video*.mp4"))
    assert len(videos) == len(list(run.folder.glob("tracks*.csv"))) > 1
    assert sum(len(list(VideoReader(video))) for video in videos) == run.result["frames"]
    assert run.rows["frame"].max() == run.result["frames"]


def test_follow_takes_a_stream(camera, cli, tmp_path):
    ended = cli("follow", camera.url, "--box", "30,50,200,60", "--duration", 1, "--out", tmp_path / "runs", "--json")
    (run,) = ended.json["runs"]
    assert len(np.loadtxt(f"{run['folder']}/boxes.txt", delimiter=",", ndmin=2)) == run["frames"] > 0
    assert_no_password(tmp_path / "runs", ended.out, ended.err)


def test_motion_check_announces_steps_from_a_stream(camera, cli, examples, tmp_path):
    assert cli("motion", "learn", examples / "wave.mp4", "--out", tmp_path / "wave.toml").status == 0
    reader = VideoReader(examples / "wave.mp4")
    images, started = [frame.image for frame in reader], []
    camera.stop()
    camera.start(lambda n: images[min(round((n - started[0]) * reader.fps / FPS), len(images) - 1) if started else 0])
    with command(
        "motion", "check", tmp_path / "wave.toml", camera.url, "--events", "--out", tmp_path / "runs"
    ) as process:
        wait_for(lambda: any(path.stat().st_size > 5000 for path in tmp_path.glob("runs/*/poses.csv")))
        started.append(camera.sent)
        assert next_event(process, "step done")["step"] == 1
        process.send_signal(signal.SIGINT)
        assert_no_password(tmp_path / "runs", *process.communicate())


def test_a_wrong_password_is_one_line_without_it(camera, cli, tmp_path):
    ended = cli("track", camera.url.replace(PASSWORD, f"{PASSWORD}x"), "--out", tmp_path / "runs")
    assert (ended.status, ended.err.count("\n")) == (2, 1)
    assert "401" in ended.err
    assert_no_password(tmp_path / "runs", ended.err)


def test_a_finished_file_over_http_is_read_whole_and_once(awkward):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=awkward)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        frames = list(ks.stream(f"http://127.0.0.1:{server.server_port}/plain.mp4", detector="motion"))
        server.shutdown()
    assert [frame.time for frame in frames] == pytest.approx(np.arange(30) / 10)


def ask(view, method, path, body=None, **headers):
    connection = http.client.HTTPConnection(view.host, timeout=30)
    connection.request(method, path, body, headers)
    return connection.getresponse()


def test_the_view_serves_pictures_and_takes_a_box():
    with LiveView(draws=True) as view:
        assert view.host.startswith("127.0.0.1:")
        view.show(np.full((48, 64, 3), 200, np.uint8))
        stream = ask(view, "GET", view.root + "video")
        length = int([stream.readline() for _ in range(4)][2].split(b":")[1])
        assert cv2.imdecode(np.frombuffer(stream.read(length), np.uint8), 1).mean() == pytest.approx(200, abs=2)
        assert ask(view, "POST", view.root + "box", "[0.1, 0.2, 0.3, 0.4]").status == 204
        assert ask(view, "POST", view.root + "box", "[0.1, 0.2, NaN, 0.4]").status == 400
        assert view.boxes.get_nowait() == (0.1, 0.2, 0.3, 0.4)


def test_other_pages_cannot_use_the_view():
    with LiveView(draws=True) as view:
        page = ask(view, "GET", view.root)
        assert (page.status, page.headers["Cross-Origin-Resource-Policy"]) == (200, "same-origin")
        assert ask(view, "GET", "/video").status == 404
        assert ask(view, "GET", view.root, Host="other.test").status == 404
        assert ask(view, "POST", view.root + "box", "[0, 0, 1, 1]", Origin="http://other.test").status == 404


def test_a_stream_that_drops_while_following_is_a_gap(camera, tmp_path):
    def stop_soon(event):
        if (event["event"], event["frame"]) == ("appeared", 1):
            threading.Timer(1, camera.stop).start()

    ks.follow(camera.url, (30, 50, 200, 60), duration=0.5)  # compiles
    run = ks.follow(camera.url, (30, 50, 200, 60), tmp_path / "runs", duration=6, events=stop_soon)
    assert run.result.gaps[-1][1] == run.result.duration > run.rows["time"][-1] + 1
    assert "never lost" not in (run.folder / "report.html").read_text()


def test_the_live_view_is_left_with_a_routines_verdict(cli, examples, tmp_path, monkeypatch):
    texts, leave = [], LiveView.__exit__
    monkeypatch.setattr(LiveView, "__exit__", lambda view, *_: texts.append(view.text) or leave(view))
    assert cli("motion", "learn", examples / "wave.mp4", "--out", tmp_path / "wave.toml").status == 0
    assert cli("motion", "check", tmp_path / "wave.toml", examples / "wave.mp4", "--show").status == 0
    assert texts == ["pass"]
