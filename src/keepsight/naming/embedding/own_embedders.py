"""Embedders that users bring: an ONNX file, or a timm or Hugging Face model through the `torch` extra."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from keepsight.errors import InputError, SetupError, import_extra
from keepsight.files import sha256
from keepsight.models.graph import IMAGENET
from keepsight.models.pytorch import from_transformers, torch_for, weights_digest
from keepsight.naming.embedding.dinov2 import resized
from keepsight.types import Array, Image

_DEFAULT_SIDE = 224
_BATCH = 16


class OnnxEmbedder:
    """An ONNX network that takes RGB planes, normalised as for ImageNet, and whose first output is the embedding."""

    def __init__(self, path: Path) -> None:
        from keepsight.models.runtime import Network, ov, read_model

        if not path.is_file():
            raise InputError(f"{path}: no such file; check the path given to --embedder")
        self.fingerprint = f"onnx@{sha256(path)[:16]}"
        model = read_model(path)
        shape = model.inputs[0].get_partial_shape()
        if len(model.inputs) != 1 or len(shape) != 4 or not shape[1].compatible(ov.Dimension(3)):
            raise InputError(f"{path} takes {shape}: an embedder needs one input of batch x 3 x height x width")
        self._batch, height, width = (
            shape[axis].get_length() if shape[axis].is_static else usual
            for axis, usual in ((0, 1), (2, _DEFAULT_SIDE), (3, _DEFAULT_SIDE))
        )
        self._size = width, height
        try:
            model.reshape([self._batch, 3, height, width])
            self._network = Network(model)
        except RuntimeError:
            raise InputError(f"{path} does not run at {width} x {height}: export it with a fixed input size") from None

    def __call__(self, crops: Sequence[Image]) -> Array:
        inputs = (_planes([crop], self._size, *IMAGENET).repeat(self._batch, 0) for crop in crops)
        return np.array([_pooled(self._network(planes)[0])[0] for planes in inputs])


class TorchEmbedder:
    """A timm or transformers model by its name or folder. No code from the model's repository is run."""

    def __init__(self, name: str, device: str = "cpu") -> None:
        self._torch, self._device = torch_for(device), device
        name = f"BVRA/{name}" if name.startswith("MegaDescriptor-") else name.removeprefix("hf-hub:")
        try:
            model = self._from_transformers(name) or self._from_timm(name)
        except SetupError:
            raise
        except Exception as error:
            reason = str(error).partition("\n")[0][:200]
            raise InputError(
                f"could not load the embedder {name} ({reason}): give an .onnx file, or a timm or Hugging Face name "
                "such as BVRA/MegaDescriptor-T-224"
            ) from error
        self.fingerprint = f"{Path(name).name}@{weights_digest(chain(model.parameters(), model.buffers()))[:16]}"
        self._model = model.float().to(device).eval()

    def __call__(self, crops: Sequence[Image]) -> Array:
        return np.vstack([self._run(crops[start : start + _BATCH]) for start in range(0, len(crops), _BATCH)])

    def _run(self, crops: Sequence[Image]) -> Array:
        with self._torch.inference_mode():
            output = self._model(self._torch.from_numpy(_planes(crops, *self._input)).to(self._device))
        return _pooled((output if self._torch.is_tensor(output) else output[0]).cpu().numpy())

    def _from_transformers(self, name: str) -> Any:
        """The model, or None if its configuration is timm's."""
        if "/" not in name and not Path(name).is_dir():
            return None
        if "architecture" in from_transformers("PreTrainedConfig.get_config_dict", name)[0]:
            return None
        processor = from_transformers("AutoImageProcessor.from_pretrained", name)
        size = dict(getattr(processor, "crop_size", None) or processor.size)
        side = size.get("shortest_edge") or _DEFAULT_SIDE
        self._input = (size.get("width") or side, size.get("height") or side), processor.image_mean, processor.image_std
        model = from_transformers("AutoModel.from_pretrained", name)
        if hasattr(model, "pooler") and "vit" in model.config.model_type:
            model.pooler = None  # untrained in most checkpoints: random weights would change the fingerprint
        return getattr(model, "vision_model", model)

    def _from_timm(self, name: str) -> Any:
        prefix = "local-dir:" if Path(name).is_dir() else "hf-hub:" if "/" in name else ""
        model = import_extra("timm", "torch").create_model(prefix + name, pretrained=True, num_classes=0)
        settings = model.pretrained_cfg
        self._input = tuple(settings["input_size"][:0:-1]), settings["mean"], settings["std"]
        return model


def _planes(crops: Sequence[Image], size: tuple[int, int], mean: Sequence[float], spread: Sequence[float]) -> Array:
    rgb = np.array([resized(crop, size) for crop in crops])[..., ::-1]
    return np.ascontiguousarray(((rgb / 255 - mean) / spread).transpose(0, 3, 1, 2), np.float32)


def _pooled(output: Array) -> Array:
    """A vector for each image: itself, the first of a sequence of tokens, or the mean of a feature map."""
    return output[:, 0] if output.ndim == 3 else output.mean(axis=(2, 3)) if output.ndim == 4 else output
