"""Making a run folder: skipping what is done, never losing what is there, and keeping what Ctrl-C interrupts."""

import glob
import json
import shutil
import tempfile
import time
import weakref
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import keepsight
from keepsight.errors import InputError
from keepsight.files import fingerprint
from keepsight.records import Json, Record, to_json
from keepsight.runs.interrupt import Interrupted
from keepsight.runs.job import Draft, Job
from keepsight.runs.run import FORMAT_VERSION, Input, ResultT, Run, RunInfo, read_run, write_run


def make_run(job: Job[Any, ResultT], folder: Path | None) -> Run[ResultT]:
    """Have the job write its run, unless the same run is in `folder` already.

    The run is made beside `folder` and moved there when whole, except that a live one is written in place, in a new
    folder named after the time. With no `folder`, it is kept in a temporary one while the returned object lives.
    """
    info, live = _new_info(job), job.source.live
    if temporary := folder is None:
        folder = Path(tempfile.mkdtemp(prefix="keepsight-")) / "run"
    assert folder is not None
    if folder.parent.is_file():
        raise InputError(f"{folder.parent} is a file: give --out a folder")
    if live:
        folder = folder.with_name(f"{folder.name}-{datetime.now():%Y%m%d-%H%M%S}")
    elif (earlier := _earlier_run(folder, info, job)) is not None:
        return earlier
    place = folder if live else folder.with_name(f".{folder.name}.{time.time_ns():016x}.partial")
    place.mkdir(parents=True)
    try:
        write_run(place, info)
        info = _finished(job, Draft(place, job.options.progress, kept=not temporary), info, folder)
        if not live:
            folder = _publish(place, folder, info)
            for killed in folder.parent.glob(f".{glob.escape(folder.name)}.{'[0-9a-f]' * 16}.partial"):
                shutil.rmtree(killed, ignore_errors=True)
    except BaseException:
        if temporary or not live or len(list(place.iterdir())) <= 1:
            shutil.rmtree(folder.parent if temporary else place, ignore_errors=True)
        raise
    run = Run[ResultT](folder, info)
    if temporary:
        weakref.finalize(run, shutil.rmtree, folder.parent, ignore_errors=True)
    if info.status == "interrupted":
        raise Interrupted(run)
    return run


def _new_info(job: Job[Any, Any]) -> RunInfo:
    def recorded(item: Path | str) -> Input:
        if isinstance(item, str):
            return Input(item)
        if not item.exists():
            raise InputError(f"{item}: no such file or folder; check the path")
        return Input(str(item.resolve()), fingerprint=fingerprint(item))

    return RunInfo(
        format_version=FORMAT_VERSION,
        keepsight=keepsight.__version__,
        command=job.command,
        status="running",
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        settings=json.loads(to_json(job.settings())),
        inputs={role: recorded(item) for role, item in job.inputs().items() if item is not None},
        result=Record(),
    )


def _earlier_run(folder: Path, info: RunInfo, job: Job[Any, ResultT]) -> Run[ResultT] | None:
    """The finished run that makes this one needless, if any. Raises if `folder` holds something to keep."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return None
    if not (folder / "run.json").exists():
        raise InputError(f"{folder} exists and is not a run, so it is left alone: choose another --out")
    earlier = read_run(folder).info
    if job.options.overwrite:
        return None
    defaults = json.loads(to_json({each.name: each.default for each in fields(job.options)}))
    if differences := _differences(earlier, info, defaults):
        raise InputError(
            f"{folder} holds a run with another {', '.join(differences)}: add --overwrite to replace it, "
            "or choose another --out"
        )
    whole = all((folder / name).exists() for name in earlier.files or ())
    return Run(folder, earlier, skipped=True) if earlier.status == "finished" and whole else None


def _differences(old: RunInfo, new: RunInfo, defaults: Json) -> list[str]:
    """What two runs differ in. A run from before an option existed counts as made with its default."""
    if old.command != new.command:
        return [f"command ({old.command})"]
    before, now = (
        {**defaults, **info.settings, **{f"{role} file": item.fingerprint for role, item in info.inputs.items()}}
        for info in (old, new)
    )
    return [key.replace("_", " ") for key in {**before, **now} if before.get(key) != now.get(key)]


def _finished(job: Job[Any, Any], draft: Draft, info: RunInfo, folder: Path) -> RunInfo:
    """Do the work, and complete the draft with its page and its run.json."""
    with draft.stage("total"):
        result = job.work(draft)
    info = replace(
        info,
        status="interrupted" if draft.interruption.happened and not job.source.live else "finished",
        models=draft.models,
        seconds={stage: round(seconds, 3) for stage, seconds in draft.seconds.items()},
        warnings=draft.warnings,
        result=result,
        live=draft.delays,
        name=folder.name,
        folder=str(folder.resolve()),
    )
    if draft.kept and (page := job.page(run := Run[Any](draft.folder, info))):
        from keepsight.runs.pages import write_report

        write_report(run, page)
    info = replace(info, files=sorted(path.name for path in draft.folder.iterdir()))
    write_run(draft.folder, info)
    return info


def _publish(place: Path, folder: Path, info: RunInfo) -> Path:
    """Move a whole run to its folder. Files that the user added to an earlier run there move into the new one."""
    earlier = read_run(folder).info if (folder / "run.json").exists() else None
    if earlier and earlier.status == "finished" and info.status != "finished":
        return place.rename(folder.with_name(f"{folder.name}-interrupted-{datetime.now():%Y%m%d-%H%M%S}"))
    if earlier is None:
        if folder.exists():
            folder.rmdir()
        return place.rename(folder)
    old = folder.rename(place.with_suffix(".old"))
    place.rename(folder)
    for path in old.iterdir():
        if path.name not in (earlier.files or ["run.json"]):
            path.rename(folder / (f"earlier-{path.name}" if (folder / path.name).exists() else path.name))
    shutil.rmtree(old)
    return folder
