"""Live sources, against a real RTSP server (MediaMTX) and an HTTP server, both on loopback."""

import functools
import http.client
import json
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import suppress
from fractions import Fraction
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np
import pytest

import keepsight as ks
from keepsight.jobs import outputs
from keepsight.report.view import LiveView
from keepsight.video.live import LiveReader
from keepsight.video.reader import VideoReader

PASSWORD = "hunter2"
FPS = 20
SERVER = """
logLevel: error
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - {{user: admin, pass: {password}, permissions: [{{action: publish}}, {{action: read}}]}}
paths:
  yard:
"""


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


class Camera:
    """An RTSP server with a publisher that films a white box going to and fro."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{self.port}/yard"
        self.settings = folder / "mediamtx.yml"
        self.settings.write_text(SERVER.format(port=self.port, password=PASSWORD))
        self.sent = 0

    def start(self, size=(320, 240), picture=None):
        self.server = subprocess.Popen(["mediamtx", self.settings], cwd=self.settings.parent)
        wait_for(self._listening)
        self.sent, self._stopped = 0, threading.Event()
        self._thread = threading.Thread(target=self._publish, args=(size, picture), daemon=True)
        self._thread.start()
        wait_for(lambda: self.sent > 5)

    def stop(self):
        self._stopped.set()
        self.server.kill()
        self.server.wait()
        self._thread.join()

    def _listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def _publish(self, size, picture):
        with suppress(av.FFmpegError), av.open(self.url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as output:
            stream = output.add_stream("libx264", FPS, {"preset": "ultrafast", "tune": "zerolatency", "g": "10"})
            stream.width, stream.height = size
            began = time.monotonic()
            while not self._stopped.wait(began + self.sent / FPS - time.monotonic()):
                image = np.full((size[1], size[0], 3), 64, np.uint8)
                x = 40 + 2 * abs(self.sent % 160 - 80)
                image[60:100, x : x + 40] = 255
                frame = av.VideoFrame.from_ndarray(image if picture is None else picture, "bgr24")
                frame.pts, frame.time_base = self.sent, Fraction(1, FPS)
                output.mux(stream.encode(frame))
                self.sent += 1


@pytest.fixture
def camera(tmp_path):
    if not shutil.which("mediamtx"):
        pytest.skip("MediaMTX is not installed")
    camera = Camera(tmp_path)
    camera.start()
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
        camera.start((640, 360))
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
    last = ks.read_run(folder).rows["time"].max()
    assert list(VideoReader(folder / "video.mp4"))[-1].time > last - 2.5


def test_files_are_rotated(camera, tmp_path, monkeypatch):
    ks.track(camera.url, detector="motion", duration=0.5)
    monkeypatch.setattr(outputs, "ROTATE_SECONDS", 2.0)
    run = ks.track(camera.url, tmp_path, detector="motion", duration=5)
    videos = list(run.folder.glob("video*.mp4"))
    assert len(videos) == len(list(run.folder.glob("tracks*.csv"))) > 1
    assert sum(len(list(VideoReader(video))) for video in videos) == run.result["frames"]
    assert run.rows["frame"].max() == run.result["frames"]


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
