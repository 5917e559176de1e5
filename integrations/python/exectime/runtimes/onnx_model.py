"""What an ONNX model says of itself, for any runtime that takes one."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Iterator

import onnx

from .interface import Input

# Larger tensors are weights, on whose values no shape depends.
MAX_SMALL_ELEMENTS = 1024

_SCOPES = "pkg.torch.onnx.name_scopes"
_PARAMETER = re.compile(r"(.+)\.(weight|bias)\w*")
_QUANTIZERS_NAME = re.compile(r"^$|^node_|[qQ]uant|_bias_add$")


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


def _describe(value: onnx.ValueInfoProto, rows: int, optional: bool) -> Input:
    tensor = value.type.tensor_type
    if not tensor.elem_type:
        return Input(value.name, "", None, optional=value.type.HasField("optional_type"))
    shape = tuple(
        dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else dim.dim_param
        for dim in tensor.shape.dim
    )
    kind = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type).name
    return Input(
        value.name, kind, shape if tensor.HasField("shape") else None, None, rows, optional
    )


def describe_inputs(graph: onnx.GraphProto) -> list[Input]:
    tables = {tensor.name: tensor.dims[0] if tensor.dims else 0 for tensor in graph.initializer}
    rows: dict[str, int] = {}  # of the smallest table that these indices read
    for node in graph.node:
        if node.op_type == "Gather" and not any(attribute.i for attribute in node.attribute):
            count = tables.get(node.input[0], 0)
            rows[node.input[1]] = min(rows.get(node.input[1], count), count)
    return [_describe(v, rows.get(v.name, 0), v.name in tables) for v in graph.input]


def module_of(node: onnx.NodeProto) -> str:
    """The path of the module that PyTorch's default exporter noted for a node, or else ""."""
    notes = {note.key: note.value for note in getattr(node, "metadata_props", ())}
    try:
        *_, module, call = map(str, ast.literal_eval(notes[_SCOPES]))
    except (KeyError, ValueError, SyntaxError, TypeError):
        return ""
    if module.startswith("_empty_nn_module_stack"):
        return ""
    # A layer that was folded with its batch norm has the norm's note, but keeps its weights' name.
    if "batch_norm" in call and node.op_type in ("Conv", "ConvTranspose", "Gemm"):
        weights = _PARAMETER.fullmatch("".join(node.input[1:2]))
        return weights[1] if weights else module
    return module


def _owner_of_weights(node: onnx.NodeProto) -> str:
    return next((found[1] for name in node.input if (found := _PARAMETER.fullmatch(name))), "")


def modules_of(graph: onnx.GraphProto) -> list[str]:
    """`module_of` each node, and of those that a quantizer wrote in their place without notes."""
    nodes = list(graph.node)
    modules = [module_of(node) for node in nodes]
    if not any(modules):
        return modules
    lost = [
        (place, node)
        for place, node in enumerate(nodes)
        if _QUANTIZERS_NAME.search(node.name)
        and not any(note.key == _SCOPES for note in node.metadata_props)
    ]
    # A product goes by its weights' name, and so do the nodes that scale its result.
    written: dict[str, str] = {}
    for place, node in lost:
        scaled = map(written.get, node.input if node.op_type in ("Cast", "Mul", "Add") else ())
        modules[place] = _owner_of_weights(node) or next(filter(None, scaled), "")
        written.update(dict.fromkeys(node.output, modules[place]))
    # The rest go by their reader, or by the block around it where that is a layer of its own.
    blocks = {module[: dot.start()] for module in modules for dot in re.finditer(r"\.", module)}
    read: dict[str, str] = {}
    places = dict(lost)
    for place, node in reversed(list(enumerate(nodes))):
        if place in places and not modules[place]:
            modules[place] = next(filter(None, map(read.get, node.output)), "")
        module = modules[place]
        is_bias = node.op_type == "Add" and _owner_of_weights(node)
        is_whole = place in places or is_bias or module in blocks
        read.update(dict.fromkeys(node.input, module if is_whole else module.rpartition(".")[0]))
    return modules
