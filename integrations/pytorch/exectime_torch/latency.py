"""How long runs take. On a GPU, a run goes on after its call has returned."""

from __future__ import annotations

import contextlib
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

import torch


class Stopwatch:
    """Events give a run's time without waiting, also when it is queued behind other runs.

    An error of CUDA is left for the program's own next call to raise.
    """

    def __init__(self, gpu: int | None) -> None:
        self.gpu = gpu
        self._events: Any = gpu is not None and [
            torch.cuda.Event(enable_timing=True) for _ in range(2)
        ]

    def _record(self, event: int) -> bool:
        with contextlib.suppress(RuntimeError):
            if not torch.cuda.is_current_stream_capturing():
                self._events[event].record(self._stream)
                return True
        return False

    def start(self) -> None:
        self._stream: Any = self._events and torch.cuda.current_stream()
        self._has_events = bool(self._events) and self._record(0)
        self._ns = time.perf_counter_ns()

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


class Latencies:
    """One thread at a time may start and take, and any may add."""

    def __init__(self) -> None:
        self._stopped: deque[tuple[Stopwatch, int]] = deque()
        self._spares: dict[int | None, list[Stopwatch]] = {}

    def __len__(self) -> int:
        return len(self._stopped)

    def start(self, on_gpu: bool) -> Stopwatch:
        gpu = torch.cuda.current_device() if on_gpu else None
        spares = self._spares.get(gpu)
        watch = spares.pop() if spares else Stopwatch(gpu)
        watch.start()
        return watch

    def add(self, stopped: Stopwatch, devices: int) -> None:
        self._stopped.append((stopped, devices))

    def take_finished(self) -> Iterator[tuple[int, int]]:
        """The nanoseconds and the devices of each."""
        while self._stopped and (ns := self._stopped[0][0].read()) is not None:
            watch, devices = self._stopped.popleft()
            self._spares.setdefault(watch.gpu, []).append(watch)
            yield ns, devices
