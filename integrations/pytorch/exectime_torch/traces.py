"""The slow way: torch.profiler traces each timed run, and the trace is imported."""

from __future__ import annotations

import tempfile
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from exectime import _native
from exectime.profiler import Backend
from exectime.store import Store
from torch.profiler import ProfilerActivity, record_function

# There is one torch.profiler to a process.
_tracing = threading.Lock()


class _Label:
    """Its annotations follow each other and never nest, so that a layer is the path alone."""

    _path: str | None = None

    @property
    def value(self) -> str | None:
        return self._path

    @value.setter
    def value(self, path: str | None) -> None:
        if self._path:
            self._annotation.__exit__(None, None, None)
        self._path = path
        if path:
            self._annotation: Any = record_function(path).__enter__()


class _Thread(threading.local):
    def __init__(self) -> None:
        self.label = _Label()


class Traces:
    """Has the methods of Live."""

    def __init__(
        self, store: Store, workload: str | None, settings: Mapping[str, object] | None
    ) -> None:
        self._store = store
        self._options: dict[str, Any] = {
            "workload": workload,
            "settings": settings,
            "device": Backend().device,
        }
        self._activities = {ProfilerActivity.CPU}
        self.thread = _Thread()

    def make_label(self, path: str) -> str:
        return path

    def attach_gpu(self) -> None:
        self._activities.add(ProfilerActivity.CUDA)

    def detach_gpu(self) -> None:
        """torch.profiler has no way to."""

    def begin(self) -> bool:
        if torch.autograd._profiler_enabled() or not _tracing.acquire(blocking=False):
            return False
        try:
            self._profiler = torch.profiler.profile(activities=self._activities, record_shapes=True)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*clears events")
                self._profiler.start()
        except BaseException:
            _tracing.release()
            raise
        self._step = record_function("ProfilerStep#0").__enter__()
        return True

    def end(self, succeeded: bool) -> None:
        try:
            self._step.__exit__(None, None, None)
            self._profiler.stop()
            if succeeded:
                self._import()
        except (RuntimeError, OSError, _native.Error) as error:
            warnings.warn(f"exectime: a run was left out: {error}", stacklevel=2)
        finally:
            del self._profiler
            _tracing.release()

    def _import(self) -> None:
        with tempfile.TemporaryDirectory(prefix="exectime-") as folder:
            trace = Path(folder, "run.json")
            self._profiler.export_chrome_trace(str(trace))
            self._store.import_files(trace, warmup_runs=0, again=True, **self._options)

    def flush(self) -> None:
        """Each run is imported as it ends."""

    def close(self) -> None:
        """Nothing is kept between runs."""
