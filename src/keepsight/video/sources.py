"""What a SOURCE on the command line stands for: videos, image folders, benchmark sequences, cameras and streams."""

import configparser
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from keepsight.errors import InputError
from keepsight.files import visible
from keepsight.video.address import is_live, live_name, without_secrets
from keepsight.video.images import images_in

if TYPE_CHECKING:  # a file of poses or detections needs no video library
    from keepsight.video.frame import Size
    from keepsight.video.reader import VideoReader

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".asf", ".flv", ".3gp", ".ogv", ".mxf", ".gif"),
    *(".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".h264", ".h265", ".hevc", ".y4m", ".mjpeg", ".dv"),
}

Given = str | Path | int
"""A path, a stream's URL or a camera's number."""


@dataclass(frozen=True, repr=False)
class Source:
    """One thing to work on."""

    name: str
    path: Path | None = None
    """The file or folder; None for a live source."""
    pixels: Path | None = None
    """The video or the folder of images, if there is one."""
    detections: Path | None = None
    """A MOTChallenge sequence's det/det.txt."""
    first_box: Path | None = None
    """A follow sequence's list of boxes, whose first line says where to start."""
    fps: float | None = None
    length: int | None = None
    size: "Size | None" = None
    address: str | None = None
    """A live source's camera or URL. It may hold a password: show `label` instead."""

    @property
    def live(self) -> bool:
        return self.address is not None

    @property
    def label(self) -> str:
        return without_secrets(self.address) if self.address else str(self.path)

    def __repr__(self) -> str:
        return f"Source({self.label!r})"

    def reader(self, start: float = 0.0, quiet: bool = False) -> "VideoReader":
        """A file's frames from `start` seconds. `quiet` is for a second pass, whose warnings have been given."""
        from keepsight.video.reader import VideoReader

        if self.pixels is None:
            raise InputError(f"{self.label} has no video or images: give a video or a folder of images")
        return VideoReader(self.pixels, self.fps, start, quiet)


def find_sources(given: Iterable[Given]) -> list[Source]:
    """The sources that paths, URLs and camera numbers stand for, each once. A folder may hold many."""
    found: dict[object, Source] = {}
    for item in given:
        for source in _sources(str(item)):
            found.setdefault(source.path.resolve() if source.path else source.address, source)
    if not found:
        raise InputError("no source was given: name a video, a folder, a camera's number or a stream's URL")
    return list(found.values())


def one_source(given: Given | Source) -> Source:
    sources = [given] if isinstance(given, Source) else find_sources([given])
    if len(sources) > 1:
        raise InputError(f"{given} holds {len(sources)} sources: give one of them, such as {sources[0].label}")
    return sources[0]


def _sources(given: str) -> list[Source]:
    if is_live(given):
        return [Source(live_name(given), address=given)]
    path = Path(given).expanduser()
    if not path.is_dir():
        return [_file(path)]  # a missing file fails on its own turn, so that the rest of a batch goes on
    if sources := _in_folder(path, 0):
        return sources
    raise InputError(f"{path} holds no videos, images or sequences: give a folder that does")


def _file(path: Path) -> Source:
    return Source(path.stem, path, path)


def _in_folder(folder: Path, depth: int) -> list[Source]:
    if sequence := _sequence(folder):
        return [sequence]
    entries = visible(folder)
    videos = [_file(path) for path in entries if path.suffix.lower() in VIDEO_SUFFIXES and path.is_file()]
    folders = [path for path in entries if path.is_dir() and not (path / "run.json").exists() and depth < 8]
    inner = [source for path in folders for source in _in_folder(path, depth + 1)]
    if videos or any(source.pixels != source.path or not source.pixels.is_dir() for source in inner if source.pixels):
        # Beside videos or sequences, loose images are covers and thumbnails.
        return videos + inner
    return [Source(folder.resolve().name, folder, folder)] if images_in(folder) else inner


def _sequence(folder: Path) -> Source | None:
    """A MOTChallenge or follow sequence, if the folder is one."""
    info, detections = folder / "seqinfo.ini", folder / "det" / "det.txt"
    boxes = next((path for path in visible(folder) if re.fullmatch(r"groundtruth(_rect)?\.txt", path.name)), None)
    if not (info.is_file() or detections.is_file() or boxes or (folder / "gt" / "gt.txt").is_file()):
        return None
    facts = _read_info(info) if info.is_file() else {}
    places = [folder / name for name in ("video.mp4", "img1", "img", "color", ".")]
    pixels = next((path for path in places if path.is_file() or (path.is_dir() and images_in(path))), None)
    width, height, length = (int(facts.get(key, 0)) for key in ("imwidth", "imheight", "seqlength"))
    return Source(
        folder.resolve().name,
        folder,
        pixels,
        detections if detections.is_file() else None,
        boxes,
        facts.get("framerate"),
        length or None,
        (width, height) if width and height else None,
    )


def _read_info(path: Path) -> dict[str, float]:
    parser = configparser.ConfigParser(interpolation=None, strict=False, inline_comment_prefixes=("#", ";"))
    try:
        parser.read(path, encoding="utf-8-sig")
        entries = [entry for section in parser.values() for entry in section.items()]
        facts = {key: float(text) for key, text in entries if key in ("framerate", "seqlength", "imwidth", "imheight")}
    except (configparser.Error, ValueError) as error:
        raise InputError(f"{path} cannot be read ({error}): it needs [Sequence] and lines like frameRate=30") from None
    if bad := [key for key, value in facts.items() if not 0 < value < math.inf]:
        raise InputError(f"{path}: {bad[0]} must be a number above 0")
    return facts
