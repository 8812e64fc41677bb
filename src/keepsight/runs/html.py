"""Turning a template into one self-contained page. Every value is escaped, and the page may fetch nothing remote."""

import base64
import hashlib
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from keepsight.clock import clock, length
from keepsight.files import atomic_path

_TEMPLATES = Path(__file__).parent / "templates"


def write_page(path: Path, template: Path, scripts: Sequence[str], **values: Any) -> None:
    """Render a template with the shared style and the named scripts. Files beside it come before shared ones."""
    environment = _environment(template.parent)
    script = "\n".join(_asset(template.parent, name) for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    values |= {"style": _asset(_TEMPLATES, "page.css"), "script": script, "script_digest": digest}
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(environment.get_template(template.name).generate(**values))


def data_url(picture: bytes | None, kind: str = "jpeg") -> str | None:
    return f"data:image/{kind};base64,{base64.b64encode(picture).decode()}" if picture else None


def link(target: Path, folder: Path) -> str:
    """The URL of a file from a page in `folder`. It is relative, so that the two can be moved together."""
    if target.anchor != folder.anchor:
        return target.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(target, folder)).as_posix()))


def _number(value: float | None, form: str = ",") -> str:
    return "–" if value is None else format(value, form)


@cache
def _asset(folder: Path, name: str) -> str:
    return ((folder if (folder / name).exists() else _TEMPLATES) / name).read_text(encoding="utf-8")


@cache
def _environment(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, _TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # each template is rendered about once, so compiling is the cost
    )
    environment.filters.update(clock=clock, length=length, number=_number, quote=quote)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment
