"""Turning a template into one self-contained page. Every value is escaped, and the page may fetch nothing remote."""

import base64
import hashlib
import os
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from keepsight.files import atomic_path

_TEMPLATES = Path(__file__).parent / "templates"


def write_page(path: Path, kind: str, scripts: tuple[str, ...] = ("player",), **values: Any) -> None:
    """Render the template `kind` with the shared style and the named scripts."""
    script = "\n".join(_asset(f"{name}.js") for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = _environment().get_template(f"{kind}.html")
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(template.generate(style=_asset("page.css"), script=script, script_digest=digest, **values))


def data_url(picture: bytes | None, kind: str = "jpeg") -> str | None:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}" if picture else None


def link(target: Path, folder: Path) -> str:
    """The URL of a file from a page in `folder`. It is relative, so that the two can be moved together."""
    if target.anchor != folder.anchor:
        return target.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(target, folder)).as_posix()))


def clock(seconds: float | None, tenths: bool = False) -> str:
    """A moment, as a video player shows it: 0:07, 0:07.5 or 1:02:03."""
    if seconds is None:
        return "–"
    whole, tenth = divmod(int(abs(seconds) * 10 + 0.5), 10)
    hours, minutes = divmod(whole // 60, 60)
    lead = f"{hours}:{minutes:02}" if hours else minutes
    return f"{'-' * (seconds < 0)}{lead}:{whole % 60:02}{f'.{tenth}' * tenths}"


def length(seconds: float) -> str:
    """A duration, in the units that suit it: 4.2 s, 3 min 20 s or 2 h 5 min."""
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    if round(seconds) < 3600:
        return "{} min {} s".format(*divmod(round(seconds), 60)).removesuffix(" 0 s")
    return "{} h {} min".format(*divmod(round(seconds / 60), 60)).removesuffix(" 0 min")


def _number(value: float | None, form: str = ",") -> str:
    return "–" if value is None else format(value, form)


@cache
def _asset(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each template is rendered about once, so compiling is the cost
    )
    environment.filters.update(clock=clock, length=length, number=_number, quote=quote)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
