"""A fair sample of a session's requests, in bounded memory."""

from __future__ import annotations

import bisect
import contextlib
import copy
import random
from typing import Any, NamedTuple

import numpy
import onnxruntime

from ..saver import RLock

_MAX_BYTES = 64 << 20


class Request(NamedTuple):
    lot: float  # those with the lowest are kept
    size: int
    arguments: tuple[Any, Any, Any]  # of `run`
    answer: Any  # None unless it was asked for


def _copy(value: Any) -> Any:
    """The program may write to its arrays again."""
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    if isinstance(value, list) and value and not numpy.isscalar(value[0]):
        return [_copy(item) for item in value]
    if isinstance(value, onnxruntime.OrtValue):
        with contextlib.suppress(Exception):  # NumPy lacks some types.
            return value.numpy().copy()
    return copy.copy(value) if isinstance(value, (numpy.ndarray, list)) else value


def _size(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_size, value.values()))
    if isinstance(value, list):
        return len(value) * (8 + _size(value[0])) if value else 0
    return len(value) if isinstance(value, (str, bytes)) else int(getattr(value, "nbytes", 32))


class Requests:
    """Each request draws a lot, so that all have the same chance, however late they come."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._draw = random.Random().random  # The program's own generator may be seeded.
        self._lock = RLock()  # A signal's handler may call the model.
        self._kept: list[Request] = []
        self._highest_lot = 1.0

    def offer(self, output_names: Any, feed: Any, run_options: Any, answer: Any) -> None:
        lot = self._draw()
        if lot >= self._highest_lot:
            return
        try:
            feed, answer = _copy(dict(feed)), _copy(answer)
            arguments = (None if output_names is None else list(output_names), feed, run_options)
            request = Request(lot, _size(feed) + _size(answer), arguments, answer)
        except Exception:  # The program has its answer, and must get it.
            return
        with self._lock:
            kept = self._kept
            bisect.insort(kept, request, key=lambda each: each.lot)
            size = sum(each.size for each in kept)
            while len(kept) > self._most or (size > _MAX_BYTES and len(kept) > 1):
                dropped = kept.pop()
                size -= dropped.size
                self._highest_lot = dropped.lot

    def take(self) -> list[Request]:
        """In random order, so that the first few are a fair sample too."""
        with self._lock:
            kept, self._kept, self._highest_lot = self._kept, [], 1.0
        return [each for each in kept if not getattr(each.arguments[2], "terminate", False)]
