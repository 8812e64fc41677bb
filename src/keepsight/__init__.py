"""Keep sight of who is who in a video, and check what they do. Each name is imported on first use."""

import importlib
from typing import Any

__version__ = "0.1.0"

_NAMES = {
    "errors": ("InputError", "KeepsightError"),
    "formats.run": ("Run", "read_run"),
    "tracking.tracker": ("Tracker",),
    "jobs.track": ("stream", "track"),
    "jobs.many": ("track_many",),
    "jobs.eval_mot": ("evaluate_mot",),
    "jobs.summary": ("summarize",),
    "jobs.export": ("export",),
    "following.follower": ("Follower",),
    "jobs.follow": ("follow",),
    "jobs.eval_follow": ("evaluate_follow",),
    "motion.poses": ("Poses",),
    "jobs.pose": ("load_poses", "stream_poses"),
    "formats.routine": ("read_routine",),
    "motion.online": ("Checker",),
    "jobs.motion": ("check_routine", "learn_routine"),
    "jobs.eval_motion": ("evaluate_motion",),
    "arm.settings": ("ArmSettings",),
    "jobs.arm": ("drive_arm",),
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'keepsight' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"keepsight.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
