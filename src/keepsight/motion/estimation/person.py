"""Choosing a person by their id or name in a tracking run."""

from pathlib import Path

import numpy as np

from keepsight.errors import InputError, log, unknown_choice
from keepsight.files import fingerprint
from keepsight.motion.estimation.options import PersonOptions
from keepsight.motion.pose_file import is_pose_file
from keepsight.runs.folders import run_folders
from keepsight.runs.options import DEFAULT_OUT
from keepsight.runs.run import read_run
from keepsight.tables.tracks import Tracks, read_tracks
from keepsight.video.sources import Source


def find_tracks(source: Source, options: PersonOptions, runs: Path = Path(DEFAULT_OUT)) -> Path | None:
    """The tracks.csv to choose from, if any: the given file or run folder, else that of this source's run in `runs`.

    Options that do not fit the source are refused.
    """
    if is_pose_file(source.path):
        options.allow_only("frame_size", "y_axis", source=f"a pose file, such as {source.label}")
    elif source.live:
        options.allow_only("model", source=f"a live source, such as {source.label}")
    else:
        options.allow_only("track", "name", "tracks", "gallery", "model", source=f"a video, such as {source.label}")
    if not options.chooses:
        return None
    given = options.tracks
    if given is not None and not Path(given).is_dir():
        return Path(given)
    folder = Path(given) if given is not None else run_folders([source], runs)[0]
    if given is None and not (folder / "tracks.csv").is_file():
        return None
    tracked = read_run(folder).info.inputs["source"].fingerprint
    if tracked and tracked not in (fingerprint(path) for path in (source.pixels, source.path) if path):
        raise InputError(f"{folder} holds the tracks of another video than {source.label}: track this one first")
    return folder / "tracks.csv"


def person_boxes(source: Source, options: PersonOptions, tracks: Path | None) -> dict[int, np.ndarray] | None:
    """The chosen person's box (x1 y1 x2 y2) by frame number. With a gallery or no `tracks`, it tracks the source."""
    if not options.chooses:
        return None
    name, gallery = options.name, options.gallery
    if name is not None and tracks is None and gallery is None:
        raise InputError(f"--name needs named tracks of {source.label}: add --gallery FILE, or --tracks RUN")
    if tracks is None or gallery is not None:
        from keepsight.tracking.api import track as run_tracker

        log.info("Tracking %s first, to find that person.", source.label)
        found = run_tracker(source.label, gallery=gallery).tracks
    else:
        found = read_tracks(tracks)
    rows = _with_name(found, name) if name is not None else _with_id(found, options.track)
    return dict(zip(rows["frame"].tolist(), rows["box"].astype(float), strict=True))


def _with_id(tracks: Tracks, track: int | None) -> np.ndarray:
    if not len(tracks.rows):
        raise InputError("the tracking run found nobody: leave out --track to follow the largest person")
    if track not in tracks.rows["id"]:
        raise unknown_choice("track", str(track), map(str, np.unique(tracks.rows["id"])))
    return tracks.rows[tracks.rows["id"] == track]


def _with_name(tracks: Tracks, name: str) -> np.ndarray:
    if not tracks.names:
        raise InputError("no track has a name: add --gallery FILE with photos of that person, or use --track ID")
    alike = [known for known in tracks.names if known.casefold() == name.casefold()]
    if name not in alike and len(alike) != 1:
        raise unknown_choice("name", name, tracks.names)
    return tracks.rows[tracks.rows["name"] == tracks.names.index(name if name in alike else alike[0])]
