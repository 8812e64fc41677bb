"""Downloads, against a stand-in hub on loopback, and the promise that nothing else leaves the machine."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from keepsight.detection.load import load_detector
from keepsight.errors import SetupError
from keepsight.models.weights import Weights, cache_folder

CONTENT = bytes(range(256)) * 4096
DIGEST = hashlib.sha256(CONTENT).hexdigest()
FETCH = f"""
from keepsight.errors import SetupError
from keepsight.models.weights import Weights
try:
    print(Weights("owner/net", "{DIGEST}").path())
except SetupError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(200)
        for name, value in {"ETag": DIGEST, "X-Repo-Commit": "a" * 40, "Content-Length": len(CONTENT)}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        if self.server.stalls:
            self.wfile.write(CONTENT[: len(CONTENT) // 2])
            self.server.halfway.set()
            self.rfile.read()
        else:
            self.wfile.write(CONTENT)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.stalls, server.halfway = False, threading.Event()
        server.env = os.environ | {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def fetch(env):
    return subprocess.run(
        [sys.executable, "-c", FETCH], env=env, capture_output=True, text=True, check=True
    ).stdout.strip()


def test_a_killed_or_damaged_download_is_made_again(hub, tmp_path):
    hub.stalls = True
    with subprocess.Popen([sys.executable, "-c", FETCH], env=hub.env) as killed:
        assert hub.halfway.wait(120)
        killed.kill()
    hub.stalls = False
    path = tmp_path / fetch(hub.env)
    assert path.read_bytes() == CONTENT
    path.write_bytes(b"rot")
    assert (tmp_path / fetch(hub.env)).read_bytes() == CONTENT


def test_no_network_and_no_cache_says_what_to_do(hub):
    message = fetch(hub.env | {"HF_HUB_OFFLINE": "1"})
    assert "connect to the internet" in message
    assert "KEEPSIGHT_MODELS" in message


def test_a_folder_of_the_users_own_is_verified(tmp_path, monkeypatch):
    monkeypatch.setenv("KEEPSIGHT_MODELS", str(tmp_path))
    (tmp_path / "net").mkdir()
    (tmp_path / "net/model.safetensors").write_bytes(CONTENT)
    assert Weights("owner/net", DIGEST).path().parent == tmp_path / "net"
    with pytest.raises(SetupError, match="download it again"):
        Weights("owner/net", "0" * 64).path()


WATCHED = """
import sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto", "urllib.Request", "os.fork"):
        open(sys.argv[1], "a").write(event)
        raise RuntimeError(event)

sys.addaudithook(refuse)
from keepsight.cli.app import main
sys.exit(main(sys.argv[2:]))
"""


def test_no_telemetry_is_sent_or_stored(awkward, tmp_path):
    load_detector()
    home, attempts = tmp_path / "home", tmp_path / "attempts"
    home.mkdir()
    env = {"HOME": str(home), "PATH": os.environ["PATH"], "KEEPSIGHT_CACHE": str(cache_folder())}
    command = [
        sys.executable,
        "-c",
        WATCHED,
        attempts,
        "track",
        awkward / "frames_unpadded",
        "--out",
        tmp_path / "runs",
    ]
    subprocess.run(command, env=env, check=True)
    assert not attempts.exists()
    assert list(home.rglob("*")) == []
