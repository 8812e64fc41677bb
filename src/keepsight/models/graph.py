"""Layers for building an OpenVINO graph straight from a PyTorch checkpoint's arrays, with no PyTorch."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from safetensors.numpy import load_file

from keepsight.models.runtime import ops, ov
from keepsight.types import Array

Node = Any

IMAGENET = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""The mean and spread of red, green and blue, from 0 to 1, that the networks were trained with."""


def constant(values: ArrayLike) -> Node:
    return ops.constant(np.ascontiguousarray(values, np.float32))


def image_input(batch: int, height: int, width: int) -> tuple[Node, Node]:
    """An input of batch x height x width x 3 BGR bytes (-1 for any), and the same as normalised RGB planes."""
    pixels = ops.parameter([batch, height, width, 3], ov.Type.u8)
    planes = ops.gather(ops.transpose(ops.convert(pixels, "f32"), [0, 3, 1, 2]), [2, 1, 0], 1)
    mean, spread = np.reshape(IMAGENET, (2, 1, 3, 1, 1)) * 255
    centred = ops.subtract(planes, constant(mean))
    return pixels, ops.multiply(centred, constant(1 / spread))


def affine(x: Node, weight: Array, bias: Array) -> Node:
    return ops.add(ops.matmul(x, constant(weight), False, True), constant(bias))


def convolve(x: Node, weight: Array | Node, bias: Array, stride: int = 1, pad: int | None = None) -> Node:
    """A convolution, padded to keep the size unless `pad` is given."""
    pads = [weight.shape[-1] // 2 if pad is None else pad] * 2
    kernel = constant(weight) if isinstance(weight, np.ndarray) else weight
    return ops.add(ops.convolution(x, kernel, [stride] * 2, pads, pads, [1, 1]), constant(bias.reshape(1, -1, 1, 1)))


def max_pool(x: Node) -> Node:
    """ResNet's 3 x 3 pooling with stride 2."""
    return ops.max_pool(x, [2, 2], [1, 1], [1, 1], [1, 1], [3, 3]).output(0)


def tokens(x: Node) -> Node:
    """Batch x channels x height x width as batch x positions x channels."""
    return ops.transpose(ops.reshape(x, [0, 0, -1], True), [0, 2, 1])


def attend(query: Node, key: Node, value: Node, heads: int) -> Node:
    """Multi-head attention over projected batch x positions x channels inputs."""
    q, k, v = (ops.transpose(ops.reshape(x, [0, 0, heads, -1], True), [0, 2, 1, 3]) for x in (query, key, value))
    return ops.reshape(ops.transpose(ops.scaled_dot_product_attention(q, k, v), [0, 2, 1, 3]), [0, 0, -1], True)


class Checkpoint:
    """A safetensors file, whose layers are applied by their PyTorch names."""

    def __init__(self, path: Path) -> None:
        self.arrays = load_file(path)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def linear(self, x: Node, name: str) -> Node:
        return affine(x, self[f"{name}.weight"], self[f"{name}.bias"])

    def layer_norm(self, x: Node, name: str, eps: float = 1e-5) -> Node:
        normal = ops.mvn(x, [-1], True, eps, "inside_sqrt")
        return ops.add(ops.multiply(normal, constant(self[f"{name}.weight"])), constant(self[f"{name}.bias"]))

    def folded(self, convolution: str, batch_norm: str) -> tuple[Array, Array]:
        """The weight and bias of a convolution with the batch normalisation after it folded in."""
        scale = self[f"{batch_norm}.weight"] / np.sqrt(self[f"{batch_norm}.running_var"] + 1e-5)
        bias = self[f"{batch_norm}.bias"] - self[f"{batch_norm}.running_mean"] * scale
        return self[f"{convolution}.weight"] * scale[:, None, None, None], bias
