"""`keepsight motion learn`, `check` and `lock`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

import keepsight as ks
from keepsight import records
from keepsight.cli.common import Events, Flags, Json, print_json, print_table, progress_bar, say
from keepsight.cli.runs import with_events
from keepsight.errors import InputError
from keepsight.metrics.motion_options import LockOptions
from keepsight.motion.routines.options import CheckOptions, LearnOptions
from keepsight.options import refuse
from keepsight.runs.options import DEFAULT_OUT

app = App(name="motion", help="Learn a routine from one person, and check that another performed it.")

Labels = Annotated[Path, Parameter(help="A CSV with candidate, reference, performer and truth.")]
Reference = Annotated[str, Parameter(help="A video or pose file of the routine done right.")]


@app.command
def learn(reference: Reference, /, *, options: Flags[LearnOptions] = LearnOptions(), json: Json = False) -> None:
    """Learn a routine into a file that you can edit, with a picture of its steps."""
    from keepsight.motion.routines.routine_file import picture_path

    out = Path(options.out or Path(DEFAULT_OUT, f"{Path(reference).stem}.toml"))
    with progress_bar() as progress:
        routine = ks.learn_routine(reference, **vars(replace(options, out=out, progress=progress)))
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
    options: Flags[CheckOptions] = CheckOptions(),
    events: Events = False,
    json: Json = False,
) -> int:
    """Say pass, fail or unknown, step by step. Exits with 0 if all pass, 1 if any fails, and 3 otherwise."""
    results = list(_results(replace(with_events(options, events), routine=routine), candidates))
    if json:
        print_json({"results": results})
    for result in () if json else results:
        _show(result, say if events else print, table=len(results) == 1 and not events)
    verdicts = {result["verdict"] for result in results}
    errors = sum("error" in result for result in results)
    return 2 if errors == len(results) else 1 if errors or "fail" in verdicts else 3 if "unknown" in verdicts else 0


@app.command
def lock(labels: Labels, /, *, options: Flags[LockOptions] = LockOptions(), json: Json = False) -> None:
    """Freeze code, settings, model, inputs and labels, so that a later evaluation says what has changed."""
    from keepsight.metrics.motion_lock import lock_labels, lock_path

    frozen, out = lock_labels(labels, **vars(options)), options.out or lock_path(labels)
    say(f"{out}: locked {len(frozen.inputs)} inputs as {frozen.split} data")
    if json:
        print_json({"lock": out, **frozen})


def _results(options: CheckOptions, candidates: list[str]) -> Iterator[records.Json]:
    """Each candidate's result, in their order. A bad one among several is unknown, with an `error`."""
    from keepsight.motion.routines.job import CheckJob
    from keepsight.runs.runner import run_batch

    sources = CheckJob.sources(options, candidates)
    unkept = (options.video or options.overwrite) and not (options.out or any(source.live for source in sources))
    refuse((unkept, "--video and --overwrite need a run folder: add --out FOLDER, or leave them out"))
    labels, typed = [source.label for source in sources], {str(Path(given)): given for given in candidates}
    with progress_bar(len(sources)) as progress:
        for out, batch in groupby(sources, lambda source: options.out or (DEFAULT_OUT if source.live else None)):
            outcomes = run_batch(CheckJob, replace(options, out=out, progress=progress), list(batch))
            for done in sorted(outcomes, key=lambda done: labels.index(done.label)) if options.cluster else outcomes:
                label = done.label if out else typed.get(done.label, done.label)
                if done.run:
                    left_out = () if out or options.watched else ("routine", "video_start")
                    result = {key: value for key, value in done.run.result.items() if key not in left_out}
                    yield result | {"candidate": label} | ({"folder": done.run.folder} if out else {})
                elif len(sources) == 1:
                    raise InputError(done.error)
                else:
                    say(f"error: {(why := done.error)}")
                    yield {"candidate": label, "verdict": "unknown", "reasons": [why], "steps": [], "error": why}


def _show(result: records.Json, write: Callable[[str], None], table: bool) -> None:
    partly = " (partial: only part of the body was judged)" * (result.get("coverage") == "partial")
    write("\n  ".join([f"{result['candidate']}: {result['verdict']}{partly}", *result["reasons"]]))
    if table and result["steps"]:
        columns = ["number", "name", "status", "cause", "start", "end", "observed", "size", "tempo", "worst_joint"]
        print()
        print_table(["step", *columns[1:]], ([step[key] for key in columns] for step in result["steps"]))
    if "folder" in result:
        say(f"{result['folder']}: report, angles and ranges of motion")
