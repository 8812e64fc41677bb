"""The picture of a run's paths, with its zones and lines. The axes are pixels, so that zones can be read off them."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection

from keepsight.analysis.recorded import Recorded
from keepsight.analysis.regions import Regions
from keepsight.errors import InputError
from keepsight.runs.plots import INK, plot
from keepsight.types import Array, Image
from keepsight.video.draw import Colours
from keepsight.video.frame import fit

_MOST_LABELS = 40
_MOST_POINTS = 200_000


def plot_paths(
    path: Path, recorded: Recorded, routes: list[tuple[int, str | None, Array]], zones: Regions, lines: Regions
) -> None:
    """`routes` holds each path's id, name and N x 2 points. A dot ends each path, and a label each track."""
    drawn = [(1, 1), *(route for *_, route in routes), *zones.values(), *lines.values()]
    size, background = recorded.size, _first_frame(recorded)
    corners = np.vstack([(0, 0), *([size] if size else drawn)])
    (left, top), (right, bottom) = np.min(corners, axis=0), np.max(corners, axis=0) * (1 if size else 1.03)
    palette = Colours(name for _, name, _ in routes if name)
    colours = [palette.of(track, name) for track, name, _ in routes]
    step = 1 + sum(len(route) for *_, route in routes) // _MOST_POINTS
    with plot(path, size=(10, 0.6 + np.clip(9.4 * (bottom - top) / (right - left), 2, 10))) as (_, (panel,)):
        panel.set_facecolor(INK)
        if background is not None:
            panel.imshow(background[..., ::-1] // 2, extent=(left, right, bottom, top))
        thinned = [np.vstack([route[::step], route[-1]]) for *_, route in routes]
        panel.add_collection(LineCollection(thinned, colors=colours, linewidths=1.6 if len(routes) < 100 else 0.7))
        panel.scatter(*np.reshape([route[-1] for route in thinned], (-1, 2)).T, s=14, c=colours, zorder=3)
        labels = {id_: (name or str(id_), xy[-1], own) for (id_, name, xy), own in zip(routes, colours, strict=True)}
        for text, end, colour in labels.values() if len(labels) <= _MOST_LABELS else ():
            panel.annotate(text, end, (4, 4), textcoords="offset points", color=colour)
        for name, points in [*((name, np.vstack([zone, zone[0]])) for name, zone in zones.items()), *lines.items()]:
            panel.plot(*points.T, color="white", linestyle="--" if len(points) > 2 else "-", linewidth=1.5)
            panel.annotate(name, points[0], (4, -12), textcoords="offset points", color="white", weight="bold")
        panel.set(title=recorded.name, xlim=(left, right), ylim=(bottom, top), aspect="equal")
        panel.grid(alpha=0.15)


def _first_frame(recorded: Recorded) -> Image | None:
    """A picture to draw the paths on, if the run had pixels and they are still there."""
    if recorded.source and recorded.size:
        from keepsight.video.reader import VideoReader

        with suppress(InputError):
            frame = next(VideoReader(recorded.source, quiet=True).frames())
            return frame.scaled(fit(frame.size, 1280))
    return None
