"""Detectors that users export to ONNX: the usual layouts of YOLO, RT-DETR and D-FINE."""

import ast
from pathlib import Path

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


class ExportedDetector(ImageDetector):
    """An ONNX detector that takes RGB from 0 to 1. Its layout is told from its inputs and outputs.

    YOLO gets the image letterboxed and answers in pixels. The DETR family is trained on stretched images, so it gets
    those, and answers from 0 to 1 or in the size that it is told.
    """

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path}: no such file; check the path given to --detector")
        self.path, self.hashes = path, {path.name: sha256(path)}
        model = read_model(path)
        self._told_size = len(model.inputs) == 2
        self._size = self._fix_shapes(model)
        self._outputs = [tuple(output.get_partial_shape().get_max_shape()) for output in model.outputs]
        self._network = Network(model, exact=True)  # bf16 would put corners on a grid of several pixels
        names = _class_names(model)
        self._count = len(names) or None
        probe = self._run(np.full((self._size[1], self._size[0], 3), 114, np.uint8))
        self._stretches = len(probe) > 1 or bool(0 < np.abs(self._decode(probe)[:, :4]).max(initial=0) <= 2)
        self.classes = names or (
            COCO if self._count in (None, len(COCO)) else [str(i) for i in range(self._count or 0)]
        )

    def __call__(self, image: Image) -> Array:
        size = np.array(image.shape[1::-1])
        if self._stretches:
            found = self._decode(self._run(cv2.resize(image, self._size)))
            found[:, :4] *= np.tile(size, 2)
        else:
            scale = min(self._size / size)
            inner = np.maximum(1, np.round(size * scale)).astype(int)
            (left, top), (right, bottom) = (pad := (self._size - inner) // 2), self._size - inner - pad
            padded = cv2.copyMakeBorder(cv2.resize(image, tuple(inner)), top, bottom, left, right, 0, value=(114,) * 3)
            found = self._decode(self._run(padded))
            found[:, :4] = (found[:, :4] - np.tile(pad, 2)) / scale
        found[:, :4] = found[:, :4].clip(0, np.tile(size, 2))
        found = found[np.isfinite(found).all(axis=1) & (found[:, 4] >= MIN_SCORE)]
        return suppress(found[np.argsort(-found[:, 4])[:_MOST_CANDIDATES]], 0.7)

    def _fix_shapes(self, model: ov.Model) -> tuple[int, int]:
        shape = model.inputs[0].get_partial_shape()
        if len(model.inputs) > 2 or len(shape) != 4 or not shape[1].compatible(ov.Dimension(3)):
            raise self._unknown(f"its input is {shape}")
        height, width = (shape[i].get_length() if shape[i].is_static else _DEFAULT_SIDE for i in (2, 3))
        try:
            model.reshape(dict(enumerate([[1, 3, height, width], [1, 2]][: len(model.inputs)])))
        except RuntimeError:
            raise self._unknown("it does not take one image at a time") from None
        return width, height

    def _run(self, image: Image) -> list[Array]:
        inputs = [cv2.dnn.blobFromImage(image, 1 / 255, swapRB=True), *([np.array([self._size])] * self._told_size)]
        return [np.asarray(output[0], float) for output in self._network(*inputs)]

    def _decode(self, outputs: list[Array]) -> Array:
        """Every candidate as x1 y1 x2 y2 score class, in the input's pixels or from 0 to 1."""
        if self._told_size and [output.ndim for output in outputs] == [1, 2, 1]:  # labels, boxes, scores
            return np.column_stack([outputs[1] / np.tile(self._size, 2), outputs[2], outputs[0]])
        if any(output.ndim != 2 for output in outputs[:2]) or self._told_size:
            raise self._unknown(f"its outputs are {self._outputs}")
        if len(outputs) > 1 and outputs[1].shape == (len(outputs[0]), 4):  # logits, boxes
            return self._best(outputs[1], 1 / (1 + np.exp(-outputs[0])))
        if len(outputs) > 1 or min(outputs[0].shape) < 5:
            raise self._unknown(f"its outputs are {self._outputs}")
        table = outputs[0]
        if table.shape[0] < table.shape[1] and table.shape[1] != 6:  # YOLOv8 and 11: a column for each candidate
            return self._best(table[:4].T, table[4:].T)
        in_pixels = np.abs(table[:, :4]).max(initial=0) > 2
        if table.shape[1] == 6 and np.array_equal(table[:, 5], table[:, 5].round()):  # already decoded
            return table if in_pixels else np.hstack([cxcywh_to_xyxy(table[:, :4]), table[:, 4:]])
        return self._best(table[:, :4], table[:, 5:] * table[:, 4:5] if in_pixels else table[:, 4:])  # YOLOv5; RT-DETR

    def _best(self, centres: Array, scores: Array) -> Array:
        self._count = scores.shape[1]
        return np.column_stack([cxcywh_to_xyxy(centres), scores.max(axis=1), scores.argmax(axis=1)])

    def _unknown(self, why: str) -> InputError:
        return InputError(
            f"{self.path} is not a YOLO, RT-DETR or D-FINE detection export ({why}): "
            "export one of those, or pass a Python function as the detector"
        )


def _class_names(model: ov.Model) -> list[str]:
    """The names that ultralytics stores in its exports, as a dictionary's text."""
    if not model.has_rt_info(["framework", "names"]):
        return []
    try:
        names = ast.literal_eval(model.get_rt_info(["framework", "names"]).astype(str))
        return [str(names[index]) for index in range(len(names))]
    except (ValueError, SyntaxError, KeyError, TypeError):
        return []
