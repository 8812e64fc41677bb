import signal

import pytest

from keepsight.errors import InputError
from keepsight.runs.interrupt import Interrupted
from keepsight.runs.run import read_run
from keepsight.runs.runner import make_run


@pytest.fixture
def make(tmp_path):
    (tmp_path / "input").write_text("one")

    def make(word="a", stop_at=None, **options):
        def work(draft):
            for done in draft.each(range(5), "counting"):
                if done == stop_at:
                    signal.raise_signal(signal.SIGINT)
            (draft.folder / "word.txt").write_text(word)
            if word == "fails":
                raise InputError("no good")
            return {"done": done}

        return make_run(tmp_path / "out/run", "test", {"source": tmp_path / "input"}, {"word": word}, work, **options)

    return make


def test_the_same_run_is_skipped_and_another_needs_overwrite(make, tmp_path):
    assert not make().skipped
    assert make().skipped
    with pytest.raises(InputError, match=r"another word.*--overwrite"):
        make("b")
    (tmp_path / "input").write_text("two")
    with pytest.raises(InputError, match="another source file"):
        make()
    assert (make("b", overwrite=True).folder / "word.txt").read_text() == "b"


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
