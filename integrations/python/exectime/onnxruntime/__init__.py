"""Profiling models in ONNX Runtime, and finding the graph that it would run."""

from .. import runtimes
from .._native import Error

try:
    runtimes.find("onnxruntime").adapter()
except Error as missing:
    raise ModuleNotFoundError(str(missing), name="onnxruntime") from None

from .models import profile, read_graph
from .session import Session

__all__ = ["Session", "profile", "read_graph"]
