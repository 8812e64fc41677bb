"""Routine files: commented TOML that a person can edit, with the reference's poses in a file beside it."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from keepsight import limits
from keepsight.errors import InputError
from keepsight.files import atomic_path
from keepsight.formats.poses import read_poses
from keepsight.motion.poses import Poses
from keepsight.motion.routine import Routine, Step

FORMAT_VERSION = 1

_TITLE = (
    "A keepsight routine. Edit it freely: rename, reorder, copy or delete steps, and change any limit.",
    "A position is [x, y] in arm lengths (a leg is 1.5), with x to the right of the picture and y up.",
    "Elbows and wrists are measured from their shoulder; knees, ankles and shoulders from their hip.",
)
_RULES = {
    "name": "",
    "coverage": '"partial" if the reference shows only part of the body',
    "max_pause": "seconds; waiting before the first step and after the last is free",
    "extra_repetitions": "whether a step may be done more often than it is listed",
    "mirror": "true: move as the reference's mirror image. The unmirrored routine then fails",
    "view": "the shoulders' width in the picture; delete it to judge from any camera angle",
    "reference": "what it was learnt from, for the side-by-side video",
    "notes": "",
}
_STEP = {
    "name": "",
    "joints": "the active joints, which must be seen",
    "side": "change left to right, or back, to move the step to the other side",
    "direction": "where the leading joint goes in the picture, from start to target",
    "hold": "the least seconds to stay at the target",
    "tempo": "the slowest and fastest, as multiples of the reference's speed",
    "reach": "the least share of the way from start to target",
    "tolerance": "how far a joint may be from its target",
    "start": "",
    "target": "",
    "end": "where to return to; without it the step ends at the target",
    "posture": "the other joints, judged loosely and only if seen",
    "path": "the leading joint's loop, which may not be drawn backwards",
    "seconds": "how long the reference takes",
    "still": "its longest standstill in that time",
    "wait": "its seconds since the step before",
    "at": "when it begins in the reference",
}


def is_routine_file(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".toml"


def poses_path(path: Path) -> Path:
    return path.with_suffix(".poses.csv")


def picture_path(path: Path) -> Path:
    return path.with_suffix(".png")


def read_reference(path: Path) -> Poses | None:
    """The reference's poses, if they are still beside the routine."""
    return read_poses(poses_path(path)) if poses_path(path).is_file() else None


def write_routine(path: str | Path, routine: Routine) -> None:
    """Write a routine, atomically. Each setting is explained where it first appears."""
    import tomlkit

    def fill(table: Any, source: Routine | Step, comments: dict[str, str], explained: set[str]) -> None:
        for key, comment in comments.items():
            value = getattr(source, key)
            if value is None or value in ([], {}, ""):
                continue
            item = tomlkit.inline_table() if isinstance(value, dict) else tomlkit.item(value)
            if isinstance(value, dict):
                item.update(value)
            if comment and key not in explained:
                table.add(tomlkit.comment(f"{key}: {comment}"))
            table.add(key, item.multiline(True) if key == "notes" else item)
            explained.add(key)

    document, steps = tomlkit.document(), tomlkit.aot()
    explained: set[str] = set()
    for line in _TITLE:
        document.add(tomlkit.comment(line))
    document.add(tomlkit.nl()).add("format_version", tomlkit.item(FORMAT_VERSION))
    fill(document, routine, _RULES, explained)
    for step in routine.steps:
        steps.append(table := tomlkit.table())
        fill(table, step, _STEP, explained)
    document.add("steps", steps)
    with atomic_path(Path(path)) as scratch:
        scratch.write_text(tomlkit.dumps(document), encoding="utf-8", errors="replace")


def read_routine(path: str | Path) -> Routine:
    """Read a routine, or say which setting of which step is wrong."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such routine; make one with `keepsight motion learn VIDEO --out {path.name}`")
    if path.stat().st_size > limits.SETTINGS_BYTES:
        raise InputError(f"{path} is above the {limits.SETTINGS_BYTES >> 20} MB limit: give a routine's .toml file")
    try:
        data = _lower(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (ValueError, RecursionError) as error:
        fix = "correct it, and save it as UTF-8" if is_routine_file(path) else "give the file that `motion learn` wrote"
        raise InputError(f"{path} is not a routine in TOML ({error}): {fix}") from None
    version = data.pop("format_version", None)
    if version != FORMAT_VERSION:
        newer = isinstance(version, int) and version > FORMAT_VERSION
        fix = "upgrade keepsight to open it" if newer else f"a routine begins with format_version = {FORMAT_VERSION}"
        raise InputError(f"{path} has {'no format_version' if version is None else f'format {version!r}'}: {fix}")
    tables = data.get("steps")
    if not (isinstance(tables, list) and tables and all(isinstance(table, dict) for table in tables)):
        raise InputError(f"{path} has no steps: each begins with a line [[steps]]")
    data["steps"] = [_step(_lower(table), f"{path}, step {number}") for number, table in enumerate(tables, 1)]
    try:
        return Routine.model_validate(data)
    except ValidationError as error:
        raise _explain(error, str(path), _RULES) from None


def _lower(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in table.items()}


def _step(table: dict[str, Any], where: str) -> Step:
    side, direction = (str(table.pop(key, "")).strip().lower() for key in ("side", "direction"))
    try:
        step = Step.model_validate(table)
    except ValidationError as error:
        raise _explain(error, where, _STEP) from None
    if direction and direction != step.direction:
        raise InputError(
            f"{where}: direction is {direction!r}, but from start to target the {step.lead} goes {step.direction}: "
            "change the positions as well, or delete direction"
        )
    if {side, step.side} == {"left", "right"}:
        return step.mirrored()
    if side and side != step.side:
        raise InputError(f"{where}: side is {side!r}, but its joints make it {step.side!r}: change one or the other")
    return step


def _explain(error: ValidationError, where: str, known: dict[str, str]) -> InputError:
    problem = error.errors()[0]
    key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
    if problem["type"] == "extra_forbidden":
        return InputError(f"{where}: there is no setting {key!r}; choose from {', '.join(known)}")
    return InputError(f"{where}: {key}{key and ': '}{problem['msg'].removeprefix('Value error, ')}")
