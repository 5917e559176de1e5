"""What a store says of a whole graph: exectime/plan.h and predict.h."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypedDict

from . import _native
from ._native import (
    Basis,
    Bool,
    MaybeText,
    Ns,
    Number,
    Real,
    Text,
    array,
    constructor,
    convert,
    encode,
    fallible,
    function,
    numbered,
    struct,
)
from .graph import Graph
from .runs import metrics
from .store import Store, read_estimate

# Its detail is the fingerprint of a model and a size that a workload ran.
SIZE_METRIC = "size"
_KINDS = ("op", "transfer", "constant")


class PlanSummary(TypedDict):
    makespan_ns: Ns
    unknown_ops: Number
    default_transfers: Number
    unmeasured_ops: Number
    unmeasured_transfers: Number


class Step(TypedDict):
    kind: str  # "op", "transfer" or "constant"
    name: str  # the node's label, or the name of the value that moves
    op: str | None
    backend: str
    source: str  # equal to `backend`, unless it is a transfer
    start_ns: int
    end_ns: int
    basis: str


@dataclass(frozen=True)
class Plan:
    summary: PlanSummary
    steps: list[Step]
    bytes_used: dict[str, int]  # of weights and state, by backend


class Group(NamedTuple):
    """Nodes that must run on one backend, and the bytes that they keep there between runs."""

    nodes: Sequence[int]
    state_bytes: int = 0
    backend: str | None = None


class _Capacity(ctypes.Structure):
    _fields_ = (("backend", c_char_p), ("bytes", c_uint64))


class _Group(ctypes.Structure):
    _fields_ = (
        ("nodes", POINTER(c_size_t)),
        ("node_count", c_size_t),
        ("state_bytes", c_uint64),
        ("backend", c_char_p),
    )


class PredictionSummary(TypedDict):
    backend: Text
    device: Text
    nodes: Number
    unknown_nodes: Number
    unsupported_nodes: Number
    unshaped_nodes: Number
    workloads: Number
    ns: Ns
    low_ns: Ns
    high_ns: Ns
    ops_ns: Ns
    measured_ns: Ns
    modelled_ns: Ns
    guessed_ns: Ns
    left_out: Real
    undisturbed: Bool


class PredictedNode(TypedDict):
    label: Text
    op: Text
    unshaped: MaybeText
    skipped: Bool
    basis: Basis
    ns: Ns
    low_ns: Ns
    high_ns: Ns


class PredictedPart(TypedDict):
    name: Text
    nodes: Number
    ns: Ns


@dataclass(frozen=True)
class Prediction:
    summary: PredictionSummary
    ops: list[PredictedPart]
    blocks: list[PredictedPart]
    nodes: list[PredictedNode] = field(repr=False)
    _made: _native.Pointer = field(repr=False, compare=False)

    def text(self, *, json: bool = False, colour: bool = False) -> str:
        """What `exectime predict` prints."""
        return _native.written(lambda stream: _write_prediction(self._made, json, colour, stream))


_native.LAYOUTS.update(exectime_capacity=_Capacity, exectime_node_group=_Group)
_plan_options = struct(
    "exectime_plan_options",
    backends=_native.Texts,
    backend_count=c_size_t,
    executor=c_int,
    profiling=c_bool,
    host=c_char_p,
    guess=c_bool,
    capacities=POINTER(_Capacity),
    capacity_count=c_size_t,
    groups=POINTER(_Group),
    group_count=c_size_t,
)
struct(
    "exectime_step",
    kind=c_int,
    node=c_size_t,
    value=c_size_t,
    backend=c_size_t,
    **{"from": c_size_t},
    start_ns=c_int64,
    end_ns=c_int64,
    estimate=c_void_p,
)
_read_plan_summary = _native.reader("exectime_plan_summary", PlanSummary)
_plan = constructor("plan_new", "plan_free", c_void_p, c_void_p, c_void_p)
_write_plan = fallible("plan_write", *[c_void_p] * 3, c_bool, c_bool, c_void_p, c_void_p)
_plan_summary = function("plan_get_summary", c_void_p, c_void_p)
_plan_backend = function("plan_backend", c_char_p, c_void_p, c_size_t)
_plan_bytes = function("plan_bytes_used", c_uint64, c_void_p, c_size_t)
_plan_step = function("plan_step", c_void_p, c_void_p, c_size_t)
_node_step = function("plan_node_step", c_void_p, c_void_p, c_size_t)

_prediction_options = struct(
    "exectime_prediction_options",
    backend=c_char_p,
    no_guesses=c_bool,
    depth=c_size_t,
    seen_workload=c_char_p,
)
_read_summary = _native.reader("exectime_prediction_summary", PredictionSummary)
_read_node = _native.reader("exectime_predicted_node", PredictedNode)
_read_part = _native.reader("exectime_predicted_part", PredictedPart)
_predict = constructor("prediction_new", "prediction_free", c_void_p, c_void_p, c_void_p)
_write_prediction = fallible("prediction_write", c_void_p, c_bool, c_bool, c_void_p)
_summary = function("prediction_get_summary", c_void_p, c_void_p)
_node = function("prediction_node", c_void_p, c_void_p, c_size_t)
_op = function("prediction_op", c_void_p, c_void_p, c_size_t)
_block = function("prediction_block", c_void_p, c_void_p, c_size_t)


def plan_options(
    backends: Sequence[str] = (),
    *,
    parallel: bool = False,
    profiling: bool = False,
    host: str | None = None,
    guess: bool = False,
    capacities: Mapping[str, int] | None = None,
    groups: Sequence[Group] = (),
) -> Any:
    """An exectime_plan_options."""
    given = _native.texts(backends)
    limits = [
        _Capacity(encode(backend), convert(c_uint64, size))
        for backend, size in (capacities or {}).items()
    ]
    tied = [
        _Group(
            array(c_size_t, nodes),
            len(nodes),
            convert(c_uint64, state),
            backend and encode(backend),
        )
        for nodes, state, backend in groups
    ]
    return _plan_options(
        backends=given,
        backend_count=len(given),
        executor=parallel,
        profiling=profiling,
        host=host,
        guess=guess,
        capacities=array(_Capacity, limits),
        capacity_count=len(limits),
        groups=array(_Group, tied),
        group_count=len(tied),
    )


def write_plan(
    store: Store, graph: Graph, options: Any, *, json: bool, colour: bool
) -> tuple[str, int]:
    """What `exectime plan` prints, and how many ops have an unknown cost."""
    unknown_ops = c_size_t()
    request = (store.native, graph.native, byref(options), json, colour)
    text = _native.written(lambda stream: _write_plan(*request, stream, byref(unknown_ops)))
    return text, unknown_ops.value


def place(store: Store, graph: Graph, options: Any) -> list[int | None]:
    """For each node, its backend's place among the options'; None if it reads only weights."""
    made = _plan(store.native, graph.native, byref(options))
    steps = map(_native.LAYOUTS["exectime_step"].from_address, numbered(_node_step, made))
    return [None if _KINDS[step.kind] == "constant" else step.backend for step in steps]


def plan(
    store: Store,
    graph: Graph,
    backends: Sequence[str] = (),
    *,
    parallel: bool = False,
    profiling: bool = False,
    host: str | None = None,
    guess: bool = False,
    capacities: Mapping[str, int] | None = None,
    groups: Sequence[Group] = (),
) -> Plan:
    """Where and when each node should run, as `exectime plan` says."""
    options = plan_options(
        backends,
        parallel=parallel,
        profiling=profiling,
        host=host,
        guess=guess,
        capacities=capacities,
        groups=groups,
    )
    made = _plan(store.native, graph.native, byref(options))
    names = list(map(_native.decode, numbered(_plan_backend, made)))
    nodes, values = graph.nodes(), graph.values()

    def read(address: int) -> Step:
        step = _native.LAYOUTS["exectime_step"].from_address(address)
        op = None if _KINDS[step.kind] == "transfer" else nodes[step.node].op
        return Step(
            kind=_KINDS[step.kind],
            name=op.label if op else values[step.value]["name"],
            op=op.name if op else None,
            backend=names[step.backend],
            source=names[getattr(step, "from")],
            start_ns=step.start_ns,
            end_ns=step.end_ns,
            basis=read_estimate(step.estimate)["basis"],
        )

    steps = list(map(read, numbered(_plan_step, made)))
    used = {name: _plan_bytes(made, number) for number, name in enumerate(names)}
    return Plan(_read_plan_summary(_plan_summary(made)), steps, used)


def _find_workload(store: Store, fingerprint: str) -> str | None:
    """One in which that model ran at that size, and at no other."""
    sizes: dict[str, set[str]] = {}
    for row in metrics(store) if fingerprint else ():
        if row["name"] == SIZE_METRIC:
            sizes.setdefault(row["workload"], set()).add(row["detail"])
    return next((name for name, seen in sizes.items() if seen == {fingerprint}), None)


def predict(
    store: Store, graph: Graph, backend: str | None = None, *, guess: bool = True, depth: int = 0
) -> Prediction:
    """How long one run of the graph will take, as `exectime predict` says."""
    seen = _find_workload(store, graph.fingerprint)
    options = _prediction_options(
        backend=backend, no_guesses=not guess, depth=depth, seen_workload=seen
    )
    made = _predict(store.native, graph.native, byref(options))
    return Prediction(
        _read_summary(_summary(made)),
        list(map(_read_part, numbered(_op, made))),
        list(map(_read_part, numbered(_block, made))),
        list(map(_read_node, numbered(_node, made))),
        made,
    )
