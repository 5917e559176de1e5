"""What the `exectime` program hands over to Python: see tools/cli/python.c."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
from pathlib import Path

from ._native import Error

_MESSAGES, _RESULT = 3, 4


def _send(kind: str, text: object) -> None:
    os.write(_MESSAGES, os.fsencode(f"{kind} {' '.join(str(text).splitlines())[:2000]}\n"))


def _pairs(texts: list[str]) -> dict[str, str]:
    pairs = {name: value for name, _, value in (text.rpartition("=") for text in texts)}
    if len(pairs) < len(texts):
        raise Error(f"one name is set twice in {' '.join(texts)}")
    return pairs


def _dims(texts: list[str]) -> dict[str, int]:
    return {name: int(value) for name, value in _pairs(texts).items()}


def _shapes(model: str, provider: str, *dims: str) -> bytes:
    from .onnxruntime.shapes import with_shapes

    return with_shapes(Path(model), _dims(list(dims)), provider.partition("@")[0] or None)


def _profile(
    store: str,
    model: str,
    provider: str,
    threads: str,
    runs: str,
    inputs: str,
    workload: str,
    setting_count: str,
    *pairs: str,
) -> bytes:
    """An empty argument was not given."""
    from .onnxruntime import inputs as model_inputs
    from .onnxruntime import profile

    settings, dims = list(pairs[: int(setting_count)]), list(pairs[int(setting_count) :])
    measured = profile(
        store,
        model,
        _dims(dims),
        inputs=model_inputs.load(inputs) if inputs else None,
        provider=provider,
        threads=int(threads) if threads else None,
        runs=int(runs) if runs else None,
        workload=workload or None,
        settings=_pairs(settings),
        progress=lambda text: _send("progress", text),
        warn=lambda text: _send("warning", text),
    )
    heading = "The latency with profiling off, and the heaviest blocks with it on:"
    return f"{heading}\n\n{measured.dump('block', top=10)}".encode()


def main() -> None:
    # An exception, unlike the signal's default, removes the temporary files.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    task, *arguments = sys.argv[1:]
    try:
        result = _shapes(*arguments) if task == "shapes" else _profile(*arguments)
        with open(_RESULT, "wb") as file:
            file.write(result)
    except (Error, ImportError, OSError, MemoryError, KeyboardInterrupt) as error:
        with contextlib.suppress(BrokenPipeError):
            _send("error", str(error) or type(error).__name__)
        sys.exit(2)
