"""A race of models, each in a process of its own."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import math
import os
import random
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from .. import runtimes
from .._native import Error, StrPath
from ..runner import Variant
from ..runs import merge
from ..runtimes.interface import Input, Tell, count_cores
from ..store import Store
from .comparison import Comparison
from .process import Process, is_on_cpu
from .race import DEFAULT_SECONDS, Race, Standing, Step
from .variants import Entry, name_all

# With fewer runs, a busy machine shows in the blocks.
_WANTED_OP_RUNS, _MIN_OP_RUNS, _MAX_OP_RUNS, _OPS_SECONDS = 15, 3, 40, 3
_PATIENCE_S, _PATIENCE_FACTOR = 60, 50  # a turn that takes so much longer than any before has hung
_PYTHON_START_S = 0.2
_current_core: Callable[[], int] = ctypes.CDLL(None).sched_getcpu


@dataclasses.dataclass(eq=False)
class _Entrant:
    entry: Entry  # as it was asked for
    variant: Variant  # without what does not apply to it
    name: str = ""
    process: Process | None = None  # None once it has failed
    error: str | None = None
    leader: _Entrant | None = None  # whose inputs it has
    feed: bytes | None = None  # the leader's
    inputs: list[Input] | None = None
    pid: int = 0
    items: int = 1
    peak_bytes: int | None = None
    longest_s: float = 0


class _Field:
    """The entrants and their processes. One that fails keeps its cause, and is asked no more."""

    def __init__(
        self, entries: Sequence[Entry], samples: Sequence[str], scratch: str, warn: Tell
    ) -> None:
        self.entrants = [_Entrant(entry, entry.variant) for entry in entries]
        self.samples, self.scratch, self.warn = samples, scratch, warn
        self._warned: set[str] = set()

    def close(self) -> None:
        for entrant in self.entrants:
            self.end(entrant)

    def end(self, entrant: _Entrant, error: Error | None = None) -> None:
        if entrant.process:
            entrant.process.close()
        entrant.process, entrant.error = None, str(error) if error else entrant.error

    def running(self) -> list[_Entrant]:
        return [entrant for entrant in self.entrants if entrant.process]

    def _answer(self, entrant: _Entrant, timeout_s: float | None = None) -> Any:
        assert entrant.process
        result, warned = entrant.process.answer(timeout_s)
        for warning in warned:
            if warning not in self._warned:
                self.warn(warning)
                self._warned.add(warning)
        return result

    def call(self, entrant: _Entrant, *request: Any, timeout_s: float | None = None) -> Any:
        assert entrant.process
        entrant.process.ask(*request)
        return self._answer(entrant, timeout_s)

    def call_all(
        self, entrants: Sequence[_Entrant], request: Callable[[_Entrant], tuple[Any, ...]]
    ) -> dict[_Entrant, Any]:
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

    def _read(self, entrants: Sequence[_Entrant], drop_foreign_options: bool = False) -> None:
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

    def _start(self, entrants: Sequence[_Entrant]) -> None:
        began = time.monotonic()
        started = self.call_all(entrants, lambda one: ("start", self.samples, one.feed))
        for entrant, (shares, pid, items) in started.items():
            entrant.pid, entrant.items = pid, items
            entrant.longest_s = time.monotonic() - began
            if not shares:
                entrant.leader = entrant.feed = None

    def _drop_repeats(self) -> None:
        """Combinations that differ only in what does not apply to them are one."""
        kept: list[_Entrant] = []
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
        self._read(self.entrants, len({_runtime_of(one.variant) for one in self.entrants}) > 1)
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

    def note_peaks(self, entrants: Sequence[_Entrant]) -> None:
        for entrant, peak in self.call_all(entrants, lambda _: ("peak_bytes",)).items():
            entrant.peak_bytes = peak

    def restart(self, entrants: Sequence[_Entrant]) -> None:
        self.note_peaks(entrants)
        entrants = [one for one in entrants if one.process]
        random.shuffle(entrants)  # the first to start may get better memory
        self._read(entrants)
        self._start(entrants)

    def take_turn(self, entrant: _Entrant, core: int | None, *request: Any) -> Any:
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


def _run_race(field: _Field, race: Race, progress: Tell) -> None:
    def withdraw_the_failed() -> None:
        for number, entrant in enumerate(field.entrants):
            if not entrant.process:
                race.withdraw(number)

    last_round, core = 0, _current_core()
    withdraw_the_failed()
    for turn in race.turns():
        if turn.step == Step.RESTART:
            field.restart([one for n, one in enumerate(field.entrants) if race.is_racing(n)])
            withdraw_the_failed()
            continue
        if turn.round != last_round:
            last_round, core = turn.round, _current_core()
            progress(f"Round {turn.round}")
        entrant = field.entrants[turn.entrant]
        try:
            race.record(field.take_turn(entrant, core, "lap", turn.warmup, turn.calls))
        except Error as error:
            field.end(entrant, error)
            withdraw_the_failed()


def _compare_outputs(field: _Field, standings: dict[_Entrant, Standing]) -> None:
    baseline, *others = field.running()
    leader = baseline.leader or baseline
    alike = [one for one in others if one.leader is leader]
    outputs = field.call_all([baseline] if alike else [], lambda _: ("outputs",)).get(baseline)
    if outputs:
        for entrant, db in field.call_all(alike, lambda _: ("signal_to_noise", outputs)).items():
            standings[entrant].outputs_equal = db == math.inf
            standings[entrant].output_db = None if db == math.inf else db


def _time_ops(field: _Field, with_latency: bool, seconds: float) -> dict[_Entrant, Store]:
    """In turns too, but after the race, which timing ops would slow. A variant whose ops cannot be
    timed keeps its place."""
    timed = list(field.call_all(field.running(), lambda _: ("time_ops", False)))
    began = time.monotonic()
    for number in range(_MAX_OP_RUNS):
        allowed_s = min(seconds, _OPS_SECONDS) if number >= _WANTED_OP_RUNS else seconds
        if number >= _MIN_OP_RUNS and time.monotonic() - began > allowed_s:
            break
        core = _current_core()
        for entrant in random.sample(timed, len(timed)):
            try:
                if not field.take_turn(entrant, core, "time_ops", with_latency):
                    timed.remove(entrant)
            except Error as error:
                field.end(entrant, error)
                timed.remove(entrant)
    paths = {one: Path(field.scratch, f"{n}.json") for n, one in enumerate(field.entrants)}
    for entrant in field.running():
        with contextlib.suppress(OSError):
            os.sched_setaffinity(entrant.pid, os.sched_getaffinity(0))
    saved = field.call_all(field.running(), lambda one: ("save", str(paths[one])))
    return {entrant: Store(paths[entrant], read_only=True) for entrant in saved}


def race_models(
    entries: Sequence[Entry | Variant],
    *,
    inputs: Sequence[StrPath] = (),
    threshold_percent: float | None = None,
    seconds: float = DEFAULT_SECONDS,
    blocks: bool | Literal["if changed"] = True,
    store: Store | None = None,
    progress: Tell = lambda _: None,
    warn: Tell = warnings.warn,
) -> Comparison:
    """Races the variants against the first that runs. One that fails has an `error`.

    `inputs` are .npz files: the first is timed, and the outputs of all are compared. What they lack
    is made up. With `blocks`, ops are timed after the race, for each variant's `side_by_side`.
    `store` gets those ops and some latencies, and is not saved.
    """
    given = [one if isinstance(one, Entry) else Entry(one) for one in entries]
    Race(len(given), threshold_percent, seconds)  # refuses bad arguments before any model loads
    with (
        tempfile.TemporaryDirectory(prefix="exectime-") as scratch,
        contextlib.closing(_Field(given, [os.fspath(p) for p in inputs], scratch, warn)) as field,
    ):
        progress("Loading")
        restart_ns = field.open()
        race = Race(len(field.entrants), threshold_percent, seconds, restart_ns)
        _run_race(field, race, progress)
        standings = {one: race.standing(n, one.name) for n, one in enumerate(field.entrants)}
        raced = field.running()
        stores = {}
        if raced:
            field.note_peaks(raced)
            _compare_outputs(field, standings)
        changed = any(row.verdict in ("slower", "faster") for row in standings.values())
        if store or (changed if blocks == "if changed" else blocks and len(raced) > 1):
            progress("Timing the ops")
            stores = _time_ops(field, bool(store), seconds / 3)
    for entrant, standing in standings.items():
        standing.peak_bytes = entrant.peak_bytes
        if standing.median_ns:
            standing.items_per_second = entrant.items * 1e9 / standing.median_ns
        if entrant not in raced:
            standing.error = entrant.error
        elif entrant.error:
            warn(f"{entrant.name} failed after the race: {entrant.error}")
        if store and entrant in stores:
            merge(store, stores[entrant])
    ops = {entrant.name: measured for entrant, measured in stores.items()}
    made_up = not inputs and any(row.output_db is not None for row in standings.values())
    notes = ["The inputs were made up. Real ones show better how far the outputs differ."] * made_up
    return Comparison(list(standings.values()), threshold_percent, ops, notes)
