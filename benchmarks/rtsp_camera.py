"""A camera on loopback for the live benchmark and tests: MediaMTX, which must be on PATH, and a publisher."""

import socket
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av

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
    """An RTSP server with a publisher. `film` gives the BGR image for each frame's index."""

    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"rtsp://admin:{PASSWORD}@127.0.0.1:{self.port}/yard"
        self.settings = folder / "mediamtx.yml"
        self.settings.write_text(SERVER.format(port=self.port, password=PASSWORD))
        self.sent = 0

    def start(self, film):
        self.server = subprocess.Popen(["mediamtx", self.settings], cwd=self.settings.parent)
        wait_for(self._listening)
        self.sent, self._stopped = 0, threading.Event()
        self._thread = threading.Thread(target=self._publish, args=(film,), daemon=True)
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

    def _publish(self, film):
        with suppress(av.FFmpegError), av.open(self.url, "w", "rtsp", options={"rtsp_transport": "tcp"}) as output:
            stream = output.add_stream("libx264", FPS, {"preset": "ultrafast", "tune": "zerolatency", "g": "10"})
            stream.codec_context.height, stream.codec_context.width = film(0).shape[:2]
            began = time.monotonic()
            while not self._stopped.wait(began + self.sent / FPS - time.monotonic()):
                frame = av.VideoFrame.from_ndarray(film(self.sent), "bgr24")
                frame.pts, frame.time_base = self.sent, Fraction(1, FPS)
                output.mux(stream.encode(frame))
                self.sent += 1
