"""The user's samples: checking them, and setting some aside."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy

from .._native import Error, StrPath
from ..runtimes import inputs as model_inputs
from ..runtimes.interface import Feed, Input

Given = StrPath | Mapping[str, Any]
WHY_REAL = "int8's error depends on the values, so made-up inputs would say nothing about it"


class Sample(NamedTuple):
    number: int  # among those given
    name: str
    feed: Feed


def _arrays(feed: Feed) -> Iterator[tuple[str, Any]]:
    """As a .npz file has them."""
    for name, value in sorted(feed.items()):
        parts = enumerate(value) if isinstance(value, list) else [(None, value)]
        for index, array in parts:
            key = name if index is None else f"{name}[{index}]"
            yield key, array.astype(str) if array.dtype == object else array


def _digest(feed: Feed) -> bytes:
    digest = hashlib.sha256()
    for name, array in _arrays(feed):
        digest.update(f"{name}{array.shape}".encode() + array.tobytes())
    return digest.digest()


def _read(number: int, given: Given, inputs: Sequence[Input]) -> Sample:
    if isinstance(given, Mapping):
        sequences = {value.name for value in inputs if not value.type}
        name = f"sample {number}"
        arrays = {k: v if k in sequences else numpy.asarray(v) for k, v in given.items()}
    else:
        name, arrays = str(given), model_inputs.load(given)
    try:
        model_inputs.settle_dims(inputs, {}, arrays)
        for value in inputs:
            if not value.optional and value.name not in arrays:
                raise Error(f'give its input "{value.name}" too: {WHY_REAL}')
        return Sample(number, name, model_inputs.make_feed(inputs, {}, arrays))
    except (Error, ValueError) as error:
        raise Error(f"{name} does not fit the model: {error}") from None


def read(given: Sequence[Given], inputs: Sequence[Input]) -> list[Sample]:
    """Without repeats, which would check the error on what was used to choose."""
    distinct: dict[bytes, Sample] = {}
    for number, one in enumerate(given):
        sample = _read(number, one, inputs)
        distinct.setdefault(_digest(sample.feed), sample)
    if not distinct:
        raise Error(f"give real inputs, with --inputs FILE.npz...: {WHY_REAL}")
    if len(distinct) == 1:
        raise Error(
            "give two or more different samples, each in a file of its own, and 16 if you can: "
            "half are held back to check the error"
        )
    return list(distinct.values())


def _size(sample: Sample) -> int:
    return sum(array.size for _, array in _arrays(sample.feed))


def split(samples: Sequence[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Those to choose by, of which the first has the median size, and those to hold back. Both have
    samples of all sizes."""
    by_size = sorted(samples, key=_size)
    used = by_size[::2]
    used.insert(0, used.pop(len(used) // 2))
    return used, by_size[1::2]


def save(sample: Sample, path: Path) -> Path:
    numpy.savez(path, **dict(_arrays(sample.feed)))
    return path
