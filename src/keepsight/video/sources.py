"""What a SOURCE on the command line stands for: videos, image folders, benchmark sequences, cameras and streams."""

import configparser
import math
import mimetypes
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from keepsight.address import Address
from keepsight.errors import InputError, log
from keepsight.files import natural_order, visible
from keepsight.video.images import IMAGE_SUFFIXES, has_pages, images_in

if TYPE_CHECKING:  # a file of poses or detections needs no video library
    from keepsight.video.frame import Size
    from keepsight.video.reader import VideoReader

_DEPTH = 8
_LOGGED = 5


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
    """The rate at which the frames were taken, if it is not the video's own."""
    length: int | None = None
    size: "Size | None" = None
    address: Address | None = None

    def __post_init__(self) -> None:
        if self.live and self.fps:
            raise InputError(f"--fps is for recordings, and {self.label} is live, with its own times: leave it out")

    @property
    def live(self) -> bool:
        return self.address is not None

    @property
    def label(self) -> str:
        return str(self.address or self.path)

    def __repr__(self) -> str:
        return f"Source({self.label!r})"

    def reader(self, start: float = 0.0, quiet: bool = False) -> "VideoReader":
        """A file's frames from `start` seconds. `quiet` is for a second pass, whose warnings have been given."""
        from keepsight.video.reader import VideoReader

        if self.pixels is None:
            raise InputError(f"{self.label} has no video or images: give a video or a folder of images")
        return VideoReader(self.pixels, self.fps, start, quiet)


class Skipped(NamedTuple):
    """A file or folder under a source that is not used."""

    path: Path
    reason: str


class Sources(list[Source]):
    """A list of sources that knows what was passed over."""

    def __init__(self, sources: Iterable[Source] = (), skipped: Iterable[Skipped] = ()) -> None:
        super().__init__(sources)
        self.skipped = list(skipped)


def find_sources(given: Iterable[Given]) -> Sources:
    """The sources that paths, URLs and camera numbers stand for, each once. A folder may hold many."""
    found: dict[object, Source] = {}
    skipped: list[Skipped] = []
    for item in given:
        if not isinstance(item, str | PathLike | Integral):
            raise InputError(f"a source is a path, an address or a camera's number, not of type {type(item).__name__}")
        for source in _sources(str(item), skipped):
            found.setdefault(source.path.resolve() if source.path else source.label, source)
    if not found:
        raise InputError("no source was given: name a video, a folder, a camera's number or a stream's URL")
    if skipped := [each for each in dict.fromkeys(skipped) if each.path.resolve() not in found]:
        log.warning("skipped %s", _listed(skipped))
    return Sources(found.values(), skipped)


def one_source(given: Given | Source) -> Source:
    sources = [given] if isinstance(given, Source) else find_sources([given])
    if len(sources) > 1:
        raise InputError(f"{given} holds {len(sources)} sources: give one of them, such as {sources[0].label}")
    return sources[0]


def is_video(path: Path) -> bool:
    """Whether a file has moving pictures, by its content. Animations and TIFF stacks do."""
    import av

    from keepsight.video.decoding import is_image, open_file

    if not path.is_file():
        return False
    if (paged := has_pages(path)) or path.suffix.lower() in IMAGE_SUFFIXES:
        return paged
    with suppress(InputError, av.FFmpegError), open_file(path) as container:
        packets = (packet for packet in container.demux(video=0) if packet.size)
        return len(list(islice(packets, 2))) > is_image(container)
    return False


def _sources(given: str, skipped: list[Skipped]) -> list[Source]:
    if address := Address.of(given):
        return [Source(address.name, address=address)]
    path = Path(given).expanduser()
    if not path.is_dir():
        return [_file(path)]  # a missing file fails on its own turn, so that the rest of a batch goes on
    before = len(skipped)
    if sources := _in_folder(path, 0, skipped):
        return sources
    only = f", only {_listed(skipped[before:])}" if skipped[before:] else ""
    raise InputError(f"{path} holds no videos, images or sequences{only}: give a folder that does")


def _file(path: Path) -> Source:
    return Source(path.stem, path, path)


def _in_folder(folder: Path, depth: int, skipped: list[Skipped]) -> list[Source]:
    """A folder's sources. Each entry that is part of none goes into `skipped`."""
    # What a Mac keeps about files is no file of the user's.
    entries = natural_order(path for path in folder.iterdir() if not path.name.startswith(("._", ".DS_Store")))
    sequence = _sequence(folder)
    images = images_in(folder) if sequence is None or sequence.pixels == folder else []
    used, videos, inner = set(images), [], []
    if sequence:
        used |= {folder / name for name in ("seqinfo.ini", "det", "gt")}
        used |= {path for path in (sequence.pixels, sequence.first_box) if path}
    for path in (path for path in entries if path not in used):
        try:
            if reason := "not part of the sequence" if sequence else _why_skipped(path, depth):
                skipped.append(Skipped(path, reason))
            elif path.is_dir():
                inner += _in_folder(path, depth + 1, skipped)
            else:
                videos.append(_file(path))
        except OSError as error:
            skipped.append(Skipped(path, str(error.strerror).lower()))
    if sequence:
        return [sequence]
    # A cover, or a thumbnail for each video or folder, is no sequence.
    names = {source.name for source in videos + inner}
    if sum(image.stem not in names for image in images) > (len(videos) + 1 if names else 0):
        return [*videos, Source(folder.resolve().name, folder, folder), *inner]
    skipped += (Skipped(image, "a cover or thumbnail") for image in images)
    return videos + inner


def _why_skipped(path: Path, depth: int) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if path.is_dir():
        return "a run" if (path / "run.json").exists() else f"over {_DEPTH} folders deep" if depth >= _DEPTH else None
    # What is named as a video is a source even if it is damaged, so that it is listed among the failures.
    if (path.is_file() and (mimetypes.guess_type(path.name)[0] or "").startswith("video/")) or is_video(path):
        return None
    return "not numbered like the frames" if path.suffix.lower() in IMAGE_SUFFIXES else "not a readable video"


def _listed(skipped: list[Skipped]) -> str:
    """One short line for any number of files: the first of each kind, and how many there are like it."""
    kinds: dict[tuple[str, str], list[Path]] = {}
    for path, reason in skipped:
        kinds.setdefault((reason, path.suffix.lower()), []).append(path)
    shown = list(kinds.items())[:_LOGGED]
    parts = [
        f"{paths[0]}{f' and {len(paths) - 1} like it' if paths[1:] else ''} ({reason})" for (reason, _), paths in shown
    ]
    rest = len(skipped) - sum(len(paths) for _, paths in shown)
    return ", ".join(parts) + (f", and {rest} more" if rest else "")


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
