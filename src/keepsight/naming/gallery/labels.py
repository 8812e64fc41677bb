"""Whom the paths given to `gallery add` show."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from keepsight.errors import InputError
from keepsight.naming.gallery.shots import entries, files_under, is_picture
from keepsight.naming.gallery.store import STRANGERS, clean_name

_NOT_NAMES = {"photos", "photo", "pictures", "pics", "images", "img", "dcim", "downloads", "desktop", "videos", "crops"}


class Label(NamedTuple):
    """`name`; if `negative`, anybody but `name`; with no name, known strangers."""

    name: str | None
    negative: bool = False

    @classmethod
    def of(cls, name: str, negative: bool, spellings: dict[str, str]) -> "Label":
        """`spellings` maps folded names to their first spelling, so that tom and Tom are one individual."""
        clean = clean_name(name)
        if clean.casefold() in STRANGERS and not negative:
            return cls(None)
        return cls(spellings.setdefault(clean.casefold(), clean), negative)

    def __str__(self) -> str:
        return "known strangers" if self.name is None else f"not {self.name}" if self.negative else self.name


def labelled_files(
    paths: Sequence[Path], given: Label | None, spellings: dict[str, str]
) -> tuple[dict[Label, list[Path]], list[tuple[Path, str]]]:
    """The files of each label, and what is left out with the reason. Without a `given` label, folders are names."""
    groups: dict[Label, list[Path]] = {}
    skipped: list[tuple[Path, str]] = []

    def take(label: Label, place: Path) -> None:
        files = files_under(place)
        pictures = [file for file in files if is_picture(file) or file == place]
        groups.setdefault(label, []).extend(pictures)
        skip((file for file in files if not is_picture(file) and file != place), "it is not a photo or a video")
        skip([] if files else [place], "the folder is empty")

    def skip(files: Iterable[Path], reason: str) -> None:
        skipped.extend((file, reason) for file in files)

    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder; check the path")
        if (path / "run.json").exists():
            raise InputError(f"{path} is a run: say which of its tracks to enrol with --track ID")
        if given:
            take(given, path)
        elif not path.is_dir():
            raise InputError(f"who is in {path}? Add --name NAME, --not NAME or --stranger")
        elif path.resolve().name.casefold() in STRANGERS:
            take(Label(None), path)
        elif folders := [entry for entry in entries(path) if entry.is_dir()]:
            for folder in folders:
                take(Label.of(folder.name, False, spellings), folder)
            skip((entry for entry in entries(path) if not entry.is_dir()), "it is not in a folder named after anybody")
        elif path.resolve().name.casefold() in _NOT_NAMES:
            raise InputError(f"who is in {path}? Put each individual's photos in {path / 'NAME'}/, or add --name NAME")
        else:
            take(Label.of(path.resolve().name, False, spellings), path)
    return groups, skipped
