"""Profiling models in ONNX Runtime, and finding the graph that it would run."""

import sys

try:
    from .profiling import profile
    from .session import Session
    from .shapes import read_graph
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError(
        f"{sys.executable} has no {missing.name}: exectime[onnxruntime] needs "
        '"pip install onnxruntime onnx" in the active virtual environment',
        name=missing.name,
    ) from None

__all__ = ["Session", "profile", "read_graph"]
