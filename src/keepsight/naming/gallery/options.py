"""The options of the `gallery` commands."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from keepsight.options import ProgressOptions, refuse


class EmbedOptions(ProgressOptions):
    embedder: Annotated[str | Path | Callable[[Any], Any] | None, Parameter(metavar="MODEL")] = None
    """An ONNX file, or a timm or Hugging Face model. Default: DINOv2."""
    device: str = "cpu"
    """cpu, cuda or mps, for a timm or Hugging Face embedder."""


class IdentifyOptions(EmbedOptions):
    cropped: bool = False
    """The photos show only their subject, so skip detection."""


class EnrolOptions(IdentifyOptions):
    name: str | None = None
    """Who is in them. Default: the name of their folder."""
    not_name: Annotated[str | None, Parameter(name="--not", metavar="NAME")] = None
    """They show somebody mistaken for this name."""
    stranger: bool = False
    """They show strangers, who should get no name."""
    track: int | None = None
    """The id of the track to enrol from a run folder."""
    class_name: Annotated[str | None, Parameter(name="--class")] = None
    """Such as cat. Default: as detected."""

    def __post_init__(self) -> None:
        super().__post_init__()
        labels = (self.name is not None) + (self.not_name is not None) + self.stranger
        refuse((labels > 1, "give only one of --name, --not and --stranger"))
