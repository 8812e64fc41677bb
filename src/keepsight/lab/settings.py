"""What a user may change about a scene, its detector and an experiment."""

from dataclasses import dataclass, fields, replace
from typing import Any

from keepsight.errors import InputError, unknown_choice

EXPERIMENTS = {
    "gaps": "Switches by detector and max_age, with the strip of ids of each ball.",
    "motion": "No motion model, naive velocity and a Kalman filter, by detector.",
    "speed": "The speed at which prediction starts to pay.",
    "assignment": "Greedy against Hungarian assignment.",
    "mota": "The three terms of MOTA by max_age, and how it goes negative.",
    "purity": "One gap moved along a track: always one switch, but unequal harm.",
    "appearance": "What appearance adds on distinct, identical and noisy balls.",
    "flow": "The error of optical flow by shift, and on plain and textured balls.",
    "drift": "A box carried by flow, with and without a detector; MIL and our follower.",
}
FPS = 30
LOOKS = ("none", "distinct", "identical", "noisy")
_RANGES = {
    "balls": (1, 200),
    "size": (4, 1000),
    "field": (32, 2048),
    "frames": (5, 2000),
    "speed": (0, 200),
    "jitter": (0, 100),
    "miss_rate": (0, 1),
    "false_boxes": (0, 100),
    "min_iou": (0.01, 1),
    "seeds": (1, 200),
    "seed": (0, 2**32),
}


@dataclass(frozen=True)
class LabSettings:
    """A scene of bouncing balls and the detector that looks at it. None leaves the choice to the experiment.

    Parameters
    ----------
    balls
        How many balls: 5, and 12 for appearance.
    size
        The side of a ball's box, in pixels.
    field
        The side of the square field, in pixels.
    frames
        The length of the scene.
    speed
        The mean speed in pixels a frame: 1.9. Each ball's is within 35% of it.
    texture
        "plain" or "textured" balls, where pixels matter.
    jitter
        The standard deviation of a detection's shift on each axis, in pixels.
    miss_rate
        The chance that a ball is not detected on a frame, from 0 to 1.
    false_boxes
        The mean number of false detections on a frame.
    looks
        The appearance that trackers get with each detection: none, distinct, identical or noisy.
    min_iou
        The least IoU at which the textbook tracker pairs a track with a box.
    seeds
        How many scenes to average over.
    seed
        The first scene's seed.
    """

    balls: int | None = None
    size: int = 14
    field: int = 96
    frames: int = 40
    speed: float | None = None
    texture: str = "textured"
    jitter: float | None = None
    miss_rate: float | None = None
    false_boxes: float = 0.0
    looks: str = "none"
    min_iou: float = 0.1
    seeds: int = 8
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"--{name.replace('_', '-')} is {value}, but must be from {low} to {high}")
        if 2 * self.size > self.field:
            raise InputError(f"balls of {self.size} px need a --field of at least {2 * self.size}, not {self.field}")
        if self.looks not in LOOKS:
            raise unknown_choice("--looks", self.looks, LOOKS)
        if self.texture not in ("plain", "textured"):
            raise unknown_choice("--texture", self.texture, ("plain", "textured"))

    def with_defaults(self, **defaults: Any) -> "LabSettings":
        """These settings, with `defaults` wherever the user made no choice."""
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})

    def each_seed(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    def label(self, name: str) -> str:
        """A file name that tells these settings from others, such as ``gaps-balls_12``."""
        changed = [
            (each.name, getattr(self, each.name)) for each in fields(self) if getattr(self, each.name) != each.default
        ]
        return "-".join([name, *(f"{key}_{value}" for key, value in changed)])
