"""Profiling the real traffic of a session."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx

from .._native import Error, StrPath
from ..runtimes.onnxruntime import runtime
from ..store import Store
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
        store: Store | StrPath,
        workload: str | None = None,
        *,
        profiled_runs: int = 100,
        settings: Mapping[str, object] | None = None,
    ) -> None:
        self._session = session
        self._store = store if isinstance(store, Store) else Store(store)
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
        self._workload = (path.stem if path else "") if workload is None else workload
        self._most = min(profiled_runs, self._twins.max_profiled_runs) + WARMUP_RUNS
        self._lock = threading.Lock()
        self._profiled = 0  # requests that succeeded there
        self._closed = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
        request = (output_names, input_feed, run_options)
        timed = len(self._twins.latencies)
        if self._closed or timed >= _MAX_LATENCIES:
            return self._session.run(*request)
        # One by one while warming up, so that even two requests give both the ops and a latency.
        done = self._profiled + timed
        turn = done if done < 2 * WARMUP_RUNS else done // _TURN_RUNS + 1
        profiled = self._twins.profiled
        if turn % 2 or self._profiled >= self._most or not profiled:
            return self._twins.run_timed(*request)
        results = profiled.run(*request)
        with self._lock:
            self._profiled += 1
        return results

    def close(self) -> None:
        """Adds the times to the store, and saves it. Later requests still run, untimed."""
        with self._lock:
            was_closed, self._closed = self._closed, True
        if was_closed:
            return
        with contextlib.closing(self._twins) as twins:
            if not self._profiled:
                warnings.warn("nothing is stored, as no call of run() succeeded", stacklevel=2)
                return
            del twins.latencies[: min(WARMUP_RUNS, len(twins.latencies) - 1)]
            twins.finish(self._store, self._workload, min(WARMUP_RUNS, self._profiled - 1))
            if not twins.latencies:
                warnings.warn("no latency is stored: that takes a second request", stacklevel=2)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        try:
            self.close()
        except Error:
            if not raised:  # The caller's own exception matters more.
                raise
