"""The follower's methods, as settings of one implementation."""

from dataclasses import dataclass, replace

from keepsight.errors import unknown_choice


@dataclass(frozen=True)
class Settings:
    """Everything that tells one method from another. The defaults are BiCF's."""

    cells: tuple[int, int] = (40, 50)
    search: float = 4
    sigma: float = 1 / 16
    rate: float = 0.038
    gamma: float = 0.03
    penalties: tuple[float, ...] = (100, 1e3, 1e4, 1e5)
    adaptive: bool = False
    stiffness: float = 10
    kappa: float = 0.1
    recovery: float = 0.1
    least_inertia: float = 0.8
    slope: float = 0.5
    threshold: float = 3
    denoising: float = 0
    layers: tuple[int, ...] = ()
    gains: tuple[float, ...] = (1,) * 6
    centre: bool = False


BICF = Settings()
BAWCF = replace(BICF, adaptive=True)
METHODS = {"fast": BICF, "accurate": BICF, "bicf": BICF, "bawcf": BAWCF, "bawcf-cn": BAWCF}


def method_settings(method: str) -> Settings:
    """Return a method's settings."""
    if (settings := METHODS.get(method.lower().replace("_", "-"))) is None:
        raise unknown_choice("method", method, METHODS)
    return settings
