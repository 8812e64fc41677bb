import json
import os
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from keepsight import files
from keepsight.errors import InputError
from keepsight.records import Record
from keepsight.runs import making
from keepsight.runs.interrupt import Interrupted
from keepsight.runs.job import Job
from keepsight.runs.manifest import record
from keepsight.runs.options import RunOptions
from keepsight.runs.run import read_run
from keepsight.runs.runner import run_one
from keepsight.video.sources import one_source


class WordOptions(RunOptions):
    word: str = "a"
    stop_at: int | None = None


class WordResult(Record):
    done: int


class WordJob(Job):
    """All that a kind of run needs."""

    command, unrecorded = "word", ("stop_at",)

    def work(self, draft):
        for done in draft.each(range(5), "counting"):
            if done == self.options.stop_at:
                signal.raise_signal(signal.SIGINT)
        (draft.folder / "word.txt").write_text(self.options.word)
        (draft.folder / "parts").mkdir()
        (draft.folder / "parts" / f"{self.options.word}.txt").write_text(self.source.path.read_text())
        if self.options.word == "fails":
            raise InputError("no good")
        return WordResult(done)

    @staticmethod
    def summary(run):
        return f"counted to {run.result.done}"


@pytest.fixture
def make(tmp_path):
    (tmp_path / "run").write_text("one")

    def make(word="a", group=WordOptions, **options):
        return run_one(WordJob, group(tmp_path / "out", word=word, **options), tmp_path / "run")

    return make


def test_the_same_run_is_skipped_and_another_needs_overwrite(make, tmp_path):
    assert not make().skipped
    assert make().skipped
    with pytest.raises(InputError, match=r"another word.*--overwrite"):
        make("b")
    (tmp_path / "run").write_text("two")
    with pytest.raises(InputError, match="another source file"):
        make()
    assert (make("b", overwrite=True).folder / "word.txt").read_text() == "b"


def test_a_new_option_changes_no_stored_run_until_it_is_used(make):
    class Later(WordOptions):
        loudness: int = 3

    make()
    assert make(group=Later).skipped
    with pytest.raises(InputError, match="another loudness"):
        make(group=Later, loudness=4)


def test_a_run_with_a_missing_file_is_made_again(make):
    (make().folder / "word.txt").unlink()
    assert (make().folder / "word.txt").exists()


def test_a_failure_loses_nothing_and_leaves_nothing(make):
    folder = make().folder
    with pytest.raises(InputError):
        make("fails", overwrite=True)
    assert (folder / "word.txt").read_text() == "a"
    assert list(folder.parent.iterdir()) == [folder]


def test_the_users_own_files_survive_overwrite(make, tmp_path):
    (make().folder / "notes.txt").write_text("mine")
    assert (make("b", overwrite=True).folder / "notes.txt").read_text() == "mine"


def contents(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and path.name != "run.json")
    return {path.relative_to(folder).as_posix(): path.read_text() for path in found}


def without_digests(folder):
    """As the first release stored it."""
    stored = json.loads((folder / "run.json").read_text())
    del stored["digests"]
    (folder / "run.json").write_text(json.dumps(stored))


def edit(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    os.utime(path, (0, path.stat().st_mtime + 5))


@pytest.mark.parametrize("stored", [lambda folder: None, without_digests])
def test_an_edit_survives_when_a_missing_file_is_made_again(make, stored):
    stored(folder := make().folder)
    edit(folder / "word.txt", "corrected")
    (folder / "parts/a.txt").unlink()
    (folder / "parts").rmdir()
    assert not make().skipped
    assert contents(folder) == {"word.txt": "corrected", "parts/a.txt": "one"}
    assert contents(make("b", overwrite=True).folder)["earlier-word.txt"] == "corrected"


@pytest.mark.parametrize("stored", [lambda folder: None, without_digests])
def test_overwrite_drops_only_our_own_unchanged_files(make, stored, caplog):
    stored(folder := make().folder)
    for name in ("word.txt", "parts/mine.txt", "parts/b.txt", "notes/deep.txt"):
        edit(folder / name, "mine")
    for name in ("summary.csv", "cvat.xml"):
        edit(folder / name, "ours")
        record(folder / name)
    edit(folder / "cvat.xml", "mine")
    make("b", overwrite=True)
    mine = ("earlier-word.txt", "cvat.xml", "parts/mine.txt", "parts/earlier-b.txt", "notes/deep.txt")
    assert contents(folder) == {"word.txt": "b", "parts/b.txt": "one", **dict.fromkeys(mine, "mine")}
    assert "word.txt holds your changes" in caplog.text
    edit(folder / "word.txt", "again")
    assert contents(make("c", overwrite=True).folder)["earlier-2-word.txt"] == "again"


def test_an_edit_of_an_interrupted_run_is_kept_aside(make):
    with pytest.raises(Interrupted) as stop:
        make(stop_at=2)
    edit(pickle.loads(pickle.dumps(stop.value)).run.folder / "word.txt", "mine")
    assert contents(make().folder) == {"word.txt": "a", "earlier-word.txt": "mine", "parts/a.txt": "one"}


def test_a_kill_while_a_run_is_replaced_loses_none_of_the_users_files(make, monkeypatch):
    edit((folder := make().folder) / "notes.txt", "mine")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(making, "carry_over", lambda *_: 1 / 0)
        make("b", overwrite=True)
    assert contents(make("b").folder) == {"word.txt": "b", "parts/b.txt": "one", "notes.txt": "mine"}
    assert list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("overwrite", [False, True])
def test_commands_at_the_same_time_keep_to_their_own_folders(tmp_path, overwrite):
    together = threading.Barrier(3, timeout=60)

    class Meeting(WordJob):
        def work(self, draft):
            together.wait()
            return super().work(draft)

    def run(camera):
        edit(tmp_path / camera / "clip", camera)
        return run_one(Meeting, WordOptions(tmp_path / "out", overwrite=overwrite), tmp_path / camera / "clip")

    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(run, "abc"))
    assert [contents(each.folder)["parts/a.txt"] for each in runs] == ["a", "b", "c"]
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["clip", "clip-2", "clip-3"]


def test_the_same_command_at_the_same_time_makes_one_run(make):
    with ThreadPoolExecutor(4) as pool:
        runs = list(pool.map(lambda _: make(), range(4)))
    assert sorted(run.skipped for run in runs) == [False, True, True, True]
    assert list(runs[0].folder.parent.iterdir()) == [runs[0].folder]


def test_a_folder_taken_since_the_batch_was_planned_is_left_alone(make, tmp_path):
    edit(tmp_path / "other/run", "two")
    job = WordJob(WordOptions(tmp_path / "out", overwrite=True), one_source(tmp_path / "other/run"))
    planned = make().folder
    assert making.make_run(job, planned).folder.name == "run-2"
    assert contents(planned)["parts/a.txt"] == "one"


def test_a_temporary_run_travels_with_its_files_and_then_goes(make, tmp_path):
    def temporary():
        return run_one(WordJob, WordOptions(), tmp_path / "run")

    copy = pickle.loads(pickle.dumps(temporary()))
    assert (contents(folder := copy.folder)["parts/a.txt"], copy.result.done) == ("one", 4)
    del copy
    assert not folder.exists()
    assert Path(pickle.loads(pickle.dumps(make())).folder) == tmp_path / "out/run"


def test_a_folder_that_is_no_run_is_never_replaced(make, tmp_path):
    (tmp_path / "out/run").mkdir(parents=True)
    (tmp_path / "out/run/holiday.jpg").touch()
    with pytest.raises(InputError, match="not a run"):
        make(overwrite=True)


def test_ctrl_c_keeps_what_is_done_and_the_next_run_finishes_it(make):
    with pytest.raises(Interrupted) as stop:
        make(stop_at=2)
    kept = read_run(stop.value.run.folder)
    assert (kept.info["status"], kept.result) == ("interrupted", {"done": 2})
    assert make().result == {"done": 4}


def test_ctrl_c_does_not_replace_a_finished_run(make):
    folder = make().folder
    with pytest.raises(Interrupted) as stop:
        make("b", stop_at=1, overwrite=True)
    assert [(path / "word.txt").read_text() for path in (folder, stop.value.run.folder)] == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "cause"), [("{", "damaged"), ("[]", "not keepsight's"), ('{"format_version": 9}', "newer")]
)
def test_a_bad_run_file_says_why(tmp_path, text, cause):
    (tmp_path / "run.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_run(tmp_path)


def test_a_stored_run_is_typed_and_loses_nothing(awkward):
    folder = awkward.parent / "format-1" / "run"
    run = read_run(folder)
    assert run.info == json.loads((folder / "run.json").read_text())
    assert run.result.seen[0].class_ == run.result["seen"][0]["class"]


def test_a_result_of_the_wrong_type_is_named(awkward, tmp_path):
    stored = json.loads((awkward.parent / "format-1/run/run.json").read_text())
    stored["result"]["frames"] = "many"
    (tmp_path / "run.json").write_text(json.dumps(stored))
    with pytest.raises(InputError, match=r"damaged \(frames: input should be a valid integer"):
        read_run(tmp_path)


def test_one_changed_digit_in_a_large_table_is_seen(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK", 4)
    digests = set()
    for digit in "12":
        (tmp_path / "det.txt").write_text("0" * 10 + digit + "0" * 10_000)
        digests.add(files.fingerprint(tmp_path / "det.txt"))
    assert len(digests) == 2


def test_a_copied_run_without_digests_loses_no_edit(make):
    without_digests(folder := make().folder)
    (folder / "word.txt").write_text("mine")
    for path in folder.rglob("*"):
        os.utime(path, (0, 4e9))
    assert contents(make("b", overwrite=True).folder)["earlier-word.txt"] == "mine"


def test_a_run_behind_a_link_is_replaced_where_it_lies(make, tmp_path):
    (folder := make().folder).rename(tmp_path / "archive")
    folder.symlink_to(tmp_path / "archive")
    make("b", overwrite=True)
    assert folder.is_symlink() and contents(tmp_path / "archive") == {"word.txt": "b", "parts/b.txt": "one"}
