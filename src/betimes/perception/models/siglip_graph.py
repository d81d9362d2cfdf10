"""This builds SigLIP's two halves as OpenVINO graphs from the makers' safetensors, with no PyTorch.

Matrices are stored in 8 bits, with a scale for each row. That quarters the memory, and leaves an embedding
within a cosine of 0.999 of the original's.
"""

from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open

from betimes.perception.models.runtime import openvino

ops = openvino.opset13

SIDE, TOKENS = 224, 64
_PATCH, _WIDTH, _HEADS, _LAYERS = 16, 768, 12, 12


def picture_half(file: Path) -> Any:
    """Return the graph from (1, 224, 224, 3) RGB, scaled to -1..1, to a (1, 768) embedding."""
    half, cells = _Half(file, "vision_model"), SIDE // _PATCH
    pixels = ops.parameter([1, SIDE, SIDE, 3], np.float32)
    patches = ops.transpose(ops.reshape(pixels, [cells, _PATCH, cells, _PATCH, 3], False), [0, 2, 4, 1, 3])
    x = half.linear(ops.reshape(patches, [1, cells**2, -1], False), "embeddings.patch_embedding")
    x = half.norm(half.encoder(x), "post_layernorm")
    matrices, biases = (np.split(half[f"head.attention.in_proj_{part}"], 3) for part in ("weight", "bias"))
    query, key, value = map(_affine, (ops.constant(half["head.probe"]), x, x), matrices, biases)
    x = half.linear(_attention(query, key, value), "head.attention.out_proj")
    x = ops.add(x, half.mlp(half.norm(x, "head.layernorm"), "head.mlp"))
    return openvino.Model([ops.reshape(x, [1, _WIDTH], False)], [pixels])


def text_half(file: Path) -> Any:
    """Return the graph from (1, 64) token ids to a (1, 768) embedding."""
    half, ids = _Half(file, "text_model"), ops.parameter([1, TOKENS], np.int32)
    x = ops.gather(ops.constant(half["embeddings.token_embedding.weight"]), ids, 0)
    x = half.norm(half.encoder(x), "final_layer_norm")
    return openvino.Model([half.linear(ops.gather(x, TOKENS - 1, 1), "head")], [ids])


class _Half:
    """This adds the layers of one half, by their names in the file."""

    def __init__(self, file: Path, prefix: str) -> None:
        self._file, self._prefix = file, prefix

    def __getitem__(self, name: str) -> Any:
        # Opened anew each time, or the pages of the whole file would add up in memory.
        with safe_open(self._file, "numpy") as tensors:
            return tensors.get_tensor(f"{self._prefix}.{name}")

    def encoder(self, x: Any) -> Any:
        x = ops.add(x, self["embeddings.position_embedding.weight"])
        for layer in (f"encoder.layers.{number}" for number in range(_LAYERS)):
            normed = self.norm(x, f"{layer}.layer_norm1")
            attended = _attention(*(self.linear(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv"))
            x = ops.add(x, self.linear(attended, f"{layer}.self_attn.out_proj"))
            x = ops.add(x, self.mlp(self.norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp"))
        return x

    def linear(self, x: Any, name: str) -> Any:
        return _affine(x, self[f"{name}.weight"], self[f"{name}.bias"])

    def norm(self, x: Any, name: str) -> Any:
        standard = ops.mvn(x, [-1], True, 1e-6, "inside_sqrt")
        return ops.add(ops.multiply(standard, self[f"{name}.weight"]), self[f"{name}.bias"])

    def mlp(self, x: Any, name: str) -> Any:
        return self.linear(ops.gelu(self.linear(x, f"{name}.fc1"), "tanh"), f"{name}.fc2")


def _affine(x: Any, matrix: Any, bias: Any) -> Any:
    matrix = matrix.reshape(len(matrix), -1)
    scale = np.abs(matrix).max(axis=1, keepdims=True).clip(1e-12) / 127
    # The CPU plugin multiplies in integers only when the bytes are unsigned and have a zero point.
    levels, zero = (
        ops.convert(ops.constant(each.astype(np.uint8)), np.float32)
        for each in (np.rint(matrix / scale) + 128, np.full(scale.shape, 128))
    )
    return ops.add(ops.matmul(x, ops.multiply(ops.subtract(levels, zero), scale), False, True), bias)


def _attention(query: Any, key: Any, value: Any) -> Any:
    heads = [
        ops.transpose(ops.reshape(each, [1, -1, _HEADS, _WIDTH // _HEADS], False), [0, 2, 1, 3])
        for each in (query, key, value)
    ]
    attended = ops.transpose(ops.scaled_dot_product_attention(*heads), [0, 2, 1, 3])
    return ops.reshape(attended, [1, -1, _WIDTH], False)
