"""Running a model, in any runtime: its inputs, its runs with profiling off and on, and what they
add to a store. `profile`, `compare` and `tune` are built on this."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from . import runtimes
from ._native import Code, Error, StrPath
from .device import Device, with_settings
from .graph import Graph
from .planning import SIZE_METRIC
from .runs import Gauge, Metric, RunTime, add_runs
from .runtimes import inputs as model_inputs
from .runtimes.interface import (
    WARMUP_RUNS,
    Feed,
    Input,
    Keeping,
    Model,
    Session,
    Setup,
    Tell,
    count_cores,
    resident_bytes,
)
from .store import Store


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


@contextlib.contextmanager
def _refusals(variant: Variant, runtime: runtimes.Runtime, what: str) -> Iterator[None]:
    """Runtimes' exceptions have no common base, and their messages run over many lines."""
    where = f"{variant.model}: "
    try:
        yield
    except Error as error:
        raise Error(where + str(error).removeprefix(where), error.code) from error
    except Exception as error:
        cause = " ".join(runtime.adapter().cause_of(error).split()) or type(error).__name__
        raise Error(f"{where}{runtime.title} {what}: {cause}", Code.UNSUPPORTED) from error


def open_model(
    variant: Variant, warn: Tell = warnings.warn, inputs: Sequence[Input] | None = None
) -> Model:
    """Reads the file and checks the options. The variant's dimensions play no part yet.
    `inputs` are the model's, if another process has read them already."""
    runtime = runtimes.choose(variant.model, variant.runtime)
    adapter = runtime.adapter()
    for key in variant.settings:
        if key in ("threads", runtime.name, *variant.options) or adapter.is_option(key):
            how = "--threads" if key == "threads" else "--option"
            raise Error(f'a setting is only a label, and would not set "{key}": use {how}')
    for key in (*variant.settings, *variant.options):
        if not re.fullmatch(r"[^][,=\s]+", key):
            raise Error(f'the key "{key}" may have no comma, bracket or space')
    options = {key: str(value) for key, value in variant.options.items()}
    threads = variant.threads or count_cores()
    with _refusals(variant, runtime, "refuses it"):
        model = adapter(Setup(Path(variant.model), threads, variant.provider, options, warn))
        model.inputs = model.inputs if inputs is None else inputs
        return model


def _has_memory_for_a_session() -> bool:
    """The process has at least one, so another takes no more than it holds."""
    available = re.search(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())
    return not available or int(available[1]) * 1024 > 3 * resident_bytes()


class Runner:
    """A variant with its inputs settled. Each session is opened and warmed up when it is first
    needed, so that until `run_profiled` the process holds what a user's would.

    `inputs` has arrays by name, and the rest are made up. Any failure is a one-line `Error`.
    """

    def __init__(
        self,
        variant: Variant,
        inputs: Mapping[str, Any] | None = None,
        warn: Tell = warnings.warn,
        model: Model | None = None,
    ) -> None:
        self.variant, self.path = variant, Path(variant.model)
        self.runtime = runtimes.choose(variant.model, variant.runtime)
        self.model = model or open_model(variant, warn)
        self._refusals = functools.partial(_refusals, variant, self.runtime)
        self._given = dict(inputs or {})
        with self._refusals("refuses it"):
            self.dims = model_inputs.settle_dims(self.model.inputs, variant.dims, self._given)
            self.shapes = model_inputs.find_shapes(self.model.inputs, self.dims)
        self._integer = 0  # for made-up integers whose meaning is not plain
        self._feed: Feed | None = None
        self._plain: Session | None = None
        self._profiled: Session | None = None
        self._gauge = Gauge()

    @functools.cached_property
    def identity(self) -> str:
        """What tells this model from any other."""
        with self._refusals("cannot read it"):
            return self.model.identity()

    @property
    def fingerprint(self) -> str:
        """What tells this model at this size from any other."""
        return hashlib.sha256(repr((self.identity, self.shapes)).encode()).hexdigest()[:16]

    @property
    def workload(self) -> str:
        """The default name: the file's, with the dimensions."""
        stem = Path(self.path.name.removesuffix(".gz")).stem
        dims = (f"{name}={extent}" for name, extent in sorted(self.dims.items()))
        return " ".join(filter(None, [stem, self.model.part, *dims]))

    @property
    def feed(self) -> Feed:
        """The inputs of its runs."""
        if self._feed is None:
            self.start()
        return self._feed or {}

    @property
    def items(self) -> int:
        """The batch of a run: the first dimension of the first input."""
        return next((shape[0] for shape in self.shapes.values() if len(shape) > 1), 1)

    def _make_feed(self, integer: int) -> Feed:
        self._integer = integer
        self._feed = model_inputs.make_feed(self.model.inputs, self.shapes, self._given, integer)
        return self._feed

    def _warm_up(self, session: Session, integer: int) -> None:
        session.bind(self._make_feed(integer))
        for _ in range(WARMUP_RUNS):
            session.run()

    def start(self) -> Session:
        """Opens and warms up the session that has profiling off, unless that is done."""
        if self._plain:
            return self._plain
        with self._refusals("refuses it"):
            session = self.model.open(self.shapes, profiled=False)
        made_up = any(not v.optional and v.name not in self._given for v in self.model.inputs)
        advice = "made-up inputs (check --dim, or give real ones with --inputs)"
        with self._refusals(f"cannot run it on {advice if made_up else 'these inputs'}"):
            try:
                self._warm_up(session, 0)
            except Exception:  # An index may need to be 0, and a count 1.
                self._warm_up(session, 1)
        self._plain = session
        return session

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

    def start_profiled(self) -> Session:
        """The same as `start` for the session that times its ops."""
        if not self._profiled:
            feed = self.feed
            with self._refusals("cannot profile it"):
                self._profiled = self.model.open(self.shapes, profiled=True)
                self._profiled.bind(feed)
                for _ in range(WARMUP_RUNS):
                    self._profiled.run_profiled()
        return self._profiled

    def run_profiled(self) -> bool:
        """One run whose ops are timed. Returns whether there is room for another."""
        session = self.start_profiled()
        with self._refusals("cannot profile it"):
            session.run_profiled()
            return session.has_room()

    def at_another_size(self) -> Runner | None:
        """A runner for `run_profiled` and `entries`, at a size that the model has taken; None if
        no such size is found, or memory is short."""
        feed = self.feed
        for dims in model_inputs.other_sizes(self.dims) if _has_memory_for_a_session() else ():
            with contextlib.suppress(Error), contextlib.ExitStack() as unless_it_runs:
                other = Runner(replace(self.variant, dims=dims), model=self.model)
                unless_it_runs.push(other)
                with other._refusals("cannot resize its inputs"):
                    other._given = model_inputs.resize(feed, self._given, other.shapes)
                    other._make_feed(self._integer)
                other.start_profiled()
                unless_it_runs.pop_all()
                return other
        return None

    def _take_ops(self, workload: str) -> Store:
        if not self._profiled:
            self.run_profiled()
        session, self._profiled, store = self._profiled, None, Store()
        assert session
        with self._refusals("cannot profile it"), contextlib.closing(session):
            own = {self.runtime.name: self.model.version, "threads": self.model.setup.threads}
            settings = {**own, **self.variant.settings, **self.model.settings()}
            device = with_settings(session.device(), settings)
            session.add_ops(store, Keeping(workload, self.identity, device, WARMUP_RUNS))
        return store

    def measured(self, times: Sequence[RunTime], workload: str | None = None) -> Store:
        """A store in memory with the ops of the profiled runs so far, and with these latencies."""
        name = self.workload if workload is None else workload
        store = self._take_ops(name)
        backends = {Device(row["backend"], row["device"]) for row in store.layers()}
        size = Metric(SIZE_METRIC, 0, detail=self.fingerprint)
        add_runs(store, name, backends, model=self.identity, times=times, metrics=[size])
        return store

    def entries(self) -> Store:
        """The same with no workload."""
        store = self._take_ops("")
        store.forget_workload("")
        return store

    def graph(self) -> Graph:
        """The ops of a run, found without running it."""
        with self._refusals("cannot work out its shapes at this size"):
            graph = self.model.graph(self.shapes)
        graph.fingerprint = self.fingerprint
        return graph

    def close(self) -> None:
        for session in filter(None, (self._plain, self._profiled)):
            session.close()
        self._plain = self._profiled = None

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
