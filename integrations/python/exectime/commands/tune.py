"""Write a faster form of an ONNX model, within an error budget.

Each layer stays in float or takes one of several int8 forms, by its time on this machine and its
error on your samples. Half of those are held back to check the error, and the finished file races
the float one. If there is nothing to gain, nothing is written and the exit status is 1.
"""

from __future__ import annotations

import argparse
import os

from .. import runtimes
from .._native import Error
from ..store import Store
from ..tuning import DEFAULT_MIN_DB
from . import DONE, FINDING, _flags, _terminal

EXAMPLE = "exectime tune model.onnx --inputs samples/*.npz --output fast.onnx"


def add_arguments(parser: _flags.Parser) -> None:
    add, text = parser.add_argument, _flags.text
    add("model", metavar="MODEL.onnx", type=text)
    add(
        "--inputs",
        action="extend",
        nargs="+",
        default=[],
        type=text,
        metavar="FILE.npz",
        help="Real inputs, from numpy.savez: a file for each sample, and 16 if you can",
    )
    add("--output", required=True, type=text, metavar="FAST.onnx", help="The file to write")
    add(
        "--min-db",
        type=_flags.decimal,
        default=DEFAULT_MIN_DB,
        metavar="DB",
        help="The least signal to noise against the float model's outputs: at 20, the error is a "
        f"tenth of the signal (default {DEFAULT_MIN_DB:g})",
    )
    threads = _flags.count(1, _flags.MAX_THREADS)
    add("--threads", type=threads, metavar="N", help="By default, one for each core")
    add(
        "--store", type=text, metavar="STORE", help="Keep the times in a store, and use those in it"
    )


def run(arguments: argparse.Namespace) -> int:
    # Or NumPy's threads would spin while layers are timed.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    runtimes.find("onnxruntime").adapter()  # which says how to install it
    from ..tuning.tuner import tune

    path = arguments.store
    if path and os.path.realpath(path) == os.path.realpath(arguments.output):
        raise Error(f"{path}: the output and the store must be two files")
    store = Store(path) if path else None
    if store:
        store.check_writable()
    result = tune(
        arguments.model,
        arguments.inputs,
        arguments.output,
        min_db=arguments.min_db,
        threads=arguments.threads,
        store=store,
        progress=_terminal.progress,
        warn=_terminal.warn,
    )
    for paragraph in result.paragraphs():
        _terminal.paragraph(paragraph)
    if store:
        store.save()
    return DONE if result.output else FINDING
