"""`exectime predict`, for a model that needs its runtime."""

from __future__ import annotations

import argparse

from .. import planning, runtimes
from .._native import Code, Error
from ..store import Store
from . import DONE, FINDING, _flags, _model, _terminal

_MOST_LEFT_OUT = 0.5  # as in tools/commands/predict.c


def add_arguments(parser: _flags.Parser) -> None:
    _model.add_arguments(parser)
    parser.add_argument("--depth", type=int)


def _find_backend(store: Store, model: str) -> str | None:
    """Each backend of a runtime runs a graph of its own, so one must be chosen first."""
    able = sorted(
        backend
        for backend in {row["backend"] for row in store.ops()}
        if (runtime := runtimes.of_backend(backend)) and runtime.takes(model)
    )
    if len(able) > 1:
        raise Error("say " + " or ".join(f"--backend {b}" for b in able), Code.AMBIGUOUS)
    return able[0] if able else None


def run(arguments: argparse.Namespace) -> int:
    store = _model.open_store(arguments)
    backend = arguments.backend[0] if arguments.backend else _find_backend(store, arguments.model)
    graph = _model.read_graph(store, arguments.model, arguments.dim, backend)
    prediction = planning.predict(
        store, graph, backend, guess=arguments.guess, depth=arguments.depth
    )
    _model.warn_of_unshaped([node["unshaped"] for node in prediction.nodes])
    _terminal.write(prediction.text(json=arguments.json, colour=_terminal.wants_colour()))
    left_out = prediction.summary["left_out"]
    if left_out <= _MOST_LEFT_OUT:
        return DONE
    _terminal.note(f"this leaves out {left_out:.0%} of the model: profile it at this size")
    return FINDING
