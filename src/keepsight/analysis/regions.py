"""Zones, lines and scales as they are typed on a command line."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from keepsight.errors import InputError
from keepsight.types import Array

Regions = dict[str, Array]
"""The corners of zones or the ends of lines, as N x 2 pixels, by name."""

_FORMS = {"zone": "NAME=x,y,w,h, or NAME=x1,y1,x2,y2,x3,y3... for a polygon", "line": "NAME=x1,y1,x2,y2"}
_NUMBER = r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_SCALE = re.compile(rf"(?:{_NUMBER}\s*px\s*=\s*)?{_NUMBER}\s*([^\W\d_]*)(?:/px)?", re.IGNORECASE)
_FARTHEST = 1e9


def parse_regions(given: Mapping[str, Any] | Iterable[str] | str | None, kind: str) -> Regions:
    """From names with their numbers, or texts such as ``door=10,20,30,40``. `kind` is ``zone`` or ``line``."""
    texts: list[Any] = [given] if isinstance(given, str) else list(given) if isinstance(given, Iterable) else [given]
    if isinstance(given, Mapping) or given is None:
        named = list((given or {}).items())
    elif not all(isinstance(text, str) for text in texts):
        raise InputError(f"{kind}s must be a dict of names with their numbers, or texts such as {_FORMS[kind]}")
    else:
        parts = [re.split(r"[=:](?=[^=:]*$)", text) for text in texts]
        named = [(part[0].strip() if len(part) > 1 else "", part[-1]) for part in parts]
    regions: Regions = {}
    for number, (name, values) in enumerate(named, 1):
        name = name or f"{kind}{number}"
        if name in regions:
            raise InputError(f"two {kind}s are named {name!r}: give each its own name")
        regions[name] = _corners(values, kind, name)
    return regions


def _corners(values: Any, kind: str, name: str) -> Array:
    wrong = InputError(f"{kind} {name!r} is {values}, but must be {_FORMS[kind]}, in pixels")
    numbers = re.findall(r"[^\s,;()\[\]]+", values) if isinstance(values, str) else values
    try:
        points = np.array(numbers, float).reshape(-1, 2)
    except (TypeError, ValueError):
        raise wrong from None
    if len(points) < 2 or (kind == "line" and len(points) > 2) or not np.all(np.abs(points) < _FARTHEST):
        raise wrong
    if kind == "zone" and len(points) == 2:
        if points[1].min() <= 0:
            raise wrong
        points = points[0] + points[1] * [(0, 0), (1, 0), (1, 1), (0, 1)]
    if np.linalg.matrix_rank(points - points[0]) < (2 if kind == "zone" else 1):
        raise InputError(f"{kind} {name!r} has no {'area' if kind == 'zone' else 'length'}: move its points apart")
    return points


def parse_scale(given: str | float | None) -> tuple[float, str]:
    """The length of a pixel and its unit, from ``0.02`` (metres), ``0.5mm`` or ``250px=1.2m``."""
    if given is None:
        return 1.0, "px"
    found = _SCALE.fullmatch(str(given).strip())
    if not found or not all(0 < float(number or 1) < np.inf for number in found.groups()[:2]):
        raise InputError(f"--scale is {given!r}: give a pixel's length, such as 0.5mm, or a known one: 250px=1.2m")
    return float(found[2]) / float(found[1] or 1), found[3] or "m"
