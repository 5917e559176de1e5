"""A profiled copy of the program's session. It repeats requests, and answers none.

ONNX Runtime's profiler tells its ops only when it ends, and cannot be started again, so each batch
of requests gets a new copy.
"""

from __future__ import annotations

import contextlib
import functools
import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy
import onnxruntime

from .._native import Pointer
from ..runs import Gauge, RunTime
from ..runtimes.interface import WARMUP_RUNS, Keeping
from ..runtimes.onnxruntime import runtime
from ..runtimes.onnxruntime.outline import Outline, path_of
from ..saver import RLock
from ..store import Store
from .origins import Origin, lent_unseen, stamp
from .requests import Request
from .waits import take_off_waits

_LONG_RUN_NS = 500 * 10**6
_BYTES_PER_NODE = 500
_TRIES_FOR_RANDOM = 4
_LOADING_HOLDS_GIL = tuple(map(int, onnxruntime.__version__.split(".")[:2])) < (1, 31)
# With the program's values, the twin would write over its files, or save a graph we cannot read.
_OWN_ENTRIES = {"ep.context_enable": "0", "session.save_model_format": "ONNX"}

# A child must not inherit ONNX Runtime's locks in use, so fork() waits for a twin's current call.
_in_runtime = RLock()
os.register_at_fork(
    before=_in_runtime.acquire,
    after_in_parent=_in_runtime.release,
    after_in_child=_in_runtime._at_fork_reinit,
)


class UnlikeError(Exception):
    """No twin can stand for this session."""


def _are_alike(ours: Any, theirs: Any) -> bool:
    """Loosely, as a GPU may add in another order each time."""
    if isinstance(ours, dict):
        return _are_alike(list(ours.values()), list(theirs.values()))
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(_are_alike, ours, theirs))
    if not isinstance(ours, (numpy.ndarray, float)):
        return True
    ours, theirs = numpy.asarray(ours), numpy.asarray(theirs)
    if ours.dtype.kind != "f" or ours.shape != theirs.shape:
        return bool(numpy.array_equal(ours, theirs))
    slack = 0.01 * numpy.abs(ours).max(initial=0, where=numpy.isfinite(ours))
    return bool(numpy.allclose(ours, theirs, atol=slack, equal_nan=True))


def _signature(session: Any) -> object:
    values = [*session.get_inputs(), *session.get_outputs()]
    return session.get_providers(), [(value.name, value.type) for value in values]


class Twin:
    """Holds all that it needs to open copies, so the program may change its session and files."""

    def __init__(self, session: Any, origin: Origin) -> None:
        self._origin = origin
        self._signature = _signature(session)
        self._options = session._sess.session_options  # a new copy each time
        self._weights = [weight() for weight in origin.weights] + lent_unseen()
        self._content: bytes = session._model_bytes
        self._file: IO[bytes] | None = None
        self._copy: Any = None
        self._profile: IO[bytes] | None = None
        self._loading_ns = 0
        self._times: list[RunTime] = []  # of the copy's runs
        self.is_checked = False
        self.bytes_per_run = 0  # of the profile; 0 while unknown
        self.notes: list[str] = []
        self._outline = Outline(self.notes.append)
        self._is_first = True

    def identify(self) -> str:
        """The model's identity. Call it first."""
        path = self._origin.path
        if not path and not self._content:
            raise UnlikeError("ONNX Runtime does not tell where its model is")
        if path and (not self._origin.stamp or stamp(path) != self._origin.stamp):
            raise UnlikeError(f"{path} is no longer the file that it was made from")
        if path:
            self._file = open(path, "rb")  # noqa: SIM115
        self._identity = runtime.identity(path or self._content)
        return self._identity

    def _source(self) -> str | bytes:
        path = self._origin.path
        if not (path and self._file):
            return self._content
        if stamp(path) == self._origin.stamp:
            return path
        # Forked workers share the file's position, so it is opened again.
        content = Path(path_of(self._file)).read_bytes()
        if runtime.identity(content) != self._identity:
            raise UnlikeError(f"{path} has been overwritten")
        return content

    def _prepare_options(self) -> None:
        if any(weight is None for weight in self._weights):
            raise UnlikeError("the values given to add_external_initializers have been freed")
        options = self._options
        for change in self._origin.changes:
            change(options)
        for key, value in _OWN_ENTRIES.items():
            with contextlib.suppress(RuntimeError):  # It is not set.
                if options.get_session_config_entry(key) != value:
                    options.add_session_config_entry(key, value)
        options.enable_profiling = True
        options.optimized_model_filepath = ""
        options.log_severity_level = runtime.FATAL_ONLY

    def _load(self, source: str | bytes, folder: str, options: Any) -> Any:
        own_folder = Path(tempfile.mkdtemp(dir=folder))  # A load that failed has left a file too.
        options.profile_file_prefix = str(own_folder / "profile")
        start = time.perf_counter_ns()
        copy = onnxruntime.InferenceSession(
            source,
            options,
            providers=self._origin.providers or None,
            disabled_optimizers=self._origin.disabled_optimizers,
            enable_fallback=False,
            read_config_from_model=False,  # The options have it, and it could end the profiling.
        )
        self._loading_ns = time.perf_counter_ns() - start
        copy.disable_fallback()
        self._profile = next(own_folder.iterdir()).open("rb")
        return copy

    def _load_first(self, source: str | bytes, folder: str) -> Any:
        self._prepare_options()
        model = runtime.load(Path(source)) if isinstance(source, str) else runtime.parse(source)
        load = functools.partial(self._load, source, folder)
        copy = self._outline.open(load, self._options, model)
        self._is_first = False
        if not self._outline.has_subgraphs:  # Only a run shows how long a loop is.
            self.bytes_per_run = _BYTES_PER_NODE * (self._outline.nodes + 2)
        return copy

    def open(self) -> None:
        """The profile's file stays open and loses its name, so that nothing is left on disk and
        no cleaner of /tmp can take it."""
        if self._copy:
            return
        source = self._source()
        with _in_runtime, tempfile.TemporaryDirectory(prefix="exectime-") as folder:
            if self._is_first:
                self._copy = self._load_first(source, folder)
            else:
                self._copy = self._load(source, folder, self._options)
        if _signature(self._copy) != self._signature:
            raise UnlikeError("a copy of it gets other providers, inputs or outputs")

    def stall_ns(self) -> int:
        """For how long the next `open` would hold up the program's threads."""
        return self._loading_ns if _LOADING_HOLDS_GIL and not self._copy else 0

    def _run(self, request: Request) -> Any:
        gauge = Gauge(sparing=True)  # A new one gauges its first run, and this thread alone.
        with _in_runtime:
            gauge.begin()
            answer = self._copy.run(*request.arguments)
            self._times.append(gauge.end())
        return answer

    def _warm_up(self, request: Request) -> None:
        """The first time, it also compares the answers."""
        answer = self._run(request)
        differs = not self.is_checked and not _are_alike(answer, request.answer)
        # A model that draws random numbers cannot be compared.
        again = (self._run(request) for _ in range(_TRIES_FOR_RANDOM))
        if differs and all(_are_alike(answer, other) for other in again):
            raise UnlikeError("a copy of it gives other answers")
        self.is_checked = True
        if len(self._times) < WARMUP_RUNS and self._times[0].ns < _LONG_RUN_NS:
            self._run(request)

    def replay(self, requests: Sequence[Request], keeping: Keeping, waited_share: float) -> Store:
        """Returns the requests' ops. `waited_share` is how much they waited for a core."""
        self.open()
        assert self._profile
        self._times = []
        self._warm_up(max(requests, key=lambda request: request.size))
        keeping = keeping._replace(warmup_runs=len(self._times))
        for request in requests:
            self._run(request)
        with _in_runtime:
            self._copy.end_profiling()
        profile = path_of(self._profile)
        self.bytes_per_run = os.path.getsize(profile) // len(self._times)
        take_off_waits(Path(profile), self._times, waited_share)
        measured = Store()
        self._outline.add_ops(measured, profile, keeping)
        return measured

    def end_batch(self) -> None:
        """Frees the copy, with its weights."""
        with _in_runtime:
            self._copy = None
        if self._profile:
            self._profile.close()

    def leave_to_parent(self) -> None:
        """Freeing it in a child would write to the parent's profile, and wait for its threads."""
        Pointer._hold(self._copy)
        self._copy = self._profile = None

    def close(self) -> None:
        self.end_batch()
        self._weights.clear()
        self._outline.close()
        if self._file:
            self._file.close()
