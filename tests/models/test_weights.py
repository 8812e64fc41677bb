"""Downloads, against a stand-in hub on loopback, and the promise that nothing else leaves the machine."""

import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from keepsight.detection.load import video_detector
from keepsight.errors import SetupError
from keepsight.models.weights import Weights, cache_folder

CONTENT = bytes(range(256)) * 4096
DIGEST = hashlib.sha256(CONTENT).hexdigest()
BARE = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
"""An environment without settings, such as CI, that would silence the libraries for us."""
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


def test_weights_are_had_though_no_cache_can_be_written(hub, tmp_path):
    (tmp_path / "file").touch()
    env = hub.env | {"HF_HOME": str(tmp_path / "file/home")}
    ended = subprocess.run([sys.executable, "-c", FETCH], env=env, capture_output=True, text=True, check=True)
    assert ended.stdout.strip().endswith("model.safetensors") and "set HF_HOME" in ended.stderr
    assert not Path(ended.stdout.strip()).exists(), "the temporary copy ends with the process"


class FolderHub(BaseHTTPRequestHandler):
    """Serves one folder as every repository, and keeps a list of what it was asked."""

    def do_HEAD(self):
        self.server.asked.append((self.command, self.path, self.headers["User-Agent"]))
        file = self.server.folder / self.path.rpartition("/")[2]
        found = "/resolve/" in self.path and file.is_file()
        content = file.read_bytes() if found else b""
        self.send_response(200 if found else 404)
        headers = {"ETag": hashlib.sha256(content).hexdigest()} if found else {"X-Error-Code": "EntryNotFound"}
        for name, value in (headers | {"X-Repo-Commit": "a" * 40, "Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_GET = do_POST = do_HEAD

    def log_message(self, *_):
        pass


LOAD_BY_NAME = """
import os, pathlib, sys
from unittest import mock

def only_loopback(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect") and "127.0.0.1" not in str(arguments):
        print(event, arguments)
        raise RuntimeError(event)

sys.addaudithook(only_loopback)
import transformers.modeling_utils  # as a program may, before keepsight
from keepsight.detection.hugging_face import HuggingFaceDetector
from keepsight.naming.embedding.own_embedders import TorchEmbedder

with mock.patch("transformers.modeling_utils.auto_conversion", lambda name, **_: print("converting", name)):
    hashes = HuggingFaceDetector("owner/net").hashes
    TorchEmbedder("owner/net")
    next(pathlib.Path(os.environ["HF_HOME"]).rglob("snapshots/*/*.bin")).write_bytes(b"rot")
    assert HuggingFaceDetector("owner/net").hashes == hashes
"""


def test_a_model_with_only_bin_weights_is_downloaded_and_mended_and_nobody_is_told(tmp_path):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    config = transformers.YolosConfig(hidden_size=24, num_hidden_layers=1, intermediate_size=8, image_size=[32, 32])
    for part in (config, transformers.YolosImageProcessor()):
        part.save_pretrained(tmp_path)
    torch.save(transformers.YolosForObjectDetection(config).state_dict(), tmp_path / "pytorch_model.bin")
    with ThreadingHTTPServer(("127.0.0.1", 0), FolderHub) as server:
        server.folder, server.asked = tmp_path, []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        env = BARE | {"HF_HOME": str(tmp_path / "home"), "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}"}
        ended = subprocess.run([sys.executable, "-c", LOAD_BY_NAME], env=env, capture_output=True, text=True)
        server.shutdown()
    assert ended.returncode == 0 and ended.stdout == "", ended.stderr
    assert server.asked
    for method, path, agent in server.asked:
        assert method != "POST" and "/owner/net" in path and "agent/" not in agent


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
    video_detector("detr", "cpu", tiles=False, live=False)
    home, attempts = tmp_path / "home", tmp_path / "attempts"
    home.mkdir()
    env = BARE | {"HOME": str(home), "KEEPSIGHT_CACHE": str(cache_folder())}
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
