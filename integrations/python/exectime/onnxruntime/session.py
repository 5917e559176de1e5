"""Profiling the real traffic of a session."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Mapping
from time import perf_counter_ns
from typing import Any

from .._native import Error, StrPath
from ..runs import Gauge, RunTime
from ..saver import Saver, is_exiting
from ..store import Store, warn, yielding_to
from .traffic import Traffic

_GAUGE_EVERY_NS = 100 * 10**6


class Session:
    """Stands in for an onnxruntime.InferenceSession, and saves what it runs in the background.

    The given session answers every request, and gives the latency. A profiled copy repeats a sample
    of them, at most `profiled_runs` at a time, and gives the ops. Any thread may call `run`.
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
        if profiled_runs < 0:
            raise Error("profiled_runs is negative")
        self._session = session
        self._is_closed = self._has_run = False
        self._gauge_at = 0
        self._idle_gauges = [Gauge(sparing=True)]
        self._watch = functools.partial(Traffic, session, workload, profiled_runs, settings)
        self._traffics = [self._watch()]  # set_providers begins another, on another device
        store = store if isinstance(store, Store) else Store(store)
        self._saver = Saver(store, self._collect, self._forked)
        self._traffics[0].prepare(store)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_session"), name)

    def __reduce__(self) -> str:
        raise TypeError("a Session cannot be copied or pickled")

    def run(self, output_names: Any, input_feed: Any, run_options: Any = None) -> Any:
        if self._is_closed:
            return self._session.run(output_names, input_feed, run_options)
        gauge = None
        start = perf_counter_ns()
        if start >= self._gauge_at:
            self._gauge_at = start + _GAUGE_EVERY_NS
            with contextlib.suppress(IndexError):
                gauge = self._idle_gauges.pop()
                gauge.begin()
        answer = self._session.run(output_names, input_feed, run_options)
        end = perf_counter_ns()
        took: int | RunTime = end - start
        if gauge:
            took = gauge.end()
            self._idle_gauges.append(gauge)
        traffic = self._traffics[-1]
        if self._session.get_providers() is traffic.providers:
            traffic.note(took, end, (output_names, input_feed, run_options), answer)
        self._has_run = True
        self._saver.touch()
        return answer

    def set_providers(self, *arguments: Any, **keywords: Any) -> None:
        self._session.set_providers(*arguments, **keywords)
        self._saver.collect()

    def _collect(self) -> None:
        is_last = self._is_closed or is_exiting()
        providers = self._session.get_providers()  # None while the session is being made again
        if not is_last and providers and providers is not self._traffics[-1].providers:
            self._traffics.append(self._watch())
        for traffic in self._traffics[:]:
            is_current = traffic is self._traffics[-1]
            if traffic.collect(self._saver.store, is_last or not is_current):
                self._saver.touch()
            if is_last or not is_current:
                traffic.close()
        del self._traffics[:-1]
        if is_last:
            self._idle_gauges.clear()
        elif not self._idle_gauges:  # It is in use, or went with a request that failed.
            self._idle_gauges.append(Gauge(sparing=True))

    def _forked(self) -> None:
        for traffic in self._traffics:
            traffic.leave_to_parent()

    def close(self) -> None:
        """Saves the rest. If that fails, nothing is lost: it is tried again, in the background and
        by the next `close`. Later requests still run, untimed."""
        was_closed, self._is_closed = self._is_closed, True
        self._saver.save_aside()
        if not was_closed and not self._has_run:
            warn("nothing is stored, as no call of run() succeeded in this process")

    def __enter__(self) -> Session:
        return self

    def __exit__(self, raised: object = None, *_: object) -> None:
        with yielding_to(raised):
            self.close()
