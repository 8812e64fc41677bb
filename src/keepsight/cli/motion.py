"""`keepsight motion learn`, `check` and `lock`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import App, Parameter

from keepsight.cli.common import (
    Duration,
    Events,
    Json,
    NoVideo,
    Overwrite,
    Show,
    print_json,
    print_table,
    progress_bar,
    say,
)
from keepsight.cli.pose import Gallery, Model, Name, Track, Tracks
from keepsight.errors import InputError, one_line

if TYPE_CHECKING:
    from keepsight.runs.options import Progress

app = App(name="motion", help="Learn a routine from one person, and check that another performed it.")

Labels = Annotated[Path, Parameter(help="A CSV with candidate, reference, performer and truth.")]
Mirror = Annotated[bool | None, Parameter(help="People must move as the reference's mirror image, and only so.")]
Start = Annotated[float | None, Parameter(help="Leave out what comes before this many seconds.")]
End = Annotated[float | None, Parameter(help="Leave out what comes after this many seconds.")]


@app.command
def learn(
    reference: Annotated[str, Parameter(help="A video or pose file of the routine done right.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="The routine's file. Default: runs/NAME.toml.")] = None,
    start: Start = None,
    end: End = None,
    mirror: Mirror = None,
    track: Track = None,
    name: Name = None,
    tracks: Tracks = None,
    gallery: Gallery = None,
    model: Model = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Learn a routine into a file that you can edit, with a picture of its steps."""
    from keepsight.motion.routines.checking_api import learn_routine
    from keepsight.motion.routines.routine_file import picture_path

    out = out or Path("runs") / f"{Path(reference).stem}.toml"
    who: dict[str, Any] = {"track": track, "name": name, "tracks": tracks, "gallery": gallery, "model": model}
    with progress_bar() as progress:
        routine = learn_routine(
            reference, out, start=start, end=end, mirror=bool(mirror), overwrite=overwrite, progress=progress, **who
        )
    columns = ("name", "side", "direction", "at", "seconds", "hold", "joints")
    steps = [{key: getattr(step, key) for key in columns} for step in routine.steps]
    if json:
        facts = {"coverage": routine.coverage, "notes": routine.notes, "steps": steps}
        print_json({"routine": out, "picture": picture_path(out), **facts})
    else:
        print_table(["step", *columns[:-1]], ([n, *list(step.values())[:-1]] for n, step in enumerate(steps, 1)))
    say("\n".join([*routine.notes, f"{out}: {len(steps)} step{'s' * (len(steps) > 1)}, drawn in {picture_path(out)}"]))


@app.command
def check(
    routine: Annotated[Path, Parameter(help="The file that `motion learn` wrote.")],
    candidates: Annotated[list[str], Parameter(help="Videos, pose files, folders, a camera's number or a URL.")],
    /,
    *,
    out: Annotated[Path | None, Parameter(help="Write NAME-motion/ here: report, angles, side-by-side video.")] = None,
    method: Annotated[Literal["steps", "dtw"], Parameter(help="dtw is the baseline: one distance.")] = "steps",
    mirror: Mirror = None,
    start: Start = None,
    end: End = None,
    track: Track = None,
    name: Name = None,
    tracks: Tracks = None,
    gallery: Gallery = None,
    model: Model = None,
    show: Show = False,
    events: Events = False,
    duration: Duration = None,
    no_video: NoVideo = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> int:
    """Say pass, fail or unknown, step by step. Exits with 0 if all pass, 1 if any fails, and 3 otherwise."""
    from keepsight.motion.estimation.load import PoseOptions
    from keepsight.motion.routines.batch import plan_checks
    from keepsight.motion.routines.checking_api import Clip, Examiner

    examiner, options = Examiner.of(routine, method, mirror), PoseOptions(track, name, tracks, gallery, model)
    watch = {"show": show, "events": print_json if events else None, "duration": duration}
    checks = plan_checks(examiner, candidates, options, Clip(start, end), out, watch, not no_video, overwrite)
    results = list(_results(checks))
    if json:
        print_json({"results": results})
    for result in () if json else results:
        _show(result, say if events else print, table=len(results) == 1 and not events)
    verdicts = {result["verdict"] for result in results}
    errors = sum("error" in result for result in results)
    return 2 if errors == len(results) else 1 if errors or "fail" in verdicts else 3 if "unknown" in verdicts else 0


@app.command
def lock(
    labels: Labels,
    /,
    *,
    out: Annotated[Path | None, Parameter(help="Default: NAME.lock.json, where `eval motion` finds it.")] = None,
    split: Annotated[Literal["development", "held-out"], Parameter(help="What the cases are for.")] = "development",
    mirror: Mirror = None,
    viewed: Annotated[bool, Parameter(help="Record that held-out cases were looked at before locking.")] = False,
    seed: Annotated[int | None, Parameter(help="Record the seed that made the edited cases.")] = None,
    exclusions: Annotated[str, Parameter(help="Record which recordings were left out, and why.")] = "",
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Freeze code, settings, model, inputs and labels, so that a later evaluation says what has changed."""
    from keepsight.metrics.motion_lock import lock_labels, lock_path

    freeze = partial(lock_labels, split=split, viewed=viewed, seed=seed, exclusions=exclusions, overwrite=overwrite)
    frozen = freeze(labels, out, mirror=bool(mirror))
    say(f"{out or lock_path(labels)}: locked {len(frozen.inputs)} inputs as {split} data")
    if json:
        print_json({"lock": out or lock_path(labels), **frozen.model_dump()})


def _results(checks: list[tuple[str, Callable[["Progress | None"], dict[str, Any]]]]) -> Iterator[dict[str, Any]]:
    """Each candidate's result. A bad one among several is unknown, with an `error`, and the rest go on."""
    with progress_bar(len(checks)) as progress:
        for done, (label, run) in enumerate(checks, 1):
            try:
                yield run(progress)
            except (InputError, FileNotFoundError, PermissionError, IsADirectoryError) as error:
                if len(checks) == 1:
                    raise
                say(f"error: {(why := one_line(error))}")
                yield {"candidate": label, "verdict": "unknown", "reasons": [why], "steps": [], "error": why}
            if progress:
                progress("sources", done, len(checks))


def _show(result: dict[str, Any], write: Callable[[str], None], table: bool) -> None:
    partly = " (partial: only part of the body was judged)" * (result.get("coverage") == "partial")
    write("\n  ".join([f"{result['candidate']}: {result['verdict']}{partly}", *result["reasons"]]))
    if table and result["steps"]:
        columns = ["number", "name", "status", "cause", "start", "end", "observed", "size", "tempo", "worst_joint"]
        print()
        print_table(["step", *columns[1:]], ([step[key] for key in columns] for step in result["steps"]))
    if "folder" in result:
        say(f"{result['folder']}: report, angles and ranges of motion")
