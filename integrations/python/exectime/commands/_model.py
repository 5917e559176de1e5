"""What `predict` and `plan` share. The C commands have read the user's flags, and restate them."""

from __future__ import annotations

import argparse
from collections.abc import Mapping

from .. import runtimes
from .._native import Code, Error
from ..device import Device
from ..graph import Graph
from ..planning import predict
from ..store import Store
from . import _flags, _terminal

_MAX_NAMED_TENSORS = 3


def add_arguments(parser: _flags.Parser) -> None:
    for flag in ("--store", "--model", "--workload"):
        parser.add_argument(flag)
    for flag in ("--json", "--guess"):
        parser.add_argument(flag, type=int)
    parser.add_argument("--setting", action="append", default=[], type=_flags.pair(str))
    parser.add_argument("--backend", action="append", default=[])
    _flags.add_dim(parser)


def open_store(arguments: argparse.Namespace) -> Store:
    store = Store(arguments.store, read_only=True)
    chosen = arguments.workload is not None or arguments.setting
    return store.select(arguments.workload, dict(arguments.setting)) if chosen else store


def _ask_runtime(store: Store, model: str, dims: Mapping[str, int], backend: str | None) -> Graph:
    runtime = runtimes.of_backend(Device.parse(backend or "").id)
    adapter = (runtime or runtimes.find("onnxruntime")).adapter()
    if not runtime:
        from ..onnxruntime import read_graph

        return read_graph(model, dims, None)
    from ..runner import Runner, Variant

    chosen = predict(store, Graph(), backend).summary
    device = Device(chosen["backend"], chosen["device"])
    options = {key: value for key, value in device.settings().items() if adapter.is_option(key)}
    provider = None if device.id == runtime.name else device.id
    variant = Variant(model, dims, runtime.name, provider=provider, options=options)
    return Runner(variant).graph()


def read_graph(store: Store, model: str, dims: Mapping[str, int], backend: str | None) -> Graph:
    """The graph that the backend's runtime would run, or else the model's own nodes."""
    try:
        return _ask_runtime(store, model, dims, backend)
    except Error as failure:
        if failure.code == Code.AMBIGUOUS:
            raise
        try:
            graph = Graph.read_onnx(model, dims)
        except Error:
            if isinstance(failure, runtimes.NotInstalledError):
                cause = f"{model}: only its runtime can work out its shapes, and {failure}"
                raise Error(cause, failure.code) from None
            raise failure from None
        if runtimes.of_backend(Device.parse(backend or "").id):
            caveat = "the model's nodes are taken as they stand, though its runtime may fuse them"
            _terminal.warn(f"{caveat}: {failure}")
        return graph


def warn_of_unshaped(causes: list[str | None]) -> None:
    """Takes each node's `unshaped`."""
    found = [cause for cause in causes if cause]
    for tensor in list(dict.fromkeys(found))[:_MAX_NAMED_TENSORS]:
        _terminal.warn(
            f'the shape of tensor "{tensor}" depends on the data, or only a run can tell it'
        )
    if found:
        _terminal.warn(
            f"{len(found)} of {len(causes)} nodes have no known shapes, and their time is left out"
        )
