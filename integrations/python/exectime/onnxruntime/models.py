"""`exectime profile`, and the graph that `exectime predict` takes, for a model's file."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import Any

from .. import profiling
from .._native import StrPath
from ..graph import Graph
from ..runner import Runner, Variant
from ..runtimes.interface import Tell
from ..runtimes.onnxruntime import runtime, shapes
from ..store import Store


def profile(
    store: Store | StrPath,
    model: StrPath,
    dims: Mapping[str, int] | None = None,
    *,
    inputs: Mapping[str, Any] | None = None,
    provider: str = runtime.CPU,
    threads: int | None = None,
    runs: int | None = None,
    workload: str | None = None,
    options: Mapping[str, object] | None = None,
    settings: Mapping[str, object] | None = None,
    progress: Tell = lambda _: None,
    warn: Tell = warnings.warn,
) -> Store:
    """Runs the model, adds its entries, layers and latency to the store, and saves that.

    Inputs that are not given are made up. Returns a store in memory with these times alone.
    """
    return profiling.profile(
        store if isinstance(store, Store) else Store(store),
        Variant(model, dims or {}, "onnxruntime", threads, provider, options or {}, settings or {}),
        inputs=inputs,
        runs=runs,
        workload=workload,
        progress=progress,
        warn=warn,
    )


def read_graph(
    model: StrPath,
    dims: Mapping[str, int] | None = None,
    provider: str | None = runtime.CPU,
    options: Mapping[str, object] | None = None,
) -> Graph:
    """The graph that ONNX Runtime would run on a provider, or with None the model's own nodes.
    Nodes whose shapes depend on the data are `unshaped`."""
    runner = Runner(Variant(model, dims or {}, "onnxruntime", 1, provider, options or {}))
    if provider:
        return runner.graph()
    with runtime.refusals(f"{model}: ONNX Runtime cannot work out its shapes at this size"):
        return shapes.find_graph(runner.path, runner.shapes, None)
