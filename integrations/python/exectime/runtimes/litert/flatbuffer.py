"""What a .tflite file says of its graphs."""

from __future__ import annotations

import mmap
import struct
from pathlib import Path
from typing import Any, NamedTuple

from ai_edge_litert import schema_py_generated as schema

from ..._native import Code, Error, decode


def _names_of(enumeration: type) -> dict[int, str]:
    return {code: name for name, code in vars(enumeration).items() if not name.startswith("_")}


_OPS = _names_of(schema.BuiltinOperator)
_TYPES = _names_of(schema.TensorType)
# What these make of a weight is a weight too, and goes by its name.
UNPACKING = ("DEQUANTIZE", "DENSIFY")


class Value(NamedTuple):
    name: str
    type: str  # as NumPy would call it
    shape: tuple[int, ...]
    open_axes: tuple[int, ...]  # those that the model was made to have at any extent
    constant: bool


class Node(NamedTuple):
    kind: str  # such as "CONV_2D", or a custom op's own name
    inputs: tuple[int, ...]  # -1 for an optional one that is absent
    outputs: tuple[int, ...]
    options: dict[str, Any]  # by their names in the schema's Python, such as "strideH"
    custom: bool


class Subgraph(NamedTuple):
    values: list[Value]
    nodes: list[Node]


class Signature(NamedTuple):
    key: str  # "" for that of a model that has none
    subgraph: int
    inputs: dict[str, int]
    outputs: dict[str, int]


def _vector(table: Any, field: str) -> tuple[Any, ...]:
    return tuple(map(getattr(table, field), range(getattr(table, f"{field}Length")())))


def _read_value(model: Any, tensor: Any) -> Value:
    data = model.Buffers(tensor.Buffer())
    return Value(
        decode(tensor.Name() or b""),
        _TYPES[tensor.Type()].lower(),
        _vector(tensor, "Shape"),
        tuple(axis for axis, extent in enumerate(_vector(tensor, "ShapeSignature")) if extent < 0),
        bool(data.DataLength() or data.Size()),
    )


def _read_node(model: Any, operator: Any) -> Node:
    code = model.OperatorCodes(operator.OpcodeIndex())
    kind = _OPS.get(max(code.BuiltinCode(), code.DeprecatedBuiltinCode()), "UNKNOWN")
    options = schema.BuiltinOptionsCreator(operator.BuiltinOptionsType(), operator.BuiltinOptions())
    return Node(
        decode(code.CustomCode() or b"CUSTOM") if kind == "CUSTOM" else kind,
        _vector(operator, "Inputs"),
        _vector(operator, "Outputs"),
        vars(options) if options else {},
        kind == "CUSTOM",
    )


def _read_subgraph(model: Any, subgraph: Any) -> Subgraph:
    values = [_read_value(model, tensor) for tensor in _vector(subgraph, "Tensors")]
    nodes = [_read_node(model, operator) for operator in _vector(subgraph, "Operators")]
    for node in nodes:
        if node.kind in UNPACKING and values[node.inputs[0]].constant:
            packed, unpacked = values[node.inputs[0]], values[node.outputs[0]]
            values[node.outputs[0]] = unpacked._replace(constant=True, name=packed.name)
    return Subgraph(values, nodes)


def _read_signature(signature: Any) -> Signature:
    inputs, outputs = (
        {decode(tensor.Name()): tensor.TensorIndex() for tensor in _vector(signature, side)}
        for side in ("Inputs", "Outputs")
    )
    return Signature(decode(signature.SignatureKey()), signature.SubgraphIndex(), inputs, outputs)


def _read_model(content: mmap.mmap) -> tuple[list[Subgraph], list[Signature]]:
    model = schema.Model.GetRootAs(content)
    for data in _vector(model, "Buffers"):
        data.DataAsNumpy()  # It fails if the weights go past the end.
        if data.Offset() + data.Size() > len(content):
            raise ValueError
    subgraphs = [_read_subgraph(model, subgraph) for subgraph in _vector(model, "Subgraphs")]
    signatures = [_read_signature(signature) for signature in _vector(model, "SignatureDefs")]
    if not signatures:
        inputs, outputs = (
            {subgraphs[0].values[value].name: value for value in _vector(model.Subgraphs(0), side)}
            for side in ("Inputs", "Outputs")
        )
        signatures = [Signature("", 0, inputs, outputs)]
    return subgraphs, signatures


def read(path: Path) -> tuple[list[Subgraph], list[Signature]]:
    """This comes first, as LiteRT may crash on a file that is cut short. No weight is read."""
    with path.open("rb") as file:
        try:
            return _read_model(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        except (struct.error, ValueError, LookupError, TypeError):
            raise Error("it is cut short, or no .tflite model", Code.FORMAT) from None
