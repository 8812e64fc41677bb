"""Keep sight of who is who in a video, and check what they do. Each name is imported on first use."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_HOMES = {
    "InputError": "errors",
    "KeepsightError": "errors",
    "Run": "formats.run",
    "read_run": "formats.run",
    "Tracker": "tracking.tracker",
    "track": "jobs.track",
    "stream": "jobs.track",
    "Follower": "following.follower",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'keepsight' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"keepsight.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
