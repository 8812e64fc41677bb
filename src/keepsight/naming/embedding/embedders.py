"""Choosing the network that turns a crop into an embedding."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol, cast

import numpy as np

from keepsight.detection.load import DEVICES
from keepsight.errors import InputError, unknown_choice
from keepsight.naming.embedding.dinov2 import Dinov2
from keepsight.types import Array, Image, unit

DEFAULT = "dinov2"


class Embedder(Protocol):
    @property
    def fingerprint(self) -> str:
        """Text that changes whenever the embeddings would."""

    def __call__(self, crops: Sequence[Image]) -> Array:
        """One row for each BGR crop."""


Choice = str | Path | Callable[[Any], Any] | None
"""None or "dinov2", an ONNX file, a timm or Hugging Face model's name or folder, or an `Embedder` of your own."""


def load_embedder(choice: Choice = None, device: str = "cpu") -> Embedder:
    """An embedder. Networks are loaded once in a process, and the default one only when it is first called."""
    if device.partition(":")[0] not in DEVICES:
        raise unknown_choice("device", device, DEVICES)
    if choice is not None and not isinstance(choice, str | Path):
        return cast(Embedder, choice)
    path = Path(choice or DEFAULT)
    return _load(str(choice or DEFAULT), device, path.stat().st_mtime_ns if path.exists() else 0)


def embed(embedder: Embedder, crops: Sequence[Image]) -> Array:
    """The crops' embeddings as float32 rows of length 1."""
    vectors = np.asarray(embedder(crops), np.float32).reshape(len(crops), -1)
    if not np.isfinite(vectors).all():
        raise InputError(f"the embedder {embedder.fingerprint} gave NaN: export it again, or choose another")
    return unit(vectors)


@lru_cache(2)
def _load(name: str, device: str, _version: int) -> Embedder:
    if name == DEFAULT:
        return Dinov2()
    from keepsight.naming.embedding.own_embedders import OnnxEmbedder, TorchEmbedder

    return OnnxEmbedder(Path(name)) if name.lower().endswith(".onnx") else TorchEmbedder(name, device)
