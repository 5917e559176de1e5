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


class Traces:
    """Has the methods of Live."""

    detour: object = None

    def __init__(
        self,
        store: Store,
        workload: str | None,
        settings: Mapping[str, object] | None,
        paths: Mapping[int, str],
    ) -> None:
        self._store = store
        self._options: dict[str, Any] = {
            "workload": workload,
            "settings": settings,
            "device": Backend().device,
        }
        self._activities = {ProfilerActivity.CPU}
        self._paths = paths
        self._path: str | None = None

    def enter(self, module_id: int) -> str | None:
        outer = self._path
        self.leave(self._paths.get(module_id, outer))
        return outer

    def leave(self, path: str | None) -> None:
        """Annotations follow each other and never nest, so that a layer is the path alone."""
        if self._path:
            self._annotation.__exit__(None, None, None)
        self._path = path
        if path:
            self._annotation: Any = record_function(path).__enter__()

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
        self.leave("(outside the model)")
        return True

    def end(self, succeeded: bool) -> None:
        try:
            self.leave(None)
            # Stopping waits for the GPU anyway, and this way the run includes its kernels.
            if ProfilerActivity.CUDA in self._activities:
                torch.cuda.synchronize()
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
