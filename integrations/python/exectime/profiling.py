"""`exectime profile`: one variant of a model, run in turns with profiling off and on."""

from __future__ import annotations

import contextlib
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ._native import Error
from .runner import Runner, Variant
from .runs import Gauge, RunTime, merge, workload_name
from .runtimes.interface import Tell
from .store import Store

_BUDGET_NS = 2 * 10**9
_MIN_RUNS, _MAX_RUNS = 8, 200
_TURN_NS, _MIN_TURNS = 100_000_000, 4
# Few, so that the second size weighs little in the totals by op.
_OTHER_SIZE_RUNS = 12
# In less time, a busy machine may well not take the core away.
_LEAST_WATCHED_NS = 200_000_000
_BUSY_SHARE = 0.1
_LONGEST_SPIN_S = 0.25


def profile(
    store: Store,
    variant: Variant,
    *,
    inputs: Mapping[str, Any] | None = None,
    runs: int | None = None,
    workload: str | None = None,
    other_size: bool = True,
    progress: Tell = lambda _: None,
    warn: Tell = warnings.warn,
) -> Store:
    """Runs the model, adds its entries, layers and latency to the store, and saves that. Returns a
    store in memory with this workload alone.

    One size cannot show which part of an op's time grows with it. So with `other_size`, a model
    with open dimensions also runs at a second, which adds only entries.
    """
    if runs is not None and runs < 1:
        raise Error("at least one run is needed")
    store.check_writable()
    progress("Loading the model")
    with Runner(variant, inputs, warn) as runner, contextlib.ExitStack() as stack:
        progress("Warming up")
        runner.start()
        other = runner.at_another_size() if other_size else None
        profiled = [runner, stack.enter_context(other)] if other else [runner]
        runner.start_profiled()
        _wait_for_quiet()
        gauge, start = Gauge(), time.monotonic_ns()
        gauge.begin()
        times = _take_turns(runner, profiled, runs, progress)
        while time.monotonic_ns() - start < _LEAST_WATCHED_NS:
            pass
        share = max(_waited_share(times), _waited_share([gauge.end()]))
        _warn_if_busy(share, runner.model.setup.threads, warn)
        progress("Reading the profile")
        wanted = runner.workload if workload is None else workload
        name = workload_name(store, wanted, runner.identity)
        measured = runner.measured(times, name)
        if other:
            with contextlib.suppress(Error):
                merge(store, other.entries())
    if name != wanted:
        warn(f'the store has another model under "{wanted}", so this one is kept as "{name}"')
    merge(store, measured)
    store.save_changes()
    return measured


def _others_run() -> bool:
    """Whether a thread of this process besides the caller is running, or ready to."""
    running = 0
    for stat in Path("/proc/self/task").glob("*/stat"):
        with contextlib.suppress(OSError):  # It has just ended.
            running += stat.read_bytes().rpartition(b") ")[2].startswith(b"R")
    return running > 1


def _wait_for_quiet() -> bool:
    """A session's threads spin for a while after its run, and would slow the next session."""
    end = time.monotonic() + _LONGEST_SPIN_S
    while _others_run():
        if time.monotonic() > end:
            return False
        time.sleep(0.002)
    return True


def _take_turns(
    runner: Runner, profiled: list[Runner], runs: int | None, progress: Tell
) -> list[RunTime]:
    """Short turns let all sessions meet the same machine when its speed changes."""
    first = runner.run()
    run_ns = max(first.ns - first.waited_ns, 1)
    runs = runs or min(max(_BUDGET_NS // run_ns, _MIN_RUNS), _MAX_RUNS)
    turn = max(min(_TURN_NS // run_ns, runs // _MIN_TURNS), 1)
    times: list[RunTime] = []
    gets_quiet = True
    while len(times) < runs:
        count = min(turn, runs - len(times))
        progress(f"Run {len(times) + 1} of {runs}")
        for each in [*profiled]:
            own = count if each is runner else min(count, _OTHER_SIZE_RUNS - len(times))
            if own <= 0:
                continue
            gets_quiet = gets_quiet and _wait_for_quiet()
            if not all(each.run_profiled() for _ in range(own)):
                profiled.remove(each)
        gets_quiet = gets_quiet and _wait_for_quiet()
        if run_ns < _TURN_NS:
            runner.run()  # It brings the weights back into the caches.
        times += [runner.run() for _ in range(count)]
    return times


def _waited_share(times: Sequence[RunTime]) -> float:
    return sum(run.waited_ns for run in times) / max(sum(run.ns for run in times), 1)


def _warn_if_busy(share: float, threads: int, warn: Tell) -> None:
    if share > _BUSY_SHARE:
        warn(
            f"the runs waited for a core {share:.0%} of the time, as the machine is busy: measure "
            f"again when it is idle{', or with fewer threads' if threads > 1 else ''}"
        )
