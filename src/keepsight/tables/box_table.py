"""Files with one box per row: detections, ground truth and tracking results, in MOTChallenge order or with a header."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.errors import InputError
from keepsight.tables.table import Table, read_blocks, read_table
from keepsight.types import Array

_FRAME = ("frame", "frame_id", "frame_number", "frame_index", "frame_idx", "frame_no", "frame_num")
_ID = ("id", "track_id", "tracker_id", "object_id", "obj_id", "target_id", "identity", "track")
_LEFT = ("left", "bb_left", "x1", "x_min", "bbox_left", "bbox_x", "xtl", "x0", "x")
_TOP = ("top", "bb_top", "y1", "y_min", "bbox_top", "bbox_y", "ytl", "y0", "y")
_RIGHT = ("x2", "x_max", "right", "bb_right", "bbox_right", "xbr")
_BOTTOM = ("y2", "y_max", "bottom", "bb_bottom", "bbox_bottom", "ybr")
_WIDTH = ("width", "bb_width", "bbox_width", "bbox_w", "w")
_HEIGHT = ("height", "bb_height", "bbox_height", "bbox_h", "h")
_CENTRE_X = ("cx", "xc", "x_center", "center_x", "x_centre", "centre_x")
_CENTRE_Y = ("cy", "yc", "y_center", "center_y", "y_centre", "centre_y")
_SCORE = ("score", "conf", "confidence", "probability", "prob", "consider", "not_ignored", "flag", "mark", "active")
_CLASS = ("class_name", "class", "label", "category", "class_id", "cls", "category_id")
_KNOWN = _FRAME + _ID + _LEFT + _TOP + _RIGHT + _BOTTOM + _WIDTH + _HEIGHT + _SCORE + _CLASS

_MOT_ORDER = "frame, id, left, top, width, height"
_MOST_CLASSES = 100_000
_FARTHEST = 1e9 - 1
_ODD_FACTOR = 2**32 + 15


class BoxTable(NamedTuple):
    """A file's rows in its own order, with its own frame numbers and pixels."""

    table: Table
    frames: Array
    ids: Array
    """Empty unless asked for."""
    boxes: Array
    """N x 4: x1 y1 x2 y2."""
    origin: int
    """The number of the first pixel: 1 in MOTChallenge's layout, otherwise 0."""
    scores: Array | None
    class_ids: Array | None
    """None if the file gives no classes; -1 where one row has none."""
    class_names: tuple[str, ...]
    """What `class_ids` index, if the file names its classes."""
    has_world_coordinates: bool = False


def read_box_table(path: str | Path, *, with_ids: bool) -> BoxTable:
    return _boxes_of(read_table(path, _KNOWN), with_ids)


def read_box_blocks(path: str | Path, characters: int) -> Iterator[BoxTable]:
    """A file in blocks that are not empty, without ids. Each block has its own class names."""
    return (_boxes_of(table, False) for table in read_blocks(path, _KNOWN, characters) if len(table))


def _boxes_of(table: Table, with_ids: bool) -> BoxTable:
    if not len(table):
        nothing = np.empty(0, np.int64)
        return BoxTable(table, nothing, nothing, np.empty((0, 4)), 1, None, None, ())
    if table.header:
        frame_column, boxes = table.require(*_FRAME), _named_boxes(table)
        id_column = table.require(*_ID) if with_ids else None
        score_column, class_column = table.find(*_SCORE), table.find(*_CLASS)
        is_mot = table.find("bb_left") is not None or (table.find("id") is not None and table.find("observed") is None)
    else:
        frame_column, boxes = 0, _mot_boxes(table)
        id_column = 1 if with_ids else None
        score_column, class_column = 6 if table.width > 6 else None, _mot_class_column(table)
        is_mot = True
    frames = table.integers(frame_column)
    if frames.min() < 0:
        raise table.error(int(frames.argmin()), f"frame {frames.min()} is negative: count frames from 0 or 1")
    ids = np.empty(0, np.int64) if id_column is None else _distinct_ids(table, id_column, frames)
    if np.abs(boxes).max() > _FARTHEST:
        raise table.error(int(np.abs(boxes).max(axis=1).argmax()), "the box is over a billion pixels away: correct it")
    world = not table.header and table.width > 7 and class_column is None
    scores, classes = _scores(table, score_column), _classes(table, class_column)
    return BoxTable(table, frames, ids, boxes, int(is_mot), scores, *classes, world)


def _distinct_ids(table: Table, column: int, frames: Array) -> Array:
    ids = table.integers(column)
    keys = np.sort(frames * _ODD_FACTOR + ids)  # may wrap around: equal keys are only a hint
    if np.any(keys[1:] == keys[:-1]):
        seen: dict[tuple[int, int], int] = {}
        for row, key in enumerate(zip(frames.tolist(), ids.tolist(), strict=True)):
            if (first := seen.setdefault(key, row)) != row:
                fix = (
                    "these look like detections, so track them first" if key[1] == -1 else "give each object its own id"
                )
                raise table.error(row, f"frame {key[0]} already has id {key[1]}, on line {table.lines[first]}: {fix}")
    return ids


def _mot_boxes(table: Table) -> Array:
    if table.width < 6:
        raise table.error(0, f"{table.width} values, but a row needs {_MOT_ORDER}; or name the columns in a header")
    boxes = table.numbers([2, 3, 4, 5])
    if boxes[:, 3].max() <= 1 and np.median(boxes[:, 2]) > 5:
        raise InputError(
            f"{table.path} does not seem to be in the order {_MOT_ORDER}: "
            "name its columns in a header, such as frame,x1,y1,x2,y2,score"
        )
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def _named_boxes(table: Table) -> Array:
    if table.find("x0") is not None and table.find("x1") is not None:
        return table.numbers(["x0", "y0", "x1", "y1"])
    if table.find(*_RIGHT) is not None:
        return table.numbers([table.require(*names) for names in (_LEFT, _TOP, _RIGHT, _BOTTOM)])
    if table.find("bbox_w", "bbox_width", "bb_width", "w") is not None and table.find("width") is not None:
        raise InputError(f"{table.path} has two columns that could be the box's width: rename the other one")
    centred = table.find(*_CENTRE_X) is not None and table.find(*_LEFT[:-1]) is None
    place = (_CENTRE_X, _CENTRE_Y) if centred else (_LEFT, _TOP)
    boxes = table.numbers([table.require(*names) for names in (*place, _WIDTH, _HEIGHT)])
    if centred:
        boxes[:, :2] -= boxes[:, 2:] / 2
    boxes[:, 2:] += boxes[:, :2]
    return boxes


def _mot_class_column(table: Table) -> int | None:
    """The eighth column holds classes, unless the last three are world coordinates."""
    if table.width < 8:
        return None
    if not table.is_numeric(7):
        return 7
    eighth = table.numbers([7], missing=True)[:, 0]
    if np.any(eighth > np.floor(eighth)) or np.any(eighth < -1) or np.any(eighth > _MOST_CLASSES):
        return None
    if table.width >= 10 and table.is_numeric(8):
        ninth = table.numbers([8], missing=True)  # beside a class: -1, visibility or truncation
        if np.any(ninth < -1) or np.any(ninth > 2):
            return None
    return 7


def _scores(table: Table, column: int | None) -> Array | None:
    if column is None or np.isnan(table.numbers([column], missing=True)).all():
        return None
    return table.numbers([column])[:, 0]


def _classes(table: Table, column: int | None) -> tuple[Array | None, tuple[str, ...]]:
    if column is None:
        return None, ()
    if table.is_numeric(column):
        ids = table.whole(np.nan_to_num(table.numbers([column], missing=True)[:, 0], nan=-1), column)
        if ids.max() > _MOST_CLASSES:
            raise table.error(int(ids.argmax()), f"class {ids.max()} is above the limit of {_MOST_CLASSES:,}")
        return (np.maximum(ids, -1), ()) if ids.max() >= 0 else (None, ())
    texts = table.texts(column)
    spellings = {text.casefold(): text for text in reversed(dict.fromkeys(texts)) if text}
    number = {key: index for index, key in enumerate(sorted(spellings))}
    return np.array([number.get(text.casefold(), -1) for text in texts]), tuple(spellings[key] for key in number)
