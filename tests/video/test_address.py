import inspect
import pickle
import string
import traceback
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import keepsight as ks
from keepsight.address import Address, is_address, refuse_addresses, without_secrets
from keepsight.errors import InputError
from keepsight.tracking.options import TrackOptions
from keepsight.video.sources import find_sources

SCHEMES = ["rtsp://", "HTTPS://", "rtmp://", "rtps://", "rtsp:/", "rtsp//", "rtsp:", "://", " rtsp://", "rtsp:\\\\", ""]
PLACES = [
    "bob:{}@camera.test:554/live",
    "camera.test/user=bob&pass={}",
    "camera.test/user=bob_password={}_channel=1.sdp",
    "camera.test/video.cgi?user=bob@home&pwd={}",
    "camera.test:1935/live/{}",
    "[::1]:7441/{}?key=1",
    "10.0.0.1/bob/{}/1.ts",
]
MISTYPED = "rtps://bob:hunter2@camera.test/a"


def everything_shown(text):
    try:
        (source,) = find_sources([text])
    except InputError as error:
        return "".join(traceback.format_exception(error))
    return f"{source} {source.name} {source.label} {source.address!r} {vars(source.address)} {pickle.dumps(source)}"


@pytest.mark.parametrize("place", PLACES)
@given(st.sampled_from(SCHEMES), st.text(st.sampled_from(string.punctuation + " \né1") | st.characters(), max_size=4))
def test_no_secret_is_shown(place, scheme, odd):
    text = scheme + place.format(f"Hun7{odd}Ter2")
    shown = without_secrets(text) + everything_shown(text)
    assert not any(part in shown for part in ("Hun7", "Ter2", "bob"))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("rtsp://admin:p@ss word@camera.test:554/live", "rtsp://camera.test:554/live"),
        ("http://camera.test/video.cgi?pwd=x", "http://camera.test/video.cgi"),
        ("rtmp://camera.test/live/key", "rtmp://camera.test/***"),
        ("rtsp://admin:a/b@camera.test/live", "rtsp://***"),
    ],
)
def test_what_is_left_says_which_camera_if_it_can(text, shown):
    assert without_secrets(text) == shown


def test_addresses_that_differ_in_what_is_hidden_get_different_names():
    texts = [f"rtsp://{place.format(secret)}" for place in PLACES for secret in ("Key1", "Key2")]
    sources = find_sources(texts + texts[:1])
    assert len({source.name for source in sources}) == len({source.label for source in sources}) == len(texts)
    assert Address("rtsp://camera.test:554/yard").name == "camera.test-554-yard"
    assert Address("/dev/video2").name == Address("2").name == "camera2"


@pytest.mark.parametrize(
    "text",
    [
        *("clip.mp4", "C:/me@home/a.mp4", r"C:\me@home\a.mp4", "./10:00@home", "/data/10:00@home", "v1.2.3/run"),
        *("me@home/a.mp4", "owner/model", "1,2,3,4@0:03", "keys=0,0,10,10", "bypass=0,0,5,5", "100px=1m", "why?.mp4"),
    ],
)
def test_paths_and_values_are_no_addresses(text):
    assert not is_address(text)


def test_a_file_that_exists_is_no_address(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a:b@c.mp4").touch()
    assert not is_address("a:b@c.mp4")


@pytest.mark.parametrize(
    "arguments",
    [
        ["track", MISTYPED],
        ["track", "rtsp:/bob:hunter2@camera.test/a"],
        ["track", "bob:hunter2@camera.test/a"],
        ["track", "a.mp4", "--out", MISTYPED],
        ["track", "a.mp4", f"--detections={MISTYPED}"],
        ["track", "a.mp4", "--individuals", MISTYPED],
        ["gallery", MISTYPED],
        ["gallery", "add", "a.gallery", MISTYPED],
        ["gallery", "identify", "a.gallery", MISTYPED],
        ["summary", MISTYPED],
        ["summary", "a", "rtps://bob:hunter2 'x\\@camera.test/a"],
    ],
)
def test_commands_refuse_an_address_without_its_secret(cli, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    ended = cli(*arguments)
    assert (ended.status, ended.err.count("\n")) == (2, 1)
    assert "hunter2" not in ended.err + ended.out
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("value", [MISTYPED, Path(MISTYPED), ["a.jpg", MISTYPED], TrackOptions(out=MISTYPED)])
def test_an_address_is_refused_where_only_a_path_will_do(value):
    refuse_addresses({"source": MISTYPED, "photos": ["a.jpg"]}, takes_streams=True)
    with pytest.raises(InputError, match=r"^rtps://camera\.test/a is an address"):
        refuse_addresses({"photos": value}, takes_streams=True)


@pytest.mark.parametrize("name", [name for name in ks.__all__ if name.islower() and name != "revise"] + ["Gallery"])
def test_no_public_function_shows_a_password(name, caplog, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    function = getattr(ks, name)
    parameters = inspect.signature(function).parameters.values()
    needed = [each for each in parameters if each.default is each.empty and each.kind < each.KEYWORD_ONLY]
    with pytest.raises(InputError) as raised:
        result = function(*[MISTYPED] * len(needed))
        list(result.list() if name == "Gallery" else result)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value)) + caplog.text
