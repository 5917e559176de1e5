"""Race models, or ways to run one, and say which is faster.

Every combination that makes sense is a variant, in a process of its own, and the first is the
baseline. They take short turns in random order until the result is known. An empty value, as in
--option KEY=,VALUE, leaves the option unset.

With --threshold, the exit status is 1 if a variant is surely slower than that, 2 if one did not
run, and 3 if time ran out before it could tell.
"""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import re
from typing import TYPE_CHECKING

from .._native import Code, Error
from ..racing.race import DEFAULT_SECONDS
from ..runs import merge
from ..store import Store
from . import BAD_INPUT, DONE, FINDING, INCONCLUSIVE, _flags, _terminal

if TYPE_CHECKING:
    from ..racing.variants import Entry

EXAMPLE = "exectime compare model.onnx model-int8.onnx --dim batch=1 --threads 1,4"
_STATUSES = {"regression": FINDING, "failed": BAD_INPUT, "inconclusive": INCONCLUSIVE}


def _option_values(given: str) -> list[str]:
    """A comma in brackets is part of a value, as in the placement "cpu(a, b)"."""
    return [value.strip() for value in re.split(r",(?![^(\[{]*[)\]}])", given)]


def add_arguments(parser: _flags.Parser) -> None:
    several, add = _flags.several, parser.add_argument
    add("models", nargs="+", metavar="MODEL", type=_flags.text)
    parser.add_pairs(
        "--dim",
        _flags.pair(several(_flags.count(0)), "NAME=N,..."),
        "NAME=N,...",
        "Set a dimension of the inputs; may be repeated",
    )
    for flag, kind, value, doc in (
        ("--threads", _flags.count(1, _flags.MAX_THREADS), "N", "By default, one for each core"),
        ("--runtime", _flags.runtime, "R", "By default, the file decides"),
        ("--provider", _flags.text, "P", "Where to run, such as cpu or cuda"),
        ("--python", _flags.text, "PATH", "Pythons with other installs of the runtime"),
    ):
        add(flag, type=several(kind), default=(), metavar=f"{value},...", help=doc)
    parser.add_pairs(
        "--option",
        _flags.pair(_option_values, "KEY=VALUE,..."),
        "KEY=VALUE,...",
        "Configure the runtime; may be repeated",
    )
    add(
        "--inputs",
        action="append",
        default=[],
        type=_flags.text,
        metavar="FILE.npz",
        help="Real inputs, from numpy.savez. If repeated, the first is timed and all are used to "
        "compare the outputs",
    )
    add(
        "--threshold",
        type=_flags.decimal,
        metavar="PERCENT",
        help="Fail if a variant is this much slower than the baseline",
    )
    add(
        "--seconds",
        type=_flags.decimal,
        default=DEFAULT_SECONDS,
        metavar="S",
        help=f"Race for at most this long (default {DEFAULT_SECONDS:g})",
    )
    add("--store", type=_flags.text, metavar="STORE", help="Add each variant's times to a store")
    add("--report", type=_flags.text, metavar="FILE.html", help="Write one HTML page")
    formats = ("table", "json", "markdown")
    add(
        "--format",
        type=_flags.choice(*formats),
        default="table",
        metavar="|".join(formats),
        help="Markdown is for a pull request",
    )


def _entries(arguments: argparse.Namespace) -> list[Entry]:
    from ..racing.variants import combine

    for path in arguments.models + arguments.inputs:
        open(path, "rb").close()  # a mistyped name is no variant
    entries = combine(
        arguments.models,
        dims=arguments.dim,
        options=arguments.option,
        runtime_names=arguments.runtime,
        providers=arguments.provider,
        threads=arguments.threads,
        pythons=arguments.python,
    )
    if len(entries) == 1 and entries[0].variant.options:
        plain = dataclasses.replace(entries[0].variant, options={})
        entries.insert(0, entries[0]._replace(variant=plain))
    if len(entries) == 1 and arguments.threshold is not None:
        raise Error("--threshold needs a second variant, to compare with the first")
    return entries


def run(arguments: argparse.Namespace) -> int:
    from ..racing.models import race_models

    entries = _entries(arguments)
    if arguments.report and not os.path.isdir(os.path.dirname(arguments.report) or "."):
        raise Error(f"{arguments.report}: its folder does not exist", Code.IO)
    store = Store(arguments.store) if arguments.store else None
    if store:
        store.check_writable()
    measured = Store() if store or arguments.report else None
    result = race_models(
        entries,
        inputs=arguments.inputs,
        threshold_percent=arguments.threshold,
        seconds=arguments.seconds,
        blocks=True if arguments.format == "json" else "if changed",
        store=measured,
        progress=_terminal.progress,
        warn=_terminal.warn,
    )
    if arguments.format == "json":
        _terminal.write(json.dumps(result.details, indent=2) + "\n")
    else:
        _terminal.write(result.text(markdown=arguments.format == "markdown"))
    if all(row.error for row in result.variants):
        raise Error(f"no variant ran: {result.variants[0].error}")
    if store and measured:
        merge(store, measured)
        store.save()
    if arguments.report and measured:
        measured.report(arguments.report)
    return _STATUSES.get(result.verdict or "", DONE)
