"""Timing the runs and ops of your own code: exectime/backend.h, observer.h and profiler.h."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from ctypes import addressof, byref, c_bool, c_char_p, c_int64, c_size_t, c_uint64, c_void_p
from typing import TypedDict

from . import _native
from ._native import Count, constructor, fallible, function, struct
from .op import Op, write_op
from .saver import Saver
from .store import Store, yielding_to


class Counts(TypedDict):
    recorded: Count
    pending: Count
    dropped: Count
    untrusted: Count
    folded_shapes: Count
    folded_labels: Count
    open_runs: Count


_cpu_backend = constructor("cpu_backend_new", "backend_free", c_char_p)
_with_settings = constructor(
    "backend_with_settings", "backend_free", c_void_p, _native.Texts, c_size_t
)
_backend_id = function("backend_id", c_char_p, c_void_p)
_backend_device = function("backend_device", c_char_p, c_void_p)

_read_counts = _native.reader("exectime_profiler_counts", Counts)
_options = struct(
    "exectime_profiler_options",
    warmup_runs=c_uint64,
    sample_every=c_uint64,
    max_pending=c_uint64,
    without_latency=c_bool,
    workload=c_char_p,
    max_shapes=c_size_t,
    model=c_char_p,
)
_new = constructor("profiler_new", "profiler_free", c_void_p, c_void_p)
_observer = function("profiler_observer", c_void_p, c_void_p)
_flush = fallible("profiler_flush", c_void_p, c_int64)
_get_counts = fallible("profiler_get_counts", c_void_p, c_void_p)
_run_begin = function("observer_run_begin", None, c_void_p, c_void_p)
_run_end = function("observer_run_end", None, c_void_p)
_run_cancel = function("observer_run_cancel", None, c_void_p)
_op_begin = function(
    "observer_op_begin_unprepared", c_void_p, c_void_p, c_void_p, c_void_p, c_void_p
)
_op_end = function("observer_op_end", None, c_void_p, c_void_p)
_op_cancel = function("observer_op_cancel", None, c_void_p, c_void_p)


class Backend(_native.Resource):
    """This machine's processor, timed by the steady clock. Times under different settings, such as
    {"threads": 4}, never mix."""

    def __init__(self, id: str = "cpu", settings: Mapping[str, object] | None = None) -> None:
        given = _native.pairs(settings)
        plain = _cpu_backend(id)
        self._pointer = _with_settings(plain, given, len(given))
        self.id = _native.decode(_backend_id(self.native))
        self.device = _native.decode(_backend_device(self.native))


class Run:
    """One inference, from `Profiler.run`. Its ops may be on several threads."""

    def __init__(self, backend: Backend) -> None:
        self._run = c_void_p()
        self._backend = backend

    def op(
        self, op: Op | str, backend: Backend | None = None
    ) -> contextlib.AbstractContextManager[None]:
        """A block that times one op. One inside another is its child. An exception drops it."""
        return _TimedOp(self._run, backend or self._backend, Op(op) if isinstance(op, str) else op)


class _TimedOp:
    """A class, since a generator would add a microsecond to the op's time."""

    def __init__(self, run: c_void_p, backend: Backend, op: Op) -> None:
        self._run = run
        self._token = c_void_p()
        self._arguments = (run, backend.native, write_op(op), byref(self._token))

    def __enter__(self) -> None:
        if status := _op_begin(*self._arguments):
            _native.check(status)

    def __exit__(self, raised: object, *_: object) -> None:
        (_op_cancel if raised else _op_end)(self._run, self._token)


class Profiler(_native.Resource):
    """Adds the times of ops to a store, as entries and as the runs and layers of a workload.

    It leaves out the first `warmup_runs`, and times one run in `sample_every`. A store that has a
    file is saved in the background.
    """

    def __init__(
        self,
        store: Store,
        workload: str | None = None,
        backend: Backend | None = None,
        *,
        warmup_runs: int = 0,
        sample_every: int = 1,
    ) -> None:
        options = _options(warmup_runs=warmup_runs, sample_every=sample_every, workload=workload)
        self._pointer = _new(store.native, byref(options), needs=store.native)
        self._backend = backend or Backend()
        self._saver = Saver(store) if store._saves else None

    def __exit__(self, raised: object = None, *_: object) -> None:
        with yielding_to(raised), contextlib.closing(self):
            if not raised:
                self.flush()

    def close(self) -> None:
        """Saves the store, if that has a file."""
        super().close()
        saver, self._saver = self._saver, None
        if saver:
            saver.save()

    @contextlib.contextmanager
    def run(self) -> Iterator[Run]:
        """A block around one inference. An exception drops it, with its ops."""
        profiler, saver = self.native, self._saver
        run = Run(self._backend)
        _run_begin(_observer(profiler), byref(run._run))
        end = _run_cancel
        try:
            yield run
            end = _run_end
        finally:
            ended, run._run.value = run._run.value, None
            end(ended)
            if saver:
                saver.touch()

    def flush(self, timeout_ns: int = 60 * 10**9) -> None:
        """Puts the runs that have ended in the store, and raises if samples were lost."""
        _flush(self.native, timeout_ns)

    def counts(self) -> Counts:
        counts = _native.empty("exectime_profiler_counts")
        _get_counts(self.native, byref(counts))
        return _read_counts(addressof(counts))
