"""The measuring loop: exectime/measure.h."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import POINTER, byref, c_bool, c_int64, c_size_t, c_uint64, c_void_p
from typing import TypedDict

from . import _native
from ._native import LAYOUTS, Callbacks, constructor, struct
from .profiler import Backend


class Measurement(TypedDict):
    """The statistics are over the repeats, and are of one call."""

    repeats_ns: list[int]
    capped: bool
    calls: int
    mean_ns: int
    median_ns: int
    min_ns: int
    max_ns: int
    stddev_ns: int


class _Repeat(ctypes.Structure):
    _fields_ = (("ns", c_int64), ("total_ns", c_int64), ("calls", c_uint64))


LAYOUTS["exectime_repeat"] = _Repeat
struct(
    "exectime_measurement",
    repeats=POINTER(_Repeat),
    repeat_count=c_size_t,
    capped=c_bool,
    calls=c_uint64,
    mean_ns=c_int64,
    median_ns=c_int64,
    min_ns=c_int64,
    max_ns=c_int64,
    stddev_ns=c_int64,
)
_options = struct(
    "exectime_measure_options",
    off=c_bool,
    include_copies=c_bool,
    warmup=c_uint64,
    number=c_uint64,
    repeat=c_uint64,
    min_repeat_ns=c_int64,
    cooldown_ns=c_int64,
    before_repeat=c_void_p,
    flush_bytes=c_size_t,
    wait_for_device=c_void_p,
    user=c_void_p,
    max_calls=c_uint64,
    max_ns=c_int64,
    max_zero_readings=c_uint64,
)
_measure = constructor("measure", "measurement_free", c_void_p, c_void_p, c_void_p, c_void_p)


def measure(
    work: Callable[[], object],
    *,
    warmup: int = 1,
    number: int = 10,
    repeat: int = 1,
    min_repeat_ns: int = 0,
    cooldown_ns: int = 0,
    flush_bytes: int = 0,
    before_repeat: Callable[[], object] | None = None,
    wait_for_device: Callable[[], object] | None = None,
    max_calls: int = 0,
    max_ns: int = 0,
) -> Measurement:
    """Times `repeat` rounds of `number` calls each, on the host's clock. An exception ends it."""
    with Callbacks() as callbacks:
        options = _options(
            warmup=_native.warmup_count(warmup),
            number=number,
            repeat=repeat,
            min_repeat_ns=min_repeat_ns,
            cooldown_ns=cooldown_ns,
            before_repeat=callbacks.wrap(before_repeat, stops=True),
            flush_bytes=flush_bytes,
            wait_for_device=callbacks.wrap(wait_for_device, stops=True),
            max_calls=max_calls,
            max_ns=max_ns,
        )
        made = _measure(Backend().native, callbacks.wrap(work, stops=True), None, byref(options))
    got = LAYOUTS["exectime_measurement"].from_address(made.value)
    return Measurement(
        repeats_ns=[one.ns for one in got.repeats[: got.repeat_count]],
        capped=got.capped,
        calls=got.calls,
        mean_ns=got.mean_ns,
        median_ns=got.median_ns,
        min_ns=got.min_ns,
        max_ns=got.max_ns,
        stddev_ns=got.stddev_ns,
    )
