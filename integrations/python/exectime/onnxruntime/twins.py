"""Two sessions of one model: ONNX Runtime's profiler inflates latency, and cannot be paused."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import onnx
import onnxruntime

from .._native import Code, Error
from ..runtimes.onnx_model import without_weights
from ..runtimes.onnxruntime import runtime
from ..runtimes.onnxruntime.layers import Names
from ..store import Store

# The second run of a session allocates the memory that it planned in the first.
WARMUP_RUNS = 2
# ONNX Runtime stops profiling at a million events, and holds them all in memory.
_MAX_EVENTS = 250_000


class Twins:
    """`plain` gives the latency, and `profiled`, made here with the same options, the ops."""

    def __init__(
        self,
        plain: Any,
        source: str | bytes,
        model: onnx.ModelProto,
        options: Any,
        warn: Callable[[str], object],
        settings: Mapping[str, object] | None,
    ) -> None:
        self.plain = plain
        self.latencies: list[int] = []
        self._warn = warn
        self._settings = {**runtime.describe_settings(options), **(settings or {})}
        self._scratch = tempfile.TemporaryDirectory(prefix="exectime-")
        self._folder = Path(self._scratch.name)
        self._optimized: Path | None = self._folder / "optimized.onnx"
        nodes = len(model.graph.node)
        providers = [
            (name, plain.get_provider_options().get(name, {})) for name in plain.get_providers()
        ]

        def open_profiled() -> Any:
            prefix = str(self._folder / "profile")
            with (
                runtime.changed(options, enable_profiling=True, profile_file_prefix=prefix),
                runtime.refusals("ONNX Runtime cannot profile the model"),
            ):
                return onnxruntime.InferenceSession(source, options, providers=providers)

        try:
            with runtime.saving(options, model, self._optimized):
                self.profiled = open_profiled()
        except Error as error:  # A provider that compiles nodes has no graph to save.
            self.profiled = open_profiled()
            self._optimized = None
            warn(f"entries will lack weights and attributes: {error.__cause__}")
        else:
            optimized = runtime.load(self._optimized)
            Names(model).note_in(optimized)
            self._optimized.write_bytes(without_weights(optimized))
            nodes = len(optimized.graph.node)
        self.max_profiled_runs = max(_MAX_EVENTS // (nodes + 2), 5)

    def run_timed(self, *arguments: Any) -> Any:
        start = time.perf_counter_ns()
        results = self.plain.run(*arguments)
        self.latencies.append(time.perf_counter_ns() - start)
        return results

    def finish(self, store: Store, workload: str, warmup_runs: int) -> Store:
        """Adds everything to the store or nothing, and returns a store of just that."""
        with self._scratch:
            profile = self.profiled.end_profiling()
            self.profiled = None
            path = self._folder / "measured.json"
            measured = Store(path)

            def add(model: Path | None) -> None:
                measured.import_files(
                    profile,
                    model=model,
                    device=runtime.name_device(self.plain),
                    settings=self._settings,
                    workload=workload,
                    warmup_runs=warmup_runs,
                    without_latency=True,
                    warn=lambda text: self._warn(text.removeprefix(f"{profile}: ")),
                )

            try:
                add(self._optimized)
            except Error as error:
                # Times without weights beat none, should the graph not match the profile.
                if error.code != Code.FORMAT or not self._optimized:
                    raise
                add(None)
                self._warn(f"entries lack weights and attributes: {error}")
            backends = sorted({f"{row['backend']}@{row['device']}" for row in measured.layers()})
            for ns in self.latencies:
                measured.add_run(workload, backends, ns)
            measured.save()
            store.import_files(path, warn=self._warn)
            return measured.select()

    def close(self) -> None:
        with self._scratch:
            if self.profiled:
                self.profiled.end_profiling()
            self.profiled = None
