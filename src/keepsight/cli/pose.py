"""`keepsight pose`, and the flags with which other commands choose a person."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from keepsight.cli.common import Json, NoVideo, Overwrite, print_json, progress_bar, run_sources, say
from keepsight.errors import InputError, already_exists

Track = Annotated[int | None, Parameter(help="The person's id in a tracking run. Default: the largest person.")]
Name = Annotated[str | None, Parameter(help="The person's name in a tracking run.")]
Tracks = Annotated[Path | None, Parameter(help="That run's folder. Default: the video's run in --out, or a new one.")]
Gallery = Annotated[Path | None, Parameter(help="Track the video with this gallery, to find --name.")]
Model = Annotated[Path | None, Parameter(help="Google's pose .task bundle, or a folder with its two .tflite files.")]


def run(
    sources: Annotated[list[str], Parameter(help="Videos or folders.")],
    /,
    *,
    out: Annotated[Path, Parameter(help="The folder that gets NAME-pose/ for each source, or a .csv file.")] = Path(
        "runs"
    ),
    track: Track = None,
    name: Name = None,
    tracks: Tracks = None,
    gallery: Gallery = None,
    model: Model = None,
    no_video: NoVideo = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Write a person's joints on each frame to a pose file."""
    from keepsight.motion.estimation.job import describe_poses, located, pose_job, recordings
    from keepsight.motion.estimation.load import PoseOptions, load_poses
    from keepsight.motion.pose_file import is_pose_file, write_poses
    from keepsight.runs.batch import run_batch
    from keepsight.video.sources import find_sources

    found, options = recordings(find_sources(sources), "pose"), PoseOptions(track, name, tracks, gallery, model)
    if not is_pose_file(out):
        job = partial(pose_job, options=options, video=not no_video, overwrite=overwrite)
        return run_sources(len(found), partial(run_batch, job, found, out), lambda done: _summary(done.result), json)
    if len(found) > 1:
        raise InputError(f"{out} can hold one video's poses, not {len(found)}: give a folder as --out")
    if out.exists() and not overwrite:
        raise already_exists(out)
    with progress_bar() as progress:
        poses = load_poses(found[0], progress=progress, **vars(located(options, found[0], None)))
    write_poses(out, poses)
    result = describe_poses(poses)
    say(f"{out}: {_summary(result)}")
    if json:
        print_json({"source": found[0].label, "file": out, **result})
    return 0


def _summary(result: dict[str, Any]) -> str:
    hint = "; choose who to follow with --track ID" if result["person_share"] < 0.5 else ""
    return f"{result['frames']} poses, with the person in view in {result['person_share']:.0%}{hint}"
