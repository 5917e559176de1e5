"""The adapter for ONNX Runtime."""

from .adapter import Model

__all__ = ["Model"]
