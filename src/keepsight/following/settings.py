"""The follower's methods, as settings of one implementation."""

import math
from dataclasses import dataclass, replace

from keepsight.errors import unknown_choice


@dataclass(frozen=True)
class Settings:
    """Everything that tells one method from another. The defaults are BiCF's; rates are per frame."""

    cells: tuple[int, ...] = (40, 48, 50)
    """The grids to choose from, in feature cells along a side: the one nearest the target's own resolution is used."""
    search: float = 4
    """The side of the search area, in units of √(wh)."""
    denoising: float = 0
    """h of non-local means, for an image from 0 to 1; 0 is none."""
    layers: tuple[int, ...] = ()
    """The stages of ResNet-18 that add channels: 0 is its first convolution, and 1 to 3 are its residual stages."""
    network_gain: float = 1
    """The amplitude of those channels, relative to the hand-crafted ones."""

    rate: float = 0.038
    """η, of the appearance model."""
    first_weight: float = math.inf
    """The appearance starts as a plain mean, in which the first frame counts this many times."""
    size_rate: float = 0.027
    """Of the scale and aspect filters."""
    gamma: float = 0.03
    """γ, of the bidirectional incongruity."""
    penalties: tuple[float, ...] = (100, 1e3, 1e4, 1e5)
    """μ in each iteration of ADMM."""
    solve_every: int = 1
    """Frames between solutions of the filter. The appearance model learns on each."""

    adaptive: bool = False
    """BAWCF's adaptive spatial weight, rather than BiCF's hard box."""
    bowl_power: float = 2
    """The weight grows with this power of the distance from the centre: 2 is a bowl, and more is nearer a box."""
    stiffness: float = 10
    """The cost of the filter's energy where the weight is 1."""
    kappa: float = 0.1
    """κ, of the weight's second-order term."""
    least_inertia: float = 0.8
    """α runs from this to 1."""
    slope: float = 0.5
    """k, of α's sigmoid."""

    scales: int = 17
    """Sizes compared on each frame."""
    aspects: int = 0
    """Aspect ratios compared on each frame; with 0 the box keeps its shape."""
    outline: bool = False
    """Fit the box to the pixels that have the target's colours, and keep it inside the frame."""
    mask: bool = False
    """Learn which cells are the target's from the features too, for the outline and the confidence."""
    predicts: bool = False
    """Centre the search by the camera's motion and the target's velocity."""
    recovers: bool = False
    """Stop learning while the target is lost, and look for it further away."""


BICF = Settings()
BAWCF = replace(BICF, adaptive=True, bowl_power=4)
FAST = replace(
    BAWCF,
    cells=(32,),
    rate=0.028,
    first_weight=6,
    size_rate=0.015,
    bowl_power=6,
    solve_every=2,
    scales=11,
    aspects=7,
    outline=True,
    predicts=True,
    recovers=True,
)
METHODS = {
    "fast": FAST,
    "accurate": replace(FAST, layers=(1, 2), mask=True),
    "bicf": BICF,
    "bawcf": BAWCF,
    "bawcf-cn": replace(BAWCF, denoising=0.15, layers=(1,)),
}


def method_settings(method: str) -> Settings:
    """Return a method's settings."""
    if (settings := METHODS.get(method.lower().replace("_", "-"))) is None:
        raise unknown_choice("method", method, METHODS)
    return settings
