"""Scoring the routine checker, and the DTW baseline, on labelled performances."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from keepsight.errors import InputError, already_exists, log
from keepsight.files import atomic_path
from keepsight.metrics.motion_labels import Case, read_cases
from keepsight.metrics.motion_lock import compare, lock_path, read_lock
from keepsight.metrics.motion_options import EvaluationOptions
from keepsight.metrics.motion_report import MotionReport, summarise
from keepsight.motion.estimation.load import collect_poses, estimate_poses
from keepsight.motion.pose_file import is_pose_file, read_poses
from keepsight.motion.poses import Poses
from keepsight.motion.routines.body import standardise
from keepsight.motion.routines.checking.check import judge, prepare
from keepsight.motion.routines.checking.dtw import check_dtw
from keepsight.motion.routines.learning.learn import learn
from keepsight.motion.routines.result import Result
from keepsight.motion.routines.routine import Routine
from keepsight.motion.routines.routine_file import is_routine_file, read_reference, read_routine
from keepsight.options import keywords
from keepsight.records import to_json
from keepsight.video.sources import one_source

STAGES = ("decode", "pose", "learn", "preprocess", "match", "dtw", "export")


@keywords(EvaluationOptions)
def evaluate_motion(labels: str | Path, options: EvaluationOptions) -> MotionReport:
    """Judge every case by both methods, and score them."""
    labels, out = Path(labels), options.out
    cases, lock = read_cases(labels), Path(options.lock or lock_path(labels))
    if out and Path(out).exists() and not options.overwrite:
        raise already_exists(out)
    frozen = read_lock(lock) if options.lock or lock.exists() else None
    mirror = frozen.mirror if frozen and options.mirror is None else options.mirror
    evaluator, judged = _Evaluator(labels.parent, mirror), []
    for case in cases:
        judged.append(evaluator.judge(case))
        if options.progress:
            options.progress("checking", len(judged), len(cases))
    with evaluator.stage("export"):
        report = summarise(cases, [ours for ours, _ in judged], [baseline for _, baseline in judged])
    seconds = {stage: round(seconds, 3) for stage, seconds in evaluator.seconds.items()}
    report = replace(report, seconds=seconds, lock=compare(frozen, labels, cases, bool(mirror)) if frozen else None)
    if out:
        with atomic_path(Path(out)) as scratch:
            scratch.write_text(to_json(report, indent=1) + "\n", encoding="utf-8")
    return report


class _Evaluator:
    """Judges cases, learning each reference once and timing each stage."""

    def __init__(self, folder: Path, mirror: bool | None) -> None:
        self.folder, self.mirror = folder, mirror
        self.seconds = dict.fromkeys(STAGES, 0.0)
        self._references: dict[str, tuple[Routine | str, Poses | None]] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Time a block, less the stages inside it."""
        began = time.perf_counter() - sum(self.seconds.values())
        try:
            yield
        finally:
            self.seconds[name] += time.perf_counter() - sum(self.seconds.values()) - began

    def judge(self, case: Case) -> tuple[Result, Result]:
        """Our result and DTW's. A case that cannot be judged is unknown, so that it stays in the denominators."""
        if case.reference not in self._references:
            self._references[case.reference] = self._reference(self.folder / case.reference)
        routine, reference = self._references[case.reference]
        try:
            poses = self._poses(self.folder / case.candidate)
        except InputError as error:
            log.warning("counted as unknown: %s", error)
            return Result("unknown", [str(error)], []), Result("unknown", [str(error)], [])
        mirror = bool(self.mirror) if isinstance(routine, str) else routine.mirror
        with self.stage("preprocess"):
            body = standardise(poses.mirrored() if mirror else poses)
        with self.stage("match"):
            ours = Result("unknown", [routine], []) if isinstance(routine, str) else judge(routine, body)
        with self.stage("dtw"):
            return ours, Result("unknown", [], []) if reference is None else check_dtw(reference, poses, mirror=mirror)

    def _reference(self, path: Path) -> tuple[Routine | str, Poses | None]:
        if is_routine_file(path):
            return prepare(read_routine(path), None, self.mirror), read_reference(path)
        poses = None
        try:
            poses = self._poses(path)
            with self.stage("learn"):
                return prepare(learn(poses), None, self.mirror), poses
        except InputError as error:
            log.warning("counted as unknown: %s", error)
            return str(error), poses

    def _poses(self, path: Path) -> Poses:
        if is_pose_file(path):
            with self.stage("decode"):
                return read_poses(path)
        with self.stage("pose"):
            reader = one_source(path).reader()
            return collect_poses(estimate_poses(self._decoded(reader.frames())), reader)

    def _decoded(self, frames: Iterator[Any]) -> Iterator[Any]:
        while True:
            with self.stage("decode"):
                frame = next(frames, None)
            if frame is None:
                return
            yield frame
