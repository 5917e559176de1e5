"""What a runtime's adapter provides: a `Model`, and the `Session` that it opens.

An adapter may let its runtime's exceptions through: the runner makes each a one-line `Error`.
"""

from __future__ import annotations

import collections
import functools
import gzip
import hashlib
import os
import shutil
import tempfile
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from .._native import StrPath
from ..device import Device
from ..graph import Graph
from ..op import Op
from ..profiler import Backend
from ..runs import Sample, add_runs
from ..store import Store

Shapes = dict[str, tuple[int, ...]]
Feed = dict[str, Any]  # NumPy arrays by input name
Tell = Callable[[str], object]

# The second run of a session may allocate the memory that it planned in the first.
WARMUP_RUNS = 2


def count_cores() -> int:
    """The physical cores that this process may use."""

    def core(cpu: int) -> str:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return siblings.read_text() if siblings.exists() else str(cpu)

    return len({core(cpu) for cpu in os.sched_getaffinity(0)})


def resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def is_gzipped(path: StrPath) -> bool:
    with open(path, "rb") as file:
        return file.read(2) == b"\x1f\x8b"


def hash_file(path: StrPath) -> str:
    digest = hashlib.sha256()
    with open(path, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


class Input(NamedTuple):
    name: str
    type: str  # NumPy's name, such as "float32" or "bfloat16"; "object" for text; "" for no tensor
    # A text is an open dimension: its name, or "" if it has none. None if the rank is unknown.
    shape: tuple[int | str, ...] | None
    default_shape: tuple[int | None, ...] | None = None  # for open dimensions that are not set
    rows: int = 0  # if it holds indices into a table, how many rows that has
    optional: bool = False  # it is fed only if the user gives it


@dataclass(frozen=True)
class Setup:
    """How to open a model."""

    path: Path
    threads: int
    provider: str | None  # where to run, as the user typed it; None for the CPU
    options: Mapping[str, str]
    warn: Tell


class Timed(NamedTuple):
    """One call of an op. The op's label is its layer."""

    backend: str  # an id, such as "xnnpack", with no device
    op: Op
    ns: int
    nested_ns: int = 0


class Keeping(NamedTuple):
    """Under what the ops of a session are stored."""

    workload: str
    identity: str
    device: str  # with its settings
    warmup_runs: int  # the first profiled runs, which are left out


class Session(ABC):
    """A model that is ready to run. The runner opens one without profiling, for the latency and the
    outputs, and one with it, for the ops."""

    def __init__(self) -> None:
        self._runs: list[Sequence[Timed]] = []

    @abstractmethod
    def bind(self, feed: Feed) -> None:
        """Sets the inputs of the runs to come. It may be called again, with the same shapes."""

    @abstractmethod
    def run(self) -> None:
        """Runs once, and returns when the results are there. All of this call is timed."""

    @abstractmethod
    def outputs(self) -> dict[str, Any]:
        """Of the last run, in the model's order, in arrays that later runs leave alone."""

    def last_ops(self) -> Sequence[Timed]:
        """The ops of the last run of a profiled session."""
        raise NotImplementedError

    def device(self) -> str:
        """The hardware that it runs on, without settings."""
        return Backend().device

    def close(self) -> None:  # noqa: B027
        """Frees what the collector would not."""

    # A runtime that tells its ops only at the end overrides these three, and has no last_ops.

    def run_profiled(self) -> None:
        self.run()
        self._runs.append(self.last_ops())

    def has_room(self) -> bool:
        """Whether the ops of another run can be kept in little memory."""
        return len(self._runs) * len(self._runs[-1] if self._runs else ()) < 500_000

    def add_ops(self, store: Store, keeping: Keeping) -> None:
        """Adds the ops of all profiled runs to a store in memory. It is the last call."""
        runs = self._runs[keeping.warmup_runs :]
        counted = collections.Counter(timed for run in runs for timed in run)
        samples = [
            Sample(Device(backend, keeping.device), op, ns, nested_ns, count=count)
            for (backend, op, ns, nested_ns), count in counted.items()
        ]
        backends = {sample.backend for sample in samples}
        add_runs(
            store,
            keeping.workload,
            backends,
            model=keeping.identity,
            samples=samples,
            timed_runs=len(runs),
        )


class Model(ABC):
    """A model's file and the way to run it. The constructor reads the file, refuses an option that
    the runtime would ignore, and sets `inputs` and `version`."""

    inputs: Sequence[Input]
    version: str  # of the runtime
    part = ""  # which of several in the file, such as a signature; it joins the workload's name

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @functools.cached_property
    def path(self) -> Path:
        """The model's file, or if that is gzipped, an unpacked one that has no name on disk."""
        if not is_gzipped(self.setup.path):
            return self.setup.path
        plain = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, plain.close)
        with gzip.open(self.setup.path) as packed:
            shutil.copyfileobj(packed, plain)
        plain.flush()
        return Path(f"/proc/self/fd/{plain.fileno()}")

    @staticmethod
    @abstractmethod
    def is_option(key: str) -> bool:
        """Whether --option takes this key. `predict` passes such settings of a device back."""

    @staticmethod
    def cause_of(error: Exception) -> str:
        """What one of the runtime's exceptions says, without its source files and codes."""
        return str(error)

    @abstractmethod
    def open(self, shapes: Shapes, profiled: bool) -> Session:
        """A session for inputs of these shapes."""

    @abstractmethod
    def graph(self, shapes: Shapes) -> Graph:
        """The ops that a run would have, described as in a profile, without running it."""

    def settings(self) -> Mapping[str, object]:
        """What changes its costs, besides the version and the threads. It is asked after `open`."""
        return self.setup.options

    def identity(self) -> str:
        """A text that tells this model from any other."""
        return hash_file(self.path)
