"""Which folder a source's run has."""

import hashlib
import itertools
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from keepsight.errors import KeepsightError
from keepsight.files import fingerprint, visible
from keepsight.runs.locks import locked
from keepsight.runs.run import read_run
from keepsight.video.sources import Source

_NAME_BYTES = 200
"""File systems allow 255, and a run's scratch folder adds to its name."""


def run_folders(sources: Sequence[Source], out: Path, suffix: str = "", busy: Collection[Path] = ()) -> list[Path]:
    """A folder in `out` for each source: NAME, or NAME-2 and so on where that belongs to another input.

    A source keeps the folder of its earlier run, whatever else is in the batch, and also after it has moved.
    """
    names = [source.name.encode(errors="replace")[:_NAME_BYTES].decode(errors="ignore") for source in sources]
    names = [(name.strip(". ") or "run") + suffix for name in names]
    earlier = _EarlierRuns(out, set(map(_spelling, names)))
    earlier.taken |= {_spelling(folder.name) for folder in busy}
    folders = [earlier.claim(name, source) for name, source in zip(names, sources, strict=True)]
    counters: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))

    def fresh(name: str) -> Path:
        options = (name if n == 1 else f"{name}-{n}" for n in counters[_spelling(name)])
        free = next(option for option in options if _spelling(option) not in earlier.taken)
        earlier.taken.add(_spelling(free))
        return out / free

    return [
        folder if folder and folder not in busy else fresh(name) for folder, name in zip(folders, names, strict=True)
    ]


@contextmanager
def claimed(folder: Path, source: Source, suffix: str) -> Iterator[Path]:
    """Hold the source's folder: the planned one, or another if a command has taken that for its own source since.

    A command that works on this very source is waited for.
    """
    out, busy = folder.parent, list[Path]()
    with locked(out / hashlib.sha256(os.fsencode(f"{_paths(source)}{suffix}")).hexdigest()[:16]):
        while True:
            with locked(folder, wait=_holds(folder, source) is True) as is_held:
                if is_held and _holds(folder, source) is not False:
                    yield folder
                    return
            busy.append(folder)
            (folder,) = run_folders([source], out, suffix, busy)


class _EarlierRuns:
    """The runs in `out` that are called NAME or NAME-2 and so on, by their source's path and by its content."""

    def __init__(self, out: Path, names: set[str]) -> None:
        self.taken: set[str] = set()
        self._by_path: dict[tuple[str, Path], Path] = {}
        self._moved: dict[str, dict[str, Path]] = defaultdict(dict)
        for folder in visible(out) if out.is_dir() else ():
            spelling = _spelling(folder.name)
            for name in names & {spelling, re.sub(r"-\d+$", "", spelling)}:
                with suppress(KeepsightError, OSError, KeyError):
                    source = read_run(folder).info.inputs["source"]
                    self.taken.add(spelling)
                    if source.fingerprint:
                        self._by_path.setdefault((name, Path(source.path)), folder)
                        if not Path(source.path).exists():
                            self._moved[name].setdefault(source.fingerprint, folder)
        self._claimed: set[Path] = set()

    def claim(self, name: str, source: Source) -> Path | None:
        """The folder of the source's earlier run, unless another source has claimed it."""
        name = _spelling(name)
        paths = _paths(source)
        folder = next(filter(None, (self._by_path.get((name, path)) for path in paths)), None)
        if folder is None and paths and self._moved[name]:
            with suppress(OSError):
                folder = self._moved[name].get(fingerprint(paths[0]))
        if folder is None or folder in self._claimed:
            return None
        self._claimed.add(folder)
        return folder


def _holds(folder: Path, source: Source) -> bool | None:
    """Whether the run in a folder is of this source, where it is or before it moved. None if there is no run."""
    try:
        tracked = read_run(folder).info.inputs["source"]
    except (KeepsightError, OSError, KeyError):
        return None
    paths, path = _paths(source), Path(tracked.path)
    return path in paths or (not path.exists() and paths[0].exists() and tracked.fingerprint == fingerprint(paths[0]))


def _paths(source: Source) -> list[Path]:
    return [path.resolve() for path in (source.pixels, source.path, source.detections) if path]


def _spelling(name: str) -> str:
    """Names that some file systems take for the same one have the same spelling."""
    return unicodedata.normalize("NFC", name).casefold()
