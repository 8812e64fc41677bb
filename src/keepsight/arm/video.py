"""A video of the person beside each controller's robot. The robot is planar, so it is drawn without OpenGL."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from keepsight.arm.experiment import LABELS, Pair
from keepsight.arm.model import HALF_WIDTH, LENGTHS, SIDES, TIMESTEP, bone_directions
from keepsight.arm.plots import COLOURS
from keepsight.arm.simulate import Plan
from keepsight.arm.targets import FAR_DEG, Targets
from keepsight.motion.poses import Poses
from keepsight.motion.skeleton import BACKGROUND, Colour, blank_canvas, draw_skeleton, fit_to_canvas
from keepsight.types import Image
from keepsight.video.draw import bgr, put_label
from keepsight.video.frame import Frame
from keepsight.video.writer import VideoWriter

PANEL = 400  # pixels, square
_SCALE = 255  # pixels a metre
_NECK = np.array([PANEL / 2, PANEL * 0.5])
_BODY, _TARGET, _PUSH, _TEXT = (96, 82, 74), (150, 140, 135), (66, 228, 240), (225, 225, 225)
_SHIFT = 3  # OpenCV draws at eighths of a pixel


def write_arm_video(path: Path, targets: Targets, pictures: Iterable[Image], pair: Pair, plan: Plan) -> None:
    """Write a frame for each pose. `pictures` are the person's panels, from `person_panels`."""
    times, torso = targets.frame_times, _torso()
    with VideoWriter(path, min(1 / np.median(np.diff(times)), 240)) as writer:
        for time, off, person in zip(
            times.tolist(), np.fmax.reduce(targets.deviation_deg, axis=1), pictures, strict=False
        ):
            step = min(round(time / TIMESTEP), len(plan.q) - 1)
            put_label(person, f"{pair.condition}, seed {pair.seed}", (8, 8), _TEXT)
            deviation = "arms not seen" if np.isnan(off) else f"target {off:.0f} deg from the person"
            put_label(person, deviation, (8, PANEL - 30), _TEXT if off <= FAR_DEG else _PUSH)
            robots = [_robot_panel(torso.copy(), pair, key, plan, step) for key in pair.rollouts]
            writer.write(cv2.hconcat([person, *robots]), time)


def person_panels(poses: Poses, frames: Iterable[Frame] | None) -> Iterator[Image]:
    """The skeleton on each frame, cut to the square around the person; or alone, where there is no video."""
    fitted = fit_to_canvas(poses, (PANEL, PANEL))
    if frames is None:
        for points, confidence in zip(fitted.points, fitted.confidence, strict=True):
            yield draw_skeleton(blank_canvas((PANEL, PANEL)), points, confidence)
        return
    before, after = poses.points[poses.observed], fitted.points[poses.observed]
    scale = np.ptp(after, axis=0).sum() / np.ptp(before, axis=0).sum()
    for frame, points, confidence in zip(frames, fitted.points, fitted.confidence, strict=False):
        size = tuple(max(1, round(side * min(scale, 1))) for side in frame.size)
        to_panel = np.column_stack([np.diag(scale * np.divide(frame.size, size)), after[0] - scale * before[0]])
        picture = cv2.warpAffine(frame.scaled((size[0], size[1])), to_panel, (PANEL, PANEL), borderValue=BACKGROUND)
        yield draw_skeleton(picture, points, confidence)


def _torso() -> Image:
    image = blank_canvas((PANEL, PANEL))
    outline = np.array(
        [(-HALF_WIDTH, -0.03), (HALF_WIDTH, -0.03), (0.11, 0.5), (0.2, 0.62), (-0.2, 0.62), (-0.11, 0.5)]
    )
    cv2.fillPoly(image, [_pixels(outline)], _BODY, cv2.LINE_AA, _SHIFT)
    _disc(image, np.array([0, -0.15]), 23, _BODY)
    image[:, :2] = 0
    return image


def _robot_panel(image: Image, pair: Pair, key: str, plan: Plan, step: int) -> Image:
    """The robot over its target in grey, with an arrow where it is being pushed."""
    rollout, colour = pair.rollouts[key], bgr(COLOURS[key])
    cv2.polylines(image, list(_pixels(_joints(plan.q[step]))), False, _TARGET, 16, cv2.LINE_AA, _SHIFT)
    put_label(image, LABELS[key], (10, 8), _TEXT)
    if step >= rollout.steps:
        put_label(image, "diverged", (10, PANEL - 30), _PUSH)
        return image
    joints = _joints(rollout.q[step])
    cv2.polylines(image, list(_pixels(joints)), False, colour, 9, cv2.LINE_AA, _SHIFT)
    for joint in joints[:, :2].reshape(-1, 2):
        _disc(image, joint, 4, _TEXT)
    for arm, force in zip(joints, pair.world.forces[step], strict=True):
        if force.any():
            middle = arm[1:].mean(axis=0)
            tail, tip = _pixels(np.array([middle - 0.2 * force * (1, -1) / np.hypot(*force), middle])).tolist()
            cv2.arrowedLine(image, tail, tip, _PUSH, 3, cv2.LINE_AA, _SHIFT, 0.3)
    error = np.degrees(abs(rollout.q[step] - plan.q[step]).max())
    put_label(image, f"{error:.{1 if error < 10 else 0}f} deg from the target", (10, PANEL - 30), _TEXT)
    return image


def _joints(angles: np.ndarray) -> np.ndarray:
    """2 arms x shoulder, elbow and wrist x 2 metres from the neck (right, down)."""
    shoulders = np.array([[(side * HALF_WIDTH, 0)] for side in SIDES.values()])
    return np.concatenate([shoulders, bone_directions(angles) * np.array(LENGTHS)[:, None]], axis=1).cumsum(axis=1)


def _pixels(metres: np.ndarray) -> np.ndarray:
    return ((_NECK + metres * _SCALE) * 2**_SHIFT).astype(np.int32)


def _disc(image: Image, metres: np.ndarray, radius: int, colour: Colour) -> None:
    cv2.circle(image, _pixels(metres).tolist(), radius << _SHIFT, colour, -1, cv2.LINE_AA, _SHIFT)
