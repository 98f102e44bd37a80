"""DINOv2's small vision transformer (Oquab et al., 2023), built from its weights as a graph for ONNX Runtime."""

import threading
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array, FloatImage
from ...core.progress import Progress, silent
from .weights import SECONDS_BETWEEN_REPORTS, fetch_weights

PATCH = 14
"""The side of the square of pixels that becomes one token."""
WIDTH = 384
"""The length of a token."""
TRAINED_SIDE = 37
"""In tokens: the largest picture that the network learnt from, and the grid of its position embedding."""

_HEADS, _EPSILON = 6, 1e-6
_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]
"""Of ImageNet's red, green and blue, by which the network expects its input to be standardised."""
_LARGEST_WEIGHT = 63
"""Seven bits. With eight, the sums of two products overflow on processors that have AVX2 but not VNNI."""
_EXTENSIONS = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

_loading = threading.Lock()
_loaded: dict[tuple[int, ...], "Network"] = {}


def load_network(layers: tuple[int, ...], progress: Progress = silent) -> "Network":
    """Build the network once in a process. This downloads its weights if they are not here."""
    while not _loading.acquire(timeout=SECONDS_BETWEEN_REPORTS):
        progress(0.0, "Waiting for the pretrained network")
    try:
        if layers not in _loaded:
            _loaded[layers] = Network(fetch_weights(progress=progress), layers)
        return _loaded[layers]
    finally:
        _loading.release()


class Network:
    """The network as far as the last of some layers, which count from 1. Any number of threads may run it at once.

    With `quantised`, its dense layers multiply bytes, which halves the time.
    """

    def __init__(self, weights_file: Path, layers: tuple[int, ...], quantised: bool = True) -> None:
        import onnxruntime
        from safetensors.numpy import load_file

        weights = load_file(weights_file)
        positions = weights["embeddings.position_embeddings"][0]
        self._positions = positions[1:].reshape(TRAINED_SIDE, TRAINED_SIDE, WIDTH)
        graph = _Graph(weights, quantised)
        options = onnxruntime.SessionOptions()
        # Windows run side by side on our own pool. The arena would hold on to the peak memory of each.
        options.intra_op_num_threads, options.enable_cpu_mem_arena = 1, False
        self._session = onnxruntime.InferenceSession(
            graph.serialised(graph.transformer(layers)), options, ["CPUExecutionProvider"]
        )

    def run(self, pixels: FloatImage) -> FloatImage:
        """From RGB in 0..1, in whole patches, to (rows, columns, layers × WIDTH): each layer's standardised tokens."""
        rows, columns = (side // PATCH for side in pixels.shape[1:])
        standardised = (pixels - _MEAN) / _DEVIATION
        patches = standardised.reshape(3, rows, PATCH, columns, PATCH).transpose(1, 3, 0, 2, 4)
        positions = _resized(_resized(self._positions, rows).swapaxes(0, 1), columns).swapaxes(0, 1)
        inputs = {"patches": patches, "positions": positions}
        (tokens,) = self._session.run(None, {name: one.reshape(1, rows * columns, -1) for name, one in inputs.items()})
        return tokens[0, 1:].reshape(rows, columns, -1)


def _resized(values: FloatImage, size: int) -> FloatImage:
    """Resize the first axis by cubic convolution, with the sharpness of −0.75 that the network learnt with."""
    centres = (np.arange(size) + 0.5) * len(values) / size - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)[:, None]
    x = np.abs(taps - centres).astype(np.float32)
    shares = np.where(x <= 1, (1.25 * x - 2.25) * x**2 + 1, -0.75 * (((x - 5) * x + 8) * x - 4))
    return np.einsum("ts,ts...->s...", shares, values.take(taps, axis=0, mode="clip"))


class _Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, weights: dict[str, Array], quantised: bool) -> None:
        self._weights, self._quantised = weights, quantised
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def transformer(self, layers: tuple[int, ...]) -> str:
        weights = self._weights
        matrix, bias = self._affine("embeddings.patch_embeddings.projection")
        patches = self._node("Add", self._node("MatMul", "patches", matrix.reshape(WIDTH, -1).T), bias)
        summary = weights["embeddings.cls_token"] + weights["embeddings.position_embeddings"][:, :1]
        tokens = self._node("Concat", summary, self._node("Add", patches, "positions"), axis=1)
        standardised = [self._standardised(tokens)]
        for index in range(max(layers)):
            name = f"encoder.layer.{index}"
            tokens = self._node("Add", tokens, self._attention(standardised[-1], name))
            tokens = self._node("Add", tokens, self._perceptron(self._standardised(tokens), name))
            standardised.append(self._standardised(tokens))
        return self._node("Concat", *(standardised[layer] for layer in layers), axis=2)

    def serialised(self, output: str) -> bytes:
        from onnx import TensorProto, helper

        *inputs, result = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None])
            for name in ("patches", "positions", output)
        )
        graph = helper.make_graph(self._nodes, "dinov2", inputs, [result], self._constants)
        versions = [helper.make_opsetid("", 20), helper.make_opsetid(_EXTENSIONS, 1)]
        return helper.make_model(graph, opset_imports=versions, ir_version=9).SerializeToString()

    def _attention(self, tokens: str, layer: str) -> str:
        query, key, value = (
            self._dense_after_norm(tokens, f"{layer}.norm1", f"{layer}.attention.attention.{role}")
            for role in ("query", "key", "value")
        )
        mixed = self._node("MultiHeadAttention", query, key, value, domain=_EXTENSIONS, num_heads=_HEADS)
        return self._dense_before_scale(mixed, f"{layer}.attention.output.dense", f"{layer}.layer_scale1")

    def _perceptron(self, tokens: str, layer: str) -> str:
        hidden = self._node("Gelu", self._dense_after_norm(tokens, f"{layer}.norm2", f"{layer}.mlp.fc1"))
        return self._dense_before_scale(hidden, f"{layer}.mlp.fc2", f"{layer}.layer_scale2")

    def _standardised(self, tokens: str) -> str:
        """Layer normalisation without its gain and shift, which the next dense layer takes in."""
        return self._node("LayerNormalization", tokens, np.ones(WIDTH, np.float32), epsilon=_EPSILON)

    def _dense_after_norm(self, tokens: str, norm: str, name: str) -> str:
        (gain, shift), (matrix, bias) = self._affine(norm), self._affine(name)
        return self._dense(tokens, matrix * gain, bias + (matrix * shift).sum(axis=1))

    def _dense_before_scale(self, tokens: str, name: str, scale: str) -> str:
        (matrix, bias), gain = self._affine(name), self._weights[f"{scale}.lambda1"]
        return self._dense(tokens, matrix * gain[:, None], bias * gain)

    def _dense(self, tokens: str, matrix: Array, bias: Array) -> str:
        if not self._quantised:
            return self._node("Add", self._node("MatMul", tokens, matrix.T), bias)
        steps = np.abs(matrix).max(axis=1) / _LARGEST_WEIGHT
        rounded = np.round(matrix.T / steps).astype(np.int8)
        return self._node("DynamicQuantizeMatMul", tokens, rounded, steps, "", bias, domain=_EXTENSIONS)

    def _affine(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _node(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        from onnx import helper

        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        self._nodes.append(helper.make_node(kind, names, [result := f"node {len(self._nodes)}"], **attributes))
        return result

    def _constant(self, values: Array) -> str:
        from onnx import numpy_helper

        self._constants.append(numpy_helper.from_array(values, name := f"constant {len(self._constants)}"))
        return name
