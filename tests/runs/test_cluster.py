"""Batches on real Ray clusters on loopback. Nodes are started only inside `private_ray`."""

import importlib.util
import ipaddress
import json
import secrets
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from unittest import mock

import pytest

import keepsight as ks
from keepsight.errors import SetupError
from keepsight.runs.cluster import RETRIES, _work
from keepsight.runs.ray_session import NODE, private_ray, ray_session

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("ray"), reason="needs the cluster extra")


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))  # or Ray would save one in the home folder


@pytest.fixture
def two_nodes():
    with private_ray():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            yield cluster, [cluster.add_node(num_cpus=1, **NODE) for _ in range(2)]
        finally:
            cluster.shutdown()


def start(*arguments, cwd, kind="track"):
    command = [sys.executable, "-m", "keepsight", kind, *arguments, "--json"]
    return subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def busy_worker(node, out):
    """The node's worker process, once it is writing a run that no killed worker had begun."""
    import psutil

    raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
    for _ in range(12_000):
        for process in raylet.children(recursive=True):
            with suppress(psutil.Error):
                if any(file.path.startswith(str(out)) and ".partial" in file.path for file in process.open_files()):
                    return process
        time.sleep(0.02)
    raise AssertionError("the node got no work")


def test_two_nodes_give_the_local_results_though_a_worker_and_a_node_are_killed(two_nodes, examples, tmp_path):
    cluster, (head, other) = two_nodes
    (tmp_path / "videos").mkdir()
    for name in "abcd":
        shutil.copy(examples / "clip.mp4", tmp_path / "videos" / f"{name}.mp4")
    (tmp_path / "videos" / "bad.mp4").touch()
    local = ks.track(examples / "clip.mp4", tmp_path / "local", detect_every=0.5)
    command = start("videos", "--detect-every", "0.5", "--cluster", cluster.address, cwd=tmp_path)
    try:
        worker = busy_worker(other, tmp_path / "runs")
        cluster.remove_node(other, allow_graceful=False)
        with suppress(Exception):
            worker.kill()
        busy_worker(head, tmp_path / "runs").kill()
        out, err = command.communicate(timeout=600)
    finally:
        command.kill()
    assert command.returncode == 1, err
    assert [each["source"] for each in json.loads(out)["failed"]] == ["videos/bad.mp4"]
    assert sorted(path.name for path in (tmp_path / "runs").iterdir()) == [*"abcd", "index.csv", "index.html"]
    for name in "abcd":
        run = ks.read_run(tmp_path / "runs" / name)
        assert run.result == local.result and run.info.files == local.info.files
        assert (run.folder / "tracks.csv").read_bytes() == (local.folder / "tracks.csv").read_bytes()


def test_a_local_cluster_keeps_to_loopback_and_ends_with_the_command(awkward, tmp_path):
    import psutil

    videos = (awkward / "plain.mp4", awkward / "vfr.mp4")
    command = start(*videos, "--detector", "motion", "--cluster", "local", cwd=tmp_path)
    hosts, programs, children = set(), set(), set()
    while command.poll() is None:
        with suppress(psutil.Error):
            children.update(alive := psutil.Process(command.pid).children(recursive=True))
            for process in alive:
                programs.update(word.rpartition("/")[2] for word in process.cmdline())
                hosts.update(end.ip for each in process.net_connections() for end in (each.laddr, each.raddr) if end)
        time.sleep(0.2)
    out, err = command.communicate()
    assert command.returncode == 0, err
    assert len(json.loads(out)["runs"]) == 2
    assert hosts and all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts)
    assert "raylet" in programs and "dashboard.py" not in programs, "that server probes cloud metadata addresses"
    _, left = psutil.wait_procs(children, timeout=30)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)


def test_another_kind_of_run_gives_its_local_results(examples, tmp_path):
    local = ks.follow(examples / "clip.mp4", box=(100, 100, 60, 60), video=False)
    arguments = (examples / "clip.mp4", "--box", "100,100,60,60", "--no-video", "--cluster", "local")
    command = start(*arguments, cwd=tmp_path, kind="follow")
    _, err = command.communicate(timeout=600)
    assert command.returncode == 0, err
    (folder,) = (tmp_path / "runs").glob("clip*")
    assert ks.read_run(folder).result == local.result


def test_a_local_cluster_needs_no_home(awkward, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "file/home"))
    monkeypatch.delenv("RAY_AUTH_TOKEN")
    command = start(awkward / "plain.mp4", "--cluster", "local", cwd=tmp_path, kind="flow")
    out, err = command.communicate(timeout=600)
    assert command.returncode == 0 and json.loads(out), err


def test_a_source_whose_worker_is_always_killed_for_memory_fails(awkward, tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_memory_usage_threshold", "0.0001")
    command = start(awkward / "plain.mp4", "--detector", "motion", "--cluster", "local", cwd=tmp_path)
    try:
        _, err = command.communicate(timeout=300)
    finally:
        command.kill()
    assert command.returncode == 2 and f"died {RETRIES + 1} times" in err


def test_nothing_is_uploaded_under_uv_run():
    with private_ray() as ray:
        pass
    with (
        mock.patch("ray._private.runtime_env.uv_runtime_env_hook._get_uv_run_cmdline", lambda: ["uv", "run", "x"]),
        mock.patch("ray._private.runtime_env.uv_runtime_env_hook.hook", lambda _: {"working_dir": "."}),
        mock.patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", True),
    ):
        assert ray._private.worker._maybe_modify_runtime_env(None, False) == {"working_dir": "."}
        with private_ray():
            assert ray._private.worker._maybe_modify_runtime_env(None, False) is None


@pytest.mark.parametrize(
    "name",
    [
        "node.Node.start_api_server",
        "ray_constants.ENABLE_RAY_CLUSTER",
        "ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV",
        "worker.print_to_stdstream",
    ],
)
def test_a_ray_that_cannot_be_kept_private_is_not_started(name, monkeypatch):
    with private_ray():
        pass  # imports Ray with its settings
    monkeypatch.delattr(f"ray._private.{name}")
    with mock.patch("ray.init") as init, pytest.raises(SetupError, match=name), ray_session("local"):
        pass
    init.assert_not_called()


def test_a_wrong_cluster_gets_one_line(cli, awkward, tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        for options, cause in (
            ([f"127.0.0.1:{silent.getsockname()[1]}"], "no Ray cluster at"),
            (["6379"], "is not an address"),
            (["local", "--events"], "--cluster is for files"),
        ):
            ended = cli("track", awkward / "plain.mp4", "--out", tmp_path, "--cluster", *options)
            assert ended.status == 2 and cause in ended.err and ended.err.count("\n") == 1


def test_a_node_without_the_shared_folder_or_this_version_does_no_work(tmp_path):
    for marker, version, cause in ((tmp_path / "gone", ks.__version__, "cannot see"), (tmp_path, "0.0", "the same")):
        error = _work(None, None, None, tmp_path, tmp_path, marker, version)
        assert isinstance(error, SetupError) and cause in str(error)
