"""The wheel's commands, which are in the package or in the programs that it carries."""

import os
import signal
import sys
from pathlib import Path

from . import commands


def _start(name: str) -> None:
    # Python ignores these two, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.environ.setdefault("EXECTIME_PYTHON", sys.executable)
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def exectime() -> None:
    if sys.argv[1:] and sys.argv[1] in commands.names():
        commands.main()
    else:
        _start("exectime")


def dump() -> None:
    _start("exectime-dump")
