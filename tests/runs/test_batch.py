import csv
import errno
import os
import shutil
import signal
import subprocess
import sys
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


def test_a_moved_source_is_recorded_in_the_run_and_its_page(videos):
    track(videos / "a")
    videos.rename("moved")
    (outcome,) = track("moved/a")
    assert ks.read_run("runs/clip").info.inputs["source"].path == str(Path("moved/a/clip.mp4").resolve())
    page = Path("runs/clip/report.html").read_text()
    assert outcome.run.skipped and '"../../moved/a/clip.mp4"' in page and "videos/a" not in page
    assert not list(track("moved/a", overwrite=True)[0].run.folder.glob("earlier*"))


def test_a_copy_of_the_tracks_in_a_run_is_not_counted(videos):
    run = track(videos / "a")[0].run
    for name in ("tracks-2027-01-04.csv", "tracks-2.csv"):
        shutil.copy(run.folder / "tracks.csv", run.folder / name)
    assert len(ks.read_run(run.folder).rows) == len((run.folder / "mot.txt").read_text().splitlines()) > 0


def test_a_detector_retrained_in_its_folder_is_another_input(videos, monkeypatch):
    monkeypatch.setattr(detectors, "_load_network", lambda *_: detectors.FunctionDetector(lambda image: []))
    Path("model").mkdir()
    Path("model/model.safetensors").write_text("first")
    ks.track(videos / "a", "runs", detector="model")
    assert ks.track(videos / "a", "runs", detector="model").skipped
    Path("model/model.safetensors").write_text("later")
    with pytest.raises(ks.InputError, match="another detector file"):
        ks.track(videos / "a", "runs", detector="model")


def test_the_index_keeps_failures_counts_nothing_twice_and_marks_damage(videos, awkward):
    (videos / "broken.mp4").write_text("not a video")
    shutil.copy(awkward / "truncated_tail.mp4", videos)
    track(videos)
    with pytest.raises(ks.Interrupted):
        track(videos / "a", overwrite=True, progress=lambda *_: signal.raise_signal(signal.SIGINT))
    shutil.copytree("runs/other", "runs/a copy")
    shutil.copy(awkward / "mp4v.mp4", "late.mp4")
    ks.track("late.mp4", "runs", detector="motion", video=False)
    statuses = {**dict.fromkeys(("clip", "clip-2", "late", "other"), "finished"), "truncated_tail": "damaged"}
    assert sorted((line["run"], line["status"]) for line in index()) == [("", "failed"), *statuses.items()]
    assert all(bool(line["error"]) == (line["status"] != "finished") for line in index())
    assert all(f"<bdi>{name}/clip.mp4</bdi>" in Path("runs/index.html").read_text() for name in "ab")
    shutil.copy(awkward / "plain.mp4", videos / "broken.mp4")
    track(videos / "broken.mp4")
    assert "failed" not in {line["status"] for line in index()}


def test_a_name_that_the_output_cannot_encode_is_no_crash(tmp_path):
    (tmp_path / "t.csv").write_text("frame,id,left,top,width,height,class\n1,1,5,5,9,9,猫\n", "utf-8")
    line = [sys.executable, "-m", "keepsight", "summary", tmp_path / "t.csv"]
    ended = subprocess.run(line, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert ended.returncode == 0 and rb"\u732b" in ended.stdout


@pytest.mark.parametrize("flags", [("--classes", "cat,dog"), ("--device", "cuda")])
def test_a_flag_that_cannot_act_is_refused(cli, videos, flags):
    ended = cli("track", videos / "a", "--detector", "motion", *flags)
    assert ended.status == 2 and flags[0] in ended.err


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
