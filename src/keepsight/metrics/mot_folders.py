"""Pair ground truth with results, wherever in their folders they lie."""

from dataclasses import dataclass
from pathlib import Path

from keepsight.errors import InputError
from keepsight.files import visible

_SUFFIXES = (".txt", ".csv", ".tsv")
_DEPTH = 3


@dataclass(frozen=True)
class Pair:
    name: str
    truth: Path
    results: Path
    """A file, or a run folder."""


def find_pairs(truth: Path, results: Path, partial: bool = False) -> list[Pair]:
    """Match sequences by name. With ``partial``, those without results are left out instead of being an error."""
    for path in (truth, results):
        if not path.exists():
            raise InputError(f"{path} does not exist: check the path")
    sequences = _truth_files(truth, 0)
    if not sequences:
        raise InputError(f"{truth} holds no ground truth: give a file, or a folder of <name>/gt/gt.txt or <name>.txt")
    files = dict(sequences)
    if len(files) < len(sequences):
        name, path = next((name, path) for name, path in sequences if files[name] != path)
        raise InputError(f"{path} and {files[name]} are both sequence '{name}': give a folder that holds only one")

    if results.is_file() or _is_run(results):
        name = _own_name(results) if len(files) > 1 else next(iter(files))
        if name not in files:
            raise InputError(
                f"{truth} has {len(files)} sequences and none is '{name}': give the one that {results} is for"
            )
        return [Pair(name, files[name], results)]
    found = {name: _results_for(name, results) for name in files}
    missing = [name for name, path in found.items() if path is None]
    if missing and (not partial or len(missing) == len(files)):
        names = ", ".join(missing[:5]) + (f" and {len(missing) - 5} more" if len(missing) > 5 else "")
        rest = ", or pass --partial to score the rest" if len(missing) < len(files) else ""
        raise InputError(f"{results} has no results for {names}: add <name>.txt or a run folder <name>{rest}")
    return [Pair(name, files[name], path) for name, path in found.items() if path]


def sequence_folder(truth_file: Path) -> Path | None:
    """The MOTChallenge sequence that a gt.txt belongs to."""
    folder = truth_file.absolute().parent
    return (
        folder.parent
        if folder.name == "gt" and truth_file.stem == "gt"
        else folder
        if truth_file.stem == "gt"
        else None
    )


def _truth_files(path: Path, depth: int) -> list[tuple[str, Path]]:
    if path.is_file():
        folder = sequence_folder(path)
        return [(folder.resolve().name if folder else path.stem, path)]
    for file in (path / "gt" / "gt.txt", path / "gt.txt"):
        if file.is_file():
            return _truth_files(file, depth)
    entries = visible(path)
    inner = [
        found for entry in entries if entry.is_dir() and depth < _DEPTH for found in _truth_files(entry, depth + 1)
    ]
    if inner or depth:
        return inner
    return [(file.stem, file) for file in entries if file.suffix.lower() in _SUFFIXES and file.stem.lower() != "readme"]


def _is_run(folder: Path) -> bool:
    return (folder / "mot.txt").is_file() or (folder / "tracks.csv").is_file()


def _own_name(results: Path) -> str:
    path = results.resolve()
    return path.name if path.is_dir() else path.parent.name if path.name in ("mot.txt", "tracks.csv") else path.stem


def _results_for(name: str, results: Path) -> Path | None:
    files = (folder / f"{name}{suffix}" for folder in (results, results / "data") for suffix in _SUFFIXES)
    found = [file for file in files if file.is_file()] + ([results / name] if _is_run(results / name) else [])
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1]} are both results for '{name}': move one away")
    return found[0] if found else None
