"""The options of `flow`."""

from typing import Annotated, Literal

from cyclopts import Parameter

from keepsight.options import refuse
from keepsight.runs.options import RunOptions


class FlowOptions(RunOptions):
    """The options of `keepsight flow` and `ks.draw_flow`."""

    method: Literal["lucas-kanade", "farneback", "sparse"] = "lucas-kanade"
    """Dense Lucas-Kanade marks where it has no answer; Farnebäck answers everywhere; sparse follows corners."""
    draw: Literal["colour", "arrows"] | None = None
    """Default: colour, and arrows for sparse flow."""
    size: Annotated[int, Parameter(metavar="PIXELS")] = 480
    """The longest side at which flow is measured."""

    def __post_init__(self) -> None:
        super().__post_init__()
        refuse((not 32 <= self.size <= 4096, f"--size is {self.size}, but must be from 32 to 4096"))
        object.__setattr__(self, "draw", self.draw or ("arrows" if self.method == "sparse" else "colour"))
