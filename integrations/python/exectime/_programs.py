"""The wheel's commands, which start the programs that it carries."""

import os
import signal
import sys
from pathlib import Path


def _start(name: str) -> None:
    # Python ignores these two, and a program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.environ.setdefault("EXECTIME_PYTHON", sys.executable)
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def exectime() -> None:
    _start("exectime")


def dump() -> None:
    _start("exectime-dump")
