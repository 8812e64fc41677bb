"""Running one job over many sources: each gets a folder of its own, and a bad one does not stop the rest."""

import errno
import itertools
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from keepsight.errors import KeepsightError, SetupError, describe
from keepsight.files import fingerprint, visible
from keepsight.formats.run import Run, read_run
from keepsight.jobs.sources import Source
from keepsight.types import Progress

Job = Callable[[Source, Path, Progress | None], Run]
"""Makes the run of a source in a folder."""

_NAME_BYTES = 200
"""File systems allow 255, and a run's scratch folder adds to its name."""

log = logging.getLogger("keepsight")


@dataclass(frozen=True)
class Outcome:
    """A source's run, or why there is none."""

    label: str
    run: Run | None = None
    error: str | None = None


def run_batch(job: Job, sources: Sequence[Source], out: Path, progress: Progress | None = None) -> Iterator[Outcome]:
    """Run the job on each source in turn."""
    for source, folder in zip(sources, run_folders(sources, out), strict=True):
        yield attempt(job, source, folder, progress, alone=len(sources) == 1)


def attempt(job: Job, source: Source, folder: Path, progress: Progress | None = None, alone: bool = False) -> Outcome:
    """Run the job. What would fail for every source, such as a full disk or a missing model, is raised."""
    try:
        return Outcome(source.label, job(source, folder, progress))
    except (SetupError, BrokenPipeError):
        raise
    except (KeepsightError, OSError) as error:
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
            raise SetupError(
                f"the disk is full, so {source.name} was not saved in {folder.parent}. Finished runs are whole: "
                "free some space and run the command again"
            ) from error
        problem = describe(error)
    except Exception as error:
        if alone:
            raise
        log.debug("%s failed", source.label, exc_info=True)
        problem = f"{type(error).__name__}: {describe(error)}; run it alone to see where"
    return Outcome(source.label, error=problem if alone or source.label in problem else f"{source.label}: {problem}")


def run_folders(sources: Sequence[Source], out: Path) -> list[Path]:
    """A folder in `out` for each source: NAME, or NAME-2 and so on where that belongs to another input.

    A source keeps the folder of its earlier run, whatever else is in the batch, and also after it has moved.
    """
    names = [source.name.encode(errors="replace")[:_NAME_BYTES].decode(errors="ignore") for source in sources]
    names = [name.strip(". ") or "run" for name in names]
    earlier = _EarlierRuns(out, set(map(_spelling, names)))
    folders = [earlier.claim(name, source) for name, source in zip(names, sources, strict=True)]
    counters: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))

    def fresh(name: str) -> Path:
        options = (name if n == 1 else f"{name}-{n}" for n in counters[_spelling(name)])
        free = next(option for option in options if _spelling(option) not in earlier.taken)
        earlier.taken.add(_spelling(free))
        return out / free

    return [folder or fresh(name) for folder, name in zip(folders, names, strict=True)]


class _EarlierRuns:
    """The runs in `out` that are called NAME or NAME-2 and so on, by their source's path and by its content."""

    def __init__(self, out: Path, names: set[str]) -> None:
        self.taken: set[str] = set()
        self._by_path: dict[tuple[str, Path], Path] = {}
        self._moved: dict[str, dict[str, Path]] = defaultdict(dict)
        for folder in visible(out) if out.is_dir() else ():
            spelling = _spelling(folder.name)
            for name in names & {spelling, re.sub(r"-\d+$", "", spelling)}:
                with suppress(KeepsightError, OSError, KeyError, TypeError):
                    source = read_run(folder).info["inputs"]["source"]
                    self.taken.add(spelling)
                    if "fingerprint" in source:
                        self._by_path.setdefault((name, Path(source["path"])), folder)
                        if not Path(source["path"]).exists():
                            self._moved[name].setdefault(source["fingerprint"], folder)
        self._claimed: set[Path] = set()

    def claim(self, name: str, source: Source) -> Path | None:
        """The folder of the source's earlier run, unless another source has claimed it."""
        name = _spelling(name)
        paths = [path.resolve() for path in (source.pixels, source.path, source.detections) if path]
        folder = next(filter(None, (self._by_path.get((name, path)) for path in paths)), None)
        if folder is None and paths and self._moved[name]:
            with suppress(OSError):
                folder = self._moved[name].get(fingerprint(paths[0]))
        if folder is None or folder in self._claimed:
            return None
        self._claimed.add(folder)
        return folder


def _spelling(name: str) -> str:
    """Names that some file systems take for the same one have the same spelling."""
    return unicodedata.normalize("NFC", name).casefold()
