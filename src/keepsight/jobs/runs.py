"""Making a run folder: skipping what is done, never losing what is there, and keeping what Ctrl-C interrupts."""

import glob
import json
import shutil
import tempfile
import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

import keepsight
from keepsight.errors import InputError
from keepsight.files import fingerprint
from keepsight.formats.run import FORMAT_VERSION, Run, read_run, to_json, write_run
from keepsight.jobs.interrupt import Interrupted, Interruption
from keepsight.report.pages import write_report
from keepsight.types import Progress

T = TypeVar("T")


class Draft:
    """A run being made. A job writes its files into `folder`."""

    def __init__(self, folder: Path, info: dict[str, Any], progress: Progress | None = None, page: bool = True) -> None:
        self.folder, self.info, self.progress, self.page = folder, info, progress, page
        self.models: dict[str, str] = info["models"]
        """The SHA-256 of each model used, by name."""
        self.warnings: list[str] = info["warnings"]
        self.interruption = Interruption()
        self.overview: Any = None
        """What the job gathered for its page, beyond its files."""

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """Add the time that the block takes to a stage's total."""
        start = time.perf_counter()
        try:
            yield
        finally:
            self.info["seconds"][name] = self.info["seconds"].get(name, 0) + time.perf_counter() - start

    def each(self, items: Iterable[T], doing: str, total: int | None = None) -> Iterator[T]:
        """Loop over frames or the like with progress. Ctrl-C ends the loop, and the job goes on to save its work."""
        shown = 0.0
        with self.interruption.deferred():
            for done, item in enumerate(items, 1):
                yield item
                if self.progress and ((now := time.monotonic()) > shown + 0.1 or done == total):
                    shown = now
                    self.progress(doing, done, total)
                if self.interruption.pending:
                    return


def make_run(
    folder: Path | None,
    command: str,
    inputs: Mapping[str, Path | str | None],
    settings: Mapping[str, Any],
    work: Callable[[Draft], Mapping[str, Any]],
    *,
    overwrite: bool = False,
    live: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Have `work` write a run and return its `result`, unless the same run is in `folder` already.

    `inputs` are files, or the label of a live source; the main one is called "source". The run is made beside `folder`
    and moved there when whole, except that a `live` one is written in place, in a new folder named after the time.
    With no `folder`, it is kept in a temporary one for as long as the returned object lives.
    """
    info = _new_info(command, inputs, settings)
    if temporary := folder is None:
        folder = Path(tempfile.mkdtemp(prefix="keepsight-")) / "run"
    assert folder is not None
    if folder.parent.is_file():
        raise InputError(f"{folder.parent} is a file: give --out a folder")
    if live:
        folder = folder.with_name(f"{folder.name}-{datetime.now():%Y%m%d-%H%M%S}")
    elif (earlier := _earlier_run(folder, info, overwrite)) is not None:
        return earlier
    place = folder if live else folder.with_name(f".{folder.name}.{time.time_ns():016x}.partial")
    place.mkdir(parents=True)
    draft = Draft(place, info, progress, page=not temporary)
    try:
        write_run(place, info)
        with draft.stage("total"):
            info["result"] = dict(work(draft))
        info["status"] = "interrupted" if draft.interruption.happened and not live else "finished"
        info = _finish(draft, folder)
        if not live:
            folder = _publish(place, folder, info)
            for killed in folder.parent.glob(f".{glob.escape(folder.name)}.{'[0-9a-f]' * 16}.partial"):
                shutil.rmtree(killed, ignore_errors=True)
    except BaseException:
        if temporary or not live or len(list(place.iterdir())) <= 1:
            shutil.rmtree(folder.parent if temporary else place, ignore_errors=True)
        raise
    run = Run(folder, info)
    if temporary:
        weakref.finalize(run, shutil.rmtree, folder.parent, ignore_errors=True)
    if info["status"] == "interrupted":
        raise Interrupted(run)
    return run


def _new_info(command: str, inputs: Mapping[str, Path | str | None], settings: Mapping[str, Any]) -> dict[str, Any]:
    def described(item: Path | str) -> dict[str, str]:
        if isinstance(item, str):
            return {"path": item}
        if not item.exists():
            raise InputError(f"{item}: no such file or folder; check the path")
        return {"path": str(item.resolve()), "fingerprint": fingerprint(item)}

    return {
        "format_version": FORMAT_VERSION,
        "keepsight": keepsight.__version__,
        "command": command,
        "status": "running",
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "inputs": {role: described(item) for role, item in inputs.items() if item is not None},
        "settings": json.loads(to_json(settings)),
        "models": {},
        "seconds": {},
        "warnings": [],
        "result": {},
    }


def _earlier_run(folder: Path, info: dict[str, Any], overwrite: bool) -> Run | None:
    """The finished run that makes this one needless, if any. Raises if `folder` holds something to keep."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return None
    if not (folder / "run.json").exists():
        raise InputError(f"{folder} exists and is not a run, so it is left alone: choose another --out")
    earlier = read_run(folder)
    if overwrite:
        return None
    if differences := _differences(earlier.info, info):
        raise InputError(
            f"{folder} holds a run with another {', '.join(differences)}: add --overwrite to replace it, "
            "or choose another --out"
        )
    whole = all((folder / name).exists() for name in earlier.info.get("files", []))
    return Run(folder, earlier.info, skipped=True) if earlier.info["status"] == "finished" and whole else None


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    if old["command"] != new["command"]:
        return [f"command ({old['command']})"]
    before, now = (
        {**info["settings"], **{f"{role} file": item.get("fingerprint") for role, item in info["inputs"].items()}}
        for info in (old, new)
    )
    return [key.replace("_", " ") for key in {**before, **now} if before.get(key) != now.get(key)]


def _finish(draft: Draft, folder: Path) -> dict[str, Any]:
    info = json.loads(to_json({**draft.info, "name": folder.name, "folder": folder.resolve()}))
    info["seconds"] = {stage: round(seconds, 3) for stage, seconds in info["seconds"].items()}
    if draft.page:
        write_report(Run(draft.folder, info), draft.overview)
    info["files"] = sorted(path.name for path in draft.folder.iterdir())
    write_run(draft.folder, info)
    return info


def _publish(place: Path, folder: Path, info: dict[str, Any]) -> Path:
    """Move a whole run to its folder. Files that the user added to an earlier run there move into the new one."""
    earlier = read_run(folder).info if (folder / "run.json").exists() else None
    if earlier and earlier["status"] == "finished" and info["status"] != "finished":
        return place.rename(folder.with_name(f"{folder.name}-interrupted-{datetime.now():%Y%m%d-%H%M%S}"))
    if earlier is None:
        if folder.exists():
            folder.rmdir()
        return place.rename(folder)
    old = folder.rename(place.with_suffix(".old"))
    place.rename(folder)
    for path in old.iterdir():
        if path.name not in earlier.get("files", ["run.json"]):
            path.rename(folder / (f"earlier-{path.name}" if (folder / path.name).exists() else path.name))
    shutil.rmtree(old)
    return folder
