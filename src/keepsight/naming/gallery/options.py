"""The options of the `gallery` commands."""

from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from keepsight.options import ProgressOptions, refuse


class EmbedOptions(ProgressOptions):
    embedder: Annotated[str | Path | Callable[[Any], Any] | None, Parameter(metavar="MODEL")] = None
    """An ONNX file, or a timm or Hugging Face model. Default: DINOv2."""
    device: str = "cpu"
    """cpu, cuda or mps, for a timm or Hugging Face embedder."""

    def __post_init__(self) -> None:
        super().__post_init__()
        is_named, name = isinstance(self.embedder, str | Path | None), str(self.embedder or "dinov2").lower()
        is_own = callable(self.embedder) and hasattr(self.embedder, "fingerprint")
        on_torch = is_named and name != "dinov2" and not name.endswith(".onnx")
        refuse(
            (not is_named and not is_own, "--embedder must be a name, a file, or a callable with a fingerprint"),
            (self.device != "cpu" and not on_torch, "--device is for a timm or Hugging Face --embedder: leave it out"),
        )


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
        is_track, has_class = self.track is not None, self.class_name is not None
        refuse(
            (labels > 1, "give only one of --name, --not and --stranger"),
            (is_track and not isinstance(self.track, Integral), f"--track is {self.track!r}: give an id, such as 3"),
            (is_track and self.cropped, "--track cuts out its own boxes: leave out --cropped"),
            (has_class and not (isinstance(self.class_name, str) and self.class_name), "--class must be a name"),
            (
                has_class and labels and self.name is None and (self.cropped or is_track),
                "crops of somebody else are stored without a class: leave out --class",
            ),
        )
