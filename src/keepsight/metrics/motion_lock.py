"""Freezing an evaluation before it is run, and saying afterwards what has changed since."""

from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

import keepsight
from keepsight import limits
from keepsight.errors import InputError
from keepsight.files import atomic_path, fingerprint, sha256
from keepsight.metrics.motion_labels import Case, read_cases
from keepsight.motion.pose_file import is_pose_file
from keepsight.motion.routines.checking import dtw
from keepsight.motion.routines.routine_file import is_routine_file

Split = Literal["development", "held-out"]
_CODE = (
    *("motion/*.py", "metrics/motion.py", "models/*pose*.py", "jobs/*motion*.py", "jobs/pose.py"),
    *("formats/routine.py", "formats/poses.py", "formats/motion_labels.py", "formats/table.py", "video/*.py"),
)
_FROZEN = ("code", "settings", "model", "inputs", "labels")


class Lock(BaseModel):
    """What an evaluation depends on, as SHA-256 digests by name, and what its author declared about it."""

    format_version: Literal[1] = 1
    locked: str
    split: Split
    mirror: bool
    viewed: bool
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


def lock_labels(
    labels: str | Path,
    out: str | Path | None = None,
    *,
    split: Split = "development",
    mirror: bool = False,
    viewed: bool = False,
    seed: int | None = None,
    exclusions: str = "",
    overwrite: bool = False,
) -> Lock:
    """Write the lock, by default beside the labels, where `evaluate_motion` finds it."""
    labels = Path(labels)
    path, cases = Path(out) if out else lock_path(labels), read_cases(labels)
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists: add --overwrite to lock again, or choose another --out")
    lock = Lock(
        locked=datetime.now(UTC).isoformat(timespec="seconds"),
        split=split,
        mirror=mirror,
        viewed=viewed,
        seed=seed,
        exclusions=exclusions,
        groups={case.candidate: {"performer": case.performer, "session": case.session} for case in cases},
        **_state(labels, cases, mirror),
    )
    with atomic_path(path) as scratch:
        scratch.write_text(lock.model_dump_json(indent=1) + "\n", encoding="utf-8")
    return lock


def read_lock(path: Path) -> Lock:
    if path.stat().st_size > limits.SETTINGS_BYTES:
        raise InputError(
            f"{path} is above the {limits.SETTINGS_BYTES >> 20} MB limit: give the file that `motion lock` wrote"
        )
    try:
        return Lock.model_validate_json(path.read_bytes())
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise InputError(
            f"{path} is not a lock of format 1 ({where} {problem['msg']}): run `motion lock` again"
        ) from None


def compare(lock: Lock, labels: Path, cases: list[Case], mirror: bool) -> dict[str, Any]:
    """The lock's declarations, and under `changed` everything that differs from it now."""
    now = _state(labels, cases, mirror)
    changed = [
        f"{part}: {name} {'is new' if name not in then else 'is gone' if name not in now[part] else 'changed'}"
        for part, then in ((part, getattr(lock, part)) for part in _FROZEN)
        for name in sorted({*then, *now[part]})
        if then.get(name) != now[part].get(name)
    ]
    return {**lock.model_dump(include={"locked", "split", "mirror", "viewed"}), "changed": changed}


def _state(labels: Path, cases: list[Case], mirror: bool) -> dict[str, Any]:
    package = Path(keepsight.__file__).parent
    files = {name: labels.parent / name for case in cases for name in (case.candidate, case.reference)}
    model = {}
    if not all(is_pose_file(name) or is_routine_file(name) for name in files):
        from keepsight.motion.estimation.weights import pose_files

        model = {file.name: sha256(file) for file in pose_files(None)}
    libraries = {name: version(name) for name in ("numpy", "numba", "dtaidistance", "openvino")}
    return {
        "code": {f.relative_to(package).as_posix(): sha256(f) for part in _CODE for f in sorted(package.glob(part))},
        "settings": {"mirror": str(mirror), "dtw_threshold": str(dtw.THRESHOLD), **libraries},
        "model": model,
        "inputs": {name: fingerprint(file) if file.is_dir() else sha256(file) for name, file in files.items()},
        "labels": {"labels": sha256(labels)},
    }
