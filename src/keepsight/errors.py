"""The errors that a user can cause. Each is one line that names the cause and the fix."""

import difflib
import importlib
import logging
from collections.abc import Iterable
from types import ModuleType

log = logging.getLogger("keepsight")
"""For progress and warnings. The command prints them on standard error."""


class KeepsightError(Exception):
    """Something that the user can put right. The command prints it without a traceback."""

    with_flags: str | None = None
    """The message as the command gives it, if this one was respelt with Python's arguments."""


class InputError(KeepsightError, ValueError):
    """A file, an argument or an array that cannot be used."""


class SetupError(KeepsightError, RuntimeError):
    """A model or an optional package is missing."""


def unknown_choice(kind: str, given: str, valid: Iterable[str]) -> InputError:
    """An error that lists the valid choices, or the nearest ones if there are many."""
    choices = list(valid)
    if len(choices) <= 12:
        return InputError(f"unknown {kind} {given!r}: choose from {', '.join(choices)}")
    nearest = difflib.get_close_matches(given.lower(), choices, n=4, cutoff=0)
    return InputError(f"unknown {kind} {given!r}: the nearest are {', '.join(nearest)}")


def already_exists(path: object, flag: str = "--out") -> InputError:
    """The refusal to replace an earlier result unasked. `flag` is the option that chose the path."""
    return InputError(f"{path} exists: add --overwrite to replace it, or choose another {flag}")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that comes with one of the package's extras, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise SetupError(
            f"this needs the '{extra}' extra ({error}): run pip install '.[{extra}]' in the keepsight checkout"
        ) from error


def one_line(error: BaseException) -> str:
    """The one line to show for a user's error or a failed file operation."""
    if isinstance(error, OSError) and error.strerror:
        where = f"{error.filename}: " if error.filename else ""
        fix = "free some space or choose another --out" if "space" in error.strerror else "check the path"
        return f"{where}{error.strerror}; {fix}"
    return " ".join((getattr(error, "with_flags", None) or str(error)).split())
