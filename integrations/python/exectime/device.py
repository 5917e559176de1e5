"""A device, and its text: "id@name [key=value, ...]"."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

_MAX_VALUE_LENGTH = 200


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

    def settings(self) -> dict[str, str]:
        found = re.search(r"(?:^| )\[([^][]*)\]$", self.name or "")
        pairs = (pair.partition("=") for pair in (found[1].split(", ") if found else ()))
        return {key: unquote(value) for key, equals, value in pairs if equals}


def shorten(value: str) -> str:
    """A device's name is limited in length, and a placement of nodes takes thousands of bytes."""
    if len(value) <= _MAX_VALUE_LENGTH:
        return value
    return f"{value[:40]}...{hashlib.sha256(value.encode(errors='replace')).hexdigest()[:12]}"


def with_settings(hardware: str, settings: Mapping[str, object]) -> str:
    """A device's name. Commas and brackets in a value are written as in a URL."""
    listed = ", ".join(
        f"{key}={re.sub(r'[][,]|%(?=[0-9a-fA-F]{2})', lambda m: quote(m[0]), shorten(str(value)))}"
        for key, value in sorted(settings.items())
    )
    return f"{hardware} [{listed}]".lstrip()
