"""The shapes inside a model. Its file has them only for the size at which it was converted."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from ..interface import Feed
from .flatbuffer import Signature, Subgraph

ValueShapes = list[list[tuple[int, ...]]]  # by subgraph and value


def _has_memory(interpreter: Any, graph: Subgraph, subgraph: int) -> bool:
    """Not if a shape depends on values: those nodes get their memory and shapes as they run."""
    try:
        for value in (value for node in graph.nodes for value in node.outputs):
            interpreter.GetTensor(value, subgraph)
    except ValueError:
        return False
    return True


def _infer(path: Path, graphs: Sequence[Subgraph], signature: Signature, feed: Feed) -> ValueShapes:
    main = signature.subgraph
    # A delegate would leave inner shapes as they are. Only the wrapped object takes a subgraph.
    interpreter = Interpreter(
        str(path), experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    )._interpreter
    for name, value in signature.inputs.items():
        interpreter.ResizeInputTensor(value, numpy.array(feed[name].shape, "int32"), False, main)
    interpreter.AllocateTensors(main)
    if not _has_memory(interpreter, graphs[main], main):
        for name, value in signature.inputs.items():
            interpreter.SetTensor(value, feed[name], main)
        interpreter.Invoke(main)
    return [
        [
            tuple(interpreter.TensorSize(value, number).tolist())
            for value in range(len(graph.values))
        ]
        for number, graph in enumerate(graphs)
    ]


def find_shapes(
    path: Path, graphs: Sequence[Subgraph], signature: Signature, feed: Feed
) -> ValueShapes:
    try:
        return _infer(path, graphs, signature, feed)
    except RuntimeError:  # as for the custom ops that only XNNPACK has
        declared = graphs[signature.subgraph].values
        if any(feed[name].shape != declared[v].shape for name, v in signature.inputs.items()):
            raise
        return [[value.shape for value in graph.values] for graph in graphs]
