"""The shapes of a model's inputs, and values to run it on."""

from __future__ import annotations

import math
import re
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy
import onnx

from .._native import Error
from ..graph import Graph
from ..op import Tensor

Shapes = dict[str, tuple[int, ...]]
_MAX_SETTING_ELEMENTS = 4


def required(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    weights = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in weights]


def open_dims(value: onnx.ValueInfoProto) -> dict[int, str]:
    """By axis, under the names that libexectime knows them by."""
    return {
        axis: dim.dim_param
        if dim.dim_param not in ("", "?", "None", "-1")
        else f"{value.name}:{axis}"
        for axis, dim in enumerate(value.type.tensor_type.shape.dim)
        if not dim.HasField("dim_value") or dim.dim_value < 0
    }


def dims_of(model: onnx.ModelProto, arrays: Mapping[str, Any]) -> dict[str, int]:
    """The open dimensions that these inputs settle."""
    found = {}
    for value in required(model):
        extents = numpy.shape(arrays.get(value.name, 0))
        found.update({name: extents[i] for i, name in open_dims(value).items() if i < len(extents)})
    return found


def find_shapes(path: Path, model: onnx.ModelProto, dims: Mapping[str, int]) -> Shapes:
    """libexectime checks and sets the dimensions, given a model of nothing but the inputs."""
    inputs = required(model)
    nodes = [onnx.helper.make_node("Input", [value.name], [], value.name) for value in inputs]
    with tempfile.NamedTemporaryFile() as file:
        onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "", inputs, [])), file.name)
        try:
            graph = Graph.read_onnx(file.name, dims, partial=True)
        except Error as error:
            raise Error(str(error).replace(file.name, str(path)), error.code) from None
    return {
        node.op.label: tuple(tensor.dims)
        for node in graph.nodes()
        for tensor in node.op.inputs
        if isinstance(tensor, Tensor)
    }


def takes_cache(name: str, shapes: Shapes) -> bool:
    """The value of a flag. That of a merged decoder says whether there is a past."""
    return "cache" not in name or all(map(math.prod, shapes.values()))


def _table_rows(model: onnx.ModelProto, indices: str) -> int:
    """How many rows the smallest table has that is read by these indices; 0 if there is none."""
    tables = {tensor.name: tensor.dims[0] for tensor in model.graph.initializer if tensor.dims}
    gathers = (
        node for node in model.graph.node if node.op_type == "Gather" and node.input[1] == indices
    )
    plain = (node for node in gathers if not any(attribute.i for attribute in node.attribute))
    return int(min((tables.get(node.input[0], 0) for node in plain), default=0))


def make(model: onnx.ModelProto, value: onnx.ValueInfoProto, shapes: Shapes, integer: int) -> Any:
    """Values that an ordinary model accepts. `integer` is for those whose meaning is not plain."""
    if value.name not in shapes:
        raise Error(f'input "{value.name}" is no tensor of a known rank, so give it with --inputs')
    name, shape = value.name.lower(), shapes[value.name]
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
    random = numpy.random.default_rng(0)
    if dtype.kind == "O":
        return numpy.full(shape, "text", dtype)
    if dtype.kind == "b":
        return numpy.full(shape, takes_cache(name, shapes))
    if "mask" in name:
        return numpy.ones(shape, dtype)
    if dtype.kind not in "iu":
        is_setting = math.prod(shape) <= _MAX_SETTING_ELEMENTS  # such as a speed or a scale
        return (
            numpy.ones(shape, dtype)
            if is_setting
            else random.random(shape, "float32").astype(dtype)
        )
    if rows := _table_rows(model, value.name):
        return random.integers(rows, size=shape).astype(dtype)
    if re.search(r"len(gth)?s?$", name):
        return numpy.full(shape, next((s[1] for s in shapes.values() if len(s) > 1), 1), dtype)
    if re.fullmatch(r"sr|sampl\w+_rate", name):
        return numpy.full(shape, 16000, dtype)
    return numpy.full(shape, integer, dtype)


def load(path: str) -> dict[str, Any]:
    """The arrays that numpy.savez wrote."""
    try:
        with numpy.load(path) as arrays:
            return {
                name: a.astype(object) if a.dtype.kind == "U" else a for name, a in arrays.items()
            }
    except (ValueError, TypeError, EOFError, zipfile.BadZipFile):
        raise Error(
            f"{path}: not a file of plain arrays, as numpy.savez(FILE, NAME=ARRAY) writes"
        ) from None
