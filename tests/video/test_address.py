import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.video.address import live_name, without_secrets


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126), max_size=8))
def test_no_password_is_shown(extra):
    address = f"rtsp://admin:hun{extra}ter2@camera.test:554/live"
    assert without_secrets(address) == "rtsp://camera.test:554/live"
    assert live_name(address) == "camera.test-554-live"


@pytest.mark.parametrize(
    "text",
    [
        "http://camera.test/video.cgi?user=admin&pwd=hunter2",
        "rtsp://camera.test/user=admin_password=hunter2_channel=1.sdp",
        "Unknown option: 'rtsp://admin:hunter2@camera.test/a'. See --help.",
    ],
)
def test_other_places_of_passwords(text):
    assert "hunter2" not in without_secrets(text)
    assert "camera.test" in without_secrets(text)


def test_the_rest_of_a_message_stays():
    assert without_secrets("rtsp://camera.test/a cannot be opened: ask me@home", message=True).endswith("me@home")
