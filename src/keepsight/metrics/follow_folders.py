"""Find single-target ground truth in the OTB, DTB70 and UAV123 layouts, and the results that go with it."""

import re
from pathlib import Path

from keepsight.errors import InputError
from keepsight.files import visible

_TRUTH = re.compile(r"groundtruth(?:_rect)?(?:\.(\d+))?\.(?:txt|csv)", re.IGNORECASE)
_SUFFIXES = (".txt", ".csv", ".tsv")
_DEPTH = 3


def sequence_key(name: str) -> str:
    """What two spellings of a sequence's name share, such as Jogging-1 and jogging_1."""
    return re.sub(r"[-. ]", "_", name.casefold())


def find_truth(path: Path) -> dict[str, Path]:
    """Each sequence's file of true boxes, by name."""
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path")
    found = [(_truth_name(path), path)] if path.is_file() else _in_sequences(path, 0) or _in_annotations(path)
    if not found:
        raise InputError(
            f"{path} holds no ground truth: give a file, or a folder of <name>.txt or <name>/groundtruth_rect.txt"
        )
    files = dict(found)
    for name, file in found:
        if files[name] != file:
            raise InputError(f"{file} and {files[name]} are both sequence '{name}': give a folder that holds only one")
    return files


def find_results(path: Path, names: list[str], partial: bool = False) -> dict[str, Path]:
    """Each named sequence's file of boxes. With `partial`, those that have none are left out."""
    if not path.exists():
        raise InputError(f"{path} does not exist: check the path")
    single = path.is_file() or (path / "boxes.txt").is_file()
    candidates = [each for entry in ([path] if single else visible(path)) for each in _results_at(entry)]
    if single and len(names) == 1:
        named = [file for name, file in candidates if sequence_key(name) == sequence_key(names[0])]
        return {names[0]: named[0] if named else candidates[0][1] if candidates else path}
    by_key: dict[str, list[Path]] = {}
    for name, file in candidates:
        by_key.setdefault(sequence_key(name), []).append(file)
    found = {name: by_key[sequence_key(name)] for name in names if sequence_key(name) in by_key}
    for name, files in found.items():
        if len(files) > 1:
            raise InputError(f"{files[0]} and {files[1]} are both results for '{name}': move one away")
    missing = [name for name in names if name not in found]
    if missing and not (found and (partial or single)):
        listed = ", ".join(missing[:5]) + (f" and {len(missing) - 5} more" if len(missing) > 5 else "")
        rest = ", or pass --partial to score the rest" if found else ""
        raise InputError(f"{path} has no results for {listed}: add <name>.txt or a run folder <name>{rest}")
    return {name: files[0] for name, files in found.items()}


def _truth_name(file: Path) -> str:
    match = _TRUTH.fullmatch(file.name)
    return file.absolute().parent.resolve().name + (f"-{match[1]}" if match[1] else "") if match else file.stem


def _in_sequences(folder: Path, depth: int) -> list[tuple[str, Path]]:
    """OTB and DTB70: NAME/groundtruth_rect.txt, or numbered files for several targets, of which one may be empty."""
    entries = visible(folder)
    files = [file for file in entries if _TRUTH.fullmatch(file.name)]
    if files:
        files = [file for file in files if file.stat().st_size] or files
        return [(folder.resolve().name if len(files) == 1 else _truth_name(file), file) for file in files]
    return [each for entry in entries if entry.is_dir() and depth < _DEPTH for each in _in_sequences(entry, depth + 1)]


def _in_annotations(folder: Path) -> list[tuple[str, Path]]:
    """UAV123: anno/UAV123/NAME.txt. Its long-term set, anno/UAV20L, is read only when named."""
    for inner in (folder / "anno", folder / "UAV123", folder / "UAV123_10fps"):
        if inner.is_dir():
            return _in_annotations(inner)
    files = [file for file in visible(folder) if file.suffix.lower() in _SUFFIXES]
    return [(file.stem, file) for file in files if file.stem.lower() not in ("readme", "list", "attributes")]


def _results_at(path: Path) -> list[tuple[str, Path]]:
    """The sequence names that a file or a run folder can answer for."""
    if path.is_file():
        name = path.absolute().parent.resolve().name if path.name == "boxes.txt" else path.stem
        return [(name, path)] if path.suffix.lower() in _SUFFIXES else []
    if not (first := path / "boxes.txt").is_file():
        return []
    name = path.resolve().name
    others = [(f"{name}-{file.stem.partition('.')[2]}", file) for file in path.glob("boxes.[0-9]*.txt")]
    return [(name, first), *([(f"{name}-1", first), *others] if others else [])]
