"""The adapter for LiteRT."""

from .adapter import Model

__all__ = ["Model"]
