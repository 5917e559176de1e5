"""Ops and graphs for the adapters whose runtimes give only names and shapes."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence

from ..graph import Graph
from ..op import Op, Tensor

# A convolution that reads no more is a kind of its own, as for ONNX.
MAX_IMAGE_CHANNELS = 4


def describe(
    name: str,
    inputs: Iterable[Tensor],
    outputs: Iterable[Tensor],
    variant: str = "",
    label: str = "",
) -> Op:
    """libexectime works out the size, the work and the bytes."""
    sides = (
        ",".join(f"{kind}[{','.join(map(str, dims))}]" for kind, dims in tensors)
        for tensors in (inputs, outputs)
    )
    shape = f"{'->'.join(sides)} {variant}".rstrip()
    return dataclasses.replace(Op.parse(name, shape), label=label)


def setting(name: str, values: Sequence[int]) -> str:
    """A word of a variant, as for an ONNX op; "" where all values are 1."""
    return f"{name}={','.join(map(str, values))}" if set(values) - {1} else ""


def graph_of(ops: Iterable[Op]) -> Graph:
    """Enough to predict from: the ops in order, without the values between them."""
    graph = Graph()
    for op in ops:
        graph.add_node(op, (), ())
    return graph
