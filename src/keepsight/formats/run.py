"""run.json, which says what a run folder holds and how it was made."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keepsight import limits
from keepsight.errors import InputError
from keepsight.files import atomic_path, natural_order

if TYPE_CHECKING:
    from keepsight.formats.tracks import Tracks
    from keepsight.types import Array

FORMAT_VERSION = 1
_REQUIRED = {"format_version": int, "command": str, "status": str, "inputs": dict, "settings": dict, "result": dict}


@dataclass
class Run:
    """A run folder. Its rows are read when first asked for."""

    folder: Path
    info: dict[str, Any]
    """The content of run.json."""
    skipped: bool = False
    """The run was there already, with the same input and settings."""

    @property
    def result(self) -> dict[str, Any]:
        return self.info["result"]

    @cached_property
    def tracks(self) -> "Tracks":
        from keepsight.formats.tracks import read_tracks

        if not (self.folder / "tracks.csv").is_file():
            raise InputError(f"{self.folder} has no tracks.csv: give a folder that `track` or `follow` wrote")
        return read_tracks(self.folder / "tracks.csv", *natural_order(self.folder.glob("tracks-[0-9]*.csv")))

    @property
    def rows(self) -> "Array":
        """One `keepsight.types.ROW` for each track on each frame, in frame order."""
        return self.tracks.rows

    @property
    def classes(self) -> list[str]:
        return self.tracks.classes

    @property
    def names(self) -> list[str]:
        return self.tracks.names

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r}, {self.info['command']}, {self.info['status']})"


def read_run(folder: str | Path) -> Run:
    """Open a run folder."""
    path = Path(folder) / "run.json"
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder, as it has no run.json: give one such as runs/NAME")
    if path.stat().st_size > limits.SETTINGS_BYTES:
        raise InputError(f"{path} is above the limit of {limits.SETTINGS_BYTES >> 20} MB: make the run again")
    try:
        info = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged ({error}): make the run again") from None
    if isinstance(info, dict) and isinstance(version := info.get("format_version"), int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer keepsight: upgrade to open it")
    if not isinstance(info, dict) or not all(isinstance(info.get(key), kind) for key, kind in _REQUIRED.items()):
        raise InputError(f"{path} is not keepsight's: give a folder that one of its commands wrote")
    return Run(Path(folder), info)


def write_run(folder: Path, info: Mapping[str, Any]) -> None:
    with atomic_path(folder / "run.json") as scratch:
        scratch.write_text(to_json(info, indent=1) + "\n", encoding="utf-8")


def to_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON, from values that may hold paths, NumPy numbers and NaN, which becomes null."""
    loose = json.dumps(value, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item))
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=indent)
