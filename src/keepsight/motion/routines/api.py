"""Learning a routine from a recording, and checking a recording against one."""

import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from keepsight.clock import clock
from keepsight.errors import InputError, already_exists
from keepsight.motion.estimation.load import poses_of
from keepsight.motion.pose_file import write_poses
from keepsight.motion.poses import Poses
from keepsight.motion.routines import routine_file
from keepsight.motion.routines.body import standardise
from keepsight.motion.routines.checking.check import check, prepare
from keepsight.motion.routines.checking.dtw import check_dtw
from keepsight.motion.routines.checking.gaps import find_gaps
from keepsight.motion.routines.learning.learn import learn
from keepsight.motion.routines.options import LearnOptions, MatchOptions, TrimOptions
from keepsight.motion.routines.result import Result
from keepsight.motion.routines.routine import Routine
from keepsight.motion.routines.routine_file import is_routine_file, picture_path, poses_path
from keepsight.options import keywords
from keepsight.video.sources import Given, Source, one_source


class Matcher:
    """A routine with a caller's options applied, and the method that matches performances to it."""

    def __init__(self, routine: Routine | str | Path, options: MatchOptions) -> None:
        self.path, self.method = None if isinstance(routine, Routine) else Path(routine), options.method
        if self.method == "dtw" and not (self.path and poses_path(self.path).is_file()):
            raise InputError("--method dtw needs the .poses.csv that `motion learn` writes beside the routine's file")
        whole = routine if isinstance(routine, Routine) else routine_file.read_routine(routine)
        self.routine = prepare(whole, options.joints, options.mirror)

    @cached_property
    def reference(self) -> Poses | None:
        return routine_file.read_reference(self.path) if self.path else None

    def match(self, poses: Poses, label: str) -> Result:
        reference, routine = self.reference if self.method == "dtw" else None, self.routine
        result = check(routine, poses) if reference is None else check_dtw(reference, poses, mirror=routine.mirror)
        if reference is not None and result.verdict == "fail" and len(gaps := find_gaps(standardise(poses))):
            doubt = f"{result.reasons[0]}, but nothing was seen from {clock(gaps[0, 0])} to {clock(gaps[0, 1])}"
            result = replace(result, verdict="unknown", reasons=[doubt])
        return replace(result, candidate=label, coverage=routine.coverage)


@keywords(LearnOptions)
def learn_routine(reference: Poses | str | Path, options: LearnOptions) -> Routine:
    """Learn a routine from a video, a pose file or poses.

    With `out`, it is written there, with NAME.png (its steps) and NAME.poses.csv (the reference) beside it.
    """
    path, source = Path(options.out) if options.out else None, None if isinstance(reference, Poses) else Path(reference)
    if path:
        _check_free(path, source, options.overwrite)
    poses = chosen_poses(reference, options)
    try:
        routine = learn(poses, named.stem if (named := path or source) else "routine")
    except InputError as error:
        raise InputError(f"{source}: {error}" if source else str(error)) from None
    link = Path(os.path.relpath(source.resolve(), path.resolve().parent)).as_posix() if source and path else ""
    routine = routine.changed(mirror=options.mirror, reference=link)
    if path:
        from keepsight.motion.routines.picture import draw_steps

        if not (source and source.resolve() == poses_path(path).resolve()):
            write_poses(poses_path(path), poses)
        draw_steps(picture_path(path), routine)
        routine_file.write_routine(path, routine)
    return routine


@keywords(MatchOptions)
def check_routine(routine: Routine | str | Path, candidate: Poses | Source | Given, options: MatchOptions) -> Result:
    """Check a video, a pose file or poses against a routine or its file. Nothing is written."""
    label = "" if isinstance(candidate, Poses) else getattr(candidate, "label", str(candidate))
    return Matcher(routine, options).match(chosen_poses(candidate, options), label)


def chosen_poses(given: Poses | Source | Given, options: TrimOptions) -> Poses:
    if isinstance(given, Poses):
        options.allow_only(source="poses that are loaded already")
    return trimmed(given if isinstance(given, Poses) else poses_of(one_source(given), options), options)


def trimmed(poses: Poses, options: TrimOptions) -> Poses:
    first, last = options.interval
    part = poses[~((poses.times < first) | (poses.times > last))]
    if len(poses) and not len(part):
        span = f"{poses.times[0]:g} s to {poses.times[-1]:g} s"
        raise InputError(f"--start and --end leave no frames: choose a part of the recording's {span}")
    return part


def _check_free(path: Path, source: Path | None, overwrite: bool) -> None:
    if path.is_dir() or (path.suffix and not is_routine_file(path)):
        raise InputError(f"--out is {path}: name the routine's file, such as {path.stem or 'routine'}.toml")
    for file in (path, picture_path(path), poses_path(path)):
        if file.exists() and not overwrite and not (source and source.resolve() == file.resolve()):
            raise already_exists(file)
