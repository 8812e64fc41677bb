"""`keepsight pose`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from keepsight.cli.common import Flags, Json, print_json, progress_bar, say
from keepsight.cli.runs import run_sources
from keepsight.errors import already_exists
from keepsight.motion.estimation.options import PoseOptions
from keepsight.options import refuse

Sources = Annotated[
    list[str], Parameter(help="Videos or folders. With --out FILE.csv, only that pose file is written.")
]


def run(sources: Sources, /, *, options: Flags[PoseOptions] = PoseOptions(), json: Json = False) -> int:
    """Write a person's joints on each frame to a pose file."""
    from keepsight.motion.estimation.job import PoseJob
    from keepsight.motion.estimation.load import poses_of
    from keepsight.motion.estimation.result import PoseResult
    from keepsight.motion.pose_file import is_pose_file, write_poses

    if not is_pose_file(out := Path(options.out or "")):
        return run_sources(PoseJob, options, sources, json)
    source, *others = PoseJob.sources(options, sources)
    refuse(
        (others, f"{out} can hold one video's poses, not {1 + len(others)}: give a folder as --out"),
        (
            options.video or options.cluster,
            f"--video and --cluster need a run, and {out} is a file: give --out a folder",
        ),
    )
    if out.exists() and not options.overwrite:
        raise already_exists(out)
    with progress_bar() as progress:
        write_poses(out, poses := poses_of(source, replace(options, progress=progress)))
    say(f"{out}: {(result := PoseResult.of(poses)).summary()}")
    if json:
        print_json({"source": source.label, "file": out, **result})
    return 0
