"""Results, messages and progress, as the C commands show them. Pass users' text as it is."""

from __future__ import annotations

import functools
import os
import re
import shutil
import signal
import sys
import textwrap
import time
from typing import TextIO

from .._native import Code, Error

_TERMINAL_PROGRESS_S, _LOGGED_PROGRESS_S = 0.1, 3
_ERASE_LINE = "\r\033[K"
# Controls, what steers the direction of text, and bytes that are no UTF-8.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\udc80-\udcff]")

_name = "exectime"
_progress_due = 0.0
_progress_shown = False


def set_name(name: str) -> None:
    global _name
    _name = name


def keep_standard_output() -> None:
    """What a runtime or a worker prints is no part of the results, so it goes to standard error."""
    if sys.stdout.isatty():  # The library's tables fit the terminal, which it is about to lose.
        os.environ.setdefault("COLUMNS", str(os.get_terminal_size().columns))
    sys.stdout = open(os.dup(1), "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    os.dup2(2, 1)


def escape(text: str) -> str:
    def spell(found: re.Match[str]) -> str:
        code = ord(found[0])
        return f"\\u{code:04x}" if 0x80 <= code < 0xDC80 else f"\\x{code & 0xFF:02x}"

    return _UNSAFE.sub(spell, text)


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour() -> bool:
    return _is_terminal(sys.stdout) and not os.environ.get("NO_COLOR")


def _erase_progress() -> None:
    global _progress_shown
    if _progress_shown:
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)
    _progress_shown = False


def write(text: str) -> None:
    """Results that are safe to show already, such as the library's tables or JSON."""
    _erase_progress()
    try:
        print(text, end="", flush=True)
    except BrokenPipeError:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.raise_signal(signal.SIGPIPE)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise Error(f"cannot write to standard output: {error.strerror}", Code.IO) from None


def line(text: str = "") -> None:
    """One line of results, escaped."""
    write(f"{escape(text)}\n")


def paragraph(text: str) -> None:
    """The same, broken into lines that fit the terminal."""
    width = shutil.get_terminal_size((100, 0)).columns
    write(textwrap.fill(escape(text), width, break_long_words=False, break_on_hyphens=False) + "\n")


def note(text: str) -> None:
    _erase_progress()
    print(f"{_name}: {escape(text)}", file=sys.stderr, flush=True)


@functools.cache
def warn(text: str) -> None:
    """Once, however many sessions have the same to say."""
    note(f"warning: {text}")


def progress(text: str) -> None:
    """Cheap to call often. On a terminal it rewrites one line; elsewhere it adds a line every few
    seconds, so that quick work logs nothing."""
    global _progress_due, _progress_shown
    now, first = time.monotonic(), not _progress_due
    if now < _progress_due:
        return
    on_terminal = _is_terminal(sys.stderr)
    _progress_due = now + (_TERMINAL_PROGRESS_S if on_terminal else _LOGGED_PROGRESS_S)
    if on_terminal:
        # With wrapping off, since a line that wrapped could not be erased.
        print(f"{_ERASE_LINE}\033[?7l{escape(text)}\033[?7h", end="", file=sys.stderr, flush=True)
        _progress_shown = True
    elif not first:
        note(text)


def progress_end() -> None:
    global _progress_due
    _erase_progress()
    _progress_due = 0
