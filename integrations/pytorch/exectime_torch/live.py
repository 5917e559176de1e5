"""Timing runs with the RecordFunction callback and, on a GPU, the CUDA backend."""

from __future__ import annotations

import ctypes
import functools
import threading
import warnings
from collections.abc import Callable, Mapping
from ctypes import POINTER, byref, c_bool, c_int, c_void_p
from typing import Any

import torch
from exectime import _native
from exectime.profiler import Backend, _flush, _new, _observer, _options, _with_settings
from exectime.store import Store

from .compiling import Unavailable, callback_library

_FLUSH_PATIENCE_NS = 30 * 10**9
# A GPU's queue holds a thousand launches, each inside several ops, for each stream and thread.
_MAX_PENDING = 1 << 17
_MAX_LABEL_BYTES = 1024

_free_backend = _native.function("backend_free", None, c_void_p)


class _Setup(ctypes.Structure):
    """As in callback.cc."""

    _fields_ = (
        ("observer", c_void_p),
        ("cpu", c_void_p),
        ("gpus", POINTER(c_void_p)),
        ("gpu_count", c_int),
        ("usual_gpu", c_int),
        ("launch_count", c_void_p),
    )


class _Thread(threading.local):
    """The callback's own variable, since setting it costs a tenth of a call through ctypes."""

    def __init__(self, find_label: Callable[[], int]) -> None:
        self.label = c_void_p.from_address(find_label())


@functools.cache
def _cuda() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(_native.LIBRARY_FOLDER / "libexectime-cuda.so.1"))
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
        self, store: Store, workload: str | None, settings: Mapping[str, object] | None
    ) -> None:
        path = str(callback_library())
        try:
            library = ctypes.CDLL(path)
        except OSError as error:
            raise Unavailable(f"the callback does not load ({error}): delete it") from error

        def function(name: str, *kinds: Any) -> Any:
            return ctypes.CFUNCTYPE(*kinds)((f"exectime_torch_{name}", library))

        self._begin = function("begin_run", c_bool, c_void_p, c_void_p)
        self._end = function("end_run", None, c_bool)
        self._wait = function("session_wait", None, c_void_p)
        self.thread = _Thread(function("label", c_void_p))
        self._settings = _native.pairs(settings)
        self._cpu = Backend(settings=settings)
        options = _options(workload=workload, max_pending=_MAX_PENDING)
        self._profiler: _native.Pointer | None = _new(
            store.native, byref(options), needs=store.native
        )
        session = _native.Pointer(function("session_free", None, c_void_p), self._profiler)
        session.value = function("session_new", c_void_p)()
        self._session: _native.Pointer | None = session
        self._setup = _Setup(_observer(self._profiler), self._cpu.handle)
        self._gpus: list[_native.Pointer] = []
        self._labels: list[Any] = []

    def make_label(self, path: str) -> int:
        whole_characters = path.encode(errors="replace")[:_MAX_LABEL_BYTES].decode(errors="ignore")
        self._labels.append(ctypes.create_string_buffer(whole_characters.encode()))
        return ctypes.addressof(self._labels[-1])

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
        return bool(self._begin(self._session, byref(self._setup)))

    def end(self, succeeded: bool) -> None:
        self._end(succeeded)

    def flush(self) -> None:
        self._wait(self._session)
        try:
            if self._profiler:
                _flush(self._profiler, _FLUSH_PATIENCE_NS)
        except _native.Error as error:
            warnings.warn(f"exectime: {error}", stacklevel=2)

    def close(self) -> None:
        """Once no run is open. Freeing the last GPU's backend detaches CUPTI."""
        self._profiler = self._session = None
        self._gpus = []
