"""The slow way: torch.profiler traces each timed run, and the trace is imported."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
import threading
import time
import warnings
import weakref
from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from exectime.device import Device
from exectime.profiler import Backend
from exectime.runs import Metric, RunTime, add_runs, merge
from exectime.store import Store, warn
from torch.profiler import record_function

from .model import tensors_of
from .modules import Call, Native
from .timer import Ending, Setup

_OUTSIDE = "(outside the model)"


class _Trace:
    """There is one torch.profiler to a process, and only the thread that started it can stop it."""

    current: _Trace | None = None
    lock = threading.Lock()

    def __init__(self, run: _Run) -> None:
        self.run = weakref.ref(run)
        self.thread = threading.current_thread()
        self.profiler = torch.profiler.profile(record_shapes=True)

    @classmethod
    def start(cls, run: _Run) -> _Trace | None:
        cls.stop_if_left()
        with cls.lock:
            if cls.current or torch.autograd._profiler_enabled():
                return None
            trace = cls.current = _Trace(run)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*clears events")
            trace.profiler.start()
        return trace

    @classmethod
    def stop_if_left(cls) -> None:
        """By Ctrl-C, or by a run that ended on another thread."""
        trace = cls.current
        if trace and trace.is_here() and not ((run := trace.run()) and run.trace):
            with contextlib.suppress(RuntimeError, AssertionError):
                trace.stop()

    def is_here(self) -> bool:
        return self is _Trace.current and self.thread is threading.current_thread()

    def stop(self) -> None:
        try:
            self.profiler.stop()
        finally:
            _Trace.current = None

    def export(self) -> bytes:
        with tempfile.TemporaryDirectory(prefix="exectime-") as folder:
            path = Path(folder, "run.json")
            self.profiler.export_chrome_trace(str(path))
            return path.read_bytes()


os.register_at_fork(after_in_child=lambda: setattr(_Trace, "lock", threading.Lock()))


class _Run:
    def __init__(self, timer: Traces, is_timed: bool) -> None:
        self.timer = timer
        self.trace: _Trace | None = None
        self.trace = _Trace.start(self) if is_timed else None
        self.is_timed = self.trace is not None
        self._process = os.getpid()
        self._label: str | None = None
        if self.trace:
            self._step = record_function("ProfilerStep#0").__enter__()
            self.leave(_OUTSIDE)
        self._began_ns = time.perf_counter_ns()

    def enter(self, module: torch.nn.Module) -> str | None:
        outer = self._label
        labels = self.timer.labels.get(id(module)) or [outer or _OUTSIDE]
        self.leave(next((label for label in labels if label.startswith(f"{outer}.")), labels[0]))
        return outer

    def leave(self, label: str | None) -> None:
        """Annotations follow each other and never nest, so that a layer is the path alone."""
        if not (self.trace and self.trace.is_here()):
            return
        before, self._label = self._label, None
        if before:
            self._annotation.__exit__(None, None, None)
        if label:
            self._annotation: Any = record_function(label).__enter__()
        self._label = label

    def end(self, ending: Ending | None) -> None:
        ns = time.perf_counter_ns() - self._began_ns
        if self._process != os.getpid():
            return
        self.leave(None)
        trace, self.trace = self.trace, None
        text = None
        try:
            if trace and trace.is_here():
                # Stopping waits for the device anyway, and this way the run includes its kernels.
                for kind in self.timer.accelerators:
                    getattr(getattr(torch, kind, None), "synchronize", lambda: None)()
                ns = time.perf_counter_ns() - self._began_ns
                self._step.__exit__(None, None, None)
                trace.stop()
                text = trace.export() if ending and not ending.is_left_out else None
        except (RuntimeError, FileNotFoundError, PermissionError) as error:
            warn(f"a run was left out: {error}")
        # Without a wait, the host's time says nothing of a device's.
        has_time = text or not (trace or self.timer.accelerators)
        if ending:
            self.timer.ended.append(
                (ending, text, ns if has_time and not ending.is_left_out else 0)
            )


class Traces:
    detours: Native | None = None

    def __init__(self, setup: Setup, accelerators: set[str]) -> None:
        self._setup = setup
        self._warnings: set[str] = set()
        self.labels: dict[int, list[str]] = {}
        for layer in setup.layers:
            self.labels.setdefault(id(layer.module), []).append(layer.label)
        self.accelerators = accelerators
        self.prepare(tensors_of(setup.layers[0].module))
        self.start_afresh()

    def start_afresh(self) -> None:
        self.ended: deque[tuple[Ending, bytes | None, int]] = deque()
        self._backends = {self._setup.host}  # of the latest trace

    def prepare(self, inputs: Iterable[object]) -> None:
        kinds = {value.device.type for value in inputs if isinstance(value, torch.Tensor)}
        self.accelerators = self.accelerators | kinds - {"cpu", "meta"}

    def begin(self, is_timed: bool, is_step: bool) -> _Run | None:
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            return None
        _Trace.stop_if_left()
        return _Run(self, is_timed)

    def call(self, call: Call, run: Any) -> Any:
        return call(run if run and run.is_timed and run.timer is self else None)

    def collect(self, store: Store, holds_nothing_back: bool) -> bool:
        while self.ended:
            ending, text, ns = self.ended.popleft()
            if text:
                merge(store, self._import(text, ending.workload))
            metrics = [Metric("items", ending.items)] if ending.items else []
            if ending.context and ns:
                name = "slowed_token" if text else "token"
                metrics.append(Metric(name, ns, detail=str(ending.context)))
            add_runs(
                store,
                ending.workload,
                self._backends,
                model=self._setup.identity,
                times=[RunTime(ns)] if ns else [],
                slowed=bool(text),
                metrics=metrics,
                skipped_runs=not ns,
            )
        return True

    def _import(self, text: bytes, workload: str) -> Store:
        """Into a store of its own, since an import saves, and remembers each file."""
        imported = Store()
        with tempfile.NamedTemporaryFile(prefix="exectime-", suffix=".json") as file:
            file.write(text)
            file.flush()
            imported.import_files(
                file.name,
                device=Backend().device,
                workload=workload,
                settings=self._setup.settings,
                model_identity=self._setup.identity,
                warmup_runs=0,
                without_latency=True,
                warn=self._warnings.add,
            )
        used = {Device(row["backend"], row["device"]) for row in imported.entries()}
        if self.accelerators and {device.id for device in used} <= {"cpu"}:
            # What the trace shows is only how long the ops took to launch.
            names = ", ".join(sorted(self.accelerators))
            self._warnings.add(
                f"runs gave only their latency: torch.profiler times nothing on {names}"
            )
            self._backends = {Device(kind, "") for kind in self.accelerators}
            return Store()
        self._backends = used or self._backends
        return imported

    def notes(self) -> list[str]:
        return []

    def losses(self) -> list[str]:
        return sorted({re.sub(r"^\S*exectime-\S*\.json: ", "", text) for text in self._warnings})

    def close(self) -> None:
        _Trace.stop_if_left()
