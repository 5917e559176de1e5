"""Profiling the real traffic of a session."""

from __future__ import annotations

import itertools
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx

from .._native import Error
from ..store import Store
from . import runtime
from .twins import WARMUP_RUNS, Twins

_TURN_RUNS = 4
_MAX_LATENCIES = 1_000_000


class Session:
    """Stands in for an onnxruntime.InferenceSession, and adds what it runs to a store on `close`.

    Each request runs once, in turns on the given session, for the latency, and on a profiled copy,
    for the ops. After `profiled_runs`, all go to the given session. Any thread may call `run`.
    """

    def __init__(
        self,
        session: Any,
        store: Store,
        workload: str | None = None,
        *,
        profiled_runs: int = 100,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self._session = session
        # ONNX Runtime has no public way to ask a session for its model.
        path = Path(session._model_path) if session._model_path else None
        model = runtime.load(path) if path else onnx.load_model_from_string(session._model_bytes)
        self._twins = Twins(
            session,
            str(path) if path else session._model_bytes,
            model,
            session.get_session_options(),
            warnings.warn,
            settings,
        )
        self._store = store
        self._workload = (path.stem if path else "") if workload is None else workload
        self._most = min(profiled_runs, self._twins.max_profiled_runs) + WARMUP_RUNS
        self._requests = itertools.count()
        self._lock = threading.Lock()
        self._profiled = self._plain = 0
        self._closed = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
        with self._lock:
            their_turn = next(self._requests) // _TURN_RUNS % 2 == 0
            if self._closed or len(self._twins.latencies) >= _MAX_LATENCIES:
                run = self._session.run
            elif their_turn and self._profiled < self._most:
                self._profiled += 1
                run = self._twins.profiled.run
            else:
                self._plain += 1
                run = self._twins.run_timed if self._plain > WARMUP_RUNS else self._session.run
        return run(output_names, input_feed, run_options)

    def close(self) -> None:
        """Adds the times to the store, and saves it. Later requests still run, untimed."""
        with self._lock:
            was_closed, self._closed = self._closed, True
        try:
            if self._profiled and not was_closed:
                self._twins.finish(
                    self._store, self._workload, min(WARMUP_RUNS, self._profiled - 1)
                )
        finally:
            self._twins.close()

    def __enter__(self) -> Session:
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        try:
            self.close()
        except Error:
            if not raised:  # The caller's own exception matters more.
                raise
