"""Tracks as COCO-video JSON: COCO's lists, with `videos`, and a track's id on each annotation."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from keepsight.boxes import xyxy_to_xywh
from keepsight.tables.tracks import Tracks
from keepsight.types import class_name

_MOST_EMPTY_FRAMES = 1_000_000
_CHUNK = 4096


def coco_lines(
    tracks: Tracks, name: str, frames: int, size: tuple[int, int] | None, files: Sequence[str] = ()
) -> Iterator[str]:
    """The document in pieces. An image's `id` counts from 1 and its `frame_id` from 0. `files` name the images."""
    extent = {"width": size[0], "height": size[1]} if size else {}
    category = {index: number for number, index in enumerate(np.unique(tracks.rows["class_id"]).tolist(), 1)}
    used = np.unique(tracks.rows["frame"]).tolist()
    images = (
        {
            "id": frame,
            "video_id": 1,
            "frame_id": frame - 1,
            "file_name": files[frame - 1] if frame <= len(files) else f"{name}/{frame:06}.jpg",
            **extent,
        }
        for frame in (range(1, frames + 1) if frames - len(used) <= _MOST_EMPTY_FRAMES else used)
    )
    yield '{"info": {"description": "Tracks from keepsight"}'
    yield from _listed("videos", [{"id": 1, "name": name, **extent}])
    yield from _listed("categories", ({"id": n, "name": class_name(tracks.classes, i)} for i, n in category.items()))
    yield from _listed("images", images)
    yield from _listed("annotations", _annotations(tracks, category))
    yield "}\n"


def _annotations(tracks: Tracks, category: dict[int, int]) -> Iterator[dict[str, Any]]:
    for start in range(0, len(tracks.rows), _CHUNK):
        rows = tracks.rows[start : start + _CHUNK]
        columns = [rows[field].tolist() for field in ("frame", "id", "class_id", "name", "observed")]
        columns += [xyxy_to_xywh(rows["box"]).round(2).tolist(), rows["score"].astype(float).round(3).tolist()]
        for number, (frame, track, kind, name, observed, box, score) in enumerate(
            zip(*columns, strict=True), start + 1
        ):
            yield {
                "id": number,
                "video_id": 1,
                "image_id": frame,
                "category_id": category[kind],
                "instance_id": track,
                "track_id": track,
                "bbox": box,
                "area": round(box[2] * box[3], 2),
                "iscrowd": 0,
                "score": score,
                "occluded": not observed,
                "name": tracks.names[name] if name >= 0 else None,
            }


def _listed(key: str, entries: Iterable[dict[str, Any]]) -> Iterator[str]:
    yield f',\n"{key}": ['
    for index, entry in enumerate(entries):
        yield (",\n" if index else "\n") + json.dumps(entry)
    yield "]"
