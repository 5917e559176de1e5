"""OpenVINO behind the interface of all runtimes."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy
import onnx

from ..._native import Code, Error
from ...device import Device
from ...graph import Graph
from ...op import Op
from ...runs import Sample, add_runs
from ...store import Store
from .. import interface, onnx_model
from ..describing import graph_of
from ..interface import Feed, Input, Keeping, Setup, Shapes
from .counters import recover_times
from .labels import consumers
from .ops import find_ops
from .quiet import openvino

_BACKEND = "openvino"
_PRECISION, _THREADS, _COUNTING = "INFERENCE_PRECISION_HINT", "INFERENCE_NUM_THREADS", "PERF_COUNT"
_PRECISIONS = ("f32", "bf16", "f16")
_MICROSECOND = timedelta(microseconds=1)
_MAX_COUNTERS = 500_000


def _table_rows(node: Any) -> int:
    """How many rows the smallest table has that is read by these indices; 0 if there is none."""
    rows = []
    for consumer in consumers(node):
        kind = consumer.get_type_name()
        if kind in ("Convert", "Reshape"):
            rows.append(_table_rows(consumer))
        elif kind == "Gather" and consumer.input_value(1).get_node() == node:
            table = consumer.get_input_partial_shape(0)
            rows.append(min(table.to_shape()[:1], default=0) if table.is_static else 0)
    return min(filter(None, rows), default=0)


def _name_of(port: Any) -> str:
    return str(port.get_any_name() if port.get_names() else port.get_node().friendly_name)


def _describe_input(port: Any) -> Input:
    """OpenVINO's own format has no names for dimensions, and any of them can be set."""
    shape, kind = port.get_partial_shape(), port.get_element_type()
    dtype = "bfloat16" if kind.get_type_name() == "bf16" else kind.to_dtype().name
    if shape.rank.is_dynamic:
        return Input(_name_of(port), dtype, None)
    defaults = tuple(dim.get_length() if dim.is_static else None for dim in shape)
    return Input(
        _name_of(port), dtype, ("",) * len(defaults), defaults, _table_rows(port.get_node())
    )


def _to_openvino(array: Any) -> Any:
    if array.dtype.name == "bfloat16":
        return openvino.Tensor(array.view("uint16"), list(array.shape), openvino.Type.bf16)
    return array.astype(str) if array.dtype.kind == "O" else array


class Session(interface.Session):
    def __init__(self, compiled: Any) -> None:
        self._request = compiled.create_infer_request()
        self._has_state = bool(self._request.query_state())
        self._feed: Feed = {}
        self._outputs = {_name_of(port): port for port in compiled.outputs}

    def bind(self, feed: Feed) -> None:
        self._feed = {name: _to_openvino(array) for name, array in feed.items()}

    def run(self) -> None:
        if self._has_state:  # such as a decoder's cache, which would grow from run to run
            self._request.reset_state()
        self._request.infer(self._feed)

    def outputs(self) -> dict[str, Any]:
        found = {}
        for name, port in self._outputs.items():
            tensor = self._request.get_tensor(port)
            found[name] = numpy.array(tensor.data)
            if tensor.element_type.get_type_name() == "bf16":  # the upper half of a float32
                found[name] = (found[name].view("uint16").astype("uint32") << 16).view("float32")
        return found

    def close(self) -> None:
        self._request, self._outputs = None, {}


class ProfiledSession(Session):
    def __init__(self, compiled: Any, model: Any, layers: Mapping[str, str]) -> None:
        super().__init__(compiled)
        self.ops: dict[str, Op] = find_ops(model, compiled, self._read_counters(), layers)
        self._means: list[dict[str, int]] = []  # after each run

    def _read_counters(self) -> dict[str, int]:
        counters = self._request.get_profiling_info()
        return {counter.node_name: counter.real_time // _MICROSECOND for counter in counters}

    def run_profiled(self) -> None:
        self.run()
        self._means.append(self._read_counters())

    def has_room(self) -> bool:
        return len(self._means) * len(self.ops) < _MAX_COUNTERS

    def add_ops(self, store: Store, keeping: Keeping) -> None:
        backend = Device(_BACKEND, keeping.device)
        samples = [
            Sample(backend, op, round(us * 1000), count=count)
            for name, op in self.ops.items()
            for us, count in recover_times([m[name] for m in self._means], keeping.warmup_runs)
        ]
        runs = len(self._means) - keeping.warmup_runs
        add_runs(
            store,
            keeping.workload,
            [backend],
            model=keeping.identity,
            samples=samples,
            timed_runs=runs,
        )


class Model(interface.Model):
    version = openvino.__version__.partition("-")[0]

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if (setup.provider or "cpu").lower() != "cpu":
            raise Error(f'exectime runs OpenVINO only on "cpu", not on "{setup.provider}"')
        self._core = openvino.Core()
        self._properties = self._check_options()
        self._precision, self._threads = "", setup.threads
        self._model = self._core.read_model(self.path)
        with self.path.open("rb") as file:
            self._is_onnx = file.read(1) == b"\x08"
        self._layers: dict[str, str] = {}
        if self._is_onnx:  # OpenVINO drops the names of dimensions, and the notes of modules
            graph = onnx.load(self.path, "protobuf", load_external_data=False).graph
            self.inputs = onnx_model.describe_inputs(graph)
            modules = onnx_model.modules_of(graph)
            self._layers = {
                value: modules[index] or node.name or f"{node.op_type}_{index}"
                for index, node in enumerate(graph.node)
                for value in node.output
            }
        else:
            for port in self._model.inputs:  # Some have none but their node's.
                port.get_tensor().add_names({_name_of(port)})
            self.inputs = [_describe_input(port) for port in self._model.inputs]

    @staticmethod
    def is_option(key: str) -> bool:
        return key == "precision" or (key.isupper() and "_" in key)

    @staticmethod
    def cause_of(error: Exception) -> str:
        noise = r"(Exception from|Check '.*?' failed at) \S+:\d+:?|FrontEnd API failed with \w+:"
        return re.sub(f"{noise}|While validating .*|Available frontends: .*", "", str(error))

    def _check_options(self) -> dict[str, object]:
        known = self._core.get_property("CPU", "SUPPORTED_PROPERTIES")
        properties: dict[str, object] = {}
        for given, value in self.setup.options.items():
            key = _PRECISION if given == "precision" else given
            if key in (_THREADS, _COUNTING):
                raise Error(f"exectime sets {key} itself" + ": use --threads" * (key == _THREADS))
            if known.get(key, "RO") == "RO":
                raise Error(f'OpenVINO has no option "{key}": it takes precision, and properties')
            if key == _PRECISION and value not in _PRECISIONS:
                raise Error(f'precision "{value}" is not one of: {", ".join(_PRECISIONS)}')
            properties[key] = value
        return {**properties, _THREADS: self.setup.threads}

    def _compile(self, shapes: Shapes, profiled: bool) -> Any:
        """For just these shapes, since only then does OpenVINO tell the shapes inside."""
        changed = {
            port: openvino.PartialShape(list(shapes[name]))
            for port in self._model.inputs
            for name in shapes.keys() & port.get_names()
        }
        self._model.reshape(changed)
        properties = self._properties | {_COUNTING: profiled}
        compiled = self._core.compile_model(self._model, "CPU", properties)
        self._precision = compiled.get_property(_PRECISION).get_type_name()
        if (wanted := properties.get(_PRECISION, self._precision)) != self._precision:
            message = f"OpenVINO would use {self._precision} on this processor, not {wanted}"
            raise Error(message, Code.UNSUPPORTED)
        if int(compiled.get_property("NUM_STREAMS")) > 1:
            raise Error("exectime times one run at a time, which would use only one of the streams")
        if (threads := compiled.get_property(_THREADS)) != self._threads:
            self.setup.warn(f"OpenVINO uses {threads} threads here, not {self._threads}")
            self._threads = threads
        return compiled

    def settings(self) -> Mapping[str, object]:
        others = {key: value for key, value in self.setup.options.items() if key != _PRECISION}
        return {**others, "precision": self._precision, "threads": self._threads}

    def open(self, shapes: Shapes, profiled: bool) -> Session:
        compiled = self._compile(shapes, profiled)
        return (
            ProfiledSession(compiled, self._model, self._layers) if profiled else Session(compiled)
        )

    def graph(self, shapes: Shapes) -> Graph:
        session = ProfiledSession(self._compile(shapes, True), self._model, self._layers)
        return graph_of(session.ops.values())
