"""Draw examples/wave.mp4, a figure that raises each arm and then both, and its true joints as wave-truth.csv.

The face is NASA's public-domain portrait of Eileen Collins, as scikit-image ships it.
"""

from pathlib import Path

import cv2
import numpy as np
from skimage.data import astronaut

from keepsight.motion.pose_file import write_poses
from keepsight.motion.poses import INDEX, Poses
from keepsight.video.writer import VideoWriter

HERE, FPS, SIZE = Path(__file__).parent, 20, (480, 400)
SKIN, SHIRT, TROUSERS, SHOES = (150, 175, 220), (40, 90, 215), (110, 65, 45), (35, 35, 35)


def joints(time):
    points = np.full((17, 2), np.nan)
    for side, outward, starts in (("left", 1, (2.2, 4.0)), ("right", -1, (0.4, 4.0))):
        lift = sum(np.sin(np.pi * np.clip((time - start) / 1.6, 0, 1)) ** 2 for start in starts)
        upper, lower = np.radians([20 + 110 * lift, 15 + 140 * lift])
        shoulder = np.array([outward * 31, 132])
        elbow = shoulder + 50 * np.array([outward * np.sin(upper), np.cos(upper)])
        wrist = elbow + 46 * np.array([outward * np.sin(lower), np.cos(lower)])
        places = (shoulder, elbow, wrist, (outward * 18, 226), (outward * 24, 296), (outward * 28, 362))
        for part, place in zip(("shoulder", "elbow", "wrist", "hip", "knee", "ankle"), places, strict=True):
            points[INDEX[f"{side}_{part}"]] = np.add(place, (SIZE[0] / 2, 0))
    return points


def limb(image, start, end, width, colour):
    """A line that is darker toward its edges."""
    ends = (np.array([start, end]) * 8).astype(int).tolist()
    for share, light in ((1, 0.7), (0.8, 0.85), (0.5, 1)):
        cv2.line(image, *ends, np.multiply(colour, light).tolist(), round(width * share), cv2.LINE_AA, 3)


def draw(points):
    image = np.linspace((225, 222, 215), (170, 178, 180), SIZE[1]).astype(np.uint8)[:, None].repeat(SIZE[0], axis=1)
    neck, sides = points[5:7].mean(axis=0), (points[5::2], points[6::2])
    limb(image, neck, np.add(neck, (0, -25)), 18, SKIN)
    for *_, hip, knee, ankle in sides:
        limb(image, ankle, np.add(ankle, ((ankle[0] - neck[0]) / 5, 12)), 17, SHOES)
        limb(image, knee, np.add(ankle, (0, -5)), 22, TROUSERS)
        limb(image, hip, knee, 30, TROUSERS)
    trunk = points[[5, 6, 12, 11]] + [(2, -9), (-2, -9), (-14, -2), (14, -2)]
    cv2.fillConvexPoly(image, trunk.astype(np.int32), SHIRT, cv2.LINE_AA)
    for shoulder, elbow, wrist, *_ in sides:
        limb(image, wrist, wrist + 0.25 * (wrist - elbow), 14, SKIN)
        limb(image, elbow, wrist, 12, SKIN)
        limb(image, shoulder, elbow, 16, SKIN)
        limb(image, shoulder, (shoulder + elbow) / 2, 21, SHIRT)
    face = cv2.resize(astronaut()[20:180, 160:290, ::-1], (42, 52), interpolation=cv2.INTER_AREA)
    mask = cv2.ellipse(np.zeros_like(face), (21, 26), (19, 25), 0, 0, 360, (255,) * 3, -1, cv2.LINE_AA) / 255
    image[64:116, 219:261] = mask * face + (1 - mask) * image[64:116, 219:261]
    return image


if __name__ == "__main__":
    times = np.arange(6 * FPS) / FPS
    points = np.array([joints(time) for time in times])
    write_poses(HERE / "wave-truth.csv", Poses(times, points, np.isfinite(points[..., 0])))
    with VideoWriter(HERE.parents[2] / "examples" / "wave.mp4", FPS) as writer:
        for time, pose in zip(times, points, strict=True):
            writer.write(draw(pose), time)
