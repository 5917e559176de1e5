"""The process in which one variant runs. It answers the requests that process.py sends."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import io
import os
import pickle
import re
import signal
import socket
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy

from .. import runtimes
from .._native import Error
from ..device import Device
from ..profiler import Backend
from ..runner import Runner, Variant, open_model
from ..runs import Gauge, RunTime, add_runs, merge
from ..runtimes import inputs as model_inputs
from ..runtimes.interface import Feed, Input
from ..store import Store
from . import arrays
from .process import PICKLE_PROTOCOL, is_on_cpu
from .race import Lap, time_lap

_PR_SET_PDEATHSIG = 1
_RESET_PEAK = "5"


def _unpack_array(kind: str, shape: tuple[int, ...], content: Any) -> Any:
    if kind == "object":
        return numpy.array(content, object).reshape(shape)
    return numpy.frombuffer(content, kind).reshape(shape).copy()


class _Packer(pickle.Pickler):
    """NumPy's own pickles do not load in its older releases, which another Python may have."""

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, numpy.ndarray | numpy.generic):
            return NotImplemented
        array = numpy.asarray(value)
        if array.dtype.kind in "OUS":
            return _unpack_array, ("object", array.shape, array.ravel().tolist())
        if array.dtype.name not in numpy.sctypeDict or array.dtype.kind == "V":  # such as bfloat16
            array = array.astype("float32")
        return _unpack_array, (array.dtype.str, array.shape, array.tobytes())


def _pack(value: object) -> bytes:
    packed = io.BytesIO()
    _Packer(packed, PICKLE_PROTOCOL).dump(value)
    return packed.getvalue()


class Worker:
    """Each public method is a request. They come in about this order."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._clock = Backend()
        self._gauge = Gauge()
        self._times: list[RunTime] = []
        self._profiled_times: list[RunTime] = []

    def read(
        self, variant: Variant, drop_foreign_options: bool, inputs: list[Input] | None
    ) -> tuple[Variant, list[Input]]:
        """Returns the variant without the dimensions that its model lacks, and a description of its
        inputs, which saves the next process from finding them."""
        if drop_foreign_options and is_on_cpu(variant):  # another provider has options of its own
            takes = runtimes.choose(variant.model, variant.runtime).adapter().is_option
            options = {key: value for key, value in variant.options.items() if takes(key)}
            variant = dataclasses.replace(variant, options=options)
        self._model = open_model(variant, self.warnings.append, inputs)
        known = model_inputs.dim_names(self._model.inputs, variant.dims)
        dims = {name: extent for name, extent in variant.dims.items() if name in known}
        self._variant = dataclasses.replace(variant, dims=dims)
        return self._variant, list(self._model.inputs)

    def _runner_for(self, given: Feed, variant: Variant | None = None) -> Runner:
        return Runner(variant or self._variant, given, self.warnings.append, self._model)

    def refuse(self, variant: Variant) -> None:
        """Raises the runner's own error for a dimension that the model lacks."""
        self._runner_for({}, variant)

    def _sample(self, path: str) -> Feed:
        return arrays.fit_given(self._model.inputs, model_inputs.load(path))

    def start(self, samples: Sequence[str], feed: bytes | None) -> tuple[bool, int, int]:
        """Opens and warms up the model, on another's feed if it can. Returns whether it could, its
        own process's id, and the items of a run."""
        given = self._sample(samples[0]) if samples else {}
        self._samples = samples
        with contextlib.suppress(OSError):  # what it took to read the file is not the model's peak
            Path("/proc/self/clear_refs").write_text(_RESET_PEAK)
        shared = feed and arrays.fit_shared(
            self._model.inputs, self._variant.dims, pickle.loads(feed)
        )
        if shared:
            with contextlib.suppress(Error):  # they may mean something else to this model
                return True, *self._start_on(shared | given)
        return bool(given), *self._start_on(given)

    def _start_on(self, given: Feed) -> tuple[int, int]:
        self._runner = self._runner_for(given)
        self._session = self._runner.start()
        return os.getpid(), self._runner.items

    def settings(self) -> dict[str, str]:
        """What the runtime chose, such as its precision, besides what it was told."""
        told: dict[str, object] = {**self._variant.options, "threads": self._model.setup.threads}
        chosen = {key: str(value) for key, value in self._model.settings().items()}
        return {key: value for key, value in chosen.items() if str(told.get(key)) != value}

    def feed(self) -> bytes:
        return _pack(self._runner.feed)

    def lap(self, warmup: int, calls: int) -> Lap:
        def run(count: int) -> None:
            for _ in range(count):
                self._session.run()

        try:
            run(warmup)
            lap = time_lap(self._clock, lambda: run(calls))
        except Exception as error:
            raise Error(" ".join(self._model.cause_of(error).split())) from error
        return lap._replace(on_device=not is_on_cpu(self._variant))

    def peak_bytes(self) -> int | None:
        # getrusage would count what the parent held when it forked.
        found = re.search(rb"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_bytes())
        return int(found[1]) * 1024 if found else None

    def _all_outputs(self) -> list[Feed]:
        outputs = [self._runner.outputs()]
        for path in self._samples[1:]:
            with self._runner_for(self._sample(path)) as runner:
                outputs.append(runner.outputs())
        return outputs

    def outputs(self) -> bytes:
        return _pack(self._all_outputs())

    def signal_to_noise(self, outputs: bytes) -> float | None:
        return arrays.signal_to_noise(self._all_outputs(), pickle.loads(outputs))

    def open_profiled(self) -> None:
        self._runner.run_profiled()

    def time_ops(self, with_latency: bool) -> bool:
        """Returns whether there is room for another run."""
        if with_latency:
            self._times.append(self._runner.run())
        self._gauge.begin()
        has_room = self._runner.run_profiled()
        self._profiled_times.append(self._gauge.end())
        return has_room

    def save(self, for_blocks: str, for_keeping: str) -> None:
        """Two stores of the same ops. The first has the times of the runs that they come from,
        whose waits tell how far the ops stalled. The second has latencies that no profiling slowed.
        """
        runner = self._runner
        ops = runner.measured([])
        backends = {Device(row["backend"], row["device"]) for row in ops.layers()}
        for path, times in (for_blocks, self._profiled_times), (for_keeping, self._times):
            with Store(path) as store:
                merge(store, ops)
                add_runs(store, runner.workload, backends, model=runner.identity, times=times)


def serve(descriptor: int) -> None:
    # It is stopped between its turns, so it would not notice that its parent was killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    worker = Worker()
    warnings.showwarning = lambda message, *_, **__: worker.warnings.append(str(message))
    with socket.socket(fileno=descriptor) as connection, connection.makefile("rb") as requests:
        connection.set_inheritable(False)
        while requests.peek(1):
            name, arguments = pickle.load(requests)
            result, failure = None, None
            try:
                result = getattr(worker, name)(*arguments)
            except (Error, OSError, MemoryError) as error:
                failure = str(error) or "out of memory"
            connection.sendall(pickle.dumps((result, failure, worker.warnings), PICKLE_PROTOCOL))
            worker.warnings.clear()
