"""The addresses of cameras and streams, and how to show them without their secrets."""

import re
from pathlib import Path

_URL = re.compile(r"(rtsps?|https?|rtmps?)://", re.IGNORECASE)
_SECRETS = re.compile(r"(?<=://)\S*@|(?<=\?)\S+|(?:(?<=password=)|(?<=passwd=)|(?<=pwd=))\S+", re.IGNORECASE)


def is_camera(given: str) -> bool:
    return bool(re.fullmatch(r"/dev/video\d+", given)) or (given.isdecimal() and not Path(given).exists())


def is_live(given: str) -> bool:
    return is_camera(given) or bool(_URL.match(given))


def without_secrets(text: str, message: bool = False) -> str:
    """A URL, or a `message` that may quote one, without the user, password or query, where credentials go."""
    if "://" not in text:
        return text
    if not message:
        text = text.replace(" ", "%20")  # a password may have spaces
    return _SECRETS.sub(lambda found: "" if found[0].endswith("@") else "***", text)


def live_name(address: str) -> str:
    """A folder name for a camera or stream."""
    if is_camera(address):
        return "camera" + address.removeprefix("/dev/video")
    return re.sub(r"[^\w.]+", "-", without_secrets(address).partition("://")[2]).strip("-.")[:80] or "stream"
