"""The variants of a race of models: every combination that makes sense, and a name for each."""

from __future__ import annotations

import itertools
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from .. import runtimes
from .._native import Code, Error, StrPath
from ..device import shorten
from ..runner import Variant

Value = TypeVar("Value")
MAX_VARIANTS = 32  # all are in memory at once


class Entry(NamedTuple):
    variant: Variant
    python: str | None = None  # by default, this one
    name: str | None = None  # by default, its file's, with what sets it apart from the others


def _combinations(axes: Mapping[str, Sequence[Value]]) -> list[dict[str, Value]]:
    """An empty value leaves its key unset."""
    return [
        {key: value for key, value in zip(axes, values, strict=True) if value != ""}
        for values in itertools.product(*axes.values())
    ]


def _or_default(values: Sequence[Value]) -> list[Value | None]:
    return list(values) if values else [None]


def combine(
    models: Sequence[StrPath],
    *,
    dims: Mapping[str, Sequence[int]],
    options: Mapping[str, Sequence[str]],
    runtime_names: Sequence[str] = (),
    providers: Sequence[str] = (),
    threads: Sequence[int] = (),
    pythons: Sequence[str] = (),
) -> list[Entry]:
    """A model meets only the runtimes that take it. If none does, its row will say so."""
    others = (_or_default(providers), _or_default(threads), _or_default(pythons))
    axes: list[Sequence[object]] = [*others, *dims.values(), *options.values()]
    each = math.prod(map(len, axes))
    pairs: list[tuple[StrPath, str | None]] = []
    for model in models:
        able = [name for name in runtime_names if runtimes.find(name).takes(model)]
        pairs += [(model, name) for name in _or_default(able or runtime_names[:1])]
    if len(pairs) * each > MAX_VARIANTS:
        message = f"that makes {len(pairs) * each} variants, and a race takes {MAX_VARIANTS}"
        raise Error(message, Code.LIMIT)
    return [
        Entry(Variant(model, sizes, runtime, count, provider, chosen), python)
        for (model, runtime), sizes, chosen, provider, count, python in itertools.product(
            pairs, _combinations(dims), _combinations(options), *others
        )
    ]


def _shortest_names(paths: Sequence[StrPath]) -> list[str]:
    """As many last parts of each as tell different paths apart."""
    parts = [Path(os.path.normpath(path)).parts for path in paths]
    count = 1
    while len({path[-count:] for path in parts}) < len(set(parts)):
        count += 1
    return [os.path.join(*path[-count:]) if path else "." for path in parts]


def name_all(entries: Sequence[Entry]) -> list[str]:
    traits: list[dict[str, object]] = [
        {
            "runtime": variant.runtime,
            **variant.dims,
            **variant.options,
            "provider": variant.provider,
            "threads": variant.threads,
            "python": python,
        }
        for variant, python, _ in entries
    ]
    files = _shortest_names([entry.variant.model for entry in entries])

    def varies(key: str, file: str) -> bool:
        values = {row.get(key) for row in traits}
        own = {row.get(key) for row, other in zip(traits, files, strict=True) if other == file}
        return len(values - {None}) > 1 or len(own) > 1

    names: list[str] = []
    for entry, file, row in zip(entries, files, traits, strict=True):
        keys = (key for key, value in row.items() if value is not None and varies(key, file))
        shown = (f"{key}={shorten(str(row[key]))}" for key in keys)
        name = entry.name or " ".join([file, *shown])
        numbered = (f"{name} #{number}" for number in itertools.count(2))
        names.append(next(n for n in itertools.chain([name], numbered) if n not in names))
    return names
