"""Readable names for steps, such as "right arm up" or "squat"."""

import numpy as np

from keepsight.motion.routines.routine import Shape


def name_step(shape: Shape) -> str:
    """What the active limbs do, with the one that moves most first."""
    moves = np.where(shape.active[:, None], shape.target - shape.start, 0.0)
    phrases = []
    for noun, first, words in (("arm", 0, _arm_words), ("leg", 4, _leg_words)):
        sides = {
            side: words(shape.target[j : j + 2], moves[j : j + 2])
            for side, j in (("left", first), ("right", first + 2))
            if shape.active[j : j + 2].any()
        }
        size = np.abs(moves[first : first + 4]).max()
        if len(sides) == 2 and noun == "leg":
            phrases.append((size, _both_legs(shape, moves)))
        elif len(sides) == 2 and sides["left"] == sides["right"]:
            phrases.append((size, "both " + sides["left"].replace("arm", "arms").replace("hand", "hands")))
        elif sides:
            phrases.append((size, ", ".join(f"{side} {what}" for side, what in sides.items())))
    if shape.active[8:].any() and (not phrases or np.abs(moves[8:]).max() > max(phrases)[0]):
        phrases.append((np.inf, "lean" if np.nanmean(moves[8:, 1]) < 0 else "straighten up"))
    return ", ".join(phrase for _, phrase in sorted(phrases, reverse=True))


def _arm_words(target: np.ndarray, moves: np.ndarray) -> str:
    (_, elbow_y), (x, y) = target[0], target[1] if np.isfinite(target[1, 0]) else 2 * target[0]
    if y > 0.45:
        return "arm up"
    if y < -0.7:
        return "arm down" if moves[:, 1].sum() < -0.15 else "arm swing"
    if abs(x) > 0.55:
        return "arm out"
    return "arm bent" if elbow_y < -0.25 else "hand forward"


def _leg_words(target: np.ndarray, moves: np.ndarray) -> str:
    knee, ankle = np.linalg.norm(moves, axis=1)
    if moves[:, 1].sum() < -0.2:
        return "leg down"
    if moves[:, 1].max() < 0.25:
        return "leg out"
    return "heel up" if knee < 0.3 * ankle and target[0, 1] < -0.6 else "leg up" if ankle > 1.5 * knee else "knee up"


def _both_legs(shape: Shape, moves: np.ndarray) -> str:
    rise = (moves[4:6, 1].sum() + moves[6:8, 1].sum()) / shape.active[4:8].sum()
    spread = np.abs(shape.target[5, 0] - shape.target[7, 0])
    if rise > (0.3 if spread > 0.7 else 0.15):
        return "lunge" if spread > 0.9 else "squat"
    if rise < -0.2:
        return "stand up"
    return "legs together" if spread < np.abs(shape.start[5, 0] - shape.start[7, 0]) else "legs apart"
