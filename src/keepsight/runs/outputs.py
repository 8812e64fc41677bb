"""Writing a run's rows as tracks.csv, mot.txt and video.mp4."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path

import av
import numpy as np

from keepsight.runs.run import VideoPart
from keepsight.tables.tracks import HEADER, csv_lines, mot_lines
from keepsight.types import ROW, Array
from keepsight.video.draw import Annotator
from keepsight.video.frame import Frame
from keepsight.video.writer import VideoWriter

ROTATE_SECONDS = 3600.0
"""A live run starts new files this often."""
_BUFFERED_ROWS = 4096


class Outputs(AbstractContextManager["Outputs"]):
    """The files of a `track` or `follow` run, written as rows and frames come.

    With `fps` there is a video, with the sound of the file `sound`. `live` files reach the disk at once, and
    every hour go on in tracks-2.csv, mot-2.txt and video-2.mp4, and so on.
    """

    def __init__(
        self,
        folder: Path,
        annotator: Annotator,
        *,
        fps: float | None = None,
        sound: Path | None = None,
        live: bool = False,
    ) -> None:
        self.folder, self.annotator = folder, annotator
        self.fps, self.sound, self.live = fps, sound, live
        self._buffer = bytearray()
        self._part = 0
        self._video: VideoWriter | None = None
        self.videos: list[VideoPart] = []
        self._open()

    def __exit__(self, *_: object) -> None:
        self._close()

    def add(self, rows: Array, frame: Frame | None = None) -> av.VideoFrame | None:
        """Write rows, and draw them on their frame if there is one. Returns the drawn picture."""
        if self.live and frame and frame.time >= self._part * ROTATE_SECONDS:
            self._close()
            self._open()
        self._buffer += rows.tobytes()
        if len(self._buffer) > _BUFFERED_ROWS * ROW.itemsize or self.live:
            self._flush()
        return self.draw(rows, frame) if frame and self.fps else None

    def draw(self, rows: Array, frame: Frame) -> av.VideoFrame:
        """Add a frame to the video alone."""
        assert self.fps
        if self._video is None:
            writer = VideoWriter(self._path("video.mp4"), self.fps, self.sound, self.live)
            self._video = self._files.enter_context(writer)
            self.videos.append(VideoPart(self._path("video.mp4").name, frame.time))
        picture = self.annotator.draw(frame, rows)
        self._video.write(picture, frame.time)
        return picture

    def _path(self, name: str) -> Path:
        return self.folder / (name if self._part == 1 else name.replace(".", f"-{self._part}."))

    def _open(self) -> None:
        self._part += 1
        self._files = ExitStack()
        self._video = None
        self._csv, self._mot = (
            self._files.enter_context(self._path(name).open("w", encoding="utf-8", newline=""))
            for name in ("tracks.csv", "mot.txt")
        )
        self._csv.write(HEADER)

    def _flush(self) -> None:
        rows, self._buffer = np.frombuffer(self._buffer, ROW), bytearray()
        table = csv_lines(rows, self.annotator.classes, self.annotator.names)
        for file, text in ((self._csv, table), (self._mot, mot_lines(rows))):
            file.write(text)
            file.flush()

    def _close(self) -> None:
        with self._files:
            self._flush()


def with_rows(frames: Iterable[Frame], chunks: Iterable[Array]) -> Iterator[tuple[Frame, Array]]:
    """Each frame with its rows, from chunks of rows in frame order."""
    chunks, held = iter(chunks), np.empty(0, ROW)
    for frame in frames:
        while (not len(held) or held["frame"][-1] <= frame.number) and (more := next(chunks, None)) is not None:
            held = np.concatenate([held, more], dtype=ROW)
        start, end = np.searchsorted(held["frame"], [frame.number, frame.number + 1])
        yield frame, held[start:end]
        held = held[end:]
