"""Running a model, in any runtime: its inputs, its runs with profiling off and on, and what they
add to a store. `profile`, `compare` and `tune` are built on this."""

from __future__ import annotations

import contextlib
import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from . import runtimes
from ._native import Code, Error, StrPath
from .graph import Graph
from .runs import Gauge, RunTime, add_runs
from .runtimes import inputs as model_inputs
from .runtimes.interface import Feed, Keeping, Session, Setup, Shapes, Tell
from .store import Store

# The second run of a session may allocate the memory that it planned in the first.
WARMUP_RUNS = 2


@dataclass(frozen=True)
class Variant:
    """A model and the way to run it. It is plain data, which can be sent to another process."""

    model: StrPath
    dims: Mapping[str, int] = field(default_factory=dict)
    runtime: str | None = None  # by default, the file decides
    threads: int | None = None  # by default, one for each core
    provider: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)  # these configure the runtime
    settings: Mapping[str, object] = field(default_factory=dict)  # these are only labels


def count_cores() -> int:
    """The physical cores that this process may use."""

    def core(cpu: int) -> str:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return siblings.read_text() if siblings.exists() else str(cpu)

    return len({core(cpu) for cpu in os.sched_getaffinity(0)})


class Runner:
    """A variant with its inputs settled. Each session is opened and warmed up when it is first
    needed, so that until `run_profiled` the process holds what a user's would.

    `inputs` has arrays by name, and the rest are made up. Any failure is a one-line `Error`.
    """

    def __init__(
        self, variant: Variant, inputs: Mapping[str, Any] | None = None, warn: Tell = warnings.warn
    ) -> None:
        self.variant, self.path = variant, Path(variant.model)
        self.runtime = runtimes.choose(self.path, variant.runtime)
        adapter = self.runtime.adapter()
        for key in variant.settings:
            if key in ("threads", self.runtime.name, *variant.options) or adapter.is_option(key):
                how = "--threads" if key == "threads" else "--option"
                raise Error(f'a setting is only a label, and would not set "{key}": use {how}')
        options = {key: str(value) for key, value in variant.options.items()}
        threads = variant.threads or count_cores()
        self._given = dict(inputs or {})
        with self._refusals("refuses it"):
            self.model = adapter(Setup(self.path, threads, variant.provider, options, warn))
            self.dims = model_inputs.settle_dims(self.model.inputs, variant.dims, self._given)
            self.shapes = model_inputs.find_shapes(self.model.inputs, self.dims)
        self._feed: Feed | None = None
        self._plain: Session | None = None
        self._profiled: Session | None = None
        self._gauge = Gauge()

    @contextlib.contextmanager
    def _refusals(self, what: str) -> Iterator[None]:
        """Runtimes' exceptions have no common base, and their messages run over many lines."""
        try:
            yield
        except Error as error:
            raise Error(f"{self.path}: {str(error).removeprefix(f'{self.path}: ')}", error.code) from error
        except Exception as error:
            cause = " ".join(self.runtime.adapter().cause_of(error).split()) or type(error).__name__
            message = f"{self.path}: {self.runtime.title} {what}: {cause}"
            raise Error(message, Code.UNSUPPORTED) from error

    @property
    def workload(self) -> str:
        """The default name: the file's, with the dimensions."""
        stem = Path(self.path.name.removesuffix(".gz")).stem
        return " ".join([stem, *(f"{name}={n}" for name, n in sorted(self.dims.items()))])

    @property
    def feed(self) -> Feed:
        """The inputs of its runs."""
        self.start()
        return self._feed or {}

    @property
    def items(self) -> int:
        """The batch of a run: the first dimension of the first input."""
        return next((shape[0] for shape in self.shapes.values() if len(shape) > 1), 1)

    def _open(self, shapes: Shapes, profiled: bool) -> Session:
        with self._refusals("refuses it"):
            return self.model.open(shapes, profiled)

    def _find_feed(self, session: Session, shapes: Shapes, given: Feed) -> Feed:
        """Inputs on which the session has run once. An index may need to be 0, and a count 1."""

        def attempt(integer: int) -> Feed:
            feed = model_inputs.make_feed(self.model.inputs, shapes, given, integer)
            session.bind(feed)
            session.run()
            return feed

        made_up = any(not v.optional and v.name not in given for v in self.model.inputs)
        advice = "made-up inputs (check --dim, or give real ones with --inputs)"
        with self._refusals(f"cannot run it on {advice if made_up else 'these inputs'}"):
            with contextlib.suppress(Exception if made_up else ()):
                return attempt(0)
            return attempt(1)

    def start(self) -> Session:
        """Opens and warms up the session that has profiling off, unless that is done."""
        if not self._plain:
            session = self._open(self.shapes, profiled=False)
            self._feed = self._find_feed(session, self.shapes, self._given)
            with self._refusals("cannot run it"):
                for _ in range(WARMUP_RUNS - 1):
                    session.run()
            self._plain = session
        return self._plain

    def run(self) -> RunTime:
        """One run with profiling off: its latency, and what the machine did to it."""
        session = self.start()
        with self._refusals("cannot run it"):
            self._gauge.begin()
            session.run()
            return self._gauge.end()

    def outputs(self) -> dict[str, Any]:
        """Of the last run with profiling off."""
        session = self.start()
        with self._refusals("cannot give its outputs"):
            return session.outputs()

    def run_profiled(self) -> bool:
        """One run whose ops are timed. Returns whether there is room for another."""
        feed = self.feed
        with self._refusals("cannot profile it"):
            if not self._profiled:
                self._profiled = self.model.open(self.shapes, profiled=True)
                self._profiled.bind(feed)
                for _ in range(WARMUP_RUNS):
                    self._profiled.run_profiled()
            self._profiled.run_profiled()
            return self._profiled.has_room()

    def _add_ops(self, session: Session, workload: str, identity: str) -> Store:
        settings = {self.runtime.name: self.model.version, "threads": self.model.setup.threads}
        settings |= {**self.model.settings(), **self.variant.settings}
        store = Store()
        with self._refusals("cannot profile it"), contextlib.closing(session):
            listed = ", ".join(f"{key}={value}" for key, value in sorted(settings.items()))
            device = f"{session.device()} [{listed}]"
            session.add_ops(store, Keeping(workload, identity, device, WARMUP_RUNS))
        return store

    def measured(self, times: Sequence[RunTime], workload: str | None = None) -> Store:
        """A store in memory with the ops of the profiled runs so far, and with these latencies."""
        if not self._profiled:
            self.run_profiled()
        session, self._profiled = self._profiled, None
        assert session
        name, identity = self.workload if workload is None else workload, self.model.identity()
        store = self._add_ops(session, name, identity)
        backends = sorted({f"{row['backend']}@{row['device']}" for row in store.layers()})
        add_runs(store, name, backends, model=identity, times=times)
        return store

    def graph(self) -> Graph:
        """The ops of a run, found without running it."""
        with self._refusals("cannot work out its shapes at this size"):
            return self.model.graph(self.shapes)

    def close(self) -> None:
        for session in filter(None, (self._plain, self._profiled)):
            session.close()
        self._plain = self._profiled = None

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
