"""What a user may change about a scene, its detector and an experiment."""

from dataclasses import fields, replace
from typing import Any, Literal, get_args

from keepsight.errors import InputError
from keepsight.options import Options, Place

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
Looks = Literal["none", "distinct", "identical", "noisy"]
LOOKS = get_args(Looks)
_RANGES = {"balls": (1, 200), "size": (4, 1000), "field": (32, 2048), "frames": (5, 2000), "speed": (0, 200)}
_RANGES |= {"jitter": (0, 100), "miss_rate": (0, 1), "false_boxes": (0, 100), "seeds": (1, 200), "seed": (0, 2**32)}
UNUSED = dict.fromkeys(EXPERIMENTS, "texture") | {
    "purity": "texture balls",
    "appearance": "texture looks",
    "flow": "balls size frames speed texture jitter miss_rate false_boxes looks min_iou",
    "drift": "jitter miss_rate false_boxes looks min_iou",
    "scene": "looks min_iou seeds",
}
"""The settings that would change nothing in each experiment, or in a saved scene."""


class LabSettings(Options):
    """A scene of bouncing balls and the detector that looks at it. None leaves the choice to the experiment."""

    balls: int | None = None
    """How many balls: 5, and 12 for appearance."""
    size: int = 14
    """The side of a ball's box, in pixels."""
    field: int = 96
    """The side of the square field, in pixels."""
    frames: int = 40
    """The length of the scene."""
    speed: float | None = None
    """The mean speed in pixels a frame: 1.9. Each ball's is within 35% of it."""
    texture: Literal["plain", "textured"] = "textured"
    """The balls' surface, where pixels matter."""
    jitter: float | None = None
    """The standard deviation of a detection's shift on each axis, in pixels."""
    miss_rate: float | None = None
    """The chance that a ball is not detected on a frame, from 0 to 1."""
    false_boxes: float = 0.0
    """The mean number of false detections on a frame."""
    looks: Looks = "none"
    """The appearance that trackers get with each detection."""
    min_iou: float = 0.1
    """The least IoU at which the textbook tracker pairs a track with a box."""
    seeds: int = 8
    """How many scenes to average over."""
    seed: int = 0
    """The first scene's seed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, (low, high) in {**_RANGES, "min_iou": (0.01, 1)}.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise InputError(f"--{name.replace('_', '-')} is {value}, but must be from {low} to {high}")
        if 2 * self.size > self.field:
            raise InputError(f"balls of {self.size} px need a --field of at least {2 * self.size}, not {self.field}")

    def with_defaults(self, **defaults: Any) -> "LabSettings":
        """These settings, with `defaults` wherever the user made no choice."""
        return replace(self, **{name: value for name, value in defaults.items() if getattr(self, name) is None})

    def each_seed(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    def changed(self) -> dict[str, object]:
        """The settings that are not at their defaults."""
        return {each.name: own for each in fields(LabSettings) if (own := getattr(self, each.name)) != each.default}

    def label(self, name: str) -> str:
        """A file name that tells these settings from others, such as ``gaps-balls_12``."""
        return "-".join([name, *(f"{key}_{value}" for key, value in self.changed().items())])


class ExperimentOptions(LabSettings, kw_only=False):
    out: Place = None
    """Plots go into the folder lab inside this one. Default: runs; from Python, there is no plot."""


class SceneOptions(LabSettings, kw_only=False):
    overwrite: bool = False
    """Replace an earlier scene."""
