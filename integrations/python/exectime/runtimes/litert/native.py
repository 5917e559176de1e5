"""LiteRT's C API through ctypes, since its Python API has no profiler."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import math
import os
import re
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from ctypes import (
    POINTER,
    byref,
    c_bool,
    c_char_p,
    c_int,
    c_size_t,
    c_uint8,
    c_uint32,
    c_uint64,
    c_void_p,
)
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import ai_edge_litert
import numpy

from ..._native import Code, Error, Pointer, decode, encode

_library = ctypes.CDLL(str(Path(ai_edge_litert.__file__).with_name("libLiteRt.so")))
_libc = ctypes.CDLL(None)
_libc.strdup.restype = c_void_p

_CAUSE = re.compile(r"^ERROR: (?:\S+\.(?:cc|h)\S*(?: \d+)? )?(\w.*)", re.MULTILINE)
_CPU = 1
_READ, _WRITE = 0, 1
_MAX_RANK = 8
_BEGIN_EVENT, _NODE_EVENT, _KERNEL_EVENT, _END_EVENT = 1, 2, 8, 32
# Release 2.3 looks for the CPU's options under the first name, and later ones under the second.
_CPU_OPTIONS = (b"xnnpack", b"cpu_options")


class _Layout(ctypes.Structure):
    _fields_ = (
        ("rank", ctypes.c_uint, 7),
        ("has_strides", ctypes.c_uint, 1),
        ("dims", ctypes.c_int32 * _MAX_RANK),
        ("strides", c_uint32 * _MAX_RANK),
    )


class _TensorType(ctypes.Structure):
    _fields_ = (("element", c_int), ("layout", _Layout))


class _Event(ctypes.Structure):
    _fields_ = (
        ("tag", c_char_p),
        ("type", c_int),
        ("start_us", c_uint64),
        ("us", c_uint64),
        ("memory", c_size_t * 6),
        ("index", c_uint64),
        ("subgraph", c_uint64),
        ("source", c_int),
    )


class Step(NamedTuple):
    """A node that ran in LiteRT's own code, or one of XNNPACK's kernels."""

    name: str
    node: int | None  # its index in the subgraph; a kernel names none


@dataclass
class Invocation:
    """One pass through a subgraph. A loop or a branch has others inside it."""

    subgraph: int
    steps: list[Step] = field(default_factory=list)
    us: list[int] = field(default_factory=list)
    nested_us: dict[int, int] = field(default_factory=dict)  # by the place of a step


def _call(name: str, *arguments: Any) -> None:
    if status := getattr(_library, f"LiteRt{name}")(*arguments):
        raise RuntimeError(f"LiteRt{name} failed with status {status}")


def _get(name: str, *arguments: Any) -> c_void_p:
    """Calls a function whose last argument gets a handle that LiteRT keeps."""
    found = c_void_p()
    _call(name, *arguments, byref(found))
    return found


def _create(name: str, kind: str, *arguments: Any, needs: object = None) -> Pointer:
    made = Pointer(getattr(_library, f"LiteRtDestroy{kind}"), needs)
    _call(f"Create{name}", *arguments, byref(made))
    return made


@contextlib.contextmanager
def logged_causes() -> Iterator[None]:
    """LiteRT returns bare codes, and writes the causes among its chatter on the standard error.
    This holds that back, and gives a failure its first cause."""
    sys.stderr.flush()
    with tempfile.TemporaryFile() as log:
        kept = os.dup(2)
        os.dup2(log.fileno(), 2)
        try:
            yield
        except (RuntimeError, ValueError) as error:
            log.seek(0)
            causes = re.findall(_CAUSE, decode(log.read()))
            raise RuntimeError(causes[0] if causes else str(error)) from None
        finally:
            os.dup2(kept, 2)
            os.close(kept)


def _toml(options: Mapping[str, object]) -> c_void_p:
    """In memory that LiteRT frees."""
    text = "".join(f"{key} = {str(value).lower()}\n" for key, value in options.items())
    return c_void_p(_libc.strdup(encode(text)))


@functools.cache
def _environment() -> c_void_p:
    """It lasts as long as the process, since its end would write to the standard error."""
    return _get("CreateEnvironment", 0, None)


def load(path: Path) -> Pointer:
    return _create("ModelFromFile", "Model", _environment(), encode(path))


def knows_option(file: Pointer, key: str) -> bool:
    """LiteRT ignores a name that it does not know, but refuses a bad value for one that it does."""
    try:
        Compiled(file, 0, {key: "nonsense"}, profiled=False)
    except RuntimeError:
        return True
    return False


class Compiled:
    """One signature of a model, with a buffer for each of its inputs and outputs."""

    def __init__(
        self, file: Pointer, signature: int, cpu_options: Mapping[str, object], profiled: bool
    ) -> None:
        options = _create("Options", "Options")
        _call("SetOptionsHardwareAccelerators", options, _CPU)
        groups = dict.fromkeys(_CPU_OPTIONS, cpu_options)
        groups[b"runtime_options_string"] = {"enable_profiling": profiled}
        for name, group in groups.items():
            opaque = _get("CreateOpaqueOptions", name, _toml(group), _libc.free)
            _call("AddOpaqueOptions", options, opaque)
        self._number = c_size_t(signature)
        self._signature = _get("GetModelSignature", file, self._number)
        self._model = _create(
            "CompiledModel", "CompiledModel", _environment(), file, options,
            needs=(file, options),
        )  # fmt: skip
        self._profiler = _get("CompiledModelGetProfiler", self._model) if profiled else None
        self.input_names, self.output_names = self._names("Input"), self._names("Output")
        self._inputs: list[Pointer] = []
        self._outputs: list[Pointer] = []
        self._run: tuple[Any, ...] = ()

    def _names(self, side: str) -> list[str]:
        count = c_size_t()
        _call(f"GetNumSignature{side}s", self._signature, byref(count))
        found = (
            _get(f"GetSignature{side}Name", self._signature, c_size_t(place))
            for place in range(count.value)
        )
        return [decode(ctypes.string_at(name)) for name in found]

    def _buffer(self, side: str, place: int, layout: _Layout) -> Pointer:
        tensor = _get(f"GetSignature{side}TensorByIndex", self._signature, c_size_t(place))
        kind = _TensorType()
        _call("GetRankedTensorType", tensor, byref(kind))
        kind.layout = layout
        needed = _get(
            f"GetCompiledModel{side}BufferRequirements", self._model, self._number, c_size_t(place)
        )
        return _create(
            "ManagedTensorBufferFromRequirements", "TensorBuffer",
            _environment(), byref(kind), needed,
        )  # fmt: skip

    def _output_layouts(self) -> Any:
        layouts = (_Layout * len(self.output_names))()
        where = (self._model, self._number, c_size_t(len(layouts)))
        _call("GetCompiledModelOutputTensorLayouts", *where, layouts, c_bool(False))
        return layouts

    def allocate(self, shapes: Mapping[str, Sequence[int]]) -> None:
        where = (self._model, self._number)
        inputs = (_Layout * len(self.input_names))()
        for place, name in enumerate(self.input_names):
            if shape := shapes[name]:
                _call(
                    "CompiledModelResizeInputTensorNonStrict", *where, c_size_t(place),
                    (c_int * len(shape))(*shape), c_size_t(len(shape)),
                )  # fmt: skip
            _call(
                "GetCompiledModelInputTensorLayout", *where, c_size_t(place), byref(inputs[place])
            )
        outputs = self._output_layouts()
        self._inputs = [self._buffer("Input", *each) for each in enumerate(inputs)]
        self._outputs = [self._buffer("Output", *each) for each in enumerate(outputs)]
        self._run = (
            *where,
            c_size_t(len(inputs)), (c_void_p * len(inputs))(*self._inputs),
            c_size_t(len(outputs)), (c_void_p * len(outputs))(*self._outputs),
        )  # fmt: skip

    @contextlib.contextmanager
    def _locked(self, buffer: Pointer, mode: int) -> Iterator[Any]:
        address, size = c_void_p(), c_size_t()
        _call("GetTensorBufferSize", buffer, byref(size))
        _call("LockTensorBuffer", buffer, byref(address), mode)
        try:
            yield numpy.ctypeslib.as_array(ctypes.cast(address, POINTER(c_uint8)), [size.value])
        finally:
            _call("UnlockTensorBuffer", buffer)

    def write(self, name: str, array: Any) -> None:
        data = numpy.ravel(array).view("uint8")
        with self._locked(self._inputs[self.input_names.index(name)], _WRITE) as memory:
            memory[: data.size] = data

    def read(self, name: str, dtype: Any) -> Any:
        place = self.output_names.index(name)
        layout = self._output_layouts()[place]
        shape = layout.dims[: layout.rank]
        with self._locked(self._outputs[place], _READ) as memory:
            return numpy.frombuffer(memory, dtype, math.prod(shape)).reshape(shape).copy()

    def run(self) -> None:
        if self._profiler:
            _call("StartProfiler", self._profiler)
        _call("RunCompiledModel", *self._run)

    def invocations(self) -> list[Invocation]:
        """Those of the last run."""
        count = c_int()
        _call("GetNumProfilerEvents", self._profiler, byref(count))
        events = (_Event * count.value)()
        _call("GetProfilerEvents", self._profiler, count, events)
        ended: list[Invocation] = []
        begun: list[Invocation] = []
        for event in events:
            if event.type == _BEGIN_EVENT and event.tag == b"Invoke":
                begun.append(Invocation(event.subgraph))
            elif event.type in (_NODE_EVENT, _KERNEL_EVENT) and begun:
                node = event.index if event.type == _NODE_EVENT else None
                begun[-1].steps.append(Step(decode(event.tag), node))
                begun[-1].us.append(event.us)
            elif event.type == _END_EVENT and event.tag == b"Invoke" and begun:
                ended.append(begun.pop())
                if begun:
                    nested, caller = begun[-1].nested_us, len(begun[-1].steps) - 1
                    nested[caller] = nested.get(caller, 0) + sum(ended[-1].us)
        if begun or not ended:
            raise Error("LiteRT's profiler did not record a whole run", Code.UNSUPPORTED)
        return ended
