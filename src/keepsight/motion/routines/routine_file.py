"""Routine files: commented TOML that a person can edit, with the reference's poses in a file beside it."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, model_validator

from keepsight.errors import InputError
from keepsight.files import atomic_path
from keepsight.motion.pose_file import read_own_poses
from keepsight.motion.poses import Poses
from keepsight.motion.routines.routine import MAX_STEPS, Routine, Step
from keepsight.options import python_errors
from keepsight.tables.toml_file import read_toml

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
    "leeway": "how far it may stray, or overshoot, between reaching the target and leaving it",
    "start": "",
    "target": "",
    "end": "where to return to; without it the step ends at the target",
    "posture": "the other joints, judged loosely and only if seen",
    "loop": "which way round the leading joint goes in the picture; the other way fails",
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
    return read_own_poses(poses_path(path)) if poses_path(path).is_file() else None


def write_routine(path: str | Path, routine: Routine) -> None:
    """Write a routine, atomically. Each setting is explained where it first appears."""
    import tomlkit

    def fill(table: Any, source: Routine | Step, comments: dict[str, str], explained: set[str]) -> None:
        for key, comment in comments.items():
            value = getattr(source, key)
            if value is None or value in ([], {}, ""):
                continue
            item: Any = tomlkit.inline_table() if isinstance(value, dict) else tomlkit.item(value)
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


def _read_step(table: Any, validate: ValidatorFunctionWrapHandler) -> Step:
    """A step as it is written, with the two settings that follow from its positions."""
    table = _lower(table)
    side, direction = (str(table.pop(key, "")).strip().lower() for key in ("side", "direction"))
    step = validate(table)
    if direction and direction != step.direction:
        raise ValueError(
            f"direction is {direction!r}, but from start to target the step goes {step.direction}: "
            "change the positions as well, or delete direction"
        )
    if {side, step.side} == {"left", "right"}:
        return step.mirrored()
    if side and side != step.side:
        raise ValueError(f"side is {side!r}, but its joints make it {step.side!r}: change one or the other")
    return step


class _RoutineFile(Routine):
    format_version: Literal[1]
    steps: list[Annotated[Step, WrapValidator(_read_step)]] = Field(min_length=1, max_length=MAX_STEPS)

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, table: Any) -> dict[str, Any]:
        return _lower(table)


def _lower(table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError("each step begins with a line [[steps]]")
    words = ("coverage", "loop")
    return {key.lower(): str(value).strip().lower() if key.lower() in words else value for key, value in table.items()}


@python_errors
def read_routine(path: str | Path) -> Routine:
    """Read a routine, or say which setting of which step is wrong."""
    path = Path(path)
    if not path.is_file() or (path.suffix and not is_routine_file(path)):
        raise InputError(f"{path} is not a routine's .toml file: make one with `keepsight motion learn REFERENCE`")
    written = read_toml(path, _RoutineFile, FORMAT_VERSION)
    return Routine(**{field: getattr(written, field) for field in Routine.model_fields})
