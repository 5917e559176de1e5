"""LiteRT behind the interface of all runtimes."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import ai_edge_litert
import numpy

from ..._native import Code, Error
from ...graph import Graph
from ...op import Op
from ...store import Store
from .. import interface
from ..describing import graph_of
from ..inputs import make_feed
from ..interface import Feed, Input, Keeping, Setup, Shapes, Timed
from . import flatbuffer, native
from .flatbuffer import Signature, Subgraph
from .ops import NOT_DELEGATED, UNTIED, Ops
from .shapes import ValueShapes, find_shapes

_BACKEND = "litert"
_OPTIONS = ("signature", "kernel_mode", "flags")
_KERNEL_MODES = ("xnnpack", "builtin", "reference")
_LOOKUPS = {"EMBEDDING_LOOKUP": (0, 1), "GATHER": (1, 0)}  # the places of the indices and the table
_NOTEWORTHY_SHARE = 0.01
_LOGGED_RUNS = 2  # A model that fails does so in these, which only warm up and are not timed.
# LiteRT only quotes the check that failed.
_CAUSES = {
    "num_input_elements != num_output_elements": "a RESHAPE in it is fixed to another size",
    "allocation_type == kTfLiteArenaRw": "the shape of an output depends on values",
}


def _table_rows(graph: Subgraph, value: int) -> int:
    """How many rows the smallest table has that is read by these indices; 0 if there is none."""
    forms, rows = {value}, []
    for node in graph.nodes:
        if node.kind in ("RESHAPE", "CAST") and node.inputs[0] in forms:
            forms.update(node.outputs)
        elif node.kind in _LOOKUPS:
            indices, table = (node.inputs[place] for place in _LOOKUPS[node.kind])
            if indices in forms and graph.values[table].constant:
                rows.append(graph.values[table].shape[node.options.get("axis", 0)])
    return min(rows, default=0)


def _describe_input(graph: Subgraph, name: str, index: int) -> Input:
    """LiteRT can resize any axis. An open one has 1 in the file, which suits only a batch."""
    value = graph.values[index]
    if value.type not in numpy.sctypeDict:
        raise Error(f'input "{name}" is of type {value.type}, which exectime cannot give to LiteRT')
    defaults = [
        None if axis and axis in value.open_axes else n for axis, n in enumerate(value.shape)
    ]
    return Input(
        name, value.type, ("",) * len(defaults), tuple(defaults), _table_rows(graph, index)
    )


class Session(interface.Session):
    def __init__(self, model: Model, shapes: Shapes, profiled: bool) -> None:
        super().__init__()
        self._model, self._shapes = model, shapes
        with native.logged_causes():
            self._compiled = model.compile(profiled)
            self._compiled.allocate(shapes)
        self._feed: Feed = {}
        self._logged_runs = 0
        self._ops: Ops | None = None

    def bind(self, feed: Feed) -> None:
        for name, array in feed.items():
            if array.shape != self._shapes[name]:
                raise Error(f'input "{name}" has shape {array.shape}, not {self._shapes[name]}')
            self._compiled.write(name, array)
        self._feed = feed

    def run(self) -> None:
        if self._logged_runs == _LOGGED_RUNS:
            self._compiled.run()
            return
        with native.logged_causes():
            self._compiled.run()
        self._logged_runs += 1

    def outputs(self) -> dict[str, Any]:
        signature = self._model.signature
        values = self._model.graphs[signature.subgraph].values
        return {
            name: self._compiled.read(name, values[signature.outputs[name]].type)
            for name in self._compiled.output_names
        }

    def describe_by(self, shapes: ValueShapes | None) -> Ops:
        self._ops = Ops(self._model.graphs, shapes, self._model.delegating)
        return self._ops

    def _find_shapes(self) -> ValueShapes | None:
        try:
            return self._model.find_shapes(self._feed)
        except RuntimeError as error:
            self._model.setup.warn(f"its ops have no shapes, as LiteRT cannot tell them: {error}")
            return None

    def last_ops(self) -> Sequence[Timed]:
        ops = self._ops or self.describe_by(self._find_shapes())
        timed = []
        for invocation in self._compiled.invocations():
            for op, places in ops.parts(invocation.subgraph, invocation.steps):
                us = sum(invocation.us[place] for place in places)
                nested_us = min(invocation.nested_us.get(places[0], 0), us)
                timed.append(Timed(_BACKEND, op, us * 1000, nested_us * 1000))
        return timed

    def add_ops(self, store: Store, keeping: Keeping) -> None:
        super().add_ops(store, keeping)
        # Each op's fastest call, since on a busy machine every run stalls somewhere.
        least: dict[Op, int] = {}
        for _, op, ns, nested_ns in itertools.chain(*self._runs):
            least[op] = min(ns - nested_ns, least.get(op, ns))
        ops = [timed.op for timed in self._runs[-1]]
        total = sum(least[op] for op in ops)
        for word, what in (
            (NOT_DELEGATED, "in nodes that XNNPACK refused"),
            (UNTIED, "in kernels that could not be tied to a node"),
        ):
            found = [op for op in ops if word in op.variant.split()]
            ns = sum(least[op] for op in found)
            if ns > _NOTEWORTHY_SHARE * total:
                counts = collections.Counter(op.name for op in found).most_common(5)
                listed = ", ".join(f"{count} {name}" for name, count in counts)
                self._model.setup.warn(f"{ns / total:.0%} of the ops' time is {what}: {listed}")

    def close(self) -> None:
        vars(self).pop("_compiled", None)


class Model(interface.Model):
    version = ai_edge_litert.__version__

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        if (setup.provider or "cpu").lower() != "cpu":
            raise Error(f'exectime runs LiteRT only on "cpu", not on "{setup.provider}"')
        self.graphs, self._signatures = flatbuffer.read(self.path)
        with native.logged_causes():
            self._file = native.load(self.path)
            self._cpu_options = self._check_options()
        self.delegating = self._cpu_options.get("kernel_mode", "xnnpack") == "xnnpack"
        self.signature = self._choose_signature()
        self.part = self.signature.key if len(self._signatures) > 1 else ""
        graph = self.graphs[self.signature.subgraph]
        self.inputs = [_describe_input(graph, *each) for each in self.signature.inputs.items()]

    @staticmethod
    def is_option(key: str) -> bool:
        return key in _OPTIONS

    def _check_options(self) -> dict[str, object]:
        for key, value in self.setup.options.items():
            if key not in _OPTIONS:
                raise Error(f'LiteRT has no option "{key}": it takes {", ".join(_OPTIONS)}')
            if key == "kernel_mode" and value not in _KERNEL_MODES:
                raise Error(f'kernel_mode "{value}" is not one of: {", ".join(_KERNEL_MODES)}')
            if key == "flags" and not value.isdecimal():
                raise Error(f'flags "{value}" is not a number')
        options: dict[str, object] = {"num_threads": self.setup.threads, **self.settings()}
        for key in options:
            if not native.knows_option(self._file, key):
                raise Error(f'LiteRT {self.version} would ignore "{key}"', Code.UNSUPPORTED)
        return options

    def _choose_signature(self) -> Signature:
        by_key = {signature.key: signature for signature in self._signatures}
        key, keys = self.setup.options.get("signature"), ", ".join(by_key)
        if key is None:
            key = "serving_default" if "serving_default" in by_key else self._signatures[0].key
            if len(by_key) > 1:
                self.setup.warn(f"of its signatures {keys}, this is {key}: see --option signature=")
        if key not in by_key:
            raise Error(f'it has no signature "{key}": it has {keys or "none"}')
        return by_key[key]

    @staticmethod
    def cause_of(error: Exception) -> str:
        return next((plain for check, plain in _CAUSES.items() if check in str(error)), str(error))

    def settings(self) -> Mapping[str, object]:
        return {key: value for key, value in self.setup.options.items() if key != "signature"}

    def identity(self) -> str:
        return super().identity() + self.part

    def compile(self, profiled: bool) -> native.Compiled:
        number = self._signatures.index(self.signature)
        return native.Compiled(self._file, number, self._cpu_options, profiled)

    def find_shapes(self, feed: Feed) -> ValueShapes:
        with native.logged_causes():
            return find_shapes(self.path, self.graphs, self.signature, feed)

    def open(self, shapes: Shapes, profiled: bool) -> Session:
        return Session(self, shapes, profiled)

    def graph(self, shapes: Shapes) -> Graph:
        """Only a run shows what XNNPACK refuses and fuses, so it runs once at the file's size."""
        values = self.graphs[self.signature.subgraph].values
        inner_shapes = self.find_shapes(make_feed(self.inputs, shapes, {}))
        declared = {name: values[value].shape for name, value in self.signature.inputs.items()}
        # An open axis other than the batch has a 1 there, at which the model may not run.
        if any(None in (value.default_shape or ()) for value in self.inputs):
            declared = shapes
        session = self.open(declared, profiled=True)
        session.bind(make_feed(self.inputs, declared, {}))
        session.run()
        session.describe_by(inner_shapes)
        return graph_of(timed.op for timed in session.last_ops())
