"""Tracks as COCO-video JSON: COCO's lists, with `videos`, and a track's id on each annotation."""

import json
from collections.abc import Iterable, Iterator

import numpy as np

from keepsight.analysis.recorded import Recorded
from keepsight.records import Json
from keepsight.tables.tracks import Tracks
from keepsight.types import class_name
from keepsight.video.images import images_in

_MOST_EMPTY_FRAMES = 1_000_000
_CHUNK = 4096


def coco_lines(recorded: Recorded) -> Iterator[str]:
    """The document in pieces. An image's `id` counts from 1 and its `frame_id` from 0."""
    tracks, name, frames, size = recorded.tracks, recorded.name, recorded.frames, recorded.size
    files = [path.name for path in images_in(recorded.source)] if recorded.source and recorded.source.is_dir() else []
    extent = {"width": size[0], "height": size[1]} if size else {}
    category = {index: number for number, index in enumerate(np.unique(tracks.rows["class_id"]).tolist(), 1)}
    used = np.unique(tracks.rows["frame"]).tolist()
    numbers = range(1, frames + 1) if frames - len(used) <= _MOST_EMPTY_FRAMES else used
    named = ((frame, files[frame - 1] if frame <= len(files) else f"{name}/{frame:06}.jpg") for frame in numbers)
    images = ({"id": n, "video_id": 1, "frame_id": n - 1, "file_name": file, **extent} for n, file in named)
    yield '{"info": {"description": "Tracks from keepsight"}'
    yield from _listed("videos", [{"id": 1, "name": name, **extent}])
    yield from _listed("categories", ({"id": n, "name": class_name(tracks.classes, i)} for i, n in category.items()))
    yield from _listed("images", images)
    yield from _listed("annotations", _annotations(tracks, category))
    yield "}\n"


def _annotations(tracks: Tracks, category: dict[int, int]) -> Iterator[Json]:
    for start in range(0, len(tracks.rows), _CHUNK):
        rows = tracks.rows[start : start + _CHUNK]
        columns = [rows[field].tolist() for field in ("frame", "id", "class_id", "name", "observed")]
        boxes = rows["box"].astype(float)
        boxes[:, 2:] -= boxes[:, :2]
        values = zip(*columns, boxes.round(2).tolist(), rows["score"].astype(float).round(3).tolist(), strict=True)
        for number, (frame, track, kind, name, observed, box, score) in enumerate(values, start + 1):
            entry = {"id": number, "video_id": 1, "image_id": frame, "category_id": category[kind]}
            entry |= {"instance_id": track, "track_id": track, "bbox": box, "area": round(box[2] * box[3], 2)}
            yield entry | {"iscrowd": 0, "score": score, "occluded": not observed, "name": tracks.names[name]}


def _listed(key: str, entries: Iterable[Json]) -> Iterator[str]:
    yield f',\n"{key}": ['
    for index, entry in enumerate(entries):
        yield (",\n" if index else "\n") + json.dumps(entry)
    yield "]"
