"""The graph that ONNX Runtime saves after optimising a model."""

from __future__ import annotations

import math
from collections.abc import Iterator

import onnx

# Larger tensors are weights, on whose values no shape depends.
MAX_SMALL_ELEMENTS = 1024
_MAX_FUSED_DEPTH = 6


def graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """The graph and all those inside it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from graphs(inner)


def is_weight(tensor: onnx.TensorProto) -> bool:
    return bool(math.prod(tensor.dims) > MAX_SMALL_ELEMENTS)


def without_weights(model: onnx.ModelProto) -> bytes:
    """Drops the values of the weights, and gives the file that is left."""
    for graph in graphs(model.graph):
        for tensor in filter(is_weight, graph.initializer):
            tensor.CopyFrom(
                onnx.TensorProto(name=tensor.name, data_type=tensor.data_type, dims=tensor.dims)
            )
    return bytes(model.SerializeToString())


def _before_casts(tensor: str) -> str:
    """A CPU computes most ops of a float16 model in float32, on tensors with this prefix."""
    return tensor.removeprefix("InsertedPrecisionFreeCast_")


def _join_neighbours(graph: onnx.GraphProto, layers: list[str]) -> list[str]:
    """A node that was only put between others has no layer, and takes a neighbour's."""
    named = list(zip(graph.node, layers, strict=True))
    near = {name: layer for node, layer in named if layer for name in (*node.input, *node.output)}
    return [
        layer or next((near[n] for n in (*node.output, *node.input) if n and n in near), "")
        for node, layer in named
    ]


class Names:
    """Finds the node of the original model that a node of the optimised one stands for."""

    def __init__(self, original: onnx.ModelProto) -> None:
        self._ops: dict[str, str] = {}
        self._reads: dict[str, list[str]] = {}
        self._writers: dict[str, str] = {}
        for graph in graphs(original.graph):
            for place, node in enumerate(graph.node):
                label = node.name or f"{node.op_type}_{place}"
                self._ops[label] = node.op_type
                self._reads[label] = list(node.input)
                self._writers.update(dict.fromkeys(filter(None, node.output), label))

    def note_in(self, optimized: onnx.ModelProto) -> None:
        """Writes each node's layer where libexectime's reader looks for it."""
        for graph in graphs(optimized.graph):
            layers = [self._find(node) for node in graph.node]
            # Twice, as a cast and a change of layout may stand side by side.
            layers = _join_neighbours(graph, _join_neighbours(graph, layers))
            for node, layer in zip(graph.node, layers, strict=True):
                if layer:
                    node.doc_string = f"exectime.layer={layer}"

    def _find(self, node: onnx.NodeProto) -> str:
        if node.name in self._ops and self._ops[node.name] in node.op_type:
            return str(node.name)
        # A node of the blocked layout is named after the tensor that it used to write.
        stem = (
            node.name.split("_token_")[0]
            .removesuffix("_nchwc")
            .removesuffix("_bn")
            .removesuffix("_mul")
        )
        written = map(_before_casts, (*node.output, stem))
        last = next((self._writers[n] for n in written if n in self._writers), "")
        if last:
            return self._heart(last, node)
        return str(node.name) if node.name in self._ops else ""

    def _heart(self, last: str, fused: onnx.NodeProto) -> str:
        """Of the nodes that were fused, the nearest whose op is in the new op's name."""
        level, inputs = [last], set(map(_before_casts, fused.input))
        for _ in range(_MAX_FUSED_DEPTH):
            for label in level:
                if self._ops[label] in fused.op_type:
                    return label
            reads = dict.fromkeys(name for label in level for name in self._reads[label])
            level = [self._writers[n] for n in reads if n in self._writers and n not in inputs]
        return last
