"""Options are declared once, for the command and for Python; results are typed, and are still dicts."""

import inspect
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest

import keepsight as ks
from keepsight.errors import one_line
from keepsight.options import in_python
from keepsight.records import Record, optional
from keepsight.spool import Spool
from keepsight.types import ROW, Names


def test_keywords_are_in_the_signature_in_the_released_order():
    assert list(inspect.signature(ks.follow).parameters)[:3] == ["source", "box", "out"]
    parameters = inspect.signature(ks.track).parameters
    assert list(parameters)[:2] == ["source", "out"]
    assert parameters["detect_every"].kind == inspect.Parameter.KEYWORD_ONLY


def test_a_type_checker_sees_the_keywords(tmp_path):
    api = pytest.importorskip("mypy.api")
    program = (
        "import keepsight as ks\nframes: int = ks.track('a', online=True).result.frames\nks.track('a', onlin=True)"
    )
    report = api.run(["--config-file=", f"--cache-dir={tmp_path}", "--follow-imports=silent", "-c", program])[0]
    assert report.count("error:") == 1 and '3: error: Unexpected keyword argument "onlin"' in report


@pytest.mark.parametrize("function", [ks.track, ks.stream, ks.track_many, ks.follow, ks.draw_flow])
def test_a_typo_gets_our_error(function):
    with pytest.raises(ks.InputError, match=rf"unknown argument of {function.__name__} 'overwrit'"):
        function("clip.mp4", overwrit=True)


def test_a_wrong_choice_is_refused():
    with pytest.raises(ks.InputError, match="unknown tracker 'deep': choose from auto, sort"):
        ks.track("clip.mp4", tracker="deep")


@pytest.mark.parametrize("given", [{"fps": "30"}, {"individuals": [2]}, {"source": None}, {"source": np.zeros((9, 9))}])
def test_a_value_of_the_wrong_type_gets_our_error(given):
    with pytest.raises(ks.InputError, match=rf"{next(iter(given))} (must be a number|is a path)"):
        ks.track(**{"source": "clip.mp4", **given})


def test_each_front_hears_its_own_spelling(cli):
    with pytest.raises(ks.InputError, match=r"^detect_every must be") as raised:
        ks.track("clip.mp4", detect_every=-1)
    assert one_line(pickle.loads(pickle.dumps(raised.value))).startswith("--detect-every must be")
    assert "error: --detect-every must be" in cli("track", "clip.mp4", "--detect-every=-1").err


def test_errors_are_respelt_in_generators_and_batches(tmp_path):
    with pytest.raises(ks.InputError, match=r"^individuals needs hindsight.* without online=True"):
        next(ks.stream("clip.mp4", individuals=2))
    (tmp_path / "clip").mkdir()
    for path in (tmp_path / "clip/mine.txt", tmp_path / "clip.mp4"):
        path.touch()
    assert ks.track_many(tmp_path / "clip.mp4", tmp_path)[0].error.endswith("choose another out")


@pytest.mark.parametrize(
    ("message", "respelt"),
    [
        (
            "add --overwrite to replace it, or choose another --out",
            "add overwrite=True to replace it, or choose another out",
        ),
        ("leave it out with --detector motion", 'leave it out with detector="motion"'),
        ("add --gallery FILE, or --no-video.", "add gallery=FILE, or video=False."),
        ("run `keepsight gallery add --out x`", None),
        ("a--out/b --out.mp4 --unheard-of is missing", None),
    ],
)
def test_only_flags_are_respelt(message, respelt):
    assert in_python(message, ks.track) == (respelt or message)


@pytest.mark.parametrize(
    "command", ["", "track", "follow", "flow", "pose", "arm", "summary", "motion check", "gallery add", "eval mot"]
)
def test_help_loads_nothing_heavy(command):
    program = f"import sys, keepsight.cli.app as a; a.main({[*command.split(), '--help']}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "av", "cv2", "pydantic"} & set(loaded)


class Animal(Record):
    class_: str
    weight: float | None
    name: str | None = optional()


def test_a_record_is_the_dict_of_its_fields():
    cat = Animal("cat", None)
    assert cat == json.loads(json.dumps(cat)) == {"class": "cat", "weight": None}
    assert type(Animal("cat", np.nan, name="Tom").to_dict()) is dict
    assert Animal("cat", np.nan, name="Tom").to_dict() == {"class": "cat", "weight": None, "name": "Tom"}
    copy = pickle.loads(pickle.dumps(cat))
    assert (copy.class_, copy["class"]) == ("cat", "cat")


def test_an_unknown_rows_name_is_none_and_not_the_last_individual():
    names = Names(["Ada", "Bo"])
    assert [names[index] for index in np.array([0, 1, -1], np.int32)] == ["Ada", "Bo", None]
    assert names == names[:] == ["Ada", "Bo"]


def test_a_spool_gives_back_its_rows_in_whole_frames(tmp_path):
    rows, spool = np.zeros(100_000, ROW), Spool(tmp_path)
    rows["frame"], rows["id"] = np.arange(len(rows)) // 7, np.arange(len(rows))
    places = [spool.append(part) for part in np.array_split(rows, 9)]
    assert np.array_equal(spool[places[3]], np.array_split(rows, 9)[3])
    chunks = list(spool.chunks())
    assert len(chunks) > 1 and all(len(chunk) % 7 == 0 for chunk in chunks[:-1])
    assert np.array_equal(np.concatenate(chunks)["id"], rows["id"])
