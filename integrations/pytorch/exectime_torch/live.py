"""Timing runs with the RecordFunction callback and, on a GPU, the CUDA backend."""

from __future__ import annotations

import ctypes
import functools
import threading
import time
import warnings
from collections import deque
from collections.abc import Mapping
from ctypes import POINTER, byref, c_bool, c_char_p, c_int, c_uint64, c_void_p, py_object
from typing import Any

import torch
from exectime import _native
from exectime.profiler import (
    Backend,
    _backend_device,
    _flush,
    _new,
    _observer,
    _options,
    _with_settings,
)
from exectime.store import Store

from .compiling import Unavailable, callback_library
from .latency import Stopwatch

_FLUSH_PATIENCE_NS = 30 * 10**9
# A GPU's queue holds a thousand launches, each inside several ops, for each stream and thread.
_MAX_PENDING = 1 << 17
_MAX_LABEL_BYTES = 1024
# Adding a latency makes the store gather all samples, so it is not done for each run.
_MAX_HELD_LATENCIES = 128

_free_backend = _native.function("backend_free", None, c_void_p)


class _Setup(ctypes.Structure):
    """As in nodes.hpp."""

    _fields_ = (
        ("observer", c_void_p),
        ("cpu", c_void_p),
        ("gpus", POINTER(c_void_p)),
        ("gpu_count", c_int),
        ("usual_gpu", c_int),
        ("launch_count", c_void_p),
    )


class _Thread(threading.local):
    watch: Stopwatch


@functools.cache
def _cuda() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(_native.LIBRARY_FOLDER / "libexectime-cuda.so.2"))
    except OSError as error:
        raise Unavailable("this exectime was built without CUDA: install its wheel") from error
    library.exectime_cuda_backend_new.restype = library.exectime_cuda_attach.restype = c_void_p
    return library


def _check_cuda(status: int | None) -> None:
    try:
        _native.check(status)
    except _native.Error as error:
        raise Unavailable(str(error)) from error


class Live:
    """Making it, and beginning a run, raise Unavailable."""

    def __init__(
        self,
        store: Store,
        workload: str | None,
        settings: Mapping[str, object] | None,
        paths: Mapping[int, str],
    ) -> None:
        path = str(callback_library())
        try:
            library = ctypes.CDLL(path)
        except OSError as error:
            raise Unavailable(f"the callback does not load ({error}): delete it") from error

        def function(name: str, *kinds: Any) -> Any:
            return ctypes.CFUNCTYPE(*kinds)((f"exectime_torch_{name}", library))

        self._begin = function("begin_run", c_bool, c_void_p, c_void_p)
        self._end = function("end_run", c_uint64, c_bool)
        self._wait = function("session_wait", None, c_void_p)
        self.enter = function("enter_module", c_void_p, c_void_p)
        self.leave = function("leave_module", None, c_void_p)
        self.detour = ctypes.PYFUNCTYPE(py_object)(("exectime_torch_detour", library))()
        self._store = store
        self._workload = workload
        self._thread = _Thread()
        self._latencies: deque[tuple[Stopwatch, int]] = deque()  # with the devices' bits
        self._settings = _native.pairs(settings)
        self._cpu = Backend(settings=settings)
        options = _options(workload=workload, max_pending=_MAX_PENDING, without_latency=True)
        self._profiler: _native.Pointer | None = _new(
            store.native, byref(options), needs=store.native
        )
        session = _native.Pointer(function("session_free", None, c_void_p), self._profiler)
        session.value = function("session_new", c_void_p)()
        self._session: _native.Pointer | None = session
        self._setup = _Setup(_observer(self._profiler), self._cpu.handle)
        self._gpus: list[_native.Pointer] = []
        name_module = function("name_module", None, c_void_p, c_void_p, c_char_p)
        for module_id, path in paths.items():
            cut = path.encode(errors="replace")[:_MAX_LABEL_BYTES].decode(errors="ignore")
            name_module(session, module_id, cut.encode())

    def _open_gpu(self, ordinal: int) -> _native.Pointer:
        plain = _native.Pointer(_free_backend)
        _check_cuda(_cuda().exectime_cuda_backend_new(None, ordinal, byref(plain)))
        return _with_settings(plain, self._settings, len(self._settings))

    def attach_gpu(self) -> None:
        if not self._gpus:
            self._gpus = [self._open_gpu(i) for i in range(torch.cuda.device_count())]
            self._setup.gpus = (c_void_p * len(self._gpus))(*self._gpus)
            self._setup.usual_gpu = torch.cuda.current_device()
            self._setup.launch_count = ctypes.cast(_cuda().exectime_cuda_launch_count, c_void_p)
            self._setup.gpu_count = len(self._gpus)
        _check_cuda(_cuda().exectime_cuda_attach())

    def detach_gpu(self) -> None:
        self.flush()
        _cuda().exectime_cuda_detach()

    def begin(self) -> bool:
        if len(self._latencies) >= _MAX_HELD_LATENCIES:
            self._add_latencies()
        if not self._begin(self._session, byref(self._setup)):
            return False
        self._thread.watch = Stopwatch(bool(self._gpus))
        return True

    def end(self, succeeded: bool) -> None:
        watch = self._thread.watch
        watch.stop()
        devices = self._end(succeeded)
        if succeeded:
            self._latencies.append((watch, devices))

    def _add_latencies(self) -> None:
        names = [f"cpu@{self._cpu.device}"]
        names += [f"cuda@{_native.decode(_backend_device(gpu))}" for gpu in self._gpus]
        while self._latencies and (ns := self._latencies[0][0].read()) is not None:
            _, devices = self._latencies.popleft()
            used = [name for bit, name in enumerate(names) if devices >> bit & 1]
            self._store.add_run(self._workload, used or names[:1], ns)

    def flush(self) -> None:
        self._wait(self._session)
        try:
            if self._profiler:
                _flush(self._profiler, _FLUSH_PATIENCE_NS)
        except _native.Error as error:
            warnings.warn(f"exectime: {error}", stacklevel=2)
        self._add_latencies()
        # A run's last event comes a moment after its last kernel.
        if self._latencies:
            time.sleep(0.01)
            self._add_latencies()

    def close(self) -> None:
        """Once no run is open. Freeing the last GPU's backend detaches CUPTI."""
        self._add_latencies()
        self._profiler = self._session = None
        self._gpus = []
