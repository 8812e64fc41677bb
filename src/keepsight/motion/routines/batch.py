"""Turning `motion check`'s candidates into checks to run, in their order. Pose files alone load no video library."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from keepsight.motion.estimation.load import PoseOptions, load_poses
from keepsight.motion.pose_file import is_pose_file
from keepsight.motion.routines.checking_api import Clip, Examiner
from keepsight.runs.options import Progress

Check = tuple[str, Callable[[Progress | None], dict[str, Any]]]
"""A candidate's label, and the function that gives its result."""


def plan_checks(
    examiner: Examiner,
    candidates: list[str],
    options: PoseOptions,
    clip: Clip,
    out: Path | None,
    watch: dict[str, Any],
    video: bool,
    overwrite: bool,
) -> list[Check]:
    """A check for each candidate, or for each recording in a folder. Files get a run folder only under an `out`."""

    def plain(label: str, progress: Progress | None) -> dict[str, Any]:
        return examiner.judge(clip.of(load_poses(label, progress=progress, **vars(options))), label).as_dict()

    watched = any(value not in (None, False) for value in watch.values()) or watch["duration"] == 0
    if not out and not watched and all(map(is_pose_file, candidates)):
        return [(label, partial(plain, label)) for label in candidates]
    from keepsight.motion.routines.job import CheckJob
    from keepsight.runs.feed import Watch
    from keepsight.runs.folders import run_folders
    from keepsight.video.sources import Source, find_sources

    job = CheckJob(examiner, options, clip, Watch(**watch), video, overwrite)

    def recorded(source: Source, folder: Path, progress: Progress | None) -> dict[str, Any]:
        kept = bool(out or source.address)
        run = job(source, folder if kept else None, progress)
        return {**run.result, "candidate": source.label, **({"folder": run.folder} if kept else {})}

    sources = [source for given in candidates for source in find_sources([given])]
    folders = run_folders([replace(source, name=f"{source.name}-motion") for source in sources], out or Path("runs"))
    return [
        (
            source.label,
            partial(recorded, source, folder) if out or watched or source.address else partial(plain, source.label),
        )
        for source, folder in zip(sources, folders, strict=True)
    ]
