"""A race, step by step: exectime/race.h."""

from __future__ import annotations

import ctypes
import dataclasses
import enum
import time
from collections.abc import Callable, Iterator
from ctypes import POINTER, byref, c_bool, c_double, c_int, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any, NamedTuple

from .._native import LAYOUTS, Callbacks, Error, constructor, fallible, function, struct
from ..profiler import Backend

DEFAULT_SECONDS = 30.0
_BUSY_SHARE = 0.1
_OUTCOMES = ("inconclusive", "baseline", "same", "slower", "faster")


class Step(enum.IntEnum):
    DONE = 0
    RUN = 1
    RESTART = 2


class Turn(ctypes.Structure):
    _fields_ = (
        ("step", c_int),
        ("entrant", c_size_t),
        ("round", c_uint64),
        ("warmup", c_uint64),
        ("calls", c_uint64),
    )


class Lap(NamedTuple):
    ns: int
    cpu_ns: int
    waited_ns: int
    on_device: bool


class _Lap(ctypes.Structure):
    _fields_ = (("ns", c_int64), ("cpu_ns", c_int64), ("waited_ns", c_int64), ("on_device", c_bool))


class _Standing(ctypes.Structure):
    _fields_ = (
        ("outcome", c_int),
        ("median_ns", c_int64),
        ("ratio", c_double),
        ("ratio_low", c_double),
        ("ratio_high", c_double),
        ("rounds", c_uint64),
        ("waited_share", c_double),
        ("crowded", c_bool),
    )


LAYOUTS.update(exectime_turn=Turn, exectime_lap=_Lap, exectime_standing=_Standing)
_entrant = struct(
    "exectime_entrant", backend=c_void_p, work=c_void_p, wait_for_device=c_void_p, user=c_void_p
)
_options = struct(
    "exectime_race_options",
    threshold_percent=POINTER(c_double),
    max_ns=c_int64,
    seed=c_uint64,
    restart_ns=c_int64,
)
_new = constructor("race_new", "race_free", c_size_t, c_void_p)
_next = fallible("race_next", c_void_p, c_int64, c_void_p)
_record = fallible("race_record", c_void_p, c_void_p)
_withdraw = function("race_withdraw", None, c_void_p, c_size_t)
_is_racing = function("race_is_racing", c_bool, c_void_p, c_size_t)
_standing = fallible("race_standing", c_void_p, c_size_t, c_void_p)
_time_lap = fallible("time_lap", c_void_p, c_void_p)


@dataclasses.dataclass
class Standing:
    """How a variant did. What was not measured is None. docs/compare.md describes the fields."""

    name: str
    median_ns: int | None = None
    ratio: float | None = None
    ratio_low: float | None = None
    ratio_high: float | None = None
    verdict: str = "inconclusive"
    rounds: int = 0
    waited_share: float = 0
    crowded: bool = False
    error: str | None = None
    items_per_second: float | None = None
    peak_bytes: int | None = None
    output_db: float | None = None
    outputs_equal: bool = False
    settings: dict[str, str] = dataclasses.field(default_factory=dict)
    side_by_side: list[dict[str, Any]] = dataclasses.field(default_factory=list)

    @property
    def was_busy(self) -> bool:
        return self.waited_share > _BUSY_SHARE


class Race:
    def __init__(
        self, count: int, threshold_percent: float | None, seconds: float, restart_ns: int = 0
    ) -> None:
        if not 0 < seconds < 1e9:
            raise Error(f"a race cannot last {seconds:g} seconds")
        options = _options(
            threshold_percent=threshold_percent,
            max_ns=max(int(seconds * 1e9), 1),
            restart_ns=restart_ns,
        )
        self._native = _new(count, byref(options))

    def turns(self) -> Iterator[Turn]:
        """Record each turn that is run, or withdraw its entrant."""
        while True:
            turn = Turn()
            _next(self._native, time.monotonic_ns(), byref(turn))
            if turn.step == Step.DONE:
                return
            yield turn

    def record(self, lap: Lap) -> None:
        _record(self._native, byref(_Lap(*lap)))

    def withdraw(self, entrant: int) -> None:
        _withdraw(self._native, entrant)

    def is_racing(self, entrant: int) -> bool:
        return bool(_is_racing(self._native, entrant))

    def standing(self, entrant: int, name: str) -> Standing:
        found = _Standing()
        _standing(self._native, entrant, byref(found))
        if not found.rounds:
            return Standing(name)
        numbers = {field[0]: getattr(found, field[0]) for field in _Standing._fields_[1:]}
        return Standing(name, verdict=_OUTCOMES[found.outcome], **numbers)


def time_lap(clock: Backend, work: Callable[[], object]) -> Lap:
    """Times one call of `work`, with what the machine did to this process meanwhile."""
    lap = _Lap()
    with Callbacks() as callbacks:
        entrant = _entrant(backend=clock.handle, work=callbacks.wrap(work, stops=True))
        _time_lap(byref(entrant), byref(lap))
    return Lap(lap.ns, lap.cpu_ns, lap.waited_ns, lap.on_device)
