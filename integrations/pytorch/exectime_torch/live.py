"""Timing runs with the compiled callback and, on an NVIDIA GPU, CUPTI."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Iterable
from ctypes import byref, c_bool, c_char_p, c_int, c_int64, c_size_t, c_uint, c_void_p, py_object
from typing import Any

import torch
from exectime import _native
from exectime.device import Device, with_settings
from exectime.store import Store

from . import inductor
from .compiling import callback_library
from .model import tensors_of
from .modules import Call, Native, natively_watched
from .timer import Ending, Setup, Unavailable

# As in run.hpp.
_OTHER_DEVICE, _UNSEEN_GPU, _LOST_RECORDS, _TOO_LONG, _EARLIER_GRAPH, _UNFINISHED = (
    1 << bit for bit in range(6)
)
_LOSSES = {
    _LOST_RECORDS: "some runs gave only their latency, since CUPTI lost records of them",
    _TOO_LONG: "some runs gave only their latency, since they had millions of ops",
    _UNFINISHED: "some runs were left out, since the GPU had not finished them in time",
}

_address_in = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_open_timers: set[int] = set()
_listening_timers: set[int] = set()
os.register_at_fork(after_in_child=_listening_timers.clear)


class _Callback:
    """The functions of callback.cc."""

    def __init__(self) -> None:
        try:
            library = ctypes.CDLL(str(callback_library()))
        except OSError as error:
            raise Unavailable(f"the callback does not load ({error})") from error

        def function(name: str, *kinds: Any, with_gil: bool = True) -> Any:
            prototype: Any = ctypes.PYFUNCTYPE if with_gil else ctypes.CFUNCTYPE
            return prototype(*kinds)((f"exectime_torch_{name}", library))

        unlocked = functools.partial(function, with_gil=False)
        text, held = c_char_p, c_void_p
        self.new_session = function("session_new", py_object, text, text, c_int64, c_bool, c_int64)
        self.add_layer = function("add_layer", None, held, c_void_p, text, text, text)
        self.use_gpus = function("use_gpus", None, held, c_void_p, c_void_p, c_size_t, c_bool)
        self.new_run = function("run_new", py_object, held)
        self.begin = unlocked("run_begin", c_int, held, c_bool, c_bool, c_int, c_void_p)
        self.end = unlocked("run_end", c_uint, held, text, c_bool, c_int64, c_int64)
        self.collect = unlocked("collect", c_void_p, held, c_void_p, c_bool, c_void_p)
        self.close = unlocked("close", None, held)
        self.count_host_memory = function("count_host_memory", None, c_bool)
        self.listener = function("listener", c_void_p)()
        descriptor, marker = function("make_detours", py_object, *[py_object] * 3)(
            natively_watched, torch._C._dynamo.eval_frame.set_eval_frame, torch.nn.Module
        )
        self.detours = Native(descriptor, function("detour_slot", None, py_object, c_bool))
        vars(torch)[inductor.MARKER] = marker
        inductor.after_compiling.append(function("always_follow_layers", None))
        if inductor.compilations:
            inductor.after_compiling[-1]()


_callback = functools.cache(_Callback)


@functools.cache
def _cuda() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(str(_native.LIBRARY_FOLDER / "libexectime-cuda.so.2"))
    except OSError as error:
        raise Unavailable("this exectime was built without CUDA: install its wheel") from error
    library.exectime_cuda_listen.restype = c_void_p
    library.exectime_cuda_listen.argtypes = [c_void_p]
    return library


def _current_stream(device: int) -> int:
    """The public way takes several microseconds."""
    fast = getattr(torch._C, "_cuda_getCurrentRawStream", None)
    return int(fast(device) if fast else torch.cuda.current_stream(device).cuda_stream)


class _Run:
    __slots__ = ("timer", "capsule", "address", "is_timed")

    def __init__(self, timer: Live) -> None:
        self.timer = timer
        self.capsule = timer.functions.new_run(timer.address)
        self.address = _address_in(self.capsule, None)
        self.is_timed = False

    def end(self, ending: Ending | None) -> None:
        workload, *rest = ending or (None, False, 0, 0)
        name = None if workload is None else workload.encode(errors="replace")
        self.timer.seen |= self.timer.functions.end(self.address, name, *rest)


class Live:
    """Making it, and beginning a run, raise Unavailable."""

    def __init__(self, setup: Setup) -> None:
        self.functions = _callback()
        self.detours: Native | None = self.functions.detours
        self._setup = setup
        self._model = setup.layers[0].module
        self._sessions: list[object] = []  # a call that a fork interrupted still uses its parent's
        self._first_weights = list(tensors_of(self._model))[:1]  # which shows a move to a GPU
        self.start_afresh()
        self._find_gpu((), has_looked=False)
        _open_timers.add(id(self))
        self.functions.count_host_memory(not self._is_on_gpu or len(_open_timers) > 1)

    def start_afresh(self) -> None:
        setup = self._setup
        dense = (t for t in tensors_of(self._model) if t.layout == torch.strided and t.is_cpu)
        weight_bytes = sum(tensor.numel() * tensor.element_size() for tensor in dense)
        session = self.functions.new_session(
            setup.identity.encode(),
            _native.encode(str(setup.host)),
            weight_bytes,
            setup.ops,
            setup.sample_every or 0,
        )
        address = _address_in(session, None)
        for *names, module in setup.layers:
            self.functions.add_layer(address, id(module), *(name.encode() for name in names))
        self._sessions.append(session)
        self.address, self._gpu, self.seen, self._troubles = address, -1, 0, c_uint()
        self._has_cuda = self._is_on_gpu = False

    def _find_gpu(self, inputs: Iterable[object], has_looked: bool) -> None:
        """All the weights are looked at only when CUDA has started since the last time."""
        has_cuda = torch.cuda.is_initialized()
        devices = {
            value.device
            for value in (*inputs, *self._first_weights)
            if isinstance(value, torch.Tensor)
        }
        if not has_looked or has_cuda != self._has_cuda or self.seen & _UNSEEN_GPU:
            devices |= {tensor.device for tensor in tensors_of(self._model)}
        self._has_cuda = has_cuda
        others = {device.type for device in devices} - {"cpu", "meta", "cuda"}
        gpus = [device.index for device in devices if device.type == "cuda"]
        is_sure = bool(gpus or self.seen & _UNSEEN_GPU)
        # With nothing to go by, as with a bare step, a program that has started CUDA uses it.
        uses_gpu = has_cuda and (is_sure or not devices)
        if uses_gpu and not torch.version.cuda:  # ROCm goes by CUDA's name.
            others.add("cuda")
        if self.seen & _OTHER_DEVICE and not others:
            others.add(torch._C._get_accelerator().type if torch.__version__ >= (2, 6) else "other")
        if others:
            raise Unavailable("it can time only the CPU and NVIDIA's GPUs itself", others)
        if not uses_gpu:
            self._gpu = -1
        elif self._gpu < 0 and not torch.cuda.is_current_stream_capturing():
            self._use_gpu(min(gpus) if gpus else torch.cuda.current_device())
        self._is_on_gpu = is_sure and self._gpu >= 0

    def _use_gpu(self, ordinal: int) -> None:
        try:
            _native.check(_cuda().exectime_cuda_listen(self.functions.listener))
        except _native.Error as error:
            raise Unavailable(str(error), ["cuda"]) from error
        _listening_timers.add(id(self))
        count = torch.cuda.device_count()
        gpus = [torch.cuda.get_device_name(i) for i in range(count)]
        if settings := self._setup.settings:
            gpus = [with_settings(gpu, settings) for gpu in gpus]
        names = _native.texts([str(Device("cuda", gpu)) for gpu in gpus])
        # Other allocators ask CUDA how much is in use, which must not be done during a launch.
        polls_memory = torch.cuda.get_allocator_backend() == "native"
        self.functions.use_gpus(self.address, _cuda()._handle, names, count, polls_memory)
        self._gpu = ordinal

    def prepare(self, inputs: Iterable[object]) -> None:
        if not self._is_on_gpu or self.seen & _OTHER_DEVICE:
            self._find_gpu(inputs, has_looked=True)

    def begin(self, is_timed: bool, is_step: bool) -> _Run | None:
        run, gpu = _Run(self), self._gpu
        # Recording would take CUPTI's buffers from torch.profiler.
        is_timed = is_timed and (gpu < 0 or not torch.autograd._profiler_enabled())
        stream = _current_stream(gpu) if gpu >= 0 else None
        answer = self.functions.begin(run.address, is_timed, is_step, gpu, stream)
        run.is_timed = answer > 0
        return run if answer >= 0 else None

    def call(self, call: Call, run: Any) -> Any:
        return call(self.address, run.address if run and run.is_timed and run.timer is self else 0)

    def collect(self, store: Store, holds_nothing_back: bool) -> bool:
        troubles = byref(self._troubles)
        _native.check(
            self.functions.collect(self.address, store.native, holds_nothing_back, troubles)
        )
        return not self._troubles.value & _UNFINISHED

    def notes(self) -> list[str]:
        if not self._troubles.value & _EARLIER_GRAPH:
            return []
        return [
            "A CUDA graph was captured before profiling began, so its kernels are listed by name. "
            "To see its layers, capture it inside the profile's block."
        ]

    def losses(self) -> list[str]:
        return [text for bit, text in _LOSSES.items() if self._troubles.value & bit]

    def close(self) -> None:
        self.functions.close(self.address)
        _open_timers.discard(id(self))
        if not _open_timers:
            self.functions.count_host_memory(False)
        if id(self) in _listening_timers:
            _listening_timers.discard(id(self))
            if not _listening_timers:
                _native.check(_cuda().exectime_cuda_listen(None))
