"""From the steps that LiteRT's profiler records to ops with shapes and labels."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...op import ONNX_TYPES, UNKNOWN_BYTES, Op, Tensor
from ..describing import MAX_IMAGE_CHANNELS, describe, setting
from .flatbuffer import Node, Subgraph
from .labels import find_label
from .native import Step
from .shapes import ValueShapes
from .tying import tie

NOT_DELEGATED = "not-delegated"
UNTIED = "untied"

_ACTIVATIONS = {1: "Relu", 2: "ReluN1To1", 3: "Relu6", 4: "Tanh"}
_PAIRS = {
    "dilations": ("dilationHFactor", "dilationWFactor"),
    "kernel_shape": ("filterHeight", "filterWidth"),
    "strides": ("strideH", "strideW"),
}
_FLAGS = {"transA": "adjX", "transB": "adjY", "approximate": "approximate"}


class Part(NamedTuple):
    """An op, and the places of the steps that make up its time."""

    op: Op
    places: list[int]


def _variant_words(node: Node, inputs: Sequence[Tensor]) -> Iterator[str]:
    if node.kind == "CONV_2D" and inputs:
        _, height, width, channels = inputs[1].dims
        if height == width == 1:
            yield "pointwise"
        elif channels <= MAX_IMAGE_CHANNELS:
            yield "few-channels"
    if activation := _ACTIVATIONS.get(node.options.get("fusedActivationFunction", 0)):
        yield f"activation={activation}"
    for name, keys in _PAIRS.items():
        yield setting(name, [node.options.get(key, 1) for key in keys])
    yield from (f"{name}=1" for name, key in _FLAGS.items() if node.options.get(key))


class Ops:
    """Of a model at one size. Without shapes, ops have only names and labels."""

    def __init__(
        self, graphs: Sequence[Subgraph], shapes: ValueShapes | None, delegating: bool
    ) -> None:
        self._graphs, self._shapes, self._delegating = graphs, shapes, delegating
        self._known: dict[tuple[int, tuple[Step, ...]], list[Part]] = {}

    def _tensors(self, subgraph: int, values: Sequence[int]) -> list[Tensor]:
        if self._shapes is None:
            return []
        types = ((self._graphs[subgraph].values[v].type, v) for v in values if v >= 0)
        return [Tensor(ONNX_TYPES.get(t, t), self._shapes[subgraph][v]) for t, v in types]

    def _describe(self, subgraph: int, index: int, refused: bool) -> Op:
        graph = self._graphs[subgraph]
        node, label = graph.nodes[index], find_label(graph, index)
        inputs, outputs = (self._tensors(subgraph, side) for side in (node.inputs, node.outputs))
        words = [NOT_DELEGATED if refused else "", *_variant_words(node, inputs)]
        variant = " ".join(filter(None, words))
        if self._shapes is None:
            return Op(node.kind, variant=variant, label=label)
        op = describe(node.kind, inputs, outputs, variant, label)
        if node.kind == "TRANSPOSE_CONV":  # its first input is a shape
            return dataclasses.replace(op, quantized=inputs[2].type != "float")
        if node.custom and node.kind != "Convolution2DTransposeBias":
            return dataclasses.replace(op, work=0, bytes=UNKNOWN_BYTES)
        return op

    def _find_parts(self, subgraph: int, steps: Sequence[Step]) -> list[Part]:
        parts: list[Part] = []
        by_node: dict[int, Part] = {}
        partition = 0
        owners = tie(self._graphs[subgraph], steps)
        for place, (step, node) in enumerate(zip(steps, owners, strict=True)):
            in_xnnpack = step.node is None
            partition += in_xnnpack and (not place or steps[place - 1].node is not None)
            if node is None:
                home = f"XNNPACK partition {partition}" if in_xnnpack else "Composite ops"
                label = f"{home}/{step.name.partition(' (')[0]}"
                parts.append(Part(Op(step.name, variant=UNTIED, label=label), [place]))
            elif node in by_node:
                by_node[node].places.append(place)
            else:
                refused = self._delegating and not in_xnnpack
                by_node[node] = Part(self._describe(subgraph, node, refused), [place])
                parts.append(by_node[node])
        return parts

    def parts(self, subgraph: int, steps: Sequence[Step]) -> list[Part]:
        """Of one invocation."""
        key = subgraph, tuple(steps)
        if key not in self._known:
            self._known[key] = self._find_parts(subgraph, steps)
        return self._known[key]
