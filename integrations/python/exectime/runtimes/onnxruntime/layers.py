"""The layer that each node of an optimised graph is filed under."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import onnx

from ..onnx_model import graphs, modules_of

CAST_PREFIX = "InsertedPrecisionFreeCast_"
_MAX_FUSED_DEPTH = 6
# A fusion may turn one op of a family into another.
_FAMILIES = ("MatMul|Gemm", "Conv")


def _before_casts(tensor: str) -> str:
    """A CPU computes most ops of a float16 model in float32, on tensors with this prefix."""
    return tensor.removeprefix(CAST_PREFIX)


def _join_neighbours(graph: onnx.GraphProto, layers: list[str]) -> list[str]:
    """A node that was only put between others has no layer, and takes a neighbour's."""
    named = list(zip(graph.node, layers, strict=True))
    near = {name: layer for node, layer in named if layer for name in (*node.input, *node.output)}
    return [
        layer or next((near[n] for n in (*node.output, *node.input) if n and n in near), "")
        for node, layer in named
    ]


def _is_kin(original: str, fused: str) -> bool:
    """Whether a node of the first op may be the main part of one of the second."""
    for family in _FAMILIES:
        if re.search(family, fused):
            return bool(re.search(family, original))
    return original in fused


class _Original(NamedTuple):
    op: str
    layer: str
    reads: tuple[str, ...]


class Names:
    """Finds the node of the original model that a node of the optimised one stands for."""

    def __init__(self, original: onnx.ModelProto) -> None:
        self._named: dict[str, _Original] = {}
        self._writers: dict[str, _Original] = {}
        self._readers: dict[str, list[_Original]] = {}
        for graph in graphs(original.graph):
            modules = modules_of(graph)
            for place, node in enumerate(graph.node):
                name = node.name or f"{node.op_type}_{place}"
                found = _Original(node.op_type, modules[place] or name, tuple(node.input))
                self._named[name] = found
                self._writers.update(dict.fromkeys(filter(None, node.output), found))
                for tensor in set(found.reads) - {""}:
                    self._readers.setdefault(tensor, []).append(found)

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
        name = node.name.split("_token_")[0]
        # A node of the blocked layout is named after the tensor that it used to write.
        stem = name.removesuffix("_nchwc").removesuffix("_bn").removesuffix("_mul")
        written = map(_before_casts, (*node.output, stem))
        last = next((self._writers[n] for n in written if n in self._writers), None)
        namesake = self._named.get(node.name)
        candidates = itertools.chain(
            # A fusion may keep the name of a node, or add its own to that.
            filter(None, [namesake, self._named.get(re.sub(r"(/\w+Fusion/?)+$", "", name))]),
            self._leading_to(last, node),
            self._sole_readers(node),
        )
        main = next((c for c in candidates if _is_kin(c.op, node.op_type)), last or namesake)
        return main.layer if main else ""

    def _leading_to(self, last: _Original | None, fused: onnx.NodeProto) -> Iterator[_Original]:
        """The nodes that were fused, from the last backwards."""
        level, inputs = [last] if last else [], set(map(_before_casts, fused.input))
        for _ in range(_MAX_FUSED_DEPTH):
            yield from level
            reads = dict.fromkeys(name for node in level for name in node.reads)
            level = [self._writers[n] for n in reads if n in self._writers and n not in inputs]

    def _sole_readers(self, fused: onnx.NodeProto) -> Iterator[_Original]:
        """A layer's weights tell it when its name and its results are gone."""
        readers = (self._readers.get(_before_casts(name), []) for name in fused.input[1:])
        return (found[0] for found in readers if len(found) == 1)
