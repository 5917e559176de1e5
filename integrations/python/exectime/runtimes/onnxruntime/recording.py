"""A session with ONNX Runtime's profiler on, which tells its ops only when it ends."""

from __future__ import annotations

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnx

from ..._native import Code, Error
from ...store import Store
from ..interface import Keeping, Tell, resident_bytes
from ..onnx_model import graphs, without_weights
from . import runtime
from .layers import Names

# The profiler holds all its events in memory, at over 2 kB each.
_MAX_EVENTS = 60_000
_MAX_GROWTH_BYTES = 64 << 20


class Recording:
    """`open_session` makes a session of the model from options like the given ones."""

    def __init__(
        self, open_session: Callable[[Any], Any], options: Any, model: onnx.ModelProto, warn: Tell
    ) -> None:
        self._warn = warn
        self._scratch = tempfile.TemporaryDirectory(prefix="exectime-")
        folder = Path(self._scratch.name)
        self._optimized: Path | None = folder / "optimized.onnx"
        prefix = str(folder / "profile")
        with runtime.changed(options, enable_profiling=True, profile_file_prefix=prefix):
            try:
                with runtime.saving(options, model, self._optimized):
                    self.session = open_session(options)
            except Exception as error:  # A provider that compiles nodes has no graph to save.
                self.session, self._optimized = open_session(options), None
                warn(f"entries will lack weights and attributes: {runtime.cause_of(error)}")
        if self._optimized:
            names, model = Names(model), runtime.load(self._optimized)
            names.note_in(model)
            self._optimized.write_bytes(without_weights(model))
        self._nodes = len(model.graph.node)
        self._has_subgraphs = len(list(graphs(model.graph))) > 1
        self._resident_bytes = 0

    def has_room(self, runs: int) -> bool:
        """After so many runs. Only the memory that they took tells how long their loops were."""
        if self._has_subgraphs:
            self._resident_bytes = self._resident_bytes or resident_bytes()
            if resident_bytes() - self._resident_bytes > _MAX_GROWTH_BYTES:
                return False
        return runs * self._nodes < _MAX_EVENTS or runs < 10

    def add_ops(self, store: Store, keeping: Keeping) -> None:
        profile, self.session = self.session.end_profiling(), None

        def add(model: Path | None) -> None:
            store.import_files(
                profile,
                model=model,
                device=keeping.device,
                workload=keeping.workload,
                model_identity=keeping.identity,
                warmup_runs=keeping.warmup_runs,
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

    def close(self) -> None:
        self.session = None
        self._scratch.cleanup()
