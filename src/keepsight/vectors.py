"""Embeddings, as tracking and naming both compare them."""

import numpy as np

from keepsight.types import Array


def unit(vectors: Array) -> Array:
    """Vectors along the last axis at unit length, so that their products are cosines. Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
