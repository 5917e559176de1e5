"""Reading a command's arguments, with the help and the errors of the C commands."""

from __future__ import annotations

import argparse
import re
import sys
import textwrap
from collections.abc import Callable, Iterable
from typing import Any, NoReturn, TypeVar

from .. import runtimes
from .._native import VERSION, Error
from . import _terminal

Value = TypeVar("Value")
MAX_THREADS = 4096
_WIDTH, _DOC_COLUMN, _USAGE_INDENT = 79, 29, 12


def _fill(start: str, text: str, indent: int = 0) -> str:
    hanging = " " * indent
    return textwrap.fill(
        text, _WIDTH, initial_indent=start, subsequent_indent=hanging, break_on_hyphens=False
    )


class Once(argparse.Action):
    """The default for a flag with a value, where a user might expect a second to add to it."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if flag and getattr(namespace, self.dest) is not self.default:
            raise argparse.ArgumentError(self, "give it only once")
        setattr(namespace, self.dest, value)


class Pairs(argparse.Action):
    """Gathers the values of a repeated flag of type `pair` in a dict."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        gathered = getattr(namespace, self.dest)
        if value[0] in gathered:
            raise argparse.ArgumentError(self, f'"{value[0]}" is set twice')
        setattr(namespace, self.dest, {**gathered, value[0]: value[1]})


class _Show(argparse.Action):
    def __call__(self, parser: Any, *_: Any) -> None:
        _terminal.write(self.const())
        sys.exit(0)


class Parser(argparse.ArgumentParser):
    """Give each flag a `help`, and a `metavar` if it takes a value."""

    def __init__(self, name: str, summary: str, details: str, example: str) -> None:
        super().__init__(name, name, summary, details, add_help=False)
        self.example = example
        self.register("action", None, Once)
        for flags, show, doc in (
            (("-h", "--help"), self.format_help, "Show this help"),
            (("--usage",), self.format_usage, "List the options briefly"),
            (("-V", "--version"), lambda: f"exectime {VERSION}\n", "Show the version"),
        ):
            self.add_argument(*flags, action=_Show, nargs=0, const=show, help=doc)

    def add_pairs(self, flag: str, kind: Callable[[str], object], metavar: str, doc: str) -> None:
        """A flag that may be repeated, such as --dim NAME=N. Its value is a dict."""
        self.add_argument(flag, action=Pairs, default={}, type=kind, metavar=metavar, help=doc)

    def read(self, words: list[str]) -> argparse.Namespace:
        """parse_intermixed_args ignores "--". All operands are files, so "./" does its work."""
        end = words.index("--") if "--" in words else len(words)
        files = [f"./{word}" if re.match("-.", word) else word for word in words[end + 1 :]]
        return self.parse_intermixed_args([*words[:end], *files])

    def flags(self) -> Iterable[tuple[str, str, str]]:
        """The name, the value's name or "", and the help of each, the command's own first."""
        for action in sorted(self._actions, key=lambda action: isinstance(action, _Show)):
            if action.option_strings:
                yield action.option_strings[-1], str(action.metavar or ""), action.help or ""

    def operands(self) -> str:
        forms = {"?": "[{}]", "+": "{}...", "*": "[{}...]"}
        return " ".join(
            # While it reads the flags, parse_intermixed_args may have put `nargs` aside.
            forms.get(str(getattr(action, "save_nargs", action.nargs)), "{}").format(
                action.metavar or action.dest.upper()
            )
            for action in self._actions
            if not action.option_strings
        )

    def format_usage(self) -> str:
        flags = [f"[{name}{'=' * bool(value)}{value}]" for name, value, _ in self.flags()]
        return (
            _fill(f"Usage: {self.prog} ", " ".join([*flags, self.operands()]), _USAGE_INDENT) + "\n"
        )

    def format_help(self) -> str:
        lines = [f"Usage: {self.prog} [OPTION...] {self.operands()}"]
        lines += [_fill("", self.description or ""), ""]
        for name, value, doc in self.flags():
            start = f"  {name}{'=' * bool(value)}{value}"
            if len(start) > _DOC_COLUMN - 2:
                lines.append(start)
                start = ""
            lines.append(_fill(start.ljust(_DOC_COLUMN), doc, _DOC_COLUMN))
        for paragraph in filter(None, (self.epilog or "").split("\n\n")):
            lines += ["", _fill("", paragraph)]
        return "\n".join([*lines, "", "Example:", f"  {self.example}", ""])

    def error(self, message: str) -> NoReturn:
        if message.startswith("the following arguments are required") and "--" not in message:
            message = f"too few arguments: expected {self.operands()}"
        message = re.sub(r"^unrecognized arguments: (-\S*).*", r"unrecognized option '\1'", message)
        message = re.sub(r"^unrecognized arguments: (.*)", r'unexpected argument "\1"', message)
        _terminal.note(message.removeprefix("argument "))
        print(f'Try "{self.prog} --help" for more information.', file=sys.stderr)
        sys.exit(2)


# The types of flags' values.


def text(given: str) -> str:
    if not given:
        raise argparse.ArgumentTypeError("it is empty")
    return given


def count(least: int, most: int = 2**63 - 1) -> Callable[[str], int]:
    def read(given: str) -> int:
        if not re.fullmatch(r"[0-9]{1,19}", given) or not least <= int(given) <= most:
            raise argparse.ArgumentTypeError(
                f'"{given}" is not a whole number from {least} to {most}'
            )
        return int(given)

    return read


def decimal(given: str) -> float:
    if not re.fullmatch(r"[0-9]{1,19}\.?[0-9]*|\.[0-9]+", given):
        raise argparse.ArgumentTypeError(f'"{given}" is not a number such as 25 or 2.5')
    return float(given)


def choice(*choices: str) -> Callable[[str], str]:
    def read(given: str) -> str:
        if given not in choices:
            raise argparse.ArgumentTypeError(f'"{given}" is not one of: {", ".join(choices)}')
        return given

    return read


def runtime(given: str) -> str:
    try:
        return runtimes.find(given).name
    except Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def several(kind: Callable[[str], Value]) -> Callable[[str], list[Value]]:
    """Values with commas between them."""
    return lambda given: [kind(part.strip()) for part in given.split(",")]


def pair(
    kind: Callable[[str], Value], form: str = "KEY=VALUE"
) -> Callable[[str], tuple[str, Value]]:
    def read(given: str) -> tuple[str, Value]:
        key, equals, value = given.partition("=")
        if not key or not equals:
            raise argparse.ArgumentTypeError(f'"{given}" is not {form}')
        return key, kind(value)

    return read


def add_dim(parser: Parser) -> None:
    doc = "Set a dimension of the model's inputs; may be repeated"
    parser.add_pairs("--dim", pair(count(0), "NAME=N"), "NAME=N", doc)


def installed_runtimes() -> str:
    """For a flag's help."""
    names = [runtime.name for runtime in runtimes.RUNTIMES if runtime.is_installed()]
    return ", ".join(names) or "none is installed"
