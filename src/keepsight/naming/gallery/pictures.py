"""The pictures that a gallery is given, and whom they show: photos, frames of a video, or crops of a run's track."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.errors import InputError
from keepsight.files import fingerprint, visible
from keepsight.naming.crops import cut, overlaps
from keepsight.naming.gallery.photos import SUFFIXES, read_photo
from keepsight.naming.gallery.results import SkippedFile
from keepsight.naming.gallery.store import STRANGERS, Label
from keepsight.naming.subjects import kind_of
from keepsight.options import refuse
from keepsight.runs.run import read_run
from keepsight.types import Image
from keepsight.video.reader import VideoReader
from keepsight.video.sources import VIDEO_SUFFIXES

Given = str | Path | Sequence[str | Path]
FRAMES = 12
"""How many frames are taken from a video or a track."""

_JUNK = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}
_NOT_NAMES = {"photos", "photo", "pictures", "pics", "images", "img", "dcim", "downloads", "desktop", "videos", "crops"}
_DEPTH = 8


class Picture(NamedTuple):
    """A picture to enrol. `read` gives it in BGR, or raises an InputError that says why not."""

    source: str
    origin: str
    read: Callable[[], Image]


def listed(given: Given) -> list[Path]:
    return [Path(each).expanduser() for each in ([given] if isinstance(given, str | Path) else given)]


def entries(folder: Path) -> list[Path]:
    """A folder's entries without those that systems leave in it."""
    return [path for path in visible(folder) if path.name.casefold() not in _JUNK]


def files_under(path: Path, depth: int = 0) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [file for entry in entries(path) for file in files_under(entry, depth + 1)] if depth < _DEPTH else []


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES | VIDEO_SUFFIXES


def labelled_files(
    paths: Sequence[Path], given: Label | None, spellings: dict[str, str]
) -> tuple[dict[Label, list[Path]], list[SkippedFile]]:
    """The files of each label, and what is left out. Without a `given` label, folders are names."""
    groups: dict[Label, list[Path]] = {}
    skipped: list[SkippedFile] = []
    for label, place in [each for path in paths for each in _labelled_places(path, given, spellings)]:
        if label is None:
            skipped.append(SkippedFile(str(place), "it is not in a folder named after anybody"))
        elif not (files := files_under(place)):
            skipped.append(SkippedFile(str(place), "the folder is empty"))
        else:
            others = [file for file in files if file != place and not is_picture(file)]
            skipped += [SkippedFile(str(file), "it is not a photo or a video") for file in others]
            groups.setdefault(label, []).extend(file for file in files if file not in others)
    return groups, skipped


def _labelled_places(path: Path, given: Label | None, spellings: dict[str, str]) -> list[tuple[Label | None, Path]]:
    refuse(
        (not path.exists(), f"{path}: no such file or folder; check the path"),
        ((path / "run.json").exists(), f"{path} is a run: say which of its tracks to enrol with --track ID"),
        (not given and not path.is_dir(), f"who is in {path}? Add --name NAME, --not NAME or --stranger"),
    )
    name = path.resolve().name
    if not given and name.casefold() not in STRANGERS and any(entry.is_dir() for entry in entries(path)):
        return [(Label.of(entry.name, spellings) if entry.is_dir() else None, entry) for entry in entries(path)]
    if not given and name.casefold() in _NOT_NAMES:
        raise InputError(f"who is in {path}? Put each individual's photos in {path / 'NAME'}/, or add --name NAME")
    return [(given or Label.of(name, spellings), path)]


def file_pictures(path: Path) -> Iterator[Picture]:
    """A photo, or frames from all over a video."""
    refuse((not path.is_file(), "it is not a file; check the path"))
    origin = fingerprint(path)[:32]
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        yield Picture(str(path), origin, partial(read_photo, path))
        return
    for index, frame in enumerate(VideoReader(path, quiet=True).samples(FRAMES), 1):
        yield Picture(f"{path}, sample {index}", f"{origin}/{index}", partial(frame.scaled, frame.size))


def track_pictures(folder: Path, track: int) -> tuple[list[Picture], str | None]:
    """Crops from all along a run's track, clear of other tracks where possible, and its class if it has a real one."""
    run = read_run(folder)
    rows = run.rows
    own = np.flatnonzero(rows["id"] == track)
    refuse((not len(own), f"{folder} has no track {track}: take an id from its report.html or tracks.csv"))
    source = run.info.inputs.get("source")
    video, digest = (Path(source.path), source.fingerprint) if source and source.fingerprint else (None, "")
    if video is None or not video.exists() or fingerprint(video) != digest:
        raise InputError(f"the video of {folder} ({video or 'live'}) is gone or has changed: track it again")

    def crowding(row: int) -> float:
        start, stop = np.searchsorted(rows["frame"], [rows["frame"][row], rows["frame"][row] + 1])
        return round(float(overlaps(rows["box"][start:stop])[row - start]), 1)

    observed = own[rows["observed"][own]] if rows["observed"][own].any() else own
    parts = np.array_split(observed, min(FRAMES, len(observed)))
    chosen = [min(part[:: -(-len(part) // 8)], key=crowding) for part in parts]
    boxes = {int(rows["frame"][row]): rows["box"][row] for row in chosen}
    pictures = []
    for frame in takewhile(lambda frame: frame.number <= max(boxes), VideoReader(video, quiet=True)):
        if (box := boxes.get(frame.number)) is not None:
            origin = f"{digest[:32]}/{frame.number}/{box.round().astype(int).tolist()}"
            crop = cut(frame.image, box).copy()
            pictures.append(Picture(f"{folder}, track {track}, frame {frame.number}", origin, crop.view))
    class_name = run.classes[np.bincount(rows["class_id"][own]).argmax()]
    return pictures, class_name if kind_of(class_name) else None
