"""The profile's block: watching the model, choosing what times it, and saving."""

from __future__ import annotations

import atexit
import contextlib
import functools
import itertools
import sys
import threading
import time
from collections.abc import Iterable, Mapping
from types import FrameType
from typing import Any

import torch
from exectime import _native
from exectime.device import Device
from exectime.profiler import Backend
from exectime.runs import workload_name
from exectime.saver import Saver, is_exiting
from exectime.store import Row, Store, warn, yielding_to

from . import inductor, modules
from .live import Live
from .model import find_layers, identity
from .runs import Generation, Runs, Schedule, Step
from .summary import STAGES, summarize
from .timer import Setup, Timer, Timing, Unavailable
from .traces import Traces

_PATIENCE_S = 30  # for the GPU to finish the runs that have ended
_MAX_PHASE_BYTES = 256


def _is_being_traced() -> bool:
    """By torch.fx, torch.export or torch.jit, whose calls are no runs."""
    if torch.nn.Module.__call__ is torch.nn.Module._wrapped_call_impl:
        return bool(torch._C._is_tracing())
    # torch.fx replaces __call__ for all threads.
    frame: FrameType | None = sys._getframe()
    while frame and not frame.f_globals.get("__name__", "").startswith("torch.fx."):
        frame = frame.f_back
    return frame is not None


class Profile:
    """What `profile` returns. `store` stays open after the block, and `print` shows the layers."""

    def __init__(
        self,
        model: torch.nn.Module,
        store: Store | _native.StrPath | None,
        *,
        sample_every: int | None,
        warmup_runs: int,
        workload: str | None,
        settings: Mapping[str, object] | None,
        ops: bool,
    ) -> None:
        if not isinstance(model, torch.nn.Module):
            raise TypeError(f"the model must be a torch.nn.Module, not {type(model).__name__}")
        if (sample_every is not None and sample_every < 1) or warmup_runs < 0:
            raise ValueError("sample_every must be at least 1, and warmup_runs at least 0")
        self.store = store if isinstance(store, Store) else Store(store)
        self._saver = Saver(self.store, self._collect, self._note_fork)
        self._model = model
        self._workload = workload
        self._settings = settings
        self._host = Device("cpu", Backend(settings=settings).device)
        self._ops = ops
        self._every = sample_every
        self._warmup_runs = warmup_runs
        self._watcher: modules.Watcher | None = None
        self._timers: list[Timer] = []  # the last is in use
        self._is_forked = self._wants_everything = False
        self._is_finished = True
        self._runs = Runs(workload, self._begin, self._saver.touch)
        workload_name(self.store, workload, None)  # refuses a bad name now

    def __enter__(self) -> Profile:
        if self._watcher:
            raise RuntimeError("this profile is in use")
        layers = list(find_layers(self._model))
        self._labels = {id(layer.module): layer.path for layer in reversed(layers)}
        self._setup = Setup(
            layers, identity(layers), self._host, self._settings, self._ops, self._every
        )
        self._start_counting()
        self._timers = []
        try:
            atexit.register(self.__exit__, SystemExit)
            try:
                self._use(Live(self._setup))
            except Unavailable as cause:
                self._fall_back(cause)
        except BaseException:
            self._close()
            raise
        return self

    def __exit__(self, raised: object = None, *_: object) -> None:
        if not self._watcher:
            return
        try:
            modules.replace(self._watcher, None)
            with yielding_to(raised):
                self.save()
        finally:
            self._close()
        for text in self._warnings() if not self._is_forked else ():
            warn(text)
        if raised is None and not self._is_forked and not (self._runs.phases or self._runs.open):
            warn("no run was timed: call the model more than warmup_runs times, or use step()")

    def _close(self) -> None:
        modules.replace(self._watcher, None)
        self._watcher = None
        atexit.unregister(self.__exit__)
        for timer in self._timers:
            timer.close()

    def _start_counting(self) -> None:
        self._lock = threading.RLock()  # for changing the timer
        self._run_numbers = itertools.count(-self._warmup_runs)
        self._schedule = Schedule(self._every)

    def _use(self, timer: Timer) -> None:
        self._timers.append(timer)
        around = functools.partial(self._around_call, timer)
        old = self._watcher
        self._watcher = modules.Watcher(self._setup.layers, around, self._generating, timer.detours)
        modules.replace(old, self._watcher)

    def _fall_back(self, cause: Unavailable) -> None:
        warn(
            f"falling back on importing torch.profiler's traces, which makes each timed run much "
            f"slower, because {cause}"
        )
        # torch.profiler needs CUPTI for itself.
        for timer in self._timers:
            timer.close()
        self._use(Traces(self._setup, cause.devices))

    def _note_fork(self) -> None:
        """Most children never call the model, so the rest waits for the first run."""
        self._is_forked = True
        self._start_counting()
        self._runs = Runs(self._workload, self._begin, self._saver.touch)

    def _begin(self, phase: str, inputs: Iterable[object], is_step: bool) -> Timing | None:
        if not self._watcher:
            return None
        if self._is_forked:
            with self._lock:
                if self._is_forked:
                    del self._timers[:-1]
                    self._timers[-1].start_afresh()
                    self._is_forked = False
        timer = self._timers[-1]
        try:
            timer.prepare(inputs)
        except Unavailable as cause:
            with self._lock:
                if timer is self._timers[-1] and self._watcher:
                    self._fall_back(cause)
            return None
        if next(self._run_numbers) < 0:
            return None
        return timer.begin(self._schedule.is_timed(phase), is_step)

    def _around_call(
        self,
        timer: Timer,
        module: torch.nn.Module,
        arguments: tuple[Any, ...],
        keywords: dict[str, Any] | None,
        call: modules.Call,
    ) -> Any:
        runs, keywords = self._runs, keywords or {}
        if step := runs.current_step():
            run = step.run_for(module, arguments, keywords)
            return timer.call(call, run.timing if run else None)
        # A backward pass calls a module to compute a checkpoint again.
        if torch._C._current_graph_task_id() != -1 or _is_being_traced():
            return timer.call(call, None)
        phase = self._labels.get(id(module), "")
        if phase and (run := runs.run_that_handed_out(module)):
            return timer.call(call, run.timing)
        run = runs.begin(phase[:_MAX_PHASE_BYTES], itertools.chain(arguments, keywords.values()))
        succeeded = False
        try:
            result = timer.call(call, run.timing)
            succeeded = True
            return result
        finally:
            run.end(succeeded)

    def _generating(self) -> contextlib.AbstractContextManager[None]:
        return Generation(self._runs)

    def step(self, phase: str = "") -> contextlib.AbstractContextManager[None]:
        """A block that is one run, whatever it calls: a step of training, or a graph's replay.

        Steps with different names are different workloads.
        """
        if phase not in self._runs.phases:
            workload_name(self._saver.store, f"{self._runs.workload_of(phase)}: optimizer", None)
        return Step(self._runs, phase)

    def _collect(self) -> None:
        timers = [] if self._is_forked else self._timers
        everything = self._wants_everything or is_exiting()
        self._is_finished = all([timer.collect(self._saver.store, everything) for timer in timers])
        if not self._is_finished and self._watcher:
            self._saver.touch()

    def _collect_all(self) -> None:
        deadline = time.monotonic() + _PATIENCE_S
        self._wants_everything = True
        self._saver.collect()
        while self._watcher and not self._is_finished and time.monotonic() < deadline:
            time.sleep(0.002)
            self._saver.collect()
        self._wants_everything = False

    def save(self) -> None:
        """Waits for the runs that have ended, and adds them to the store and its file."""
        self._collect_all()
        self._saver.save_aside()

    def _names(self) -> dict[str, str]:
        """For each workload that this profile may have added to, its name in the store."""
        phases = list(self._runs.phases)
        phases += [f"{phase}: {stage}".removeprefix(": ") for phase in phases for stage in STAGES]
        store, model = self._saver.store, self._setup.identity if phases else None
        wanted = map(self._runs.workload_of, phases)
        return {name: workload_name(store, name, model) for name in wanted}

    def _workloads(self) -> list[Row]:
        self._collect_all()
        rows = self._saver.store.workloads()
        return [row for name in self._names().values() for row in rows if row["workload"] == name]

    def _warnings(self) -> list[str]:
        names = self._names()
        texts = [text for timer in self._timers for text in timer.losses()]
        for name in map(self._runs.workload_of, list(self._runs.phases)):
            if names[name] != name:
                taken = f'is called "{name}"' if name else "is unnamed too"
                texts.append(f'another model in the store {taken}, so this is "{names[name]}"')
        return texts

    def layers(self, depth: int = 0) -> list[Row]:
        """The rows of `exectime dump --by layer`, slowest first, for one phase after another."""
        names = dict.fromkeys(row["workload"] for row in self._workloads())
        return [row for name in names for row in self._saver.store.layers(name, depth)]

    def __str__(self) -> str:
        notes = [text for timer in self._timers for text in timer.notes()]
        if inductor.failure:
            notes.append(f"Compiled kernels are listed by name, because {inductor.failure}.")
        return summarize(self._saver.store, self._workloads(), notes)
