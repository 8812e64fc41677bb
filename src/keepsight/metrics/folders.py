"""Find each sequence's ground truth in the benchmarks' layouts, and the results that go with it."""

import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

from keepsight.errors import InputError
from keepsight.files import TABLE_SUFFIXES, visible

_TARGET = re.compile(r"groundtruth(?:_rect)?(?:\.(\d+))?\.(?:txt|csv)", re.IGNORECASE)
_DEPTH = 3

_Named = list[tuple[str, Path]]
"""Files or run folders, each with the name of a sequence that it stands for."""


class Benchmark(NamedTuple):
    """How one family of data sets keeps its files."""

    example: str
    truth_at: Callable[[Path], _Named]
    """The ground truth that a file is, or that a sequence's folder holds."""
    run_files: tuple[str, ...]
    """What makes a folder a run that can be scored."""

    def truth(self, path: Path) -> dict[str, Path]:
        """Each sequence's ground truth, by name."""
        found = self._sequences(_existing(path), 0) or _annotations(path)
        if not found:
            raise InputError(f"{path} holds no ground truth: give a file, or a folder of <name>.txt or {self.example}")
        files = dict(found)
        for name, file in found:
            if files[name] != file:
                raise InputError(f"{file} and {files[name]} are both sequence '{name}': give a folder with only one")
        return files

    def results(self, path: Path, names: Collection[str], partial: bool) -> dict[str, Path]:
        """Each named sequence's file or run. With `partial`, those that have none are left out."""
        single = _existing(path).is_file() or self._is_run(path)
        entries = [path] if single else [*visible(path), *path.glob("data/*.*")]
        candidates: dict[str, _Named] = {}
        for own, file in (each for entry in entries for each in self._results_at(entry)):
            candidates.setdefault(sequence_key(own), []).append((own, file))
        found = {}
        for name in names:
            alike = candidates.get(sequence_key(name), [])
            if len(files := [file for own, file in alike if own == name] or [file for _, file in alike]) > 1:
                raise InputError(f"{files[0]} and {files[1]} are both results for '{name}': move one away")
            if files or (single and len(names) == 1):
                found[name] = files[0] if files else path
        if single and not found:
            raise InputError(f"{path} is named after none of the {len(names)} sequences: give only its own truth")
        if (missing := [name for name in names if name not in found]) and not (found and (partial or single)):
            listed = ", ".join(missing[:5]) + (f" and {len(missing) - 5} more" if len(missing) > 5 else "")
            rest = ", or pass --partial to score the rest" if found else ""
            raise InputError(f"{path} has no results for {listed}: add <name>.txt or a run folder <name>{rest}")
        return found

    def _sequences(self, path: Path, depth: int) -> _Named:
        if (found := self.truth_at(path)) or depth == _DEPTH:
            return found
        return [each for entry in visible(path) if entry.is_dir() for each in self._sequences(entry, depth + 1)]

    def _is_run(self, folder: Path) -> bool:
        return any((folder / name).is_file() for name in self.run_files)

    def _results_at(self, path: Path) -> _Named:
        """A run that followed several targets answers for NAME-1, NAME-2 and so on too."""
        if path.is_file():
            name = path.absolute().parent.resolve().name if path.name in self.run_files else path.stem
            return [(name, path)] if path.suffix.lower() in TABLE_SUFFIXES else []
        name, numbered = path.resolve().name, path.glob(self.run_files[0].replace(".", ".[0-9]*."))
        others = [(f"{name}-{file.stem.partition('.')[2]}", file) for file in numbered]
        return [(name, path), *([(f"{name}-1", path), *others] if others else [])] if self._is_run(path) else []


def sequence_key(name: str) -> str:
    """What two spellings of a sequence's name share, such as Jogging-1 and jogging_1."""
    return re.sub(r"[-. ]", "_", name.casefold())


def sequence_folder(truth: Path) -> Path | None:
    """The MOTChallenge sequence that a gt.txt belongs to."""
    folder = truth.absolute().parent
    return None if truth.stem != "gt" else folder.parent if folder.name == "gt" else folder


def _existing(path: Path) -> Path:
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path")
    return path


def _mot_truth(path: Path) -> _Named:
    files = [file for file in (path, path / "gt" / "gt.txt", path / "gt.txt") if file.is_file()][:1]
    return [(folder.resolve().name if (folder := sequence_folder(file)) else file.stem, file) for file in files]


def _otb_truth(path: Path) -> _Named:
    """NAME/groundtruth_rect.txt, or numbered files for several targets, of which one may be empty."""
    if path.is_file():
        if not (match := _TARGET.fullmatch(path.name)):
            return [(path.stem, path)]
        return [(path.absolute().parent.resolve().name + (f"-{match[1]}" if match[1] else ""), path)]
    files = [file for file in visible(path) if _TARGET.fullmatch(file.name) and file.is_file()]
    files = [file for file in files if file.stat().st_size] or files
    return [(path.resolve().name, files[0])] if len(files) == 1 else [_otb_truth(file)[0] for file in files]


def _annotations(folder: Path) -> _Named:
    """A folder of NAME.txt, which UAV123 keeps in anno/UAV123. Its long-term set, UAV20L, is read only when named."""
    for inner in (folder / "anno", folder / "UAV123", folder / "UAV123_10fps"):
        if inner.is_dir():
            return _annotations(inner)
    files = [file for file in visible(folder) if file.suffix.lower() in TABLE_SUFFIXES]
    return [(file.stem, file) for file in files if file.stem.lower() not in ("readme", "list", "attributes")]


MOT = Benchmark("<name>/gt/gt.txt", _mot_truth, ("mot.txt", "tracks.csv"))
OTB = Benchmark("<name>/groundtruth_rect.txt", _otb_truth, ("boxes.txt",))
