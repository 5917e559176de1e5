"""`exectime.compare`: a race of callables in this process."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping

from .._native import Error
from ..profiler import Backend
from .comparison import Comparison
from .race import DEFAULT_SECONDS, Race, time_lap

Work = Callable[[], object]


def _device_waits() -> list[Work]:
    """For each GPU that the program's libraries have used. Waiting for another would start it."""
    waits: list[Work] = []
    torch = sys.modules.get("torch")
    for api in (getattr(torch, "cuda", None), getattr(torch, "xpu", None)):
        if api and api.is_initialized():
            used = filter(api.memory_reserved, range(api.device_count()))
            waits += [functools.partial(api.synchronize, device) for device in used]
    cupy = sys.modules.get("cupy")
    if cupy and cupy.get_default_memory_pool().total_bytes():
        waits.append(cupy.cuda.runtime.deviceSynchronize)
    return waits


def _run(work: Work, calls: int, waits: list[Work]) -> None:
    result = None
    for _ in range(calls):
        result = work()
    if jax := sys.modules.get("jax"):
        jax.block_until_ready(result)
    for wait in waits:
        wait()


def compare(
    variants: Mapping[str, Work],
    *,
    threshold_percent: float | None = None,
    seconds: float = DEFAULT_SECONDS,
    wait_for_device: Work | None = None,
) -> Comparison:
    """Races callables in short turns, until it knows how each compares with the first.

    A turn ends when the GPUs of PyTorch, CuPy and JAX are idle, and `wait_for_device` has returned.
    The first calls, which may compile, are not counted. An exception ends the race.
    """
    works = list(variants.values())
    for name, work in variants.items():
        if not callable(work):
            raise Error(f'"{name}" is not callable: pass a function, such as lambda: model(x)')
    race, clock = Race(len(works), threshold_percent, seconds), Backend()
    for work in works:
        _run(work, 1, [])
    waits = _device_waits() + ([wait_for_device] if wait_for_device else [])
    for turn in race.turns():
        work = works[turn.entrant]
        _run(work, turn.warmup, waits)
        lap = time_lap(clock, functools.partial(_run, work, turn.calls, waits))
        race.record(lap._replace(on_device=bool(waits)))
    standings = [race.standing(number, str(name)) for number, name in enumerate(variants)]
    return Comparison(standings, threshold_percent)
