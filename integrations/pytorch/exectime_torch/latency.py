"""How long a run takes. On a GPU, it goes on after its call has returned."""

from __future__ import annotations

import contextlib
import ctypes
import time
from collections import defaultdict
from typing import Any

import torch

# Pairs of events, for each GPU.
_spare_events: defaultdict[int, list[Any]] = defaultdict(list)


def never_free(value: object) -> None:
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))


def _take_events(spares: list[Any]) -> Any:
    with contextlib.suppress(IndexError):
        return spares.pop()
    events = [torch.cuda.Event(enable_timing=True) for _ in range(2)]
    # Freeing one aborts a forked child.
    never_free(events)
    return events


class Stopwatch:
    """Events give a run's time without waiting, also when it is queued behind other runs.

    An error of CUDA is left for the program's own next call to raise.
    """

    _events: Any = None

    def __init__(self, on_gpu: bool) -> None:
        if on_gpu:
            self._stream = torch.cuda.current_stream()
            self._spares = _spare_events[self._stream.device_index]
            self._events = _take_events(self._spares)
        self._has_events = on_gpu and self._record(0)
        self._ns = time.perf_counter_ns()

    def __del__(self) -> None:
        if self._events:
            self._spares.append(self._events)

    def _record(self, event: int) -> bool:
        with contextlib.suppress(RuntimeError):
            if not torch.cuda.is_current_stream_capturing():
                self._events[event].record(self._stream)
                return True
        return False

    def stop(self) -> None:
        self._ns = time.perf_counter_ns() - self._ns
        self._has_events = self._has_events and self._record(1)

    def read(self) -> int | None:
        """In nanoseconds, once the GPU has got that far."""
        if not self._has_events:
            return self._ns
        first, last = self._events
        with contextlib.suppress(RuntimeError):
            # A query would spoil a capture.
            if not torch.cuda.is_current_stream_capturing() and last.query():
                return max(self._ns, int(1e6 * first.elapsed_time(last)))
        return None
