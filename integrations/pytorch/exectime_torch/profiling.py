"""Which runs are timed, and by what."""

from __future__ import annotations

import atexit
import contextlib
import itertools
import os
import threading
import time
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from exectime import _native
from exectime.store import Row, Store

from .compiling import Unavailable
from .latency import never_free
from .live import Live
from .modules import Call, find_layers, this_thread, watch
from .traces import Traces

# An attached CUPTI slows untimed launches by about a fifth, and attaching again takes some tens of
# milliseconds, so it pays to let go for a pause of this length.
_PAUSE_TO_DETACH_S = 0.25
_SAVE_EVERY_S = 60

_open_profiles: set[Profile] = set()


class _Thread(threading.local):
    in_run = False


class Profile:
    """What `profile` returns. `store` stays open after the block, and `print` shows the layers."""

    def __init__(
        self,
        model: torch.nn.Module,
        store: Store | _native.StrPath | None,
        *,
        sample_every: int,
        warmup_runs: int,
        workload: str | None,
        settings: Mapping[str, object] | None,
    ) -> None:
        if not isinstance(model, torch.nn.Module):
            raise TypeError(f"the model must be a torch.nn.Module, not {type(model).__name__}")
        if sample_every < 1 or warmup_runs < 0:
            raise ValueError("sample_every must be at least 1, and warmup_runs at least 0")
        self.store = store if isinstance(store, Store) else Store(store)
        self._saves = store is not None and not isinstance(store, Store)
        self._model = model
        self._workload = workload
        self._settings = settings
        self._every = sample_every
        self._warmup_runs = warmup_runs
        self._thread = _Thread()
        self._lock = threading.RLock()  # for the timer, and the count of timed runs that are open
        self._open_runs = 0
        self._is_open = False

    def __enter__(self) -> Profile:
        if self._is_open or self._open_runs:
            raise RuntimeError("this profile is in use")
        self._process = os.getpid()
        self._runs = itertools.count(-self._warmup_runs)
        self._uses_gpu = self._attached = self._has_timed = False
        self._pause_s = float("inf")  # from the end of one sample's use of CUPTI to the next
        self._paused_at: float | None = None
        self._saved_at = time.monotonic()
        self._layers = find_layers(self._model)
        self._watching = contextlib.ExitStack()
        try:
            self._use(Live)
        except Unavailable as cause:
            self._fall_back(cause)
        self._is_open = True
        _open_profiles.add(self)
        atexit.register(self.__exit__, SystemExit)
        return self

    def __exit__(self, raised: object = None, *_: object) -> None:
        if not self._is_open:
            return
        self._watching.close()
        atexit.unregister(self.__exit__)
        _open_profiles.discard(self)
        self._is_open = False
        if os.getpid() != self._process:
            # Its runs are the parent's, and may be open.
            never_free(self._timer)
            return
        try:
            self.save()
        except _native.Error as error:
            if raised is None:
                raise
            warnings.warn(f"exectime: {error}", stacklevel=2)
        finally:
            with self._lock:
                if not self._open_runs:
                    self._timer.close()
        if raised is None and not self._has_timed:
            warnings.warn(
                "exectime: no run was timed: call the module that was given to profile, and not "
                "its forward or a compiled copy, more than warmup_runs times and outside any other "
                "profiler, or use step()",
                stacklevel=2,
            )

    def _use(self, kind: type[Live | Traces]) -> None:
        paths = {module_id: path for module_id, (path, _) in self._layers.items()}
        self._timer = kind(self.store, self._workload, self._settings, paths)
        self._watching.close()
        self._watching = watch(self._model, self._around_call, self._timer.detour)

    def _fall_back(self, cause: Unavailable) -> None:
        warnings.warn(
            f"exectime: falling back on importing torch.profiler's traces, which makes each timed "
            f"run much slower, because {cause}",
            stacklevel=3,
        )
        self._use(Traces)

    def _around_call(self, call: Call, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        thread = self._thread
        if thread.in_run:
            return call(*arguments, **keywords)
        number = next(self._runs)
        if self._attached or self._needs_gpu(number):
            with self._run(number, (*arguments, *keywords.values())):
                return call(*arguments, **keywords)
        # Far from any sample, where a context manager would be most of the cost.
        thread.in_run = True
        try:
            return call(*arguments, **keywords)
        finally:
            thread.in_run = False

    def step(self) -> contextlib.AbstractContextManager[None]:
        """A block that is one run, whatever it calls: a step of training, or a graph's replay."""
        if self._thread.in_run or not self._is_open:
            return contextlib.nullcontext()
        return self._run(None, ())

    @contextlib.contextmanager
    def _run(self, number: int | None, inputs: tuple[Any, ...]) -> Iterator[None]:
        thread = self._thread
        timer = self._begin_run(next(self._runs) if number is None else number, inputs)
        thread.in_run = True
        succeeded = False
        try:
            yield
            succeeded = True
        finally:
            thread.in_run = False
            if timer and os.getpid() == self._process:
                self._end_run(timer, succeeded)

    def _needs_gpu(self, number: int) -> bool:
        """A timed run does, and the one before it, which bears the cost of CUPTI's start."""
        return number >= -1 and (number + 1) % self._every < 2

    def _begin_run(self, number: int, inputs: tuple[Any, ...]) -> Live | Traces | None:
        """Returns the timer, if this run is timed."""
        is_timed = number >= 0 and number % self._every == 0
        needs_gpu = self._needs_gpu(number)
        if not (needs_gpu or self._attached) or os.getpid() != self._process:
            return None
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            return None
        with self._lock:
            if not self._is_open:
                return None
            if needs_gpu:
                self._attach_gpu(inputs)
            else:
                self._detach_gpu_if_it_pays()
            if not (is_timed and self._timer.begin()):
                return None
            self._open_runs += 1
            self._has_timed = True
            this_thread.labeller = self._timer
            return self._timer

    def _end_run(self, timer: Live | Traces, succeeded: bool) -> None:
        this_thread.labeller = None
        timer.end(succeeded)
        with self._lock:
            self._open_runs -= 1
            if not self._is_open and not self._open_runs:
                timer.close()
            elif self._saves and time.monotonic() > self._saved_at + _SAVE_EVERY_S:
                self._saved_at = time.monotonic()
                # What is not saved now is kept, and the last save reports the error.
                with contextlib.suppress(_native.Error):
                    self.store.save()

    def _attach_gpu(self, inputs: tuple[Any, ...]) -> None:
        if not self._uses_gpu and torch.cuda.is_initialized() and torch.version.cuda:
            values = itertools.chain(inputs, self._model.parameters(), self._model.buffers())
            places = {value.is_cuda for value in values if isinstance(value, torch.Tensor)}
            self._uses_gpu = places != {False}
        if not self._uses_gpu:
            return
        if self._paused_at:
            self._pause_s, self._paused_at = time.monotonic() - self._paused_at, None
        try:
            self._timer.attach_gpu()
        except Unavailable as cause:
            self._timer.flush()
            self._fall_back(cause)
            self._timer.attach_gpu()
        self._attached = True

    def _detach_gpu_if_it_pays(self) -> None:
        if self._open_runs:
            return
        self._attached = False
        if self._pause_s > _PAUSE_TO_DETACH_S and len(_open_profiles) == 1:
            self._timer.detach_gpu()
        self._paused_at = time.monotonic()

    def save(self) -> None:
        """Waits for the runs that have ended, and adds them to the store and its file."""
        with self._lock:
            self._timer.flush()
            if self._saves:
                self.store.save()

    def _has_runs(self) -> bool:
        if self._is_open:
            self.save()
        return any(row["workload"] == (self._workload or "") for row in self.store.workloads())

    def layers(self, depth: int = 0) -> list[Row]:
        """The rows of `exectime-dump --by layer`, slowest first."""
        return self.store.layers(self._workload or "", depth) if self._has_runs() else []

    def __str__(self) -> str:
        if not self._has_runs():
            return "No run has been timed."
        return self.store.dump("layer", workload=self._workload or "", top=20)
