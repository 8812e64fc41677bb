"""Which folder a source's run has."""

import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from keepsight.errors import KeepsightError
from keepsight.files import fingerprint, visible
from keepsight.runs.run import read_run
from keepsight.video.sources import Source

_NAME_BYTES = 200
"""File systems allow 255, and a run's scratch folder adds to its name."""


def run_folders(sources: Sequence[Source], out: Path, suffix: str = "") -> list[Path]:
    """A folder in `out` for each source: NAME, or NAME-2 and so on where that belongs to another input.

    A source keeps the folder of its earlier run, whatever else is in the batch, and also after it has moved.
    """
    names = [source.name.encode(errors="replace")[:_NAME_BYTES].decode(errors="ignore") for source in sources]
    names = [(name.strip(". ") or "run") + suffix for name in names]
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
