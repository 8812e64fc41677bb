"""Freezing an evaluation before it is run, and saying afterwards what has changed since."""

from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from keepsight import limits
from keepsight.errors import InputError, already_exists
from keepsight.files import atomic_path, fingerprint, sha256
from keepsight.metrics.motion_labels import Case, read_cases
from keepsight.metrics.motion_options import LockOptions, Split
from keepsight.motion.pose_file import is_pose_file
from keepsight.motion.routines.checking import dtw
from keepsight.motion.routines.routine_file import is_routine_file
from keepsight.options import keywords
from keepsight.records import Record, to_json
from keepsight.tables.toml_file import first_problem

_MOST_FILES_LISTED = 10


class _Declared(Record, kw_only=True):
    locked: str
    split: Split
    mirror: bool
    viewed: bool


class LockStatus(_Declared, kw_only=True):
    changed: list[str]
    """Everything that differs from the lock now."""


class Lock(_Declared, kw_only=True):
    """What an evaluation depends on, as SHA-256 digests by name, and what its author declared about it."""

    format_version: Literal[1] = 1
    seed: int | None
    exclusions: str
    groups: dict[str, dict[str, str]]
    code: dict[str, str]
    settings: dict[str, str]
    model: dict[str, str]
    inputs: dict[str, str]
    labels: dict[str, str]


def lock_path(labels: Path) -> Path:
    return labels.with_suffix(".lock.json")


@keywords(LockOptions)
def lock_labels(labels: str | Path, options: LockOptions) -> Lock:
    """Write the lock, by default beside the labels, where `evaluate_motion` finds it."""
    path, cases = Path(options.out or lock_path(Path(labels))), read_cases(Path(labels))
    if path.exists() and not options.overwrite:
        raise already_exists(path)
    lock = Lock(
        locked=datetime.now(UTC).isoformat(timespec="seconds"),
        groups={case.candidate: {"performer": case.performer, "session": case.session} for case in cases},
        **{key: getattr(options, key) for key in ("split", "mirror", "viewed", "seed", "exclusions")},
        **_state(Path(labels), cases, options.mirror),
    )
    with atomic_path(path) as scratch:
        scratch.write_text(to_json(lock, indent=1) + "\n", encoding="utf-8")
    return lock


def read_lock(path: Path) -> Lock:
    if path.stat().st_size > limits.SETTINGS_BYTES:
        raise InputError(f"{path} is above the {limits.SETTINGS_BYTES >> 20} MB limit: give what `motion lock` wrote")
    try:
        return TypeAdapter(Lock).validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(
            f"{path} is not a lock of format 1 ({first_problem(error)}): run `motion lock` again"
        ) from None


def compare(lock: Lock, labels: Path, cases: list[Case], mirror: bool) -> LockStatus:
    changed = []
    for part, now in _state(labels, cases, mirror).items():
        then = lock[part]
        lines = [
            f"{part}: {name} {'is new' if name not in then else 'is gone' if name not in now else 'changed'}"
            for name in sorted({*then, *now})
            if then.get(name) != now.get(name)
        ]
        if part == "code" and len(lines) > _MOST_FILES_LISTED:
            edited = len(set(then.values()) - set(now.values()))
            lines = [f"code: this is another version of keepsight, with {edited} of {len(then)} locked files changed"]
        changed += lines
    return LockStatus(locked=lock.locked, split=lock.split, mirror=lock.mirror, viewed=lock.viewed, changed=changed)


def _state(labels: Path, cases: list[Case], mirror: bool) -> dict[str, Any]:
    """The digests, by part. The code is the whole package, so that no module can move out of the lock."""
    package = Path(__file__).parents[1]
    files = {name: labels.parent / name for case in cases for name in (case.candidate, case.reference)}
    model = {}
    if not all(is_pose_file(name) or is_routine_file(name) for name in files):
        from keepsight.motion.estimation.weights import pose_files

        model = {file.name: sha256(file) for file in pose_files(None)}
    libraries = {name: version(name) for name in ("numpy", "numba", "dtaidistance", "openvino")}
    return {
        "code": {file.relative_to(package).as_posix(): sha256(file) for file in sorted(package.rglob("*.py"))},
        "settings": {"mirror": str(mirror), "dtw_threshold": str(dtw.THRESHOLD), **libraries},
        "model": model,
        "inputs": {name: fingerprint(file) if file.is_dir() else sha256(file) for name, file in files.items()},
        "labels": {"labels": sha256(labels)},
    }
