"""Learning a routine from a recording, and checking a recording against one."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepsight.errors import InputError, already_exists, unknown_choice
from keepsight.motion.estimation.load import load_poses
from keepsight.motion.pose_file import write_poses
from keepsight.motion.poses import Poses
from keepsight.motion.routines.checking.check import check, prepare
from keepsight.motion.routines.checking.dtw import check_dtw
from keepsight.motion.routines.result import Result
from keepsight.motion.routines.routine import Routine
from keepsight.motion.routines.routine_file import (
    is_routine_file,
    picture_path,
    poses_path,
    read_reference,
    read_routine,
    write_routine,
)
from keepsight.runs.options import Progress

if TYPE_CHECKING:
    from keepsight.video.sources import Source

METHODS = ("steps", "dtw")


@dataclass(frozen=True)
class Clip:
    """The part of a recording to use, in seconds on its own clock."""

    start: float | None = None
    end: float | None = None

    def of(self, poses: Poses) -> Poses:
        if self.start is None and self.end is None:
            return poses
        first, last = -math.inf if self.start is None else self.start, math.inf if self.end is None else self.end
        part = poses[(poses.times >= first) & (poses.times <= last)]
        if len(poses) and not len(part):
            span = f"{poses.times[0]:g} s to {poses.times[-1]:g} s"
            raise InputError(f"--start and --end leave no frames: choose a part of the recording's {span}")
        return part


@dataclass(frozen=True)
class Examiner:
    """A routine, with its file if it has one, and the method that judges performances of it."""

    routine: Routine
    path: Path | None = None
    method: str = "steps"

    @classmethod
    def of(
        cls,
        routine: Routine | str | Path,
        method: str = "steps",
        mirror: bool | None = None,
        joints: list[str] | None = None,
    ) -> "Examiner":
        if method not in METHODS:
            raise unknown_choice("method", method, METHODS)
        path = None if isinstance(routine, Routine) else Path(routine)
        if method == "dtw" and not (path and poses_path(path).is_file()):
            raise InputError("--method dtw needs the .poses.csv that `motion learn` writes beside the routine's file")
        return cls(
            prepare(routine if isinstance(routine, Routine) else read_routine(routine), joints, mirror), path, method
        )

    def reference(self) -> Poses | None:
        return read_reference(self.path) if self.path else None

    def judge(self, poses: Poses, label: str = "") -> Result:
        reference = self.reference() if self.method == "dtw" else None
        mirror = self.routine.mirror
        result = check(self.routine, poses) if reference is None else check_dtw(reference, poses, mirror=mirror)
        result.candidate, result.coverage = label, self.routine.coverage
        return result


def learn_routine(
    reference: Poses | str | Path,
    out: str | Path | None = None,
    *,
    start: float | None = None,
    end: float | None = None,
    mirror: bool = False,
    overwrite: bool = False,
    progress: Progress | None = None,
    **who: Any,
) -> Routine:
    """Learn a routine from a video, a pose file or poses.

    With `out`, it is written there, with NAME.png (its steps) and NAME.poses.csv (the reference) beside it.
    `who` chooses the person in a video, as in `load_poses`.
    """
    from keepsight.motion.routines.learning.learn import learn

    path, source = Path(out) if out else None, None if isinstance(reference, Poses) else Path(reference)
    if path:
        _check_free(path, source, overwrite)
    poses = reference if isinstance(reference, Poses) else load_poses(reference, progress=progress, **who)
    poses = Clip(start, end).of(poses)
    try:
        routine = learn(poses, named.stem if (named := path or source) else "routine")
    except InputError as error:
        raise InputError(f"{source}: {error}" if source else str(error)) from None
    link = Path(os.path.relpath(source.resolve(), path.resolve().parent)).as_posix() if source and path else ""
    routine = routine.changed(mirror=mirror, reference=link)
    if path:
        from keepsight.motion.routines.picture import draw_steps

        if not (source and source.resolve() == poses_path(path).resolve()):
            write_poses(poses_path(path), poses)
        draw_steps(picture_path(path), routine)
        write_routine(path, routine)
    return routine


def check_routine(
    routine: Routine | str | Path,
    candidate: "Poses | Source | str | Path",
    *,
    method: str = "steps",
    mirror: bool | None = None,
    joints: list[str] | None = None,
    start: float | None = None,
    end: float | None = None,
    progress: Progress | None = None,
    **who: Any,
) -> Result:
    """Check a video, a pose file or poses against a routine or its file. Nothing is written.

    `mirror` overrides the routine's rule, and `joints` restricts the check to those joints and their steps.
    """
    examiner = Examiner.of(routine, method, mirror, joints)
    if isinstance(candidate, Poses):
        return examiner.judge(Clip(start, end).of(candidate))
    poses = load_poses(candidate, progress=progress, **who)
    return examiner.judge(Clip(start, end).of(poses), getattr(candidate, "label", str(candidate)))


def _check_free(path: Path, source: Path | None, overwrite: bool) -> None:
    if path.is_dir() or (path.suffix and not is_routine_file(path)):
        raise InputError(f"--out is {path}: name the routine's file, such as {path.stem or 'routine'}.toml")
    for file in (path, picture_path(path), poses_path(path)):
        if file.exists() and not overwrite and not (source and source.resolve() == file.resolve()):
            raise already_exists(file)
