"""The entrants in a race of models: starting their processes, on equal inputs, and ending them."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import random
import time
from collections.abc import Callable, Sequence
from typing import Any

from .. import runtimes
from .._native import Error
from ..runner import Variant
from ..runtimes.interface import Input, Tell, count_cores
from .process import Process, is_on_cpu
from .variants import Entry, name_all

_PATIENCE_S, _PATIENCE_FACTOR = 60, 50  # a turn that takes so much longer than any before has hung
_PYTHON_START_S = 0.2


@dataclasses.dataclass(eq=False)
class Entrant:
    entry: Entry  # as it was asked for
    variant: Variant  # without what does not apply to it
    name: str = ""
    process: Process | None = None  # None once it has failed
    error: str | None = None
    leader: Entrant | None = None  # whose inputs it has
    feed: bytes | None = None  # the leader's
    inputs: list[Input] | None = None
    pid: int = 0
    items: int = 1
    peak_bytes: int | None = None
    longest_s: float = 0


class Field:
    """The entrants and their processes. One that fails keeps its cause, and is asked no more."""

    def __init__(
        self, entries: Sequence[Entry], samples: Sequence[str], scratch: str, warn: Tell
    ) -> None:
        self.entrants = [Entrant(entry, entry.variant) for entry in entries]
        self.samples, self.scratch, self.warn = samples, scratch, warn
        self._warned: set[str] = set()

    def close(self) -> None:
        for entrant in self.entrants:
            self.end(entrant)

    def end(self, entrant: Entrant, error: Error | None = None) -> None:
        if entrant.process:
            entrant.process.close()
        entrant.process, entrant.error = None, str(error) if error else entrant.error

    def running(self) -> list[Entrant]:
        return [entrant for entrant in self.entrants if entrant.process]

    def _answer(self, entrant: Entrant, timeout_s: float | None = None) -> Any:
        assert entrant.process
        result, warned = entrant.process.answer(timeout_s)
        for warning in warned:
            if warning not in self._warned:
                self.warn(warning)
                self._warned.add(warning)
        return result

    def call(self, entrant: Entrant, *request: Any, timeout_s: float | None = None) -> Any:
        assert entrant.process
        entrant.process.ask(*request)
        return self._answer(entrant, timeout_s)

    def call_all(
        self, entrants: Sequence[Entrant], request: Callable[[Entrant], tuple[Any, ...]]
    ) -> dict[Entrant, Any]:
        """All at once. An entrant that fails is ended, and has no result."""
        asked = [(entrant, entrant.process) for entrant in entrants if entrant.process]
        for entrant, process in asked:
            process.ask(*request(entrant))
        results = {}
        for entrant, _ in asked:
            try:
                results[entrant] = self._answer(entrant)
            except Error as error:
                self.end(entrant, error)
        return results

    def _read(self, entrants: Sequence[Entrant], drop_foreign_options: bool = False) -> None:
        for entrant in entrants:
            self.end(entrant)
        for entrant in entrants:
            try:
                entrant.process = Process(entrant.entry.python, self.scratch)
            except Error as error:
                self.end(entrant, error)
        read = self.call_all(
            entrants, lambda one: ("read", one.variant, drop_foreign_options, one.inputs)
        )
        for entrant, (variant, inputs) in read.items():
            entrant.variant, entrant.inputs = variant, inputs

    def _start(self, entrants: Sequence[Entrant]) -> None:
        began = time.monotonic()
        started = self.call_all(entrants, lambda one: ("start", self.samples, one.feed))
        for entrant, (shares, pid, items) in started.items():
            entrant.pid, entrant.items = pid, items
            entrant.longest_s = time.monotonic() - began
            if not shares:
                entrant.leader = entrant.feed = None

    def _drop_repeats(self) -> None:
        """Combinations that differ only in what does not apply to them are one."""
        kept: list[Entrant] = []
        for one in self.entrants:
            if any(
                (other.variant, other.entry.python) == (one.variant, one.entry.python)
                and other.entry != one.entry
                and not one.entry.name
                for other in kept
            ):
                self.end(one)
            else:
                kept.append(one)
        self.entrants = kept

    def _refuse_unused(self) -> None:
        """A dimension or an option that applies to no variant is a mistake."""
        running = self.running()
        for one in running:
            for key in one.entry.variant.options:
                if not any(key in other.variant.options for other in self.entrants):
                    raise Error(f'none of these runtimes has an option "{key}"')
            for key in one.entry.variant.dims:
                if not any(key in other.variant.dims for other in self.entrants):
                    self.call(one, "refuse", one.entry.variant)

    def open(self) -> int:
        """Returns about how long a restart will take."""
        kinds = {(_runtime_of(one.variant), one.variant.provider) for one in self.entrants}
        self._read(self.entrants, drop_foreign_options=len(kinds) > 1)
        self._refuse_unused()
        self._drop_repeats()
        names = name_all([one.entry._replace(variant=one.variant) for one in self.entrants])
        for entrant, name in zip(self.entrants, names, strict=True):
            entrant.name = name
        # At each size, the first variant that runs makes up the inputs of all.
        waiting = self.running()
        while waiting:
            leader = waiting[0]
            self._start([leader])
            feed = self.call_all([leader], lambda _: ("feed",)).get(leader)
            dims = leader.entry.variant.dims
            followers = [one for one in waiting[1:] if feed and one.entry.variant.dims == dims]
            for follower in followers:
                follower.leader, follower.feed = leader, feed
            self._start(followers)
            waiting = [one for one in waiting[1:] if one not in followers]
        return int(1e9 * (_PYTHON_START_S + max(one.longest_s for one in self.entrants)))

    def note_peaks(self, entrants: Sequence[Entrant]) -> None:
        for entrant, peak in self.call_all(entrants, lambda _: ("peak_bytes",)).items():
            entrant.peak_bytes = max(entrant.peak_bytes or 0, peak or 0) or None

    def restart(self, entrants: Sequence[Entrant]) -> None:
        self.note_peaks(entrants)
        entrants = [one for one in entrants if one.process]
        random.shuffle(entrants)  # the first to start may get better memory
        self._read(entrants)
        self._start(entrants)

    def take_turn(self, entrant: Entrant, core: int | None, *request: Any) -> Any:
        """Cores differ in speed, and a process tends to stay on one. So the variants that have one
        thread all run on the same core in a round."""
        variant = entrant.variant
        if core is not None and (variant.threads or count_cores()) == 1 and is_on_cpu(variant):
            with contextlib.suppress(OSError):
                os.sched_setaffinity(entrant.pid, [core])
        began = time.monotonic()
        timeout_s = _PATIENCE_S + _PATIENCE_FACTOR * entrant.longest_s
        result = self.call(entrant, *request, timeout_s=timeout_s)
        entrant.longest_s = max(entrant.longest_s, time.monotonic() - began)
        return result


def _runtime_of(variant: Variant) -> str | None:
    with contextlib.suppress(Error):
        return runtimes.choose(variant.model, variant.runtime).name
    return None
