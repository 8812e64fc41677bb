"""The options of `arm`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from keepsight.motion.estimation.options import PoseOptions
from keepsight.options import PYTHON_ONLY, Place


class ArmOptions(PoseOptions):
    """The options of `keepsight arm` and `ks.drive_arm`."""

    settings: Annotated[str | Path | Any, Parameter(name=("--settings", "--config"), metavar="PATH")] = None
    """A TOML file of your own conditions, gains and seeds; from Python, also an ArmSettings."""
    seed: int | None = None
    """The first seed. Default: 0."""
    seeds: int | None = None
    """How many seeds each condition gets. Default: 5."""
    routine: Place = None
    """Count the steps of this routine that the robot completes."""
    controller: Annotated[Callable[[Any], Any] | None, PYTHON_ONLY] = None
    """Runs beside A and B, as "custom": see `keepsight.arm.simulate.Controller`."""
