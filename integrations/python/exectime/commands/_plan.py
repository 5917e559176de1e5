"""`exectime plan`, for a model that needs its runtime."""

from __future__ import annotations

import argparse

from .. import planning
from .._native import Error
from . import DONE, FINDING, _flags, _model, _terminal


def add_arguments(parser: _flags.Parser) -> None:
    _model.add_arguments(parser)
    parser.add_argument("--capacity", action="append", default=[], type=lambda c: c.rpartition("="))
    parser.add_argument("--host")
    for flag in ("--parallel", "--profiling"):
        parser.add_argument(flag, type=int)


def run(arguments: argparse.Namespace) -> int:
    store, backends = _model.open_store(arguments), arguments.backend
    # Runtimes fuse nodes in different ways, so a plan across several has the model's own.
    alone = backends[0] if len(backends) == 1 else None
    graph = _model.read_graph(store, arguments.model, arguments.dim, alone)
    _model.warn_of_unshaped([node.unshaped for node in graph.nodes()])
    options = planning.plan_options(
        backends,
        parallel=arguments.parallel,
        profiling=arguments.profiling,
        host=arguments.host,
        guess=arguments.guess,
        capacities={backend: int(size) for backend, _, size in arguments.capacity},
    )
    try:
        text, unknown_ops = planning.write_plan(
            store, graph, options, json=arguments.json, colour=_terminal.wants_colour()
        )
    except Error as error:
        raise Error(f"planning {arguments.model}: {error}", error.code) from None
    _terminal.write(text)
    return FINDING if unknown_ops else DONE
