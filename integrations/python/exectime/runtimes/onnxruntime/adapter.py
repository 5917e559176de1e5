"""ONNX Runtime behind the interface of all runtimes.

`onnx` loads slowly and a plain run needs none of it, so it is imported where it is used.
"""

from __future__ import annotations

import ctypes
import functools
import tempfile
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy
import onnxruntime

from ...graph import Graph
from ...store import Store
from .. import interface
from ..interface import Feed, Input, Keeping, Setup, Shapes, Tell, resident_bytes
from . import configuration, runtime

if TYPE_CHECKING:
    import onnx

# NumPy has no such types of its own, so they pass as ONNX Runtime's values.
_FOREIGN_TYPES = ("bfloat16", "float8", "float4", "int4", "int2")
# The profiler holds all its events in memory, at over 2 kB each.
_MAX_EVENTS = 60_000
_MAX_GROWTH_BYTES = 64 << 20


def _to_value(array: Any) -> Any:
    import onnx

    if isinstance(array, onnxruntime.OrtValue):
        return array
    kind = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    plain = numpy.asarray(array, order="C").view(f"u{array.itemsize}")
    return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(plain, kind)


def _to_array(value: Any) -> Any:
    import onnx

    content = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.element_type())
    return numpy.frombuffer(content, dtype).reshape(value.shape())


class Session(interface.Session):
    def __init__(self, session: Any) -> None:
        self._session = session
        self._names = [value.name for value in session.get_outputs()]
        self._sequences = {v.name for v in session.get_inputs() if v.type.startswith("seq")}
        self._by_values = any(
            kind in value.type
            for value in (*session.get_inputs(), *session.get_outputs())
            for kind in _FOREIGN_TYPES
        )
        self._feed: Feed = {}
        self._results: list[Any] = []

    def bind(self, feed: Feed) -> None:
        self._feed = {
            name: list(value) if name in self._sequences else value for name, value in feed.items()
        }
        if self._by_values:
            self._feed = {name: _to_value(value) for name, value in self._feed.items()}

    def run(self) -> None:
        run = self._session.run_with_ort_values if self._by_values else self._session.run
        self._results = run(self._names, self._feed)

    def outputs(self) -> dict[str, Any]:
        arrays = map(_to_array, self._results) if self._by_values else self._results
        return dict(zip(self._names, arrays, strict=True))

    def device(self) -> str:
        return runtime.name_device(self._session)

    def close(self) -> None:
        self._session, self._results = None, []


class ProfiledSession(Session):
    """ONNX Runtime's profiler tells its ops only when it ends."""

    def __init__(
        self, open_session: Callable[[Any], Any], options: Any, model: onnx.ModelProto, warn: Tell
    ) -> None:
        from .outline import Outline

        self._scratch = tempfile.TemporaryDirectory(prefix="exectime-")
        options.enable_profiling = True
        options.profile_file_prefix = f"{self._scratch.name}/profile"
        self._outline = Outline(warn)
        super().__init__(self._outline.open(open_session, options, model))
        self._run_count = self._resident_bytes = 0

    def run_profiled(self) -> None:
        self.run()
        self._run_count += 1

    def has_room(self) -> bool:
        if self._outline.has_subgraphs:  # Only the memory that runs take tells how long loops are.
            self._resident_bytes = self._resident_bytes or resident_bytes()
            if resident_bytes() - self._resident_bytes > _MAX_GROWTH_BYTES:
                return False
        return self._run_count * self._outline.nodes < _MAX_EVENTS or self._run_count < 10

    def add_ops(self, store: Store, keeping: Keeping) -> None:
        profile = self._session.end_profiling()
        super().close()
        self._outline.add_ops(store, profile, keeping)

    def close(self) -> None:
        super().close()
        self._outline.close()
        self._scratch.cleanup()


class Model(interface.Model):
    version = onnxruntime.__version__
    is_option = staticmethod(configuration.is_session_option)
    cause_of = staticmethod(runtime.cause_of)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._configuration = configuration.Configuration(setup)

    @functools.cached_property
    def _structure(self) -> onnx.ModelProto:
        from ..onnx_model import without_weights

        # A copy, since a message keeps the memory of all that it ever held.
        return runtime.parse(without_weights(runtime.load(self.setup.path)))

    @functools.cached_property
    def inputs(self) -> list[Input]:  # type: ignore[override]
        from ..onnx_model import describe_inputs

        return describe_inputs(self._structure.graph)

    def identity(self) -> str:
        return runtime.identity(runtime.source(self.setup.path))

    def open(self, shapes: Shapes, profiled: bool) -> Session:
        open_session = functools.partial(self._configuration.open, runtime.source(self.setup.path))
        options = self._configuration.options()
        if not profiled:
            return Session(open_session(options))
        return ProfiledSession(open_session, options, self._structure, self.setup.warn)

    def graph(self, shapes: Shapes) -> Graph:
        from .shapes import find_graph

        return find_graph(self.setup.path, shapes, self._configuration)
