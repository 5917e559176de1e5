"""What a session has served: the latency of every request, and the ops of a sample of them."""

from __future__ import annotations

import re
import time
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..device import Device, with_settings
from ..runs import RunTime, add_runs, merge, workload_name
from ..runtimes.interface import WARMUP_RUNS, Keeping
from ..runtimes.onnxruntime import runtime
from ..store import Store, warn
from . import origins
from .requests import Requests
from .twins import Twin, UnlikeError

_MAX_HELD_TIMES = 500_000  # They pile up only while a save waits for a lock.
_TIMES_AT_ONCE = 256  # More would hold the GIL for long, and wake the garbage collector.
_REPLAY_NS = 10**9
# ONNX Runtime holds the GIL while it writes a profile, at about 7 ms a megabyte.
_PROFILE_BYTES, _LAST_PROFILE_BYTES = 1 << 20, 16 << 20
# After a batch the twin rests for this many times as long, or less while most traffic is new to it.
_REST, _SHORT_REST = 100, 10
# A batch waits for a pause in the traffic, with which it would compete for cores, but not for ever.
_PATIENCE_NS, _PATIENCE_RUNS = 10 * 10**9, 1000
_FIRST_PATIENCE_NS = 10**9 // 2
_PAUSE_NS = 20 * 10**6
_PLACES = "dir|path|(?<!pro)file|prefix|compute_stream|external|context|config|bytes"


def _settings(session: Any, origin: origins.Origin | None) -> dict[str, object]:
    settings = runtime.describe_settings(session.get_session_options())
    if origin and origin.disabled_optimizers:
        settings["disabled_optimizers"] = " ".join(origin.disabled_optimizers)
    for _, options in origin.providers if origin else ():
        # Paths and pointers differ from one start to the next, and change no cost.
        settings |= {key: v for key, v in options.items() if not re.search(_PLACES, key)}
    return settings


def _divide(runs: int, most: int) -> tuple[int, int]:
    """How many requests to repeat, and how many runs each stands for, so that few are left over."""
    most = max(min(most, runs), 1)
    count = min(range(most, most // 2, -1), key=lambda count: runs % count)
    return count, runs // count


def _merge_times(into: Store, part: Store, times: int) -> None:
    while times:
        if times % 2:
            merge(into, part)
        if times := times // 2:
            merge(part, part.select())


class Traffic:
    """Any thread may call `note`, which never waits. The rest is for one thread at a time."""

    def __init__(
        self,
        session: Any,
        workload: str | None,
        profiled_runs: int,
        settings: Mapping[str, object] | None,
    ) -> None:
        self.providers = session.get_providers()  # a new list once the session has been made again
        self._most = profiled_runs
        self._said: set[str] = set()
        seen = origins.find(session)
        origin = seen or origins.assume(session)
        self._workload = Path(origin.path or "").stem if workload is None else workload
        settings = {**_settings(session, seen), **(settings or {})}
        self._device = with_settings(runtime.name_device(session), settings)
        self._was_seen = bool(seen)
        self._identity = uuid.uuid4().hex  # A model that cannot be known is like no other.
        self._twin: Twin | None = Twin(session, origin)
        self._backends: list[Device] = []
        # Azure's provider runs only ops of its own, but comes first by default.
        provider = next(name for name in self.providers if not name.startswith("Azure"))
        self._likely_backend = Device(provider, self._device)
        self.start_afresh()
        try:
            self._identity = self._twin.identify()
        except (UnlikeError, OSError) as error:
            self._give_up(error)
        if not profiled_runs:
            self.close()

    def start_afresh(self) -> None:
        self._times: list[int | RunTime] = []
        self._warmups: list[int | RunTime] = []
        self._has_latency = False
        self._requests = Requests(self._most)
        self._new_runs = self._new_ns = self._profiled_ns = 0  # of requests, by the last batch
        self._batch_ns = self._batch_ended = self._wanted_since = self._last_request = 0
        self._overflow = 0
        self._gauged_ns = self._waited_ns = 0

    def leave_to_parent(self) -> None:
        if self._twin:
            self._twin.leave_to_parent()
        self.start_afresh()

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            warn(text)

    def _give_up(self, error: Exception) -> None:
        is_trusted = self._was_seen or (self._twin and self._twin.is_checked)
        if isinstance(error, UnlikeError) and not is_trusted:  # The file may be another model.
            self._identity = uuid.uuid4().hex
        self.close()
        self._say(f"only this session's latency is stored, not its ops: {runtime.cause_of(error)}")

    def prepare(self, store: Store) -> None:
        """Checks the name and opens the first twin, so that a fault shows at once."""
        workload_name(store, self._workload, self._identity)
        try:
            if self._twin:
                self._twin.open()
        except Exception as error:
            self._give_up(error)
        if self._twin and not self._was_seen:
            self._say(
                "import exectime.onnxruntime before you make a session: its disabled_optimizers "
                "and some options of its providers cannot be seen later, so its ops are timed "
                "without them"
            )

    def note(
        self, took: int | RunTime, ended: int, request: tuple[Any, Any, Any], answer: Any
    ) -> None:
        self._last_request = ended
        if len(self._times) >= _MAX_HELD_TIMES:
            self._overflow += 1
            return
        if twin := self._twin:
            self._requests.offer(*request, None if twin.is_checked else answer)
        self._times.append(took)

    def collect(self, store: Store, is_last: bool) -> bool:
        """Adds what is new to the store. Returns whether a batch of ops is still to come."""
        held = self._times[:]
        self._new_runs += len(held)
        self._new_ns += sum(each.ns if isinstance(each, RunTime) else each for each in held)
        del self._times[: len(held)]
        gauged = [each for each in held if isinstance(each, RunTime) and each.gauged]
        self._gauged_ns += sum(each.ns for each in gauged)
        self._waited_ns += sum(each.waited_ns for each in gauged)
        # Only a profile tells which of several providers run ops, and whether a file is the model.
        is_known = self._backends or (self._was_seen and self._likely_backend.id == runtime.CPU)
        if (
            self._twin
            and self._new_runs
            and (is_last or not is_known or self._is_batch_due(self._twin))
        ):
            self._add_ops(self._twin, store, is_last)
        self._add_latency(store, held, is_last)
        return bool(self._twin and self._new_runs)

    def _add_latency(self, store: Store, held: list[int | RunTime], is_last: bool) -> None:
        warming = 0 if self._has_latency else WARMUP_RUNS - len(self._warmups)
        self._warmups += held[:warming]
        times = held[warming:] or ([self._warmups.pop()] if is_last and self._warmups else [])
        if not times:
            return
        for at in range(0, len(times), _TIMES_AT_ONCE):
            part = times[at : at + _TIMES_AT_ONCE]
            overflow, self._overflow = self._overflow, 0
            add_runs(
                store,
                self._workload,
                self._backends or [self._likely_backend],
                model=self._identity,
                times=[each if isinstance(each, RunTime) else RunTime(each) for each in part],
                skipped_runs=overflow,
            )
        self._warmups, self._has_latency = [], True
        name = workload_name(store, self._workload, self._identity)
        if name != self._workload:
            self._say(f'"{self._workload}" is another model, so this one is stored as "{name}"')

    def _is_batch_due(self, twin: Twin) -> bool:
        now = time.perf_counter_ns()
        rest = _SHORT_REST if self._new_ns > self._profiled_ns else _REST
        if now < self._batch_ended + rest * self._batch_ns:
            return False
        self._wanted_since = self._wanted_since or now
        pause_ns = _PAUSE_NS + 2 * (self._new_ns // self._new_runs + twin.stall_ns())
        patience = _PATIENCE_NS if self._batch_ended else _FIRST_PATIENCE_NS
        is_overdue = self._new_runs > _PATIENCE_RUNS or now - self._wanted_since > patience
        return now - self._last_request > pause_ns or (is_overdue and twin.stall_ns() < _PAUSE_NS)

    def _add_ops(self, twin: Twin, store: Store, is_last: bool) -> None:
        """Each request that is repeated counts for as many as it stands for. Otherwise the early
        traffic, of which more is repeated, would outweigh the late."""
        start = time.perf_counter_ns()
        requests, runs, ns = self._requests.take(), self._new_runs, self._new_ns
        self._new_runs = self._new_ns = self._wanted_since = 0
        self._profiled_ns += ns
        keeping = Keeping(self._workload, self._identity, self._device, WARMUP_RUNS)
        try:
            if not requests:
                return
            twin.open()
            room = _LAST_PROFILE_BYTES if is_last else _PROFILE_BYTES
            fitting = room // twin.bytes_per_run if twin.bytes_per_run else 1
            count, weight = _divide(runs, min(len(requests), fitting, _REPLAY_NS * runs // ns))
            waited_share = self._waited_ns / max(self._gauged_ns, 1)
            measured = twin.replay(requests[:count], keeping, waited_share)
            places = {Device(row["backend"], row["device"]) for row in measured.layers()}
            self._backends = self._backends or sorted(places)
            _merge_times(store, measured, weight)
        except UnlikeError as error:
            self._give_up(error)
        except Exception as error:
            self._backends = self._backends or [self._likely_backend]
            self._say(f"the ops of some requests were not timed: {runtime.cause_of(error)}")
        finally:
            twin.end_batch()
            while twin.notes:
                self._say(twin.notes.pop())
            self._batch_ended = time.perf_counter_ns()
            self._batch_ns = self._batch_ended - start

    def close(self) -> None:
        twin, self._twin = self._twin, None
        if twin:
            twin.close()
        self._requests.take()
