import json
import signal

import pytest

from keepsight.errors import InputError
from keepsight.records import Record
from keepsight.runs.interrupt import Interrupted
from keepsight.runs.job import Job
from keepsight.runs.options import RunOptions
from keepsight.runs.run import read_run
from keepsight.runs.runner import run_one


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
