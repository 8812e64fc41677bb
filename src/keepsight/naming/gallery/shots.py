"""The pictures that a `gallery add` names: photos, frames of a video, or crops of a track from an earlier run."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.errors import InputError
from keepsight.files import fingerprint, visible
from keepsight.naming.crops import cut
from keepsight.naming.gallery.photos import SUFFIXES, read_photo
from keepsight.naming.tracks.suspicion import overlaps
from keepsight.runs.run import read_run
from keepsight.types import Image
from keepsight.video.reader import VideoReader
from keepsight.video.sources import is_video

FRAMES = 12
"""How many frames are taken from a video or a track."""

_JUNK = {"thumbs.db", "desktop.ini", "__macosx", "@eadir"}
_DEPTH = 8


class Shot(NamedTuple):
    """A picture to enrol. `read` gives it in BGR, or raises an InputError that says why not."""

    source: str
    origin: str
    read: Callable[[], Image]


def entries(folder: Path) -> list[Path]:
    """A folder's entries without those that systems leave in it."""
    return [path for path in visible(folder) if path.name.casefold() not in _JUNK]


def files_under(path: Path, depth: int = 0) -> list[Path]:
    if not path.is_dir():
        return [path]
    return [file for entry in entries(path) for file in files_under(entry, depth + 1)] if depth < _DEPTH else []


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or is_video(path)


def file_shots(path: Path) -> Iterator[Shot]:
    """A photo, or frames from all over a video."""
    if not path.is_file():
        raise InputError("it is not a file; check the path")
    origin = fingerprint(path)[:32]
    if not is_video(path):
        yield Shot(str(path), origin, partial(read_photo, path))
        return
    for index, frame in enumerate(VideoReader(path, quiet=True).samples(FRAMES), 1):
        yield Shot(f"{path}, sample {index}", f"{origin}/{index}", partial(frame.scaled, frame.size))


def track_shots(folder: Path, track: int) -> tuple[str, list[Shot]]:
    """The class of a track in a run folder, and crops from all along it, clear of other tracks where possible."""
    run = read_run(folder)
    rows = run.rows
    own = np.flatnonzero(rows["id"] == track)
    if not len(own):
        raise InputError(f"{folder} has no track {track}: take an id from its report.html or tracks.csv")
    facts = run.info["inputs"].get("source")
    video = Path(str(facts.get("path"))) if isinstance(facts, dict) and "fingerprint" in facts else None
    if video is None or not video.exists() or fingerprint(video) != facts["fingerprint"]:
        raise InputError(f"the video of {folder} ({video or 'live'}) is gone or has changed: track it again")

    def crowding(row: int) -> float:
        start, stop = np.searchsorted(rows["frame"], [rows["frame"][row], rows["frame"][row] + 1])
        return round(float(overlaps(rows["box"][start:stop])[row - start]), 1)

    observed = own[rows["observed"][own]] if rows["observed"][own].any() else own
    parts = np.array_split(observed, min(FRAMES, len(observed)))
    chosen = [min(part[:: -(-len(part) // 8)], key=crowding) for part in parts]
    boxes = {int(rows["frame"][row]): rows["box"][row] for row in chosen}
    shots = []
    for frame in takewhile(lambda frame: frame.number <= max(boxes), VideoReader(video, quiet=True)):
        if (box := boxes.get(frame.number)) is not None:
            origin = f"{facts['fingerprint'][:32]}/{frame.number}/{box.round().astype(int).tolist()}"
            shots.append(
                Shot(f"{folder}, track {track}, frame {frame.number}", origin, cut(frame.image, box).copy().view)
            )
    return run.classes[np.bincount(rows["class_id"][own]).argmax()], shots
