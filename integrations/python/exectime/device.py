"""A device, and its text: "id@name [key=value, ...]"."""

from __future__ import annotations

from typing import NamedTuple


class Device(NamedTuple):
    """`name` is None for a bare id, and includes the settings. `str()` gives the text."""

    id: str
    name: str | None = None

    @staticmethod
    def parse(text: str) -> Device:
        backend, at, name = text.partition("@")
        return Device(backend, name if at else None)

    def __str__(self) -> str:
        return self.id if self.name is None else f"{self.id}@{self.name}"
