"""The shapes of a model's inputs, and values to run it on, in any runtime."""

from __future__ import annotations

import math
import re
import shlex
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy

from .._native import Code, Error, StrPath
from .interface import Feed, Input, Shapes

_MAX_SETTING_ELEMENTS = 4
# Some exporters write one placeholder for dimensions that have nothing to do with each other.
_PLACEHOLDERS = ("", "?", "None", "-1")


def open_dims(value: Input) -> Iterator[tuple[int, str]]:
    """Each open axis with its name. One that has none goes by its input, as in "image:0"."""
    for axis, dim in enumerate(value.shape or ()):
        if isinstance(dim, str):
            yield axis, f"{value.name}:{axis}" if dim in _PLACEHOLDERS else dim


def terms(name: str, dims: Mapping[str, int]) -> list[str]:
    """What must be set for a dimension: the terms of a sum or product, unless it is set whole."""
    if name in dims or not re.search(r"[+*]", name) or re.search(r"[(/:]|\*\*", name):
        return [name]
    return [term for term in re.split(r"[ +*-]+", name) if term and not term.isdecimal()]


def _extent(name: str, dims: Mapping[str, int]) -> int | None:
    # Optimum names a decoder's mask for one new token, though it takes any number of them.
    if name == "past_sequence_length + 1" and name not in dims and "sequence_length" in dims:
        name = "past_sequence_length + sequence_length"
    if name in dims or not all(term in dims for term in terms(name, dims)):
        return dims.get(name)
    total = 0
    for sign, product in re.findall(r"([+-]?)([^+-]+)", name.replace(" ", "")):
        factors = (dims[f] if f in dims else int(f) for f in product.split("*") if f)
        total += math.prod(factors) * (-1 if sign == "-" else 1)
    return total if total >= 0 else None


def dim_names(inputs: Sequence[Input], dims: Mapping[str, int]) -> list[str]:
    """The dimensions that can be set."""
    names = (name for value in inputs for _, name in open_dims(value))
    return list(dict.fromkeys(term for name in names for term in terms(name, dims)))


def _as_flags(names: Sequence[str]) -> str:
    return " ".join(f"--dim {shlex.quote(name)}=N" for name in names)


def settle_dims(inputs: Sequence[Input], dims: Mapping[str, int], given: Feed) -> dict[str, int]:
    """The dimensions that are set, and those that the given arrays show, but for defaults."""
    by_name = {value.name: value for value in inputs}
    settled: dict[str, int] = {}
    for name, array in given.items():
        if name not in by_name:
            needed = ", ".join(value.name for value in inputs if not value.optional)
            raise Error(f'it has no input "{name}": its inputs are {needed}')
        extents = numpy.shape(array) if by_name[name].shape else ()
        settled |= {dim: extents[i] for i, dim in open_dims(by_name[name]) if i < len(extents)}
    known = dim_names(inputs, dims)
    for name, extent in dims.items():
        if name not in known:
            takes = f"it takes {_as_flags(known)}" if known else "they are all fixed"
            raise Error(f'its inputs have no dimension "{name}": {takes}')
        if extent < 0:
            raise Error(f"{name} is set to {extent}, which is negative")
        if settled.setdefault(name, extent) != extent:
            raise Error(f"{name} is set to {extent}, but it is {settled[name]} in the given inputs")
    defaults = {
        (name, value.default_shape[axis])
        for value in inputs
        if value.default_shape
        for axis, name in open_dims(value)
    }
    return dict(pair for pair in settled.items() if pair not in defaults)


def find_shapes(inputs: Sequence[Input], dims: Mapping[str, int]) -> Shapes:
    """Of the inputs that are needed and have a rank. The error lists what is still to be set."""
    shapes: Shapes = {}
    unset: list[str] = []
    example = ""
    for value in inputs:
        if value.shape is None or value.optional:
            continue
        shape = list(value.shape)
        for axis, name in open_dims(value):
            extent = _extent(name, dims)
            if extent is None and value.default_shape:
                extent = value.default_shape[axis]
            if extent is None:
                unset += [term for term in terms(name, dims) if term not in dims] or [name]
            shape[axis] = name if extent is None else extent
        if unset:
            example = example or f"{value.name}[{','.join(map(str, shape))}]"
        else:
            shapes[value.name] = tuple(map(int, shape))
    if unset:
        flags = _as_flags(list(dict.fromkeys(unset)))
        message = f"its inputs have dimensions that are not set, as in {example}: add {flags}"
        raise Error(message, Code.FORMAT)
    return shapes


def other_sizes(dims: Mapping[str, int]) -> Iterator[dict[str, int]]:
    """A few to try, the best first. A model may need an image of some size, or one dimension as it
    is. Only where nothing can shrink does the first dimension grow."""
    large = sorted((name for name in dims if dims[name] > 1), key=lambda name: -dims[name])
    tried = [dict(dims)]
    for names, parts in (large, 8), (large, 2), (large[:1], 8), (large[1:], 8):
        smaller = {**dims, **{name: max(dims[name] // parts, 1) for name in names}}
        if smaller not in tried:
            tried.append(smaller)
            yield smaller
    if dims and not large:
        yield {**dims, next(iter(dims)): 2}


def resize(feed: Feed, names: Iterable[str], shapes: Shapes) -> Feed:
    """These inputs, cut or repeated to the shapes."""
    return {n: numpy.resize(feed[n], shapes[n]) if n in shapes else feed[n] for n in names}


def takes_cache(name: str, shapes: Shapes) -> bool:
    """The value of a flag. That of a merged decoder says whether there is a past."""
    return "cache" not in name or all(map(math.prod, shapes.values()))


def _dtype(name: str) -> Any:
    if name in numpy.sctypeDict:
        return numpy.dtype(name)
    import ml_dtypes  # bfloat16 and the like; it comes with onnx

    return numpy.dtype(getattr(ml_dtypes, name))


def make(value: Input, shapes: Shapes, integer: int) -> Any:
    """Values that an ordinary model accepts, the same in every process. `integer` is for those
    whose meaning is not plain."""
    if value.name not in shapes:
        raise Error(f'input "{value.name}" is no tensor of a known rank, so give it with --inputs')
    name, shape, dtype = value.name.lower(), shapes[value.name], _dtype(value.type)
    random = numpy.random.default_rng(0)
    if dtype.kind == "O":
        return numpy.full(shape, "text", dtype)
    if dtype.kind == "b":
        return numpy.full(shape, takes_cache(name, shapes))
    is_setting = math.prod(shape) <= _MAX_SETTING_ELEMENTS  # such as a speed or a scale
    if "mask" in name or (dtype.kind not in "iu" and is_setting):
        return numpy.ones(shape, dtype)
    if dtype.kind not in "iu":
        return random.random(shape, "float32").astype(dtype)
    if value.rows:
        return random.integers(value.rows, size=shape).astype(dtype)
    if re.search(r"len(gth)?s?$", name):
        return numpy.full(shape, next((s[1] for s in shapes.values() if len(s) > 1), 1), dtype)
    if re.fullmatch(r"sr|sampl\w+_rate", name):
        return numpy.full(shape, 16000, dtype)
    if dtype.itemsize == 1 and len(shape) > 2:  # a quantized image
        return random.integers(256, size=shape).astype(dtype)
    return numpy.full(shape, integer, dtype)


def _as_declared(value: Input, array: Any) -> Any:
    """NumPy saves float64 and int64 by default, and has no name for bfloat16 in its files."""
    if not isinstance(array, numpy.ndarray) or not value.type:
        return array
    dtype = _dtype(value.type)
    if array.dtype.kind == "V" and array.dtype.itemsize == dtype.itemsize:
        return array.view(dtype)
    converted = array.astype(dtype, copy=False)
    if dtype.kind in "iub" and not numpy.array_equal(converted, array):
        raise Error(f'input "{value.name}" is of type {value.type}, which its values do not fit')
    return converted


def make_feed(inputs: Sequence[Input], shapes: Shapes, given: Feed, integer: int = 0) -> Feed:
    """The given arrays in their inputs' types, and made-up ones for the rest."""
    return {
        value.name: _as_declared(value, given[value.name])
        if value.name in given
        else make(value, shapes, integer)
        for value in inputs
        if value.name in given or not value.optional
    }


def load(path: StrPath) -> Feed:
    """The arrays that numpy.savez wrote. Those named NAME[0], NAME[1] and so on are a sequence."""
    feed: Feed = {}
    try:
        with numpy.load(path) as arrays:
            for name, array in arrays.items():
                if found := re.fullmatch(r"(.+)\[\d+\]", name):
                    feed.setdefault(found[1], []).append(array)
                else:
                    feed[name] = array
        return feed
    except OSError as error:
        raise Error(f"{path}: {error.strerror or error}", Code.IO) from None
    except (ValueError, TypeError, AttributeError, EOFError, zipfile.BadZipFile):
        raise Error(
            f"{path}: not a file of plain arrays, as numpy.savez(FILE, NAME=ARRAY) writes"
        ) from None
