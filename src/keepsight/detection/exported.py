"""Detectors that users export to ONNX: the usual layouts of YOLO, RT-DETR and D-FINE. Any other is refused."""

import ast
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keepsight.boxes import cxcywh_to_xyxy
from keepsight.detection.classes import COCO
from keepsight.detection.detector import MIN_SCORE, ImageDetector, suppress
from keepsight.errors import InputError
from keepsight.files import sha256
from keepsight.models.runtime import Network, ov, read_model
from keepsight.types import Array, Image

_DEFAULT_SIDE = 640
_MOST_CANDIDATES = 3000
_GREY = 114
_TASKS = ("detect", "segment", "pose", "obb")
"""Those of ultralytics' tasks that give boxes."""
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
"""The grids that YOLO's heads come with."""
_NORMALISED = "it looks like DETR, YOLOS, RF-DETR or a relative, whose file does not say how to scale its input"

Decoder = Callable[..., Array]
"""From a network's outputs to every candidate, as x1 y1 x2 y2 score class."""


class ExportedDetector(ImageDetector):
    """An ONNX detector that takes RGB from 0 to 1.

    Its layout comes from its metadata, and what that leaves open from its graph and its answer to a blank image.
    YOLO gets the image letterboxed and answers in pixels. RT-DETR and D-FINE are trained on stretched images, so they
    get those, and answer from 0 to 1.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path}: no such file; check the path given to --detector")
        self.path, self.hashes = path, {path.name: sha256(path)}
        model = read_model(path)
        self._task = _metadata(model, "task")
        if self._task not in (None, *_TASKS):
            raise self._refusal(f"its task is {self._task!r}, which gives no boxes")
        self.classes = [str(name) for name in _listed(model, "names")]
        try:
            self._fix_shapes(model)
            self._network = Network(model, exact=True)  # bf16 would put corners on a grid of several pixels
            blank = self._run(np.full((self._size[1], self._size[0], 3), _GREY, np.uint8))
        except RuntimeError:
            raise self._refusal(f"OpenVINO cannot run it on an image of {self._size[0]} x {self._size[1]}") from None
        is_table = len(blank) == 1 or (self.classes and blank[1].ndim == 3)  # a second output then holds masks
        self._stretches = not is_table or _is_fractions(blank[0][:, :4])
        self._decode = self._table_layout(model, blank) if is_table else self._transformer_layout(model, blank)
        self._candidates(blank)

    def __call__(self, image: Image) -> Array:
        size = np.array(image.shape[1::-1])
        if self._stretches:
            found = self._candidates(self._run(cv2.resize(image, self._size)))
            found[:, :4] *= np.tile(size, 2)
        else:
            scale = min(self._size / size)
            inner = np.maximum(1, np.round(size * scale)).astype(int)
            (left, top), (right, bottom) = (pad := (self._size - inner) // 2), self._size - inner - pad
            padded = cv2.copyMakeBorder(cv2.resize(image, tuple(inner)), top, bottom, left, right, 0, value=[_GREY] * 3)
            found = self._candidates(self._run(padded))
            found[:, :4] = (found[:, :4] - np.tile(pad, 2)) / scale
        found[:, :4] = found[:, :4].clip(0, np.tile(size, 2))
        return suppress(found[np.argsort(-found[:, 4])[:_MOST_CANDIDATES]], 0.7)

    def _fix_shapes(self, model: ov.Model) -> None:
        """Give the open sides of the inputs a length. An export for a fixed batch gets the image that many times."""
        shape, *others = (each.get_partial_shape() for each in model.inputs)
        if {"dets", "labels"} <= {name for output in model.outputs for name in output.names}:
            raise self._refusal("its outputs `dets` and `labels` are those of RF-DETR or MMDetection")
        if any("pixel_mask" in each.names for each in model.inputs):
            raise self._refusal(_NORMALISED)
        takes_planes = shape.compatible(ov.PartialShape([-1, 3, -1, -1])) and model.inputs[0].element_type.is_real()
        if not takes_planes or shape.rank.is_dynamic or len(others) > 1:
            taken = (f"{each.element_type.to_string()}{each.partial_shape}" for each in model.inputs)
            raise self._refusal(f"it takes {' and '.join(taken)}")
        usual = 1, 3, *(_listed(model, "imgsz") or [_DEFAULT_SIDE] * 2)
        fixed = [side.get_length() if side.is_static else usual[axis] for axis, side in enumerate(shape)]
        self._batch, self._size, self._told_size = fixed[0], (fixed[3], fixed[2]), bool(others)
        model.reshape(dict(enumerate([fixed, [self._batch, 2]][: len(model.inputs)])))

    def _run(self, image: Image) -> list[Array]:
        planes = cv2.dnn.blobFromImages([image] * self._batch, 1 / 255, swapRB=True)
        outputs = self._network(planes, *[np.array([self._size] * self._batch)] * self._told_size)
        self._shapes = [output.shape for output in outputs]
        ranks = [len(shape) - 1 for shape in self._shapes if shape[:1] == (self._batch,)]
        if len(ranks) < len(outputs) or ranks not in ([[1, 2, 1]] if self._told_size else [[2], [2, 2], [2, 3]]):
            raise self._refusal()
        return [np.asarray(output[0], float) for output in outputs]

    def _candidates(self, outputs: list[Array]) -> Array:
        """Those worth keeping. Each answer is checked, since a graph that filters its own has none for a blank."""
        found = self._decode(*outputs)
        found = found[np.isfinite(found).all(axis=1)]
        score, label = found[:, 4:].T
        if (np.abs(score - 0.5) > 0.501).any() or (label % 1).any():
            raise self._refusal(f"its outputs {self._shapes} do not hold scores from 0 to 1 and classes")
        found = found[score >= MIN_SCORE]
        inside_out = (found[:, :2] > found[:, 2:4]).any(axis=1).sum() > len(found) / 2
        if not self._task and (inside_out or (_is_fractions(found[:, :4]) and not self._stretches)):
            raise self._refusal(f"its outputs {self._shapes} do not hold the corners of boxes in pixels")
        return found

    def _table_layout(self, model: ov.Model, blank: list[Array]) -> Decoder:
        """One table, in which a candidate is a box, its scores, and then its mask's weights, keypoints or angle."""
        table, count, oriented = blank[0], len(self.classes), self._task == "obb"
        rows, columns = table.shape
        extras = len(blank[1]) if blank[1:] else math.prod(_listed(model, "kpt_shape") or [oriented])
        grids = [sum(math.prod(-(-side // step) for side in self._size) for step in steps) for steps in _STRIDES]
        per_cell = 0 if self._task else next((anchors for anchors in (1, 3) if rows / anchors in grids), 0)
        has_labels = columns >= 6 and not per_cell and not (table[:, 5] % 1).any()

        def corners(table: Array) -> Array:
            return _around(table[:, :4], table[:, -1]) if oriented else cxcywh_to_xyxy(table[:, :4])

        # End to end, or after NMS: a row for each candidate, with its best score and that class.
        if has_labels and columns == 6 + extras:
            if self._stretches and not self._task and (table[:, :2] <= table[:, 2:4]).all():
                raise self._refusal("it has no metadata, and its boxes may be corners or centres")
            self._name_classes(_classes_in_graph(model))
            centred = oriented or self._stretches
            return lambda table, *_: np.hstack([corners(table) if centred else table[:, :4], table[:, 4:6]])

        # YOLOv8 and later: a column for each, with every class's score.
        if (rows == 4 + count + extras if count else 4 < rows < columns) and not self._stretches:
            if not self._task and any(op.get_type_name() == "Cos" for op in model.get_ops()):
                raise self._refusal("it looks like an oriented-box export that has lost its metadata")
            count = self._name_classes(rows - 4 - extras)
            return lambda table, *_: _best(corners(table.T), table[4 : 4 + count].T)

        # Older exports of RT-DETR have a row for each, with every class's score. YOLOv5 to 7 put before those the score
        # of being an object. That is always 1 in YOLOv6, which otherwise looks like YOLOX.
        if per_cell == 1 and not (table[:, 4:5] == 1).all():
            raise self._refusal("it looks like YOLOX or a relative, whose file does not say how to scale its input")
        first, last = 4 if self._stretches else 5, columns - extras
        if last <= first or (count != last - first if count else has_labels or rows <= columns):
            raise self._refusal()
        self._name_classes(last - first)
        return lambda table, *_: _best(corners(table), table[:, first:last] * table[:, 4:first].prod(1, keepdims=True))

    def _transformer_layout(self, model: ov.Model, blank: list[Array]) -> Decoder:
        """RT-DETR's and D-FINE's layouts. Their relatives share these, but need other inputs and other scores."""
        first, boxes = blank[:2]
        if boxes.shape != (len(first), 4):
            raise self._refusal()
        # The relatives start with ResNet's 7 x 7 filters or a vision transformer's patches; these two have 5 at most.
        filters = (op.get_input_partial_shape(1)[-1] for op in model.get_ops() if op.get_type_name() == "Convolution")
        if any(side.get_min_length() >= 7 for side in filters):
            raise self._refusal(_NORMALISED)
        if self._told_size:
            self._name_classes(_classes_in_graph(model))
            return lambda labels, boxes, scores: np.column_stack([boxes / np.tile(self._size, 2), scores, labels])
        if not _is_fractions(boxes) or first.min() >= 0:
            raise self._refusal(f"its outputs {self._shapes} are not logits and then boxes from 0 to 1")
        if first.shape[1] > 1 and (first[:, -1] >= first.max(axis=1).clip(0)).mean() > 0.5:  # softmax's "no object"
            raise self._refusal(_NORMALISED)
        self._name_classes(first.shape[1])
        return lambda logits, boxes: _best(cxcywh_to_xyxy(boxes), 1 / (1 + np.exp(-logits)))

    def _name_classes(self, count: int) -> int:
        """Without metadata, 80 classes are COCO's, and others go by number."""
        self.classes = self.classes or (COCO if count == len(COCO) else [str(index) for index in range(count)])
        return count

    def _refusal(self, why: str = "") -> InputError:
        why = why or f"its outputs are {self._shapes}"
        return InputError(
            f"{self.path} is not a YOLO, RT-DETR or D-FINE detection export ({why}): export one of those, or give "
            "--detector the model's Hugging Face name or folder, or give its boxes with --detections"
        )


def _best(corners: Array, scores: Array) -> Array:
    return np.column_stack([corners, scores.max(axis=1), scores.argmax(axis=1)])


def _around(boxes: Array, angles: Array) -> Array:
    """The corners of the upright box around each centre, width and height that is turned by an angle in radians."""
    cos, sin = np.abs([np.cos(angles), np.sin(angles)])[..., None]
    return cxcywh_to_xyxy(np.hstack([boxes[:, :2], boxes[:, 2:] * cos + boxes[:, :1:-1] * sin]))


def _is_fractions(boxes: Array) -> bool:
    return bool(0 < np.abs(boxes).max(initial=0) <= 2)


def _classes_in_graph(model: ov.Model) -> int:
    """For a graph that gives only each box's best class: 80 unless its tables of scores show otherwise, else 0."""
    shapes = [op.get_output_partial_shape(0) for op in model.get_ops() if op.get_type_name() == "Sigmoid"]
    sides = [side for shape in shapes if shape.rank.is_static and len(shape) == 3 for side in shape if side.is_static]
    return len(COCO) if not sides or ov.Dimension(len(COCO)) in sides else 0


def _metadata(model: ov.Model, key: str) -> str | None:
    return model.get_rt_info(["framework", key]).astype(str) if model.has_rt_info(["framework", key]) else None


def _listed(model: ov.Model, key: str) -> list[Any]:
    """A list or a numbered dictionary that ultralytics stores as Python's text. Empty if there is none."""
    try:
        values = ast.literal_eval(_metadata(model, key) or "")
        return [values[index] for index in range(len(values))]
    except (ValueError, SyntaxError, KeyError, TypeError):
        return []
