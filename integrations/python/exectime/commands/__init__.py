"""The commands that are written in Python. The `exectime` program hands each over whole.

A command is a module here, named as it is typed. The first line of its docstring is its summary in
`exectime --help`, and the rest follows the flags in its own help. It has:

    EXAMPLE = "exectime NAME ..."
    def add_arguments(parser: Parser) -> None
    def run(arguments: argparse.Namespace) -> int   # the exit status; an Error gives BAD_INPUT

`_predict` and `_plan` take over from the C commands of those names, for a model that needs its
runtime. Import NumPy and the runtimes inside `run`, so that --help needs neither.
"""

from __future__ import annotations

import importlib
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from types import ModuleType

from .._native import Error
from . import _terminal
from ._flags import Parser

DONE, FINDING, BAD_INPUT, INCONCLUSIVE = range(4)


def names() -> list[str]:
    return [found.name for found in pkgutil.iter_modules(__path__) if found.name[0] != "_"]


def load(name: str) -> tuple[ModuleType, Parser]:
    """A command, and the parser that has its flags."""
    command = importlib.import_module(f".{name if name in names() else f'_{name}'}", __name__)
    summary, _, details = (command.__doc__ or "").partition("\n")
    parser = Parser(f"exectime {name}", summary, details.strip(), getattr(command, "EXAMPLE", ""))
    command.add_arguments(parser)
    return command, parser


def run(words: Sequence[str]) -> int:
    """Runs the command that the first word names, and returns its exit status."""
    _terminal.set_name(f"exectime {words[0]}")
    _terminal.warn.cache_clear()
    try:
        command, parser = load(words[0])
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _terminal.warn(str(message))
            return int(command.run(parser.read(list(words[1:]))))
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _terminal.note(f"{where}{error.strerror or error}")
    except (Error, ImportError, MemoryError) as error:
        _terminal.note(str(error) or "out of memory")
    finally:
        _terminal.progress_end()
    return BAD_INPUT


class _Stopped(KeyboardInterrupt):
    """By SIGTERM. An exception, unlike the signal's default, stops workers and removes files."""


def _stop(*_: object) -> None:
    raise _Stopped


def main() -> None:
    signal.signal(signal.SIGTERM, _stop)
    _terminal.keep_standard_output()
    try:
        sys.exit(run(sys.argv[1:]))
    except KeyboardInterrupt as interrupt:
        ending = signal.SIGTERM if isinstance(interrupt, _Stopped) else signal.SIGINT
    # Only an end by the signal itself stops a shell's loop.
    signal.signal(ending, signal.SIG_DFL)
    os.kill(os.getpid(), ending)
