"""How an operation is described: exectime/op.h."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_int64, c_size_t, c_uint64
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from ._native import LAYOUTS, array, constructor, decode, element, encode, struct


class Tensor(NamedTuple):
    """`type` is ONNX's name for the element type, such as "float" or "int8"."""

    type: str
    dims: Sequence[int]


class Array(Protocol):
    """An array of NumPy, PyTorch or the like."""

    @property
    def dtype(self) -> object: ...
    @property
    def shape(self) -> Sequence[int]: ...


_Tensor = element("exectime_tensor", type=c_char_p, dims=POINTER(c_int64), rank=c_size_t)
_op = struct(
    "exectime_op",
    name=c_char_p,
    size=c_uint64,
    quantized=c_bool,
    inputs=POINTER(_Tensor),
    input_count=c_size_t,
    outputs=POINTER(_Tensor),
    output_count=c_size_t,
    variant=c_char_p,
    work=c_uint64,
    label=c_char_p,
    bytes=c_uint64,
)
_parse = constructor("op_parse", "op_free", c_char_p, c_char_p)
UNKNOWN_BYTES = 2**63 - 1
ONNX_TYPES = {"float32": "float", "float64": "double", "object": "string"}


def _describe(given: tuple[str, Sequence[int]] | Array) -> Tensor:
    if isinstance(given, tuple):
        return Tensor(given[0], tuple(given[1]))
    name = str(given.dtype).rpartition(".")[2]
    return Tensor(ONNX_TYPES.get(name, name), tuple(given.shape))


def _write(tensors: Sequence[tuple[str, Sequence[int]] | Array]) -> Any:
    described = map(_describe, tensors)
    native = [_Tensor(encode(kind), array(c_int64, dims), len(dims)) for kind, dims in described]
    return array(_Tensor, native)


def _read(tensors: Any, count: int) -> tuple[Tensor, ...]:
    return tuple(Tensor(decode(t.type), tuple(t.dims[: t.rank])) for t in tensors[:count] if t.type)


@dataclass(frozen=True)
class Op:
    """A name and a size in bytes are enough. With tensors, which may be arrays, the size follows
    from them, and a time can be modelled for a shape that never ran."""

    name: str
    size: int = 0
    quantized: bool = False
    inputs: Sequence[tuple[str, Sequence[int]] | Array] = ()
    outputs: Sequence[tuple[str, Sequence[int]] | Array] = ()
    variant: str = ""
    work: int = 0
    label: str = ""
    bytes: int = 0  # that it reads and writes, where that is not its size

    def __post_init__(self) -> None:
        # An op keeps no array alive, and can be hashed.
        object.__setattr__(self, "inputs", tuple(map(_describe, self.inputs)))
        object.__setattr__(self, "outputs", tuple(map(_describe, self.outputs)))

    @staticmethod
    def parse(name: str, shape: str) -> Op:
        """From an entry's shape, such as "float[1,8],float[8,4]->float[1,4]"."""
        parsed = _parse(name, shape)
        return read_op(parsed.value or 0)


@functools.lru_cache(maxsize=4096)
def write_op(op: Op) -> Any:
    return byref(
        _op(
            name=op.name,
            size=op.size,
            quantized=op.quantized,
            inputs=_write(op.inputs),
            input_count=len(op.inputs),
            outputs=_write(op.outputs),
            output_count=len(op.outputs),
            variant=op.variant,
            work=op.work,
            label=op.label or None,
            bytes=op.bytes,
        )
    )


def read_op(address: int) -> Op:
    op = LAYOUTS["exectime_op"].from_address(address)
    inputs, outputs = _read(op.inputs, op.input_count), _read(op.outputs, op.output_count)
    variant, label = decode(op.variant or b""), decode(op.label or b"")
    return Op(
        decode(op.name), op.size, op.quantized, inputs, outputs, variant, op.work, label, op.bytes
    )
