"""A race of models, each in a process of its own."""

from __future__ import annotations

import contextlib
import ctypes
import math
import os
import random
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from typing import Literal

from .._native import Error, StrPath
from ..runner import Variant
from ..runs import merge
from ..runtimes.interface import Tell
from ..store import Store
from .comparison import Comparison
from .field import Entrant, Field
from .race import DEFAULT_SECONDS, Race, Standing, Step
from .variants import Entry

# On a busy machine, it takes many runs for each op to have one in which it did not stall.
_WANTED_OP_RUNS, _MIN_OP_RUNS, _MAX_OP_RUNS, _OPS_SECONDS = 20, 3, 40, 3
_current_core: Callable[[], int] = ctypes.CDLL(None).sched_getcpu


def _run_race(field: Field, race: Race, progress: Tell) -> None:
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


def _compare_outputs(
    field: Field, raced: Sequence[Entrant], standings: dict[Entrant, Standing]
) -> None:
    baseline, *others = raced
    leader = baseline.leader or baseline
    alike = [one for one in others if one.leader is leader]
    outputs = field.call_all([baseline] if alike else [], lambda _: ("outputs",)).get(baseline)
    if outputs:
        for entrant, db in field.call_all(alike, lambda _: ("signal_to_noise", outputs)).items():
            standings[entrant].outputs_equal = db == math.inf
            standings[entrant].output_db = None if db == math.inf else db


def _time_ops(
    field: Field, with_latency: bool, busy: bool, seconds: float
) -> dict[Entrant, list[Store]]:
    """In turns too, but after the race, which timing ops would slow. A variant whose ops cannot be
    timed keeps its place. Gives the two stores of `Worker.save`."""
    timed = list(field.call_all(field.running(), lambda _: ("open_profiled",)))
    began = time.monotonic()
    for number in range(_MAX_OP_RUNS):
        allowed_s = seconds if busy and number < _WANTED_OP_RUNS else min(seconds, _OPS_SECONDS)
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
    paths = {
        one: [f"{field.scratch}/{number}-{use}.json" for use in ("blocks", "kept")]
        for number, one in enumerate(field.entrants)
    }
    for entrant in field.running():
        with contextlib.suppress(OSError):
            os.sched_setaffinity(entrant.pid, os.sched_getaffinity(0))
    saved = field.call_all(field.running(), lambda one: ("save", *paths[one]))
    return {one: [Store(path, read_only=True) for path in paths[one]] for one in saved}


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
        contextlib.closing(Field(given, [os.fspath(p) for p in inputs], scratch, warn)) as field,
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
            for entrant, settings in field.call_all(raced, lambda _: ("settings",)).items():
                standings[entrant].settings = settings
            _compare_outputs(field, raced, standings)
        changed = any(row.verdict in ("slower", "faster") for row in standings.values())
        if store or (changed if blocks == "if changed" else blocks and len(raced) > 1):
            progress("Timing the ops")
            busy = any(row.was_busy for row in standings.values())
            stores = _time_ops(field, bool(store), busy, seconds * 2 / 3)
    for entrant, standing in standings.items():
        standing.peak_bytes = entrant.peak_bytes
        if standing.median_ns:
            standing.items_per_second = entrant.items * 1e9 / standing.median_ns
        if entrant not in raced:
            standing.error = entrant.error
        elif entrant.error:
            warn(f"{entrant.name} failed after the race: {entrant.error}")
        if store and entrant in stores:
            merge(store, stores[entrant][1])
    ops = {entrant.name: for_blocks for entrant, (for_blocks, _) in stores.items()}
    made_up = not inputs and any(row.output_db is not None for row in standings.values())
    notes = ["The inputs were made up. Real ones show better how far the outputs differ."] * made_up
    return Comparison(list(standings.values()), threshold_percent, ops, notes)
