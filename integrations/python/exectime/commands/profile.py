"""Run a model, and show where its time goes.

The model is an ONNX file, a .tflite file or OpenVINO's .xml. With a STORE, its ops, layers and
latency are added to that, for `dump`, `report`, `diff` and `predict`.
"""

from __future__ import annotations

import argparse

from ..store import Store
from . import DONE, _flags, _terminal

EXAMPLE = "exectime profile model.onnx --dim batch_size=1 --dim sequence_length=128"
_MAX_RUNS = 1_000_000


def add_arguments(parser: _flags.Parser) -> None:
    add, text = parser.add_argument, _flags.text
    add("store", nargs="?", type=text)
    add("model", type=text)
    _flags.add_dim(parser)
    doc = "Threads within an op (default: one for each core)"
    add("--threads", type=_flags.count(1, _flags.MAX_THREADS), metavar="N", help=doc)
    doc = f"What runs it (default: the file decides). Installed: {_flags.installed_runtimes()}"
    add("--runtime", type=_flags.runtime, metavar="R", help=doc)
    doc = "Where the runtime runs it, such as cuda or webgpu (default: cpu)"
    add("--provider", type=text, metavar="P", help=doc)
    doc = "Configure the runtime, as in graph_optimization_level=basic; may be repeated"
    parser.add_pairs("--option", _flags.pair(text), "KEY=VALUE", doc)
    doc = "How many runs to time, and to profile (default: two seconds' worth, from 8 to 200)"
    add("--runs", type=_flags.count(1, _MAX_RUNS), metavar="N", help=doc)
    doc = "Arrays by input name; the other inputs are made up"
    add("--inputs", type=text, metavar="FILE.npz", help=doc)
    doc = "The name for its runs and layers (default: the file's, with the dimensions)"
    add("--workload", type=text, metavar="NAME", help=doc)
    doc = "Only a label for the device, such as power=low: it configures nothing; may be repeated"
    parser.add_pairs("--setting", _flags.pair(text), "KEY=VALUE", doc)


def run(arguments: argparse.Namespace) -> int:
    from .. import runtimes

    runtimes.choose(arguments.model, arguments.runtime).adapter()  # NumPy comes with the runtime
    from ..profiling import profile
    from ..runner import Variant
    from ..runtimes import inputs

    variant = Variant(
        arguments.model,
        arguments.dim,
        arguments.runtime,
        arguments.threads,
        arguments.provider,
        arguments.option,
        arguments.setting,
    )
    measured = profile(
        Store(arguments.store),
        variant,
        inputs=inputs.load(arguments.inputs) if arguments.inputs else None,
        runs=arguments.runs,
        workload=arguments.workload,
        other_size=bool(arguments.store),
        progress=_terminal.progress,
        warn=_terminal.warn,
    )
    _terminal.line("The latency with profiling off, and the heaviest blocks with it on:")
    _terminal.write(f"\n{measured.dump('block', top=10)}")
    for finding in measured.explain(top=1):
        _terminal.line()
        _terminal.paragraph(finding["text"])
    return DONE
