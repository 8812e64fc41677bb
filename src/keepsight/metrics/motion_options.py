"""The options of `motion lock` and `eval motion`."""

from dataclasses import KW_ONLY
from typing import Literal

from keepsight.options import Options, Place, ProgressOptions

Split = Literal["development", "held-out"]


class LockOptions(Options, kw_only=False):
    out: Place = None
    """Default: NAME.lock.json, where `eval motion` finds it."""
    _: KW_ONLY
    split: Split = "development"
    """What the cases are for."""
    mirror: bool = False
    """People must move as the reference's mirror image, and only so."""
    viewed: bool = False
    """Record that held-out cases were looked at before locking."""
    seed: int | None = None
    """Record the seed that made the edited cases."""
    exclusions: str = ""
    """Record which recordings were left out, and why."""
    overwrite: bool = False
    """Replace an earlier lock."""


class EvaluationOptions(ProgressOptions):
    mirror: bool | None = None
    """People must move as the reference's mirror image. Default: the lock's policy, or else each routine's own."""
    lock: Place = None
    """The lock to compare with. Default: the one beside the labels."""
    out: Place = None
    """Also save the whole report to this JSON file."""
    overwrite: bool = False
    """Replace an earlier report."""
