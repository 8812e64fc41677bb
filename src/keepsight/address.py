"""The addresses of cameras and streams, which can be opened, and shown only without their secrets."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import is_dataclass
from pathlib import PurePath

from keepsight.errors import InputError

_SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https")
_MEANT_AS_URL = re.compile(
    r"""
    .*://  |  \W*[a-z]{2,}\w*[:;][/\\]  |  \W*(rtsp|rtmp|http)s?(:|//)  # a scheme, even a mistyped one
    | (?![.~]|/[^/]|[a-z]:[/\\]) (
        .*:.*@                                                          # user:password@
        | .*\?.*= | .*/.*(pass(wd|word)?|pwd|token|key|auth|secret)=    # a query or a named secret
        | ([\w.-]+:\d+ | \d+(\.\d+){3} | ([\w-]+\.){2,}[a-z]+)/         # a host and a path
    )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_URL = re.compile(
    r"(?:(?P<scheme>[a-z]+)://)?(?:[^/?#]*@)?(?P<host>(?:[\w.-]+|\[[\w:.%]+\])(?::\d{1,5})?)(?P<rest>[/?#].*)?",
    re.IGNORECASE | re.DOTALL,
)
_PLAIN_PATH = re.compile(r"(/([a-z]{0,8}|(cam|camera|ch|stream|video)\d\d?)(\.[a-z][a-z\d]{1,4})?)?")
"""A path that is one short word. Any other may be a stream key, or hold a password."""


def is_address(text: str) -> bool:
    """Whether text was meant as a URL, however badly it was typed. A path that exists is a path."""
    local = os.path.exists(text) or os.path.isdir(text.partition("/")[0])  # noqa: PTH110, PTH112 (Path's may raise)
    return bool(_MEANT_AS_URL.match(text)) and ("://" in text or not local)


def without_secrets(text: str) -> str:
    """What can be shown of a URL: its scheme, its host, and its path if that is plain. Other text stays as it is."""
    if not is_address(text):
        return text
    url = _URL.fullmatch(text)
    scheme = re.match(r"[a-zA-Z]+(?=://)", text)
    start = f"{scheme[0].lower() if scheme else '***'}://"
    if url is None or "@" in (url["rest"] or ""):  # there is no telling where a password ends
        return f"{start}***"
    path = re.split(r"[?#]", url["rest"] or "")[0]
    return start + url["host"] + (path if _PLAIN_PATH.fullmatch(path) else "/***")


class Address:
    """A camera's number or a stream's URL. Only `reveal` gives its secrets: printing and pickling leave them out."""

    def __init__(self, text: str) -> None:
        self.reveal = lambda: text
        self.camera = int(found[1]) if (found := re.fullmatch(r"(?:/dev/video)?(\d+)", text)) else None
        self.label = without_secrets(text)
        if self.camera is None:
            url = _URL.fullmatch(text)
            if not text.lower().startswith(tuple(f"{scheme}://" for scheme in _SCHEMES)):
                raise InputError(
                    f"{self.label} is no file, and no address that can be opened: "
                    f"start it with one of {'://, '.join(_SCHEMES)}://"
                )
            if url is None:
                raise InputError(
                    f"{self.label} has no valid host: write it as rtsp://USER:PASSWORD@HOST:PORT/PATH, "
                    "with %2F, %3F and %23 for any /, ? and # in the password"
                )
        if self.label != text:  # a digest tells addresses apart; it is short and slow, to be of little use in guessing
            self.label += "#" + hashlib.pbkdf2_hmac("sha256", ascii(text).encode(), b"keepsight", 100_000, 3).hex()

    @classmethod
    def of(cls, text: str) -> "Address | None":
        """The address that text stands for, or None for a path. A mistyped one is refused."""
        camera = re.fullmatch(r"/dev/video\d+", text) or (text.isdecimal() and not os.path.exists(text))  # noqa: PTH110
        return cls(text) if camera or is_address(text) else None

    @property
    def name(self) -> str:
        """A name for its runs."""
        if self.camera is not None:
            return f"camera{self.camera}"
        return re.sub(r"[^\w.]+", "-", self.label.partition("://")[2]).strip("-.")[-80:]

    def __repr__(self) -> str:
        return self.label

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (self.label,)


def refuse_addresses(arguments: Mapping[str, object], takes_streams: bool = False) -> None:
    """Refuse a URL in any of a call's arguments, or in their lists and groups of options, where none belongs."""
    allowed = ("cluster", "exclusions", *(("source", "sources", "candidates") if takes_streams else ()))
    for name, value in arguments.items():
        for item in value if isinstance(value, list | tuple) else [value]:
            if is_dataclass(item) and hasattr(item, "__dict__"):
                refuse_addresses(vars(item))
            elif isinstance(item, str | PurePath) and name not in allowed and is_address(str(item)):
                shown = without_secrets(re.sub(r"^([a-z]+):[/\\]+", r"\1://", str(item)))  # a Path drops one slash
                raise InputError(f"{shown} is an address: give a path on this computer instead, such as ./NAME")
