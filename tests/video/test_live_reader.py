"""Streams from servers of our own on loopback, and cameras that are mocks."""

import errno
import functools
import io
import shutil
import ssl
import subprocess
import sys
import threading
import time
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, takewhile
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest
from rtsp_camera import Camera, wait_for

import keepsight as ks
from keepsight.errors import InputError
from keepsight.video.decoding import decode
from keepsight.video.live import LiveReader


@pytest.fixture
def serve():
    servers = []

    def start(handler, tls=None):
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), handler))
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        return f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def camera(state, kind="mjpeg", rate=5, claims=25):
    """A handler that sends `rate` frames a second. `state` can pause it, or take it down."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if state.down:
                return self.send_error(503)
            self.send_response(200)
            self.send_header(
                "Content-Type", "multipart/x-mixed-replace;boundary=f" if kind == "mjpeg" else "video/mp2t"
            )
            self.end_headers()
            sink = io.BytesIO()
            with suppress(OSError), av.open(sink, "w", "mpegts", options={"flush_packets": "1"}) as output:
                stream = output.add_stream("libx264", claims, {"tune": "zerolatency"}, width=64, height=48)
                began, sent = time.monotonic(), 0
                while not state.down:
                    wait_for(lambda: not state.paused)
                    time.sleep(max(0, began + sent / rate - time.monotonic()))
                    image = np.random.default_rng(sent).integers(0, 255, (48, 64, 3), np.uint8)
                    if kind == "mjpeg":
                        jpeg = cv2.imencode(".jpg", image)[1].tobytes()
                        head = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg)
                        self.wfile.write(head + jpeg + b"\r\n")
                    else:
                        before = sink.tell()
                        output.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
                        self.wfile.write(sink.getvalue()[before:])
                    sent += 1

    return Handler


@pytest.fixture
def state():
    state = SimpleNamespace(down=False, paused=False)
    yield state
    state.down, state.paused = True, False


def test_an_mjpeg_camera_gets_the_clocks_times(serve, state):
    with LiveReader(serve(camera(state))) as reader:
        frames = list(islice(reader, 10))
    assert frames[-1].time - frames[0].time == pytest.approx(frames[-1].arrived - frames[0].arrived, abs=0.1)
    assert reader.fps == pytest.approx(5, rel=0.3)
    assert (reader.connected, reader.gaps, any(frame.restart for frame in frames)) == (True, [], False)


def test_a_stream_whose_own_clock_is_slow_keeps_up_with_ours(serve, state):
    with LiveReader(serve(camera(state, "ts", rate=10, claims=50))) as reader:
        frames = list(islice(reader, 35))
    assert frames[-1].time - frames[0].time == pytest.approx(frames[-1].arrived - frames[0].arrived, abs=0.7)


def test_a_stream_that_we_are_slow_to_decode_keeps_its_times(serve, state, monkeypatch):
    def slowly(*arguments):
        for picture in decode(*arguments):
            time.sleep(0.15)
            yield picture

    monkeypatch.setattr("keepsight.video.live.decode", slowly)
    with LiveReader(serve(camera(state, "ts", rate=20, claims=20))) as reader:
        *_, last = islice(reader, 20)
    assert last.time == pytest.approx((19 + reader.dropped) / 20, abs=0.4)


@pytest.mark.parametrize(("kind", "trouble"), [("mjpeg", "down"), ("ts", "down"), ("ts", "paused")])
def test_gaps_are_recorded_on_the_frames_clock(serve, state, kind, trouble):
    with LiveReader(serve(camera(state, kind, rate=20, claims=20))) as reader:
        frames = iter(reader)
        first = next(frames)
        setattr(state, trouble, True)
        wait_for(lambda: not reader.connected)
        assert len(reader.gaps) == 1
        setattr(state, trouble, False)
        after = next(frame for frame in frames if frame.restart)
        ((start, end),) = reader.gaps
        assert reader.connected and first.time <= start < end <= after.time
        assert end - start > (2 if trouble == "paused" else 0.25)
        *_, last = takewhile(lambda frame: frame.arrived < after.arrived + 1, frames)
        assert last.time - first.time == pytest.approx(last.arrived - first.arrived, abs=1)
        state.down = True
        wait_for(lambda: not reader.connected)
        time.sleep(0.5)
    assert len(reader.gaps) == 2
    assert reader.gaps[1][1] - reader.gaps[1][0] >= 0.5
    assert reader.gaps == reader.gaps


def test_an_error_keeps_nothing_of_the_password(serve, state):
    state.down = True
    url = serve(camera(state)).replace("//", "//bob:hunter2@") + "/a?token=hunter2"
    with pytest.raises(InputError, match="cannot be opened") as caught:
        LiveReader(url)
    assert caught.value.__context__ is None
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_fps_is_refused_for_a_stream(serve, state):
    with pytest.raises(InputError, match="fps is for recordings"):
        ks.track(serve(camera(state)), fps=5, detector="motion")


@pytest.fixture
def certificate(tmp_path):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl on PATH")
    paths = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-out", paths[0], "-keyout", paths[1]], check=True, capture_output=True)
    return paths


def assert_opens_only_if_trusted(url, certificate, monkeypatch):
    with pytest.raises(InputError, match="--self-signed"):
        LiveReader(url)
    with LiveReader(url, self_signed=True) as reader:
        assert len(list(islice(reader, 15))) == 15
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    with LiveReader(url) as reader:
        assert len(list(islice(reader, 15))) == 15


@pytest.mark.parametrize("name", ["a.mkv", "a.m3u8", "a.h264"])
def test_https(serve, film, certificate, tmp_path, monkeypatch, name):
    film(tmp_path / name)
    url = serve(functools.partial(SimpleHTTPRequestHandler, directory=tmp_path), certificate)
    assert_opens_only_if_trusted(f"{url}/{name}", certificate, monkeypatch)


def test_rtsps(square, certificate, tmp_path, monkeypatch):
    if not shutil.which("mediamtx"):
        pytest.skip("MediaMTX is not installed")
    server, secure = Camera(tmp_path), Camera(tmp_path)
    settings = server.settings.read_text().replace(str(secure.port), str(server.port))
    server.settings.write_text(
        f"{settings}rtspEncryption: optional\nrtspsAddress: 127.0.0.1:{secure.port}\n"
        f"rtspServerCert: {certificate[0]}\nrtspServerKey: {certificate[1]}\n"
    )
    server.start(lambda index: square(index % 20))
    try:
        assert_opens_only_if_trusted(secure.url.replace("rtsp", "rtsps"), certificate, monkeypatch)
    finally:
        server.stop()


@pytest.fixture
def mac(monkeypatch, film, tmp_path):
    """A Mac with one camera and one screen. Gives the list of what has been opened."""
    path, real, opened = film(tmp_path / "a.ts"), av.open, []

    class Webcam:
        duration, size, format = None, 0, SimpleNamespace(name="avfoundation", flags=0)

        def __init__(self, name, **_):
            opened.append(name)
            self.file = real(str(path))
            self.streams, self.packets = self.file.streams, (each for each in self.file.demux() if each.size)

        def demux(self, _):
            yield from islice(self.packets, 1)
            time.sleep(0.02)
            raise av.error.BlockingIOError(errno.EAGAIN, "Resource temporarily unavailable")

        def __enter__(self):
            return self

        def __exit__(self, *_):
            self.file.close()

    listed = [("0", "FaceTime HD Camera", "video"), ("1", "Capture screen 0", "video"), ("0", "Microphone", "audio")]
    devices = [SimpleNamespace(name=name, description=text, media_types=[kind]) for name, text, kind in listed]
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(av.device, "enumerate_input_devices", lambda _: devices)
    monkeypatch.setattr(av, "open", Webcam)
    return opened


def test_a_macs_camera_is_waited_for(mac):
    with LiveReader("0") as reader:
        assert not any(frame.restart for frame in takewhile(lambda frame: frame.time < 1, reader))
    assert (mac, reader.warnings, reader.gaps) == (["0:none"], [], [])


def test_a_macs_screen_is_no_camera(mac):
    with pytest.raises(InputError, match="no camera 1: this computer has 1"):
        LiveReader("1")
    assert not mac
