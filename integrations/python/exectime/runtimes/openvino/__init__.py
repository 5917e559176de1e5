"""The adapter for OpenVINO."""

from .adapter import Model

__all__ = ["Model"]
