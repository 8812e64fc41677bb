import csv
import errno
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import keepsight as ks
from keepsight.detection import load as detectors
from keepsight.runs.folders import run_folders
from keepsight.tracking import job, passes
from keepsight.video.sources import Source


@pytest.fixture
def videos(awkward, tmp_path, monkeypatch):
    """Two videos with one name, and a third, in the current folder."""
    monkeypatch.chdir(tmp_path)
    for name, copy in (("plain.mp4", "a/clip.mp4"), ("vfr.mp4", "b/clip.mp4"), ("odd_size.mp4", "b/other.mp4")):
        Path("videos", copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(awkward / name, Path("videos", copy))
    return Path("videos")


def track(*sources, **options):
    return ks.track_many(sources, "runs", detector="motion", video=False, **options)


def index(name="index.csv"):
    with Path("runs", name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_a_bad_file_is_reported_and_a_second_batch_skips_the_rest(cli, videos):
    (videos / "a" / "broken.mp4").write_text("not a video")
    first, second = (cli("track", videos, "--detector", "motion", "--json") for _ in range(2))
    assert (first.status, second.status) == (1, 1)
    assert [Path(run["folder"]).name for run in first.json["runs"]] == ["clip", "clip-2", "other"]
    assert [run["skipped"] for run in first.json["runs"] + second.json["runs"]] == [False] * 3 + [True] * 3
    assert "broken.mp4 cannot be read" in first.err and "Traceback" not in first.err
    assert [(line["run"], line["status"]) for line in index()] == [
        *((name, "finished") for name in ("clip", "clip-2", "other")),
        ("", "failed"),
    ]


def test_a_fault_on_one_file_does_not_stop_the_rest(videos, monkeypatch):
    real = job.Pipeline

    def faulty(source, *others):
        return real(source, *others) if source.name == "other" else 1 / 0

    monkeypatch.setattr(job, "Pipeline", faulty)
    outcomes = track(videos)
    assert [bool(outcome.run) for outcome in outcomes] == [False, False, True]
    assert outcomes[0].error.startswith(f"{videos / 'a' / 'clip.mp4'}: ZeroDivisionError")


def test_a_source_keeps_its_folder_when_its_namesake_is_gone(videos):
    track(videos)
    kept = Path("runs/clip/tracks.csv").read_bytes()
    shutil.rmtree(videos / "a")
    assert track(videos, overwrite=True)[0].run.folder == Path("runs/clip-2")
    assert Path("runs/clip/tracks.csv").read_bytes() == kept


def test_a_moved_source_keeps_its_run_and_a_new_namesake_gets_its_own(videos, awkward):
    track(videos)
    videos.rename("moved")
    shutil.copy(awkward / "mp4v.mp4", "clip.mp4")
    found = [(outcome.run.folder.name, outcome.run.skipped) for outcome in track("clip.mp4", "moved")]
    assert found == [("clip-3", False), ("clip", True), ("clip-2", True), ("other", True)]


@given(st.lists(st.sampled_from(["a", "A", "a-2", "a-2-2", "a.", "..", "é", "e\u0301", "猫" * 85, "\udcff"])))
def test_folders_never_collide(names):
    out = Path("no such folder")
    folders = run_folders([Source(name, Path(str(number))) for number, name in enumerate(names)], out)
    assert len({folder.name.lower().replace("e\u0301", "é") for folder in folders}) == len(names)
    assert all(folder.parent == out and 0 < len(folder.name.encode()) < 220 for folder in folders)


def test_the_index_covers_earlier_batches_and_spares_the_users_own_files(videos):
    Path("runs").mkdir()
    Path("runs/index.csv").write_text("mine")
    track(videos / "b")
    track(videos / "a")
    assert Path("runs/index.csv").read_text() == "mine"
    assert [line["run"] for line in index("index-2.csv")] == ["clip", "clip-2", "other"]


def test_a_full_disk_stops_the_batch_and_leaves_finished_runs_whole(cli, videos, monkeypatch):
    real = passes.Outputs.add

    def filling(self, *arguments):
        if Path("runs/clip").exists():
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return real(self, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(passes.Outputs, "add", filling)
        ended = cli("track", videos, "--detector", "motion")
    assert ended.status == 2 and "the disk is full" in ended.err.splitlines()[-1]
    assert sorted(path.name for path in Path("runs").iterdir()) == ["clip", "index.csv", "index.html"]
    again = cli("track", videos, "--detector", "motion", "--json")
    assert [run["skipped"] for run in again.json["runs"]] == [True, False, False]


def test_the_detector_is_loaded_once(videos):
    detectors._load_network.cache_clear()
    assert all(outcome.run for outcome in ks.track_many(videos / "b", "runs", video=False, detect_every=10))
    assert detectors._load_network.cache_info()[:2] == (1, 1)
