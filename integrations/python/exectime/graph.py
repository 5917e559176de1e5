"""A network's nodes and values: exectime/graph.h."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_size_t, c_uint64, c_void_p, cast
from typing import NamedTuple, TypedDict

from . import _native
from ._native import (
    LAYOUTS,
    Bool,
    Count,
    StrPath,
    Text,
    constructor,
    fallible,
    function,
    numbered,
    struct,
)
from .op import Op, read_op, write_op


class Value(TypedDict):
    name: Text
    quantized: Bool
    weight: Bool
    output: Bool
    size: Count


class Node(NamedTuple):
    op: Op
    reads: list[int]
    writes: list[int]
    unshaped: str | None
    """If the node's shapes are not known, the tensor at which that began."""


_read_value = _native.reader("exectime_value", Value)
_value = struct(
    "exectime_value", name=c_char_p, quantized=c_bool, weight=c_bool, output=c_bool, size=c_uint64
)
_node = struct(
    "exectime_node",
    op=c_void_p,
    reads=POINTER(c_size_t),
    read_count=c_size_t,
    writes=POINTER(c_size_t),
    write_count=c_size_t,
    unshaped=c_char_p,
)
_options = struct("exectime_onnx_options", partial=c_bool, dims=_native.Texts, dim_count=c_size_t)
_profile_options = struct(
    "exectime_read_profile_options",
    model=c_char_p,
    for_backend=c_char_p,
    user=c_void_p,
    warn=c_void_p,
)
_new = constructor("graph_new", "graph_free")
_read_onnx = constructor("graph_read_onnx_with", "graph_free", c_char_p, c_void_p)
_read_profile = constructor("graph_read_profile", "graph_free", c_char_p, c_void_p)
_add_value = fallible("graph_add_value", c_void_p, c_void_p, c_void_p)
_add_node = fallible("graph_add_node", c_void_p, c_void_p, c_void_p)
_get_value = function("graph_value", c_void_p, c_void_p, c_size_t)
_get_node = function("graph_node", c_void_p, c_void_p, c_size_t)


class Graph(_native.Resource):
    """What `plan` and `predict` take. One thread at a time may add to it."""

    fingerprint = ""  # of the model and the size that it stands for, if a runtime made it

    def __init__(self) -> None:
        self._pointer = _new()

    @staticmethod
    def read_onnx(
        path: StrPath, dims: Mapping[str, int] | None = None, *, partial: bool = False
    ) -> Graph:
        """A model that declares its shapes. For any other, see exectime.onnxruntime.read_graph."""
        given = _native.pairs(dims)
        graph = Graph()
        graph._pointer = _read_onnx(
            path, byref(_options(partial=partial, dims=given, dim_count=len(given)))
        )
        return graph

    @staticmethod
    def read_profile(
        path: StrPath,
        model: StrPath | None = None,
        *,
        for_backend: str | None = None,
        warn: Callable[[str], object] = warnings.warn,
    ) -> Graph:
        """The ops of a typical run of a profile, to predict their time on another device. Of a
        GPU's profile they are those that launched kernels, unless `for_backend` is a CPU."""
        graph = Graph()
        with _native.Callbacks() as callbacks:
            options = _profile_options(
                model=model, for_backend=for_backend, warn=callbacks.wrap(warn, c_char_p)
            )
            graph._pointer = _read_profile(path, byref(options))
        return graph

    def add_value(
        self,
        size: int,
        name: str = "",
        *,
        quantized: bool = False,
        weight: bool = False,
        output: bool = False,
    ) -> int:
        """Returns the value's number."""
        value = _value(name=name, quantized=quantized, weight=weight, output=output, size=size)
        number = c_size_t()
        _add_value(self.native, byref(value), byref(number))
        return number.value

    def add_node(self, op: Op, reads: Sequence[int], writes: Sequence[int]) -> int:
        """Returns the node's number."""
        described = write_op(op)
        node = _node(
            op=cast(described, c_void_p),
            reads=_native.array(c_size_t, reads),
            read_count=len(reads),
            writes=_native.array(c_size_t, writes),
            write_count=len(writes),
        )
        number = c_size_t()
        _add_node(self.native, byref(node), byref(number))
        return number.value

    def values(self) -> list[Value]:
        return [_read_value(address) for address in numbered(_get_value, self.native)]

    def nodes(self) -> list[Node]:
        found = map(LAYOUTS["exectime_node"].from_address, numbered(_get_node, self.native))
        return [
            Node(
                read_op(n.op),
                n.reads[: n.read_count],
                n.writes[: n.write_count],
                n.unshaped and _native.decode(n.unshaped),
            )
            for n in found
        ]
