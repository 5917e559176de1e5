"""`exectime profile`: running a model on one set of inputs."""

from __future__ import annotations

import contextlib
import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import onnx

from .._native import Error, StrPath
from ..store import Store
from . import inputs as model_inputs
from . import runtime
from .twins import WARMUP_RUNS, Twins

_ROUNDS = 4
_BUDGET_NS = 2 * 10**9
_LEAST_WAIT_S = 1
_MIN_RUNS, _MAX_RUNS = 8, 200


def profile(
    store: Store | StrPath,
    model: StrPath,
    dims: Mapping[str, int] | None = None,
    *,
    inputs: Mapping[str, Any] | None = None,
    provider: str = runtime.CPU,
    threads: int | None = None,
    runs: int | None = None,
    workload: str | None = None,
    settings: Mapping[str, object] | None = None,
    progress: Callable[[str], object] = lambda _: None,
    warn: Callable[[str], object] = warnings.warn,
) -> Store:
    """Runs the model, adds its entries, layers and latency to the store, and saves that.

    Inputs that are not given are made up. Returns a store in memory with these times alone.
    """
    if runs is not None and runs < 1:
        raise Error("at least one run is needed")
    store = store if isinstance(store, Store) else Store(store)
    path, given = Path(model), inputs or {}
    provider = runtime.find_provider(provider)
    progress(f"Loading {path.name}")
    original = runtime.load(path)
    dims = _settle_dims(path, original, dims or {}, given)
    shapes = model_inputs.find_shapes(path, original, dims)
    options = runtime.quiet_options(threads or runtime.count_cores())
    plain = runtime.open_session(path, options, provider)
    progress("Warming up")
    feed = find_feed(plain, path, original, shapes, given)
    with contextlib.closing(
        Twins(plain, runtime.source(path), original, options, warn, settings)
    ) as twins:
        with (
            runtime.refusals(f"{path}: ONNX Runtime cannot run it"),
            _watch_waiting(warn) if provider == runtime.CPU else contextlib.nullcontext(),
        ):
            _take_turns(twins, feed, runs, progress)
        progress("Reading the profile")
        if workload is None:
            workload = " ".join([path.stem, *(f"{name}={n}" for name, n in sorted(dims.items()))])
        return twins.finish(store, workload, WARMUP_RUNS)


def _settle_dims(
    path: Path, model: onnx.ModelProto, dims: Mapping[str, int], given: Mapping[str, Any]
) -> dict[str, int]:
    names = [value.name for value in model.graph.input]
    for name in given:
        if name not in names:
            needed = ", ".join(value.name for value in model_inputs.required(model))
            raise Error(f'{path}: it has no input "{name}": its inputs are {needed}')
    settled = model_inputs.dims_of(model, given)
    for name, extent in dims.items():
        if settled.setdefault(name, extent) != extent:
            raise Error(f"{name} is set to {extent}, but it is {settled[name]} in the given inputs")
    return settled


def find_feed(
    session: Any,
    path: Path,
    model: onnx.ModelProto,
    shapes: model_inputs.Shapes,
    given: Mapping[str, Any],
) -> dict[str, Any]:
    """Inputs on which the session has run once. An index may need to be 0, and a count 1."""
    missing = [value for value in model_inputs.required(model) if value.name not in given]
    what = (
        "made-up inputs (check --dim, or give real ones with --inputs)"
        if missing
        else "these inputs"
    )

    def attempt(integer: int) -> dict[str, Any]:
        feed = {
            **given,
            **{value.name: model_inputs.make(model, value, shapes, integer) for value in missing},
        }
        session.run(None, feed)
        return feed

    with runtime.refusals(f"{path}: ONNX Runtime cannot run it on {what}"):
        try:
            return attempt(0)
        except Exception:
            return attempt(1)


@contextlib.contextmanager
def _watch_waiting(warn: Callable[[str], object]) -> Iterator[None]:
    """On a CPU the calling thread computes or spins all through a run, unless it has no core."""
    start, used = time.perf_counter(), time.thread_time()
    yield
    passed = time.perf_counter() - start
    waited = passed - (time.thread_time() - used)
    if waited > max(_LEAST_WAIT_S, passed / 4):
        warn(
            f"the runs waited for a core {waited / passed:.0%} of the time, so they took too long: "
            "measure again on an idle machine, or with fewer threads"
        )


def _take_turns(
    twins: Twins, feed: dict[str, Any], runs: int | None, progress: Callable[[str], object]
) -> None:
    """In rounds, so that both sessions meet the same machine when its speed changes."""
    for _ in range(WARMUP_RUNS):
        twins.profiled.run(None, feed)
    start = time.perf_counter_ns()
    twins.plain.run(None, feed)
    runs = runs or min(max(_BUDGET_NS // (time.perf_counter_ns() - start), _MIN_RUNS), _MAX_RUNS)
    profiled_runs = min(runs, twins.max_profiled_runs)
    rounds = min(_ROUNDS, max(runs // _ROUNDS, 1))
    done = 0
    for turn in range(rounds):
        for run, count in (twins.run_timed, runs), (twins.profiled.run, profiled_runs):
            for _ in range(turn, count, rounds):
                run(None, feed)
                done += 1
                progress(f"Run {done} of {runs + profiled_runs}")
