import numpy as np
import pytest

from keepsight.motion.poses import INDEX, Poses


@pytest.fixture(scope="session")
def person():
    """Makes a person who faces the camera, from T x 4 degrees: left shoulder and elbow, then right."""

    def make(degrees, fps=30):
        angles = np.radians(degrees)
        points = np.full((len(angles), 17, 2), np.nan)
        for side, outward, (upper, bend) in (("left", 1, angles.T[:2]), ("right", -1, angles.T[2:])):
            shoulder = np.array([300 + 40 * outward, 200])
            elbow = shoulder + 60 * np.column_stack([outward * np.sin(upper), np.cos(upper)])
            wrist = elbow + 55 * np.column_stack([outward * np.sin(upper + bend), np.cos(upper + bend)])
            places = {"shoulder": shoulder, "elbow": elbow, "wrist": wrist, "hip": (300 + 25 * outward, 320)}
            for part, place in places.items():
                points[:, INDEX[f"{side}_{part}"]] = place
        return Poses(np.arange(len(angles)) / fps, points, np.isfinite(points[..., 0]))

    return make


@pytest.fixture(scope="session")
def waving():
    """Four seconds of degrees, in which the shoulders pass overhead."""
    lift = np.sin(np.pi * np.arange(121) / 60)[:, None] ** 2
    return np.array([10, 0, 20, -20]) + lift * np.array([185, 30, 120, 60])
