"""DINOv2-small as an OpenVINO graph, built from its checkpoint."""

from keepsight.models.graph import Checkpoint, Node, affine, attend, constant, convolve, image_input, tokens
from keepsight.models.runtime import ops, ov

_WIDTH, _HEADS, _LAYERS, _PATCH, _GRID = 384, 6, 12, 14, 37
_EPS = 1e-6


def build(weights: Checkpoint) -> ov.Model:
    """In: BGR bytes, and the matrices that resample the trained positions to the image's rows and columns of patches.

    Out: the class token, and its attention to each patch in the last layer, averaged over the heads.
    """
    pixels, x = image_input(1, -1, -1)
    down, across = (ops.parameter([-1, _GRID], ov.Type.f32) for _ in range(2))
    positions = weights["embeddings.position_embeddings"][0]
    grid = ops.matmul(down, constant(positions[1:].reshape(_GRID, -1)), False, False)
    grid = ops.matmul(across, ops.reshape(grid, [-1, _GRID, _WIDTH], False), False, False)
    name = "embeddings.patch_embeddings.projection"
    patches = tokens(convolve(x, weights[f"{name}.weight"], weights[f"{name}.bias"], _PATCH, 0))
    patches = ops.add(patches, ops.reshape(grid, [1, -1, _WIDTH], False))
    x = ops.concat([constant(weights["embeddings.cls_token"] + positions[0]), patches], 1)

    for layer in range(_LAYERS):
        name = f"encoder.layer.{layer}"
        asking = seen = weights.layer_norm(x, f"{name}.norm1", _EPS)
        if layer == _LAYERS - 1:  # nothing reads the patches after this
            x, asking = (ops.gather(each, [0], 1) for each in (x, seen))
        query = weights.linear(asking, f"{name}.attention.attention.query")
        key, value = (weights.linear(seen, f"{name}.attention.attention.{part}") for part in ("key", "value"))
        attended = attend(query, key, value, _HEADS)
        x = ops.add(x, _scaled(weights, attended, f"{name}.attention.output.dense", f"{name}.layer_scale1"))
        hidden = ops.gelu(weights.linear(weights.layer_norm(x, f"{name}.norm2", _EPS), f"{name}.mlp.fc1"), "erf")
        x = ops.add(x, _scaled(weights, hidden, f"{name}.mlp.fc2", f"{name}.layer_scale2"))

    token = ops.reshape(weights.layer_norm(x, "layernorm", _EPS), [1, _WIDTH], False)
    return ov.Model([token, _attention(query, key)], [pixels, down, across], "dinov2")


def _scaled(weights: Checkpoint, x: Node, layer: str, layer_scale: str) -> Node:
    scale = weights[f"{layer_scale}.lambda1"]
    return affine(x, weights[f"{layer}.weight"] * scale[:, None], weights[f"{layer}.bias"] * scale)


def _attention(query: Node, key: Node) -> Node:
    size = _WIDTH // _HEADS
    patches = ops.slice(key, [1], [2**31 - 1], [1], [1])
    logits = ops.reduce_sum(ops.reshape(ops.multiply(patches, query), [-1, _HEADS, size], False), 2)
    return ops.reduce_mean(ops.softmax(ops.multiply(logits, constant(size**-0.5)), 0), 1)
