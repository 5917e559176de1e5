"""Finding the layers that can take another form, and the roundings that forbid it."""

from __future__ import annotations

import collections
import dataclasses
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy
import onnx
from onnx import TensorProto, helper

from ..runtimes.onnx_model import graphs
from .source import Source, reads_of

_HEAVY_OPS = ("MatMul", "Gemm", "Conv", "ConvTranspose", "FusedMatMul", "LSTM", "GRU", "RNN")
_ROUNDINGS = ("Round", "Ceil", "Floor", "ArgMax", "ArgMin", "TopK", "NonMaxSuppression", "NonZero")
_COMPARISONS = ("Greater", "GreaterOrEqual", "Less", "LessOrEqual")
_INTEGERS = [kind for name, kind in TensorProto.DataType.items() if "INT" in name]


@dataclasses.dataclass(eq=False)
class Layer:
    """A product with its bias, a convolution with its activation, or a sum of two that follows a
    convolution, with its activation."""

    kind: str  # "MatMul", "Conv" or "Add"
    name: str
    nodes: list[onnx.NodeProto]
    inputs: list[str]
    bias: str | None = None

    @property
    def output(self) -> str:
        return str(self.nodes[-1].output[0])

    @property
    def attributes(self) -> dict[str, Any]:
        return {one.name: helper.get_attribute_value(one) for one in self.nodes[0].attribute}

    @property
    def axis(self) -> int:
        """Of the channels, in its inputs and its output."""
        return -1 if self.kind == "MatMul" else 1

    def weights(self, source: Source) -> tuple[Any, Any]:
        """And the bias. A product's have a row for each input channel."""
        weights, attributes = source.array(self.nodes[0].input[1]), self.attributes
        if attributes.get("transB"):
            weights = weights.T
        if "alpha" in attributes:
            weights = weights * attributes["alpha"]
        bias = numpy.zeros(weights.shape[1 if self.kind == "MatMul" else 0], "float32")
        if self.bias:
            bias += source.array(self.bias).ravel() * attributes.get("beta", 1)
        return weights, bias


def pooled_from(source: Source) -> dict[str, onnx.NodeProto]:
    """The MaxPools by their outputs. They work on quantized values as well, and add no error."""
    pools = (n for n in source.model.graph.node if n.op_type == "MaxPool" and len(n.output) == 1)
    return {node.output[0]: node for node in pools}


class _Finder:
    def __init__(self, source: Source) -> None:
        self._source, graph = source, source.model.graph
        self._readers = collections.defaultdict(list)
        for node in graph.node:
            for name in reads_of(node):
                self._readers[name].append(node)
        self._outputs = {value.name for value in graph.output}
        self._convolved: set[str] = set()

    def _dims(self, name: str) -> Sequence[int] | None:
        """Of a float constant."""
        tensor = self._source.constants.get(name)
        return tensor.dims if tensor and tensor.data_type == TensorProto.FLOAT else None

    def _only_reader(self, node: onnx.NodeProto, *kinds: str) -> onnx.NodeProto | None:
        readers = self._readers[node.output[0]]
        alone = len(readers) == 1 and node.output[0] not in self._outputs
        return readers[0] if alone and readers[0].op_type in kinds else None

    def _with_activation(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        """Those that the range of a quantized output applies by itself."""
        after = self._only_reader(node, "Relu", "Clip")
        if after and after.op_type == "Clip":
            bounds = after.input[1:]
            constant = bounds and all(name in self._source.constants for name in bounds)
            if not constant or self._source.array(bounds[0]) != 0:
                return [node]
        return [node, after] if after else [node]

    def _product(self, node: onnx.NodeProto) -> Layer | None:
        layer = Layer("MatMul", self._source.label(node), [node], node.input[:1])
        dims = self._dims(node.input[1])
        if not dims or len(dims) != 2 or layer.attributes.get("transA"):
            return None
        width = dims[0 if layer.attributes.get("transB") else 1]
        if any(node.input[2:]):
            layer.bias = node.input[2]
            return layer if self._dims(node.input[2]) in ([], [1], [width], [1, width]) else None
        if node.op_type == "MatMul" and (add := self._only_reader(node, "Add")):
            layer.bias = next((name for name in add.input if self._dims(name) == [width]), None)
            layer.nodes += [add] * bool(layer.bias)
        return layer

    def _convolution(self, node: onnx.NodeProto) -> Layer | None:
        if any(self._dims(name) is None for name in node.input[1:] if name):
            return None
        bias = "".join(node.input[2:]) or None
        nodes = self._with_activation(node)
        return Layer("Conv", self._source.label(node), nodes, node.input[:1], bias)

    def layer_at(self, node: onnx.NodeProto) -> Layer | None:
        layer = None
        if node.domain or any(name in self._source.constants for name in node.input[:1]):
            return None
        if node.op_type in ("MatMul", "Gemm"):
            return self._product(node)
        if node.op_type == "Conv":
            layer = self._convolution(node)
        elif node.op_type == "MaxPool" and node.input[0] in self._convolved:
            self._convolved.add(node.output[0])
        elif node.op_type == "Add" and self._convolved.issuperset(node.input):
            nodes = self._with_activation(node)
            layer = Layer("Add", self._source.label(node), nodes, list(node.input))
        if layer:
            self._convolved.add(layer.output)
        return layer


def find_layers(source: Source) -> list[Layer]:
    found = list(filter(None, map(_Finder(source).layer_at, source.model.graph.node)))
    uses = collections.Counter(layer.name for layer in found)
    for layer in found:
        if uses[layer.name] > 1:
            layer.name += f"/{layer.nodes[0].name or layer.output}"
    return found


class Rounding(NamedTuple):
    value: str  # that is rounded, ranked or compared
    results: Sequence[str]
    abrupt: bool  # a comparison mostly picks between the pieces of a smooth function


def _is_rounding(node: onnx.NodeProto) -> bool:
    if node.op_type == "Cast":
        return any(one.name == "to" and one.i in _INTEGERS for one in node.attribute)
    return node.op_type in _ROUNDINGS


def downstream(source: Source, names: Iterable[str]) -> set[str]:
    """These values, and all whose elements depend on theirs."""
    found = set(names)
    for node in source.model.graph.node:
        if node.op_type not in ("Shape", "Size") and found.intersection(reads_of(node)):
            found.update(node.output)
    return found


def upstream(source: Source, names: Iterable[str]) -> set[str]:
    found = set(names)
    for node in reversed(source.model.graph.node):
        if node.op_type not in ("Shape", "Size") and found.intersection(node.output):
            found.update(reads_of(node))
    return found


def find_roundings(source: Source, layers: Collection[Layer]) -> list[Rounding]:
    """Those of values that depend on a layer. Some of these may be integers already."""
    moved = downstream(source, (layer.output for layer in layers))
    found = []
    for node in source.model.graph.node:
        bodies = (g for one in node.attribute if one.HasField("g") for g in graphs(one.g))
        inside = any(one.op_type in _ROUNDINGS for graph in bodies for one in graph.node)
        abrupt = inside or _is_rounding(node)
        if abrupt or node.op_type in _COMPARISONS:
            found += [Rounding(n, node.output, abrupt) for n in reads_of(node) if n in moved]
    return found


def find_others(source: Source, layers: Collection[Layer]) -> list[str]:
    """The names of the nodes with weights that are no layers, such as those in subgraphs."""
    taken = {layer.nodes[0].output[0] for layer in layers}
    every = list(graphs(source.model.graph))
    weights = {tensor.name for graph in every for tensor in graph.initializer}
    return [
        source.label(node)
        for graph in every
        for node in graph.node
        if node.op_type in _HEAVY_OPS
        and weights.intersection(node.input)
        and node.output[0] not in taken
    ]


def why_none(source: Source) -> str:
    every = list(graphs(source.model.graph))
    ops = {node.op_type for graph in every for node in graph.node}
    types = {t.data_type for graph in every for t in graph.initializer if len(t.dims) > 1}
    if any(re.search("uantize|QLinear|Integer|NBits", op) for op in ops):
        return "it is quantized already. Tune the float model that it was made from"
    if types & {TensorProto.FLOAT16, TensorProto.BFLOAT16}:
        return "its weights have 16 bits. Tune the float32 model that it was made from"
    return "it has no MatMul, Gemm or Conv with float weights outside a subgraph"
