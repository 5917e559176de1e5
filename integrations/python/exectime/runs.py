"""Adding runs that you timed yourself, many at once: exectime/samples.h."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Sequence
from ctypes import byref, c_bool, c_char_p, c_int64, c_size_t, c_uint64, c_void_p
from typing import NamedTuple, TypedDict

from . import _native
from ._native import Count, Ns, Resource, Text, array, element, encode, fallible, function
from .device import Device
from .op import Op, write_op

MAX_NAME_BYTES = 1024


class RunTime(NamedTuple):
    """One run's latency, and what the machine did to it."""

    ns: int
    waited_ns: int = 0
    reference_ns: int = 0
    gauged: bool = False
    parallel: bool = False


class Sample(NamedTuple):
    """`count` calls of an op, or copies to the backend `to`, that each took `ns`."""

    backend: str | Device
    op: Op
    ns: int
    nested_ns: int = 0
    host_ns: int = 0
    count: int = 1  # type: ignore[assignment]
    to: str | Device | None = None
    wrapper: bool = False


class Metric(NamedTuple):
    name: str
    value: int
    label: str = ""
    op: str = ""
    detail: str = ""
    count: int = 1  # type: ignore[assignment]


class MetricSummary(TypedDict):
    workload: Text
    devices: Text
    name: Text
    label: Text
    op: Text
    detail: Text
    count: Count
    total: Ns
    min: Ns
    median: Ns
    max: Ns


_RunTime = element(
    "exectime_run_time",
    ns=c_int64,
    waited_ns=c_int64,
    reference_ns=c_int64,
    gauged=c_bool,
    parallel=c_bool,
)
_Sample = element(
    "exectime_sample",
    backend=c_char_p,
    to=c_char_p,
    op=c_void_p,
    ns=c_int64,
    nested_ns=c_int64,
    host_ns=c_int64,
    count=c_uint64,
    wrapper=c_bool,
)
_Metric = element(
    "exectime_metric",
    name=c_char_p,
    label=c_char_p,
    op=c_char_p,
    detail=c_char_p,
    value=c_int64,
    count=c_uint64,
)
_runs = _native.struct(
    "exectime_runs",
    workload=c_char_p,
    model=c_char_p,
    backends=_native.Texts,
    backend_count=c_size_t,
    times=ctypes.POINTER(_RunTime),
    time_count=c_size_t,
    slowed=c_bool,
    means=c_bool,
    timed_runs=c_uint64,
    skipped_runs=c_uint64,
    samples=ctypes.POINTER(_Sample),
    sample_count=c_size_t,
    metrics=ctypes.POINTER(_Metric),
    metric_count=c_size_t,
)
_read_summary = _native.reader("exectime_metric_summary", MetricSummary)
_add_runs = fallible("store_add_runs", c_void_p, c_void_p)
_workload_name = fallible("store_workload_name", c_void_p, c_char_p, c_char_p, c_void_p)
_merge = fallible("store_merge", c_void_p, c_void_p)
_visit_metrics = fallible("store_visit_metrics", c_void_p, c_void_p, c_void_p)
_new_gauge = _native.constructor("gauge_new", "gauge_free", c_bool)
_begin = function("gauge_begin", None, c_void_p)
_end = function("gauge_end", None, c_void_p, c_void_p)


class Gauge(Resource):
    """Times one run at a time with its conditions. A sparing one costs at most 0.5%."""

    def __init__(self, sparing: bool = False) -> None:
        self._pointer = _new_gauge(sparing)

    def begin(self) -> None:
        _begin(self.native)

    def end(self) -> RunTime:
        time = _RunTime()
        _end(self.native, byref(time))
        return RunTime(time.ns, time.waited_ns, time.reference_ns, time.gauged, time.parallel)


def add_runs(
    store: Resource,
    workload: str | None,
    backends: Iterable[str | Device],
    *,
    model: str | None = None,
    times: Sequence[RunTime] = (),
    samples: Sequence[Sample] = (),
    metrics: Sequence[Metric] = (),
    timed_runs: int = 0,
    skipped_runs: int = 0,
    slowed: bool = False,
    means: bool = False,
) -> None:
    """With no backends, the samples become entries and nothing else."""
    names = _native.texts([str(backend) for backend in backends])
    # By identity, since hashing an op costs more than adding its sample.
    ops = {key: write_op(op) for key, op in {id(s.op): s.op for s in samples}.items()}
    addresses = {key: ctypes.cast(op, c_void_p).value for key, op in ops.items()}
    places = {place: encode(str(place)) for s in samples for place in (s.backend, s.to) if place}
    native_samples = [
        _Sample(
            places.get(s.backend),
            places.get(s.to or ""),
            addresses[id(s.op)],
            s.ns,
            s.nested_ns,
            s.host_ns,
            s.count,
            s.wrapper,
        )
        for s in samples
        if s.count
    ]
    native_metrics = [
        _Metric(*map(encode, (m.name, m.label, m.op, m.detail)), m.value, m.count)
        for m in metrics
        if m.count
    ]
    runs = _runs(
        workload=workload,
        model=model,
        backends=names,
        backend_count=len(names),
        times=array(_RunTime, [_RunTime(*time) for time in times]),
        time_count=len(times),
        slowed=slowed,
        means=means,
        timed_runs=timed_runs,
        skipped_runs=skipped_runs,
        samples=array(_Sample, native_samples),
        sample_count=len(native_samples),
        metrics=array(_Metric, native_metrics),
        metric_count=len(native_metrics),
    )
    _add_runs(store.native, byref(runs))


def workload_name(store: Resource, workload: str | None, model: str | None) -> str:
    """The name under which the store keeps this model's runs."""
    name = ctypes.create_string_buffer(MAX_NAME_BYTES + 1)
    _workload_name(store.native, workload, model, name)
    return _native.decode(name.value)


def merge(into: Resource, other: Resource) -> None:
    _merge(into.native, other.native)


def metrics(store: Resource) -> list[MetricSummary]:
    found: list[MetricSummary] = []
    with _native.Callbacks() as callbacks:
        visit = callbacks.wrap(lambda row: found.append(_read_summary(row)), c_void_p, stops=True)
        _visit_metrics(store.native, visit, None)
    return found
