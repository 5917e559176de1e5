"""The optimised graph without its weights, by which a session's profile is read."""

from __future__ import annotations

import functools
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

import onnx

from ..._native import Code, Error
from ...store import Store
from ..interface import Keeping, Tell
from ..onnx_model import graphs, without_weights
from . import runtime
from .layers import Names


def path_of(file: IO[bytes]) -> str:
    """A path to an open file that may have no name. Opening it gives a position of its own."""
    return f"/proc/self/fd/{file.fileno()}"


def renumber_subgraphs(profile: Path) -> None:
    """OpenVINO's provider counts on from one session to the next, which would make new layers."""
    numbers: dict[bytes, bytes] = {}

    def renumber(found: re.Match[bytes]) -> bytes:
        return numbers.setdefault(found[0], b"%d" % (len(numbers) + 1))

    profile.write_bytes(re.sub(rb"(?<=OpenVINO-EP-subgraph_)\d+", renumber, profile.read_bytes()))


class Outline:
    """It gives ops their layers, weights and attributes. `open` makes the session that saves it."""

    def __init__(self, warn: Tell) -> None:
        self._warn = warn
        self._file: IO[bytes] | None = None
        self.nodes = 0
        self.has_subgraphs = False

    def open(self, open_session: Callable[[Any], Any], options: Any, model: onnx.ModelProto) -> Any:
        """`open_session` makes a session of the model from options like the given ones."""
        with tempfile.TemporaryDirectory(prefix="exectime-") as folder:
            saved = Path(folder, "optimized.onnx")
            try:
                with runtime.saving(options, model, saved):
                    session = open_session(options)
            except Exception as error:  # A provider that compiles nodes has no graph to save.
                session = open_session(options)
                self._warn(f"entries lack weights and attributes: {runtime.cause_of(error)}")
            else:
                names, model = Names(model), runtime.load(saved)
                names.note_in(model)
                saved.write_bytes(without_weights(model))
                self._file = saved.open("rb")
        self.nodes = len(model.graph.node)
        self.has_subgraphs = len(list(graphs(model.graph))) > 1
        return session

    def add_ops(self, store: Store, profile: str, keeping: Keeping) -> None:
        add = functools.partial(
            store.import_files,
            profile,
            device=keeping.device,
            workload=keeping.workload,
            model_identity=keeping.identity,
            warmup_runs=keeping.warmup_runs,
            without_latency=True,
            warn=lambda text: self._warn(text.removeprefix(f"{profile}: ")),
        )
        if not self._file:
            renumber_subgraphs(Path(profile))
            add()
            return
        try:
            add(model=path_of(self._file))
        except Error as error:
            # Times without weights beat none, should the graph not match the profile.
            if error.code != Code.FORMAT:
                raise
            add()
            self._warn(f"entries lack weights and attributes: {error}")

    def close(self) -> None:
        if self._file:
            self._file.close()
