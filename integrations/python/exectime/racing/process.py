"""A worker's process, as the race sees it. It runs only while it has a request to answer, so that
its runtime's idle threads cannot spin into another's turn."""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from .._native import Code, Error
from ..runner import Variant

PICKLE_PROTOCOL = 5
# Another Python gets this package, and nothing else from the folder that holds it. Nor may files
# in the current folder shadow modules.
_START = """
import importlib.util, sys
sys.path[:] = filter(None, sys.path)
if sys.version_info < (3, 10):
    sys.exit("it is older than Python 3.10")
spec = importlib.util.spec_from_file_location("exectime", sys.argv[1])
sys.modules["exectime"] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules["exectime"])
from exectime.racing.worker import serve
serve(int(sys.argv[2]))
"""
_LAST_WORDS_BYTES = 400


def is_on_cpu(variant: Variant) -> bool:
    return (variant.provider or "cpu").lower().startswith(("cpu", "xnnpack", "dnnl"))


class Process:
    """Every failure is an `Error` that says what became of it."""

    def __init__(self, python: str | None, scratch: str) -> None:
        self._python = python or sys.executable
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._connection, theirs = socket.socketpair()
        self._answers = self._connection.makefile("rb")
        package = Path(__file__).parents[1] / "__init__.py"
        try:
            self._child = subprocess.Popen(
                [self._python, "-c", _START, package, str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[theirs.fileno()],
                # NumPy's own threads spin when they start, and no model uses them.
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ, "TMPDIR": scratch},
                # A signal to its group reaches a Python that a script started, too.
                preexec_fn=os.setpgrp,
            )
        except OSError as error:
            self._close_files()
            raise Error(f"{self._python}: {error.strerror}", Code.IO) from None
        finally:
            theirs.close()

    def _signal(self, number: int) -> None:
        if self._child.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._child.pid, number)

    def ask(self, request: str, *arguments: object) -> None:
        """Calls a method of worker.Worker."""
        self._signal(signal.SIGCONT)
        message = pickle.dumps((request, arguments), PICKLE_PROTOCOL)
        with contextlib.suppress(ConnectionError):  # `answer` tells why
            self._connection.sendall(message, socket.MSG_NOSIGNAL)

    def answer(self, timeout_s: float | None = None) -> tuple[Any, list[str]]:
        """The result of the last request, and its warnings."""
        self._connection.settimeout(timeout_s)
        try:
            result, failure, warnings = pickle.load(self._answers)
        except TimeoutError:
            raise Error(f"it did not finish a turn in {timeout_s:.0f} s", Code.TIMEOUT) from None
        except (EOFError, ConnectionError, pickle.UnpicklingError):
            raise Error(self._cause_of_death(), Code.UNSUPPORTED) from None
        self._connection.settimeout(None)
        self._signal(signal.SIGSTOP)
        if failure is not None:
            raise Error(failure, Code.UNSUPPORTED)
        return result, warnings

    def _cause_of_death(self) -> str:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
        status = self._child.returncode or 0
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LAST_WORDS_BYTES, 0))
        last_words = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        if status == -signal.SIGKILL:
            return "it was killed, perhaps for lack of memory"
        if status < 0:
            return ": ".join([f"it crashed ({signal.strsignal(-status)})", *last_words])
        return ": ".join([f"{self._python} ended with status {status}", *last_words])

    def _close_files(self) -> None:
        self._answers.close()
        self._connection.close()
        self._log.close()

    def close(self) -> None:
        self._signal(signal.SIGKILL)
        self._child.wait()
        self._close_files()
