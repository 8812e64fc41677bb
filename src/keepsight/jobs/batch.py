"""Running one job over many sources: each gets a folder of its own, and a bad one does not stop the rest."""

import errno
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from keepsight.errors import KeepsightError, SetupError, describe
from keepsight.formats.run import Run, read_run
from keepsight.jobs.sources import Source
from keepsight.types import Progress

Job = Callable[[Source, Path, Progress | None], Run]
"""Makes the run of a source in a folder."""


@dataclass(frozen=True)
class Outcome:
    """A source's run, or why there is none."""

    label: str
    run: Run | None = None
    error: str | None = None


def run_batch(job: Job, sources: Sequence[Source], out: Path, progress: Progress | None = None) -> Iterator[Outcome]:
    """Run the job on each source in turn."""
    for source, folder in zip(sources, run_folders(sources, out), strict=True):
        yield attempt(job, source, folder, progress)


def attempt(job: Job, source: Source, folder: Path, progress: Progress | None = None) -> Outcome:
    """Run the job. What would fail for every source, such as a full disk or a missing model, is raised."""
    try:
        return Outcome(source.label, job(source, folder, progress))
    except (KeepsightError, OSError) as error:
        if isinstance(error, SetupError) or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise
        return Outcome(source.label, error=describe(error))


def run_folders(sources: Sequence[Source], out: Path) -> list[Path]:
    """A folder in `out` for each source: NAME, or NAME-2 and so on where that belongs to another input.

    A source keeps the folder of its earlier run, whatever else is in the batch.
    """
    taken: set[str] = set()
    folders = []
    for source in sources:
        name = source.name.strip(". ") or "run"
        options = (out / (name if n == 1 else f"{name}-{n}") for n in itertools.count(1))
        folder = next(path for path in options if path.name.casefold() not in taken and _may_use(path, source))
        taken.add(folder.name.casefold())
        folders.append(folder)
    return folders


def _may_use(folder: Path, source: Source) -> bool:
    """False if the folder holds the run of another input that still exists. An input that moved keeps its run."""
    try:
        owner = Path(read_run(folder).info["inputs"]["source"]["path"])
    except (KeepsightError, KeyError, TypeError):
        return True
    own = [path.resolve() for path in (source.path, source.pixels, source.detections) if path]
    return owner in own or not owner.exists()
