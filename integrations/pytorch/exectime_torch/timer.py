"""What times runs: the compiled callback, or else torch.profiler's traces."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Protocol

from exectime.device import Device
from exectime.store import Store

from .model import Layer
from .modules import Call, Native


class Unavailable(Exception):
    """The callback cannot be used here. The message says why, and what would help."""

    def __init__(self, message: str, devices: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.devices = set(devices)  # the types that it cannot time


class Setup(NamedTuple):
    layers: list[Layer]  # the model's own is the first
    identity: str
    host: Device
    settings: Mapping[str, object] | None
    ops: bool
    sample_every: int | None


class Ending(NamedTuple):
    workload: str
    is_left_out: bool  # it is counted, and no more
    items: int
    context: int


class Timing(Protocol):
    """One run. If it is dropped without an end, so is its time."""

    is_timed: bool

    def end(self, ending: Ending | None) -> None: ...


class Timer(Protocol):
    detours: Native | None

    def prepare(self, inputs: Iterable[object]) -> None:
        """Before a run with these inputs. Raises Unavailable if they are on the wrong device."""

    def begin(self, is_timed: bool, is_step: bool) -> Timing | None:
        """None while a graph is being captured, which is no run."""

    def call(self, call: Call, run: Timing | None) -> object:
        """Makes a module's call as a part of that run."""

    def collect(self, store: Store, holds_nothing_back: bool) -> bool:
        """Stores the runs that have ended. False if some still wait, as for the device."""

    def notes(self) -> list[str]:
        """For the summary."""

    def losses(self) -> list[str]:
        """For warnings."""

    def start_afresh(self) -> None:
        """In a forked child."""

    def close(self) -> None: ...
