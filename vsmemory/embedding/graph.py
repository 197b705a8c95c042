"""Build an int8 ONNX graph of a ModernBERT encoder from its weights.

The graph takes one text's token embeddings, so it needs no padding and the large embedding table stays out.
"""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from vsmemory.embedding.sessions import graph_inputs, open_session

Weights = dict[str, NDArray[np.float32]]

_CONTRIB = "com.microsoft"
_SAMPLE_TOKENS = 24


class _Builder:
    def __init__(self, config: dict[str, Any], weights: Weights, max_tokens: int) -> None:
        self.config = config
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.rotations = {kind: self.rotation(kind, max_tokens) for kind in ("global", "local")}

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(array), name))
        return name

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def split(self, value: str, parts: int) -> list[str]:
        names = [f"{value}.{part}" for part in range(parts)]
        self.nodes.append(helper.make_node("Split", [value], names, axis=-1))
        return names

    def rotation(self, kind: str, max_tokens: int) -> tuple[str, str]:
        head = self.config["hidden_size"] // self.config["num_attention_heads"]
        frequencies = self.config[f"{kind}_rope_theta"] ** -(np.arange(0, head, 2) / head)
        angles = np.outer(np.arange(max_tokens), frequencies).astype(np.float32)
        return self.constant(np.cos(angles)), self.constant(np.sin(angles))

    def norm(self, value: str, name: str) -> str:
        gain = self.constant(self.weights[f"{name}.weight"])
        self.nodes.append(
            helper.make_node("LayerNormalization", [value, gain], [name], epsilon=self.config["norm_eps"])
        )
        return name

    def linear(self, value: str, name: str) -> str:
        weight = self.weights[f"{name}.weight"]
        # AVX2 adds neighbouring products in 16 bits, so each pair of weights must fit int8 too.
        pairs = weight[:, ::2] + weight[:, 1::2]
        scale = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1)) / 127
        quantized = self.constant(np.round(weight.T / scale).astype(np.int8))
        return self.node("DynamicQuantizeMatMul", value, quantized, self.constant(scale), domain=_CONTRIB)

    def attention(self, value: str, layer: int) -> str:
        name = f"layers.{layer}.attn"
        kind = "local" if layer % self.config["global_attn_every_n_layers"] else "global"
        normed = self.norm(value, f"{name}_norm") if layer else value
        query, key, content = self.split(self.linear(normed, f"{name}.Wqkv"), 3)
        query, key = (
            self.node("RotaryEmbedding", part, "positions", *self.rotations[kind], domain=_CONTRIB)
            for part in (query, key)
        )
        mask = ("", "", "window") if kind == "local" else ()
        heads = self.config["num_attention_heads"]
        mixed = self.node("MultiHeadAttention", query, key, content, *mask, num_heads=heads, domain=_CONTRIB)
        return self.linear(mixed, f"{name}.Wo")

    def feed_forward(self, value: str, layer: int) -> str:
        name = f"layers.{layer}.mlp"
        signal, gate = self.split(self.linear(self.norm(value, f"{name}_norm"), f"{name}.Wi"), 2)
        silu = self.node("QuickGelu", signal, alpha=1.0, domain=_CONTRIB)
        hidden = self.node("Mul", silu, gate)
        # A few tokens have huge values here. Scaling each token alone keeps them from flattening the rest.
        peak = self.node("ReduceMax", self.node("Abs", hidden), axes=[-1])
        return self.node("Mul", self.linear(self.node("Div", hidden, peak), f"{name}.Wo"), peak)


def build_graph(config: dict[str, Any], weights: Weights, table: NDArray[Any], max_tokens: int) -> bytes:
    return _build(config, _smoothed(config, weights, table), max_tokens, probing=False)


def _smoothed(config: dict[str, Any], weights: Weights, table: NDArray[Any]) -> Weights:
    """Move half the range of each outsized channel from a norm into the weights after it (SmoothQuant).

    The model computes the same, and loses half as much to int8. Which channels are outsized depends little on the
    text, so a few runs of common tokens show them.
    """
    session = open_session(_build(config, weights, _SAMPLE_TOKENS + 2, probing=True), threads=1)
    samples = np.arange(10, 10 + 97 * 8 * _SAMPLE_TOKENS, 97).reshape(_SAMPLE_TOKENS, 8).T
    texts = [[config["cls_token_id"], *sample, config["sep_token_id"]] for sample in samples]
    runs = [session.run(None, graph_inputs(table[text], config)) for text in texts]
    weights = dict(weights)
    for output, peaks in zip(session.get_outputs(), np.abs(runs).max(axis=(0, 2, 3)), strict=True):
        gain = f"{output.name}.weight"
        matrix = gain.replace("attn_norm", "attn.Wqkv").replace("mlp_norm", "mlp.Wi")
        shift = np.sqrt(peaks / np.abs(weights[matrix]).max(axis=0)) + 1e-6
        weights[gain], weights[matrix] = weights[gain] / shift, weights[matrix] * shift
    return weights


def _build(config: dict[str, Any], weights: Weights, max_tokens: int, *, probing: bool) -> bytes:
    """A `probing` graph puts out every layer's normed inputs instead of the tokens' vectors."""
    builder = _Builder(config, weights, max_tokens)
    value = builder.norm("embeddings", "embeddings.norm")
    for layer in range(config["num_hidden_layers"]):
        value = builder.node("Add", value, builder.attention(value, layer))
        value = builder.node("Add", value, builder.feed_forward(value, layer))
    value = builder.norm(value, "final_norm")

    tensor = helper.make_tensor_value_info
    states: list[int | str] = [1, "tokens", config["hidden_size"]]
    inputs = [
        tensor("embeddings", TensorProto.FLOAT, states),
        tensor("positions", TensorProto.INT64, [1, "tokens"]),
        tensor("window", TensorProto.FLOAT, [1, 1, "tokens", "tokens"]),
    ]
    names = (
        [name.removesuffix(".weight") for name in weights if re.match(r"layers.*_norm", name)] if probing else [value]
    )
    outputs = [tensor(name, TensorProto.FLOAT, states) for name in names]
    return _serialize(builder.nodes, inputs, outputs, builder.constants)


def build_bit_product() -> bytes:
    """Return a graph that multiplies a matrix of bits by one of int8, which NumPy can do only through floats."""
    tensor = helper.make_tensor_value_info
    inputs = [tensor("bits", TensorProto.UINT8, None), tensor("weights", TensorProto.INT8, None)]
    node = helper.make_node("MatMulInteger", ["bits", "weights"], ["product"])
    return _serialize([node], inputs, [tensor("product", TensorProto.INT32, None)], [])


def _serialize(nodes: list[Any], inputs: list[Any], outputs: list[Any], constants: list[Any]) -> bytes:
    graph = helper.make_graph(nodes, "vsmemory", inputs, outputs, constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString())
