"""Which files in a run folder are the run's own, by the digests in its run.json. All others are the user's."""

import itertools
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from keepsight.errors import KeepsightError, log
from keepsight.files import fingerprint, sha256
from keepsight.runs.locks import locked
from keepsight.runs.run import RunInfo, keep_temporary, read_run, write_run

_PAGE_SECONDS = 60
"""The most that writing a run's page adds to its total time."""


def digests_of(folder: Path, files: Iterable[Path]) -> dict[str, str]:
    """By path within the folder. A long video is sampled, since nobody edits one in place."""
    return {
        path.relative_to(folder).as_posix(): fingerprint(path) if path.suffix == ".mp4" else sha256(path)
        for path in sorted(files)
        if path.is_file() and path != folder / "run.json"
    }


def manifest(folder: Path, info: RunInfo) -> dict[str, str]:
    """The digests of what keepsight wrote. A run that has none owns the listed files written while it was made."""
    if info.digests is not None or not info.started:
        return info.digests or {}
    began = datetime.fromisoformat(info.started).timestamp()
    # Copying gives run.json a later time, and then the times of the other files prove nothing.
    ended = min((folder / "run.json").stat().st_mtime, began + info.seconds.get("total", 0) + _PAGE_SECONDS)
    listed = (path for name in info.files or () for path in (folder / name, *(folder / name).rglob("*")))
    return digests_of(folder, (path for path in listed if path.is_file() and began <= path.stat().st_mtime <= ended))


def record(*files: Path) -> None:
    """Note files that were made from a run and lie in its folder, so that they go when the run is replaced."""
    folder = files[0].parent
    keep_temporary(folder)
    with suppress(KeepsightError, OSError), locked(folder.resolve()):  # else they count as the user's, which is safe
        if (info := read_run(folder).info).status != "running":
            write_run(folder, replace(info, digests=manifest(folder, info) | digests_of(folder, files)))


def restore(folder: Path, info: RunInfo, again: Path, made: RunInfo) -> RunInfo:
    """Fill in a run's missing files from the same run made `again`. Every file that is there stays as it is."""
    digests = manifest(folder, info)
    for name, digest in (made.digests or {}).items():
        if not (folder / name).exists():
            (folder / name).parent.mkdir(exist_ok=True)
            (again / name).rename(folder / name)
            digests[name] = digest
    return replace(info, digests=digests, files=made.files)


def carry_over(old: Path, new: Path) -> None:
    """Move what the user added to a replaced run, or changed in it, into the new one, and delete the rest."""
    own = {}
    with suppress(KeepsightError):
        own = manifest(old, read_run(old).info)
    listed = (path for path in old.rglob("*") if path.relative_to(old).as_posix() in own)  # never a path outside it
    for name, _ in digests_of(old, listed).items() & own.items():
        (old / name).unlink()
    _merge(old, new, {"run.json"}, {Path(name).parts[0] for name in own})
    shutil.rmtree(old)


def _merge(old: Path, new: Path, left_out: Collection[str] = (), own_folders: Collection[str] = ()) -> None:
    """Move a folder's entries into another. One whose name is taken there becomes earlier-NAME."""
    for path in sorted(old.iterdir(), key=lambda path: (new / path.name).exists()):
        is_folder, to = path.is_dir() and not path.is_symlink(), new / path.name
        if path.name in left_out or (is_folder and path.name in own_folders and not any(path.iterdir())):
            continue
        if is_folder and to.is_dir():
            _merge(path, to)
        elif to.exists():
            names = (new / f"earlier-{f'{n}-' * (n > 1)}{path.name}" for n in itertools.count(1))
            aside = path.rename(next(name for name in names if not name.exists()))
            log.warning("the earlier %s holds your changes, so it is kept as %s", path.name, aside)
        else:
            path.rename(to)
