"""Files with one box per row: detections, ground truth and tracking results, in MOTChallenge order or with a header."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keepsight.boxes import cxcywh_to_xyxy, xywh_to_xyxy
from keepsight.errors import InputError, unknown_choice
from keepsight.tables.framing import Size, are_fractions
from keepsight.tables.layout import squashed
from keepsight.tables.reading import ReadOptions
from keepsight.tables.table import Table, read_blocks
from keepsight.types import Array

_MARKS = ("consider", "not_ignored", "flag", "mark", "active")  # of the true rows that count
_NAMES = {
    "frame": ("frame", "frame_id", "frame_number", "frame_index", "frame_idx", "frame_no", "frame_num"),
    "id": ("id", "track_id", "tracker_id", "object_id", "obj_id", "target_id", "identity", "track"),
    "left": ("left", "bb_left", "x0", "x1", "x_min", "bbox_left", "bbox_x", "xtl", "x"),
    "top": ("top", "bb_top", "y0", "y1", "y_min", "bbox_top", "bbox_y", "ytl", "y"),
    "right": ("x2", "x_max", "right", "bb_right", "bbox_right", "xbr"),
    "bottom": ("y2", "y_max", "bottom", "bb_bottom", "bbox_bottom", "ybr"),
    "centre_x": ("cx", "xc", "x_center", "center_x", "x_centre", "centre_x"),
    "centre_y": ("cy", "yc", "y_center", "center_y", "y_centre", "centre_y"),
    "width": ("width", "bb_width", "bbox_width", "bbox_w", "w"),
    "height": ("height", "bb_height", "bbox_height", "bbox_h", "h"),
    "score": ("score", "conf", "confidence", "probability", "prob", *_MARKS),
    "class": ("class_name", "class", "label", "category", "class_id", "cls", "category_id"),
}
_KNOWN = [name for names in _NAMES.values() for name in names]
_LIKE_A_CLASS = re.compile(r"name|type|kind|species|object|(?!.*(conf|score|prob)).*(class|label|categ).*")
_MOT_ORDER = "frame,id,left,top,width,height"
MOT_COLUMNS = {"frame": 0, "left": 2, "top": 3, "width": 4, "height": 5, "id": 1}
_MOST_CLASSES = 100_000


class BoxTable(NamedTuple):
    """A file's rows in its own order, with its own frame numbers and pixels."""

    table: Table
    frames: Array
    ids: Array
    """Empty unless asked for. Rows on no track are then left out."""
    boxes: Array
    """N x 4: x1 y1 x2 y2."""
    first_frame: int | None
    """0 or 1, or None if nothing tells."""
    origin: int
    """The number of the first pixel."""
    scores: Array | None
    class_ids: Array | None
    """None if the file gives no classes; -1 where one row has none."""
    class_names: tuple[str, ...]
    """What `class_ids` index, if the file names its classes."""


@dataclass
class BoxReader:
    """Decides from a file's first block what each column holds, and reads every block that way."""

    options: ReadOptions | None = None  # None for a file that no flag speaks of
    wanted: Collection[str] = ()  # the classes asked for, which decide between columns that could hold them
    size: Size | None = None  # of the images
    with_ids: bool = False
    truth: bool = False
    columns: dict[str, int] = field(default_factory=dict)
    assumed: list[str] = field(default_factory=list)

    def blocks(self, given: str | Path | bytes, characters: int = -1) -> Iterator[BoxTable]:
        """At least one block, and by default only one. Each has its own class names."""
        return map(self._boxes, read_blocks(given, _KNOWN, characters))

    def _boxes(self, table: Table) -> BoxTable:
        options, ids = self.options or ReadOptions(), np.empty(0, np.int64)
        if not len(table):
            return BoxTable(table, ids, ids, np.empty((0, 4)), options.first_frame, 1, None, None, ())
        if options.columns:
            if unknown := [name for name in options.columns if squashed(name) not in ("", *map(squashed, _KNOWN))]:
                raise unknown_choice("column", unknown[0], ("_", *_KNOWN))
            table.rename(options.columns)
        columns = self.columns = self.columns or (self._named(table) if table.header else self._guessed(table))
        if not table.header and columns.get("class") == 7 and not _eighth_is_class(table):
            del columns["class"]
        frames, boxes = table.integers(columns["frame"]), table.numbers(list(columns.values())[1:5])
        if frames.min() < (least := options.first_frame or 0):
            fix = "leave out --first-frame" if least else "count frames from 0 or 1"
            raise table.error(int(frames.argmin()), f"frame {frames.min()} is before the first: {fix}")
        boxes = cxcywh_to_xyxy(boxes) if "centre_x" in columns else xywh_to_xyxy(boxes) if "width" in columns else boxes
        if np.abs(boxes).max() >= 1e9:
            raise table.error(int(np.abs(boxes).max(1).argmax()), "the box is over a billion pixels away: correct it")
        is_mot = not table.header or (table.find("id", "bb_left") is not None and "observed" not in table.header)
        is_mot &= not (options.columns and "right" in columns) and not are_fractions(boxes)
        origin = int(is_mot) if options.first_pixel is None else options.first_pixel
        has_scores = "score" in columns and not np.isnan(table.numbers([columns["score"]], missing=True)).all()
        scores = table.numbers([columns["score"]])[:, 0] if has_scores else None
        classes, names = _classes(table, columns.get("class"))
        first = options.first_frame if frames.min() else 0
        if self.with_ids:
            ids = table.integers(columns["id"], missing=-1)
            ignored = scores == 0 if self.truth and scores is not None else np.zeros(len(ids), bool)
            _check_ids(table, frames, ids, np.flatnonzero((ids != -1) & ~ignored))
            if not (kept := (ids != -1) | ignored).all():
                self.assumed.append(f"{table.path} has {np.sum(~kept)} boxes on no track (id -1), which were left out")
                frames, ids, boxes = frames[kept], ids[kept], boxes[kept]
                scores, classes = (None if each is None else each[kept] for each in (scores, classes))
        return BoxTable(table, frames, ids, boxes, first, origin, scores, classes, names)

    def _named(self, table: Table) -> dict[str, int]:
        """The frame's column, the box's four, and the rest."""
        names = _NAMES | ({"right": ("x1",), "bottom": ("y1",)} if {"x0", "x1"} <= set(table.header) else {})
        box = ["left", "top", "right", "bottom"]
        if table.find(*names["right"]) is None:
            if table.find(*names["width"][1:]) is not None and table.find("width") is not None:
                raise InputError(f"{table.path} has two columns that could be the box's width: rename the other one")
            centred = table.find(*names["centre_x"]) is not None and table.find(*names["left"][:-1]) is None
            box = [*(("centre_x", "centre_y") if centred else box[:2]), "width", "height"]
        columns = {role: table.require(*names[role]) for role in ["frame", *box, *["id"] * self.with_ids]}
        classes = [column for name in names["class"] if (column := table.find(name)) is not None]
        if wanted := {name.casefold() for name in self.wanted}:
            # Best is a column with a wanted name in it, and next one that has names or numbers as they were asked for.
            numbered, others = all(map(str.isdecimal, wanted)), sorted({*range(table.width)} - {*columns.values()})
            classes += [i for i in others if _LIKE_A_CLASS.fullmatch(table.header[i]) and any(table.texts(i))]
            classes.sort(key=lambda column: table.is_numeric(column) != numbered)
            texts = [] if numbered else [i for i in classes + others if not table.is_numeric(i)]
            classes = [i for i in texts if wanted & set(map(str.casefold, table.texts(i)))] or classes
        rest = {"score": table.find(*names["score"]), "class": classes[0] if classes else None}
        return columns | {role: column for role, column in rest.items() if column is not None}

    def _guessed(self, table: Table) -> dict[str, int]:
        """MOTChallenge's order, unless the values speak against it."""
        how = "with --columns" if self.options else "in a header"
        fix, corners = f"name its columns {how}, such as", f"frame,{'track_id' if self.with_ids else '_'},x1,y1,x2,y2"
        if table.width < 6:
            raise table.error(0, f"{table.width} values, but a row needs {_MOT_ORDER}; or {fix} frame,x1,y1,x2,y2")
        box, columns = table.numbers([2, 3, 4, 5]), dict(MOT_COLUMNS)
        seventh = table.numbers([6], missing=True)[:, 0] if table.width > 6 and table.is_numeric(6) else np.zeros(0)
        width, height = np.median(abs(box[:, 2])), box[:, 3].max()  # a score in either place is at most 1
        if (height <= 1 and width > 5) or (width < 1 and box.max() > 5) or _starts_late(table, box, seventh):
            raise InputError(f"{table.path} does not seem to be in the order {_MOT_ORDER}: {fix} frame,x1,y1,x2,y2")
        if (verdict := are_corners(box, self.size)) is not False:
            doubt = f"{table.path} may hold right and bottom edges where the width and height belong"
            if verdict:
                raise InputError(f"{doubt}: {fix} {corners},score or {_MOT_ORDER},score")
            self.assumed.append(f"{doubt}. They were read as sizes; if they are not, {fix} {corners},score")
        if table.width > 7 and _eighth_is_class(table) and _classes(table, 7)[0] is not None:
            return columns | {"score": 6, "class": 7}
        if table.width > 6 and (not len(seventh) or self._is_class(table, seventh, f"{fix} {_MOT_ORDER}")):
            eighth = table.numbers([7], missing=True) if table.width > 7 else np.array([-1])
            return columns | {"class": 6} | ({"score": 7} if 0 <= eighth.min() <= eighth.max() <= 1 else {})
        return columns | {role: column for role, column in (("score", 6), ("class", 7)) if column < table.width}

    def _is_class(self, table: Table, seventh: Array, fix: str) -> bool:
        """Whether the seventh column holds class numbers, and not scores, percentages or the truth's marks."""
        low, high = seventh.min(), seventh.max()
        if not (0 <= low < 50 and high < 80) or low == high == 1 or np.any(seventh % 1):
            return False
        if high <= 1 and (self.truth or (high and table.width > 8)):
            if not self.with_ids or table.width <= 8:
                self.assumed += [f"{table.path}: rows with 0 in column 7 are ignored; if it is a class, {fix},class"]
            return False
        if high <= 20 or low == 0:
            self.assumed += [f"{table.path}: column 7 was read as classes; if it holds scores, {fix},score"]
        elif 2 * len(np.unique(seventh)) <= len(seventh) and (self.wanted or not self.with_ids):
            raise InputError(f"{table.path} may hold classes or percentages in column 7: {fix},class")
        return bool(high <= 20 or low == 0)


def read_box_table(path: str | Path, *, with_ids: bool) -> BoxTable:
    return next(BoxReader(with_ids=with_ids).blocks(path))


def are_corners(box: Array, size: Size | None) -> bool | None:
    """Whether a box's last two numbers behave as far edges and not as sizes; None if nothing tells."""
    near, far = box[:, :2], box[:, 2:]
    if np.mean((far[:, 0] <= near[:, 0]) | (far[:, 1] <= near[:, 1])) > 0.05:
        return False
    if size and (far <= np.add(size, 1)).all() and (near + 0.75 * far > size).any(axis=1).mean() > 0.25:
        return True  # as sizes they overhang the frame, and as edges they fit
    # Objects keep their sizes as they move, so the right reading has fewer different sizes, which vary less.
    sizes, spans = (len(np.unique(each.round(2), axis=0)) for each in (far, far - near))
    spread, span_spread = far.var(axis=0).sum(), (far - near).var(axis=0).sum()
    if spans > (sizes if sizes < 6 else 4 * sizes) or 10 * spread < span_spread:
        return False
    just_beyond = len(box) >= 10 and np.median(far - near) > 8 and np.median(np.prod(1 - near / far.clip(1), 1)) < 0.15
    return bool((sizes > 2 and 2 * spans <= sizes) or (sizes >= 6 and span_spread < spread) or just_beyond) or None


def _starts_late(table: Table, box: Array, seventh: Array) -> bool:
    """Whether a row number or a class has pushed the box along, so that the third column is an id."""
    if not (len(seventh) and np.median(seventh) > 5) or np.any(box[:, 0] % 1):
        return False
    kinds = [len(np.unique(column)) for column in box.T[:2]]
    is_counted = np.all(np.diff(table.integers(0)) == 1) and len(set(table.texts(1))) > max(kinds[0], 2)
    return bool(is_counted or np.median(box[:, 0]) < 10) and 4 * kinds[0] <= kinds[1]


def _eighth_is_class(table: Table) -> bool:
    """The eighth column holds classes, unless the last three are world coordinates."""
    if not table.is_numeric(7):
        return True
    eighth = table.numbers([7], missing=True)
    ninth = table.numbers([8] * (table.width >= 10 and table.is_numeric(8)), missing=True)  # visibility or truncation
    is_class = not np.any((eighth > np.floor(eighth)) | (eighth < -1) | (eighth > _MOST_CLASSES))
    return is_class and not np.any((ninth < -1) | (ninth > 2))


def _check_ids(table: Table, frames: Array, ids: Array, rows: Array) -> None:
    if np.all(ids == -1):
        raise InputError(f"{table.path} gives no box an id: these look like detections, so track them first")
    keys = np.sort((frames * (2**32 + 15) + ids)[rows])  # may wrap around: equal keys are only a hint
    seen: dict[tuple[int, int], int] = {}
    for row in rows.tolist() if np.any(keys[1:] == keys[:-1]) else ():
        if (first := seen.setdefault((frames[row], ids[row]), row)) != row:
            problem = f"frame {frames[row]} already has id {ids[row]}, on line {table.lines[first]}"
            raise table.error(row, f"{problem}: give each object its own id")


def _classes(table: Table, column: int | None) -> tuple[Array | None, tuple[str, ...]]:
    if column is None:
        return None, ()
    if table.is_numeric(column):
        ids = table.integers(column, missing=-1)
        if ids.max() > _MOST_CLASSES:
            raise table.error(int(ids.argmax()), f"class {ids.max()} is above the limit of {_MOST_CLASSES:,}")
        return (np.maximum(ids, -1), ()) if ids.max() >= 0 else (None, ())
    texts = table.texts(column)
    spellings = {text.casefold(): text for text in reversed(dict.fromkeys(texts)) if text}
    number = {key: index for index, key in enumerate(sorted(spellings))}
    return np.array([number.get(text.casefold(), -1) for text in texts]), tuple(spellings[key] for key in number)
