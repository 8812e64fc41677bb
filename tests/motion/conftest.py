"""A jointed figure that performs routines, in any build, place and manner."""

import numpy as np
import pytest

from keepsight.motion.poses import INDEX, Poses
from keepsight.motion.routines.learning.learn import learn

FPS = 25
PARTS = ("left_arm", "right_arm", "left_leg", "right_leg", "squat", "left_bend", "right_bend")
MOVES = {
    "right": {"right_arm": 160},
    "left": {"left_arm": 160},
    "out": {"right_arm": 85},
    "both": {"left_arm": 160, "right_arm": 160},
    "kick": {"right_leg": 55},
    "squat": {"squat": 60},
}


class Figure:
    """A performance is a list of parts, each frames x `PARTS` in degrees."""

    def pose(self, **angles):
        return np.array([angles.get(part, 0.0) for part in PARTS])

    def hold(self, seconds, **angles):
        return np.tile(self.pose(**angles), (round(seconds * FPS), 1))

    def glide(self, first, last, seconds=0.8):
        share = (1 - np.cos(np.linspace(0, np.pi, round(seconds * FPS))))[:, None] / 2
        return self.pose(**first) * (1 - share) + self.pose(**last) * share

    def move(self, name, size=1.0, seconds=1.6, hold=0.0):
        target = {part: size * angle for part, angle in MOVES[name].items()}
        way = [self.glide({}, target, seconds / 2), self.hold(hold, **target), self.glide(target, {}, seconds / 2)]
        return np.concatenate([*way, self.hold(0.4)])

    def hidden(self, part, *parts):
        return np.where([not parts or name in parts for name in PARTS], np.nan, part)

    def film(self, *parts, seed=0, scale=100, width=0.7, legs=1.5):
        parts = [self.move(part) if isinstance(part, str) else part for part in parts]
        angles = np.radians(np.concatenate([self.hold(0.6), *parts, self.hold(0.6)]))
        points = np.full((len(angles), 17, 2), np.nan)
        squat = angles[:, 4]

        def bone(angle, length, sign):
            return length * np.stack([sign * np.sin(angle), np.cos(angle)], axis=1)

        for column, (side, sign) in enumerate((("left", 1), ("right", -1))):
            arm, leg, bend = angles[:, column] + 0.1, angles[:, 2 + column], angles[:, 5 + column]
            hip = np.stack([0 * squat + sign * width / 3, legs * (1 - np.cos(squat))], axis=1)
            shoulder = hip + np.array([sign * width / 6, -1])
            elbow, knee = shoulder + bone(arm, 0.53, sign), hip + bone(leg + squat, legs / 2, sign)
            joints = {"hip": hip, "shoulder": shoulder, "elbow": elbow, "knee": knee}
            joints |= {"wrist": elbow + bone(arm + bend, 0.47, sign), "ankle": knee + bone(leg - squat, legs / 2, sign)}
            for name, place in joints.items():
                points[:, INDEX[f"{side}_{name}"]] = place
        points = scale * (points + np.random.default_rng(seed).normal(0, 0.012, points.shape)) + (400 + 9 * seed, 300)
        return Poses(np.arange(len(points)) / FPS, points, np.isfinite(points).all(axis=2).astype(float))

    def student(self, *parts):
        """Someone taller, narrower and further away."""
        return self.film(*parts, seed=1, scale=60, width=0.58, legs=1.75)


@pytest.fixture(scope="session")
def figure():
    return Figure()


@pytest.fixture(scope="session")
def warm_up(figure):
    return learn(figure.film("right", "squat", "kick", "left"), "warm-up")
