"""The experiments on pictures: what optical flow can measure, and how long it can carry a box."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import cv2
import numpy as np

from keepsight.boxes import paired_iou, xywh_to_xyxy, xyxy_to_cxcywh, xyxy_to_xywh
from keepsight.following.follower import Follower
from keepsight.lab.flow.dense import DENSE_METHODS, corner_flow, farneback
from keepsight.lab.scene import Scene, make_scene, scene_along, texture
from keepsight.lab.settings import LabSettings
from keepsight.lab.trials import Findings, Row, over_seeds
from keepsight.types import Array, Image

_SHIFTS = ((1, 0), (2, 1), (3, 3), (5, 2), (8, 0), (12, 5))
_BALL_SHIFT = (3, 2)
_BALL_SIZE = 40
_METHODS = (*DENSE_METHODS, "sparse")
_DETECTOR_EVERY = 10
_MIL_SMALLEST = 8


def flow(settings: LabSettings) -> Findings:
    """A textured picture moved by known shifts; then the inside of one big ball, plain and textured."""
    rows: list[Row] = []
    for shift in _SHIFTS:
        pairs = [_shifted_pictures(settings.field, shift, seed) for seed in settings.each_seed()]
        everywhere = np.ones((settings.field, settings.field), bool)
        rows += _flow_rows("picture", shift, pairs, everywhere)
    pictures = {}
    side = max(settings.field, 2 * _BALL_SIZE)
    corner = (side - _BALL_SIZE) / 2
    inside = np.hypot(*(np.indices((side, side)) + 0.5 - side / 2)) < _BALL_SIZE / 4
    for kind in ("plain", "textured"):
        ball = replace(settings, texture=kind, size=_BALL_SIZE, field=side)
        corners = corner + np.array([[(0, 0)], [_BALL_SHIFT]])
        scenes = [scene_along(corners, ball, np.random.default_rng(seed)) for seed in settings.each_seed()]
        pairs = [(scene.picture(0), scene.picture(1)) for scene in scenes]
        rows += _flow_rows(f"{kind} ball", _BALL_SHIFT, pairs, inside)
        pictures[f"{kind} ball"] = np.array(pairs[0])
    return Findings(rows, pictures)


def _shifted_pictures(side: int, shift: tuple[int, int], seed: int) -> tuple[Image, Image]:
    margin = np.max(_SHIFTS)
    whole = texture(np.random.default_rng(seed), side + margin).astype(np.uint8)
    x, y = margin - np.array(shift)
    return whole[margin:, margin:].copy(), whole[y : y + side, x : x + side].copy()


def _flow_rows(subject: str, shift: tuple[int, int], pairs: list[tuple[Image, Image]], region: Array) -> list[Row]:
    """Only pixels of `region` that stay in the picture count, since the others have no right answer."""
    region = region.copy()
    region[len(region) - shift[1] :] = region[:, len(region) - shift[0] :] = False
    rows = []
    for method in _METHODS:
        measured = [_flow_error(method, *pair, shift, region) for pair in pairs]
        rows.append({"subject": subject, "dx": shift[0], "dy": shift[1], "method": method, **over_seeds(measured)})
    return rows


def _flow_error(method: str, before: Image, after: Image, shift: tuple[int, int], region: Array) -> dict[str, float]:
    if method == "sparse":
        points, shifts = corner_flow(before, after)
        shifts = shifts[region[points[:, 1].astype(int), points[:, 0].astype(int)]]
    else:
        shifts = DENSE_METHODS[method](before, after)[region]
    errors = np.linalg.norm(shifts - shift, axis=1)
    errors = errors[~np.isnan(errors)]
    mean, median = (errors.mean(), np.median(errors)) if len(errors) else (np.nan, np.nan)
    return {"error": mean, "median_error": median, "answered": len(errors) / max(1, len(shifts))}


def drift(settings: LabSettings) -> Findings:
    """Boxes carried by flow among all the balls; then flow, MIL and our follower on one ball that nothing hides."""
    rows, curves = [], {}
    for crowd in (settings, replace(settings, balls=1)):
        methods = {"flow": 0, f"flow, detector every {_DETECTOR_EVERY}": _DETECTOR_EVERY, "flow, detector always": 1}
        trials: dict[str, list[Array]] = {}
        for seed in crowd.each_seed():
            scene = make_scene(crowd, seed)
            pictures = [scene.picture(frame) for frame in range(crowd.frames)]
            paths = _carry(scene, pictures, methods if crowd is settings else {"flow": 0})
            if crowd is not settings:
                if _MIL_SMALLEST <= crowd.size <= crowd.field // 3:  # OpenCV's MIL hangs or fails on other boxes
                    paths["MIL"] = _follow(cv2.TrackerMIL.create(), scene, pictures)
                paths["our follower"] = _follow(Follower(), scene, pictures)
            for method, boxes in paths.items():
                trials.setdefault(method, []).append(_errors(boxes, scene.boxes))
        for method, errors in trials.items():
            measured = [{"first_error": e[0, 1], "last_error": e[0, -1], "iou": e[1, 1:].mean()} for e in errors]
            rows.append({"balls": scene.boxes.shape[1], "method": method, **over_seeds(measured)})
            curves[f"{'among others' if crowd is settings else 'alone'}/{method}"] = np.array(errors)[:, 0]
    return Findings(rows, curves)


def _carry(scene: Scene, pictures: list[Image], methods: dict[str, int]) -> dict[str, Array]:
    """Move each box by the median flow inside it. Every so many frames, a perfect detector puts it right."""
    paths = {method: scene.boxes.copy() for method in methods}
    for frame, pair in enumerate(pairwise(pictures), 1):
        field = farneback(*pair)
        for method, every in methods.items():
            if not every or frame % every:
                paths[method][frame] = [box + np.tile(_median_flow(field, box), 2) for box in paths[method][frame - 1]]
    return paths


def _median_flow(field: Array, box: Array) -> Array:
    left, top, right, bottom = np.maximum(box.round().astype(int), 0)
    inside = field[top:bottom, left:right].reshape(-1, 2)
    return np.median(inside, axis=0) if len(inside) else np.zeros(2)


def _follow(follower: Any, scene: Scene, pictures: list[Image]) -> Array:
    images = [cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR) for picture in pictures]
    box = tuple(xyxy_to_xywh(scene.boxes[0, 0]).round().astype(int).tolist())
    follower.init(images[0], box)
    return xywh_to_xyxy([box, *(follower.update(image)[1] for image in images[1:])])[:, None]


def _errors(boxes: Array, truth: Array) -> Array:
    """2 x frames: the distance between centres in pixels and the IoU, each averaged over the balls."""
    distances = np.linalg.norm((xyxy_to_cxcywh(boxes) - xyxy_to_cxcywh(truth))[..., :2], axis=2)
    overlaps = paired_iou(boxes.reshape(-1, 4), truth.reshape(-1, 4)).reshape(distances.shape)
    return np.array([distances.mean(axis=1), overlaps.mean(axis=1)])
