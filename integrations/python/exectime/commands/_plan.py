"""`exectime plan`, for a model that needs its runtime."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .. import planning, runtimes
from .._native import Error
from ..device import Device
from ..store import Store
from . import DONE, FINDING, _flags, _model, _terminal

if TYPE_CHECKING:
    from ..runtimes.onnxruntime.placement import Placement

_CPU = "CPUExecutionProvider"


def add_arguments(parser: _flags.Parser) -> None:
    _model.add_arguments(parser)
    parser.add_argument("--capacity", action="append", default=[], type=lambda c: c.rpartition("="))
    parser.add_argument("--host")
    for flag in ("--parallel", "--profiling", "--onnxruntime"):
        parser.add_argument(flag, type=int)


def _choose_device(store: Store, backend: str) -> str:
    """A session on an accelerator also leaves times of the CPU, and one that follows a plan leaves
    times under that setting. Neither makes a bare id ambiguous."""
    from ..runtimes.onnxruntime.name_rules import OPTION

    stored = {Device(row["backend"], row["device"]) for row in store.entries()}
    known = {device for device in stored if device.id == backend}
    own = {device for device in known if OPTION not in device.settings()} or known
    accelerated = {device.name for device in stored if device.id != _CPU}
    own = {device for device in own if device.name not in accelerated} or own
    return str(own.pop()) if len(own) == 1 < len(known) else backend


def _find_providers(backends: Sequence[str]) -> list[str]:
    """The CPU and then the accelerator, if those are all the backends; else none."""
    ordered = sorted(backends, key=lambda backend: Device.parse(backend).id != _CPU)
    ids = [Device.parse(backend).id for backend in ordered]
    paired = len(ids) == 2 and ids[0] == _CPU != ids[1]
    return ordered if paired and runtimes.of_backend(ids[1]) is runtimes.of_backend(_CPU) else []


def _open_placement(store: Store, arguments: argparse.Namespace) -> Placement | None:
    """None unless the backends share a session of ONNX Runtime, and that can read the model."""
    providers = _find_providers(arguments.backend)
    try:
        if not providers:
            raise Error(
                f"--format onnxruntime places nodes on {_CPU} and one other provider, but the "
                f"backends are {', '.join(arguments.backend)}: profile the model with each "
                "--provider, and choose two with --backends"
            )
        from ..runner import Runner, Variant

        variant = Variant(arguments.model, arguments.dim, "onnxruntime", 1)
        runner = Runner(variant, warn=_terminal.warn)
        from ..runtimes.onnxruntime.placement import Placement

        cpu, accelerator = (_choose_device(store, backend) for backend in providers)
        return Placement(runner.model.setup, runner.shapes, cpu, accelerator)
    except Error:
        if arguments.onnxruntime:
            raise
        return None


def _plan(
    store: Store, arguments: argparse.Namespace, placement: Placement | None
) -> tuple[Any, str]:
    """The options of the plan, and if it is asked for, the session's option that follows it."""
    options = functools.partial(
        planning.plan_options,
        parallel=arguments.parallel,
        profiling=arguments.profiling,
        host=arguments.host,
        guess=arguments.guess,
        capacities={backend: int(size) for backend, _, size in arguments.capacity},
    )
    if not placement:
        return options(arguments.backend), ""
    # Each provider fuses other nodes, so an op that one never ran alone may still be best there.
    options = functools.partial(
        options, placement.backends, guess=True, host=arguments.host or placement.backends[0]
    )
    graph = placement.graph
    placement.settle(lambda groups: planning.place(store, graph, options(groups=groups)))
    return options(groups=placement.groups), placement.option() if arguments.onnxruntime else ""


def run(arguments: argparse.Namespace) -> int:
    store, backends = _model.open_store(arguments), arguments.backend
    placement = _open_placement(store, arguments)
    # Runtimes fuse nodes in different ways, so a plan across several has the model's own.
    alone = backends[0] if len(backends) == 1 else None
    graph = (
        placement.graph
        if placement
        else _model.read_graph(store, arguments.model, arguments.dim, alone)
    )
    _model.warn_of_unshaped([node.unshaped for node in graph.nodes()])
    try:
        options, option = _plan(store, arguments, placement)
        text, unknown_ops = planning.write_plan(
            store, graph, options, json=arguments.json, colour=_terminal.wants_colour()
        )
    except Error as error:
        raise Error(f"planning {arguments.model}: {error}", error.code) from None
    if option and unknown_ops:
        _terminal.warn(f"{unknown_ops} nodes have no known cost, and count 0")
    _terminal.write(f"{option}\n" if option else text)
    return FINDING if unknown_ops else DONE
