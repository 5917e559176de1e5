"""Matching the inputs and outputs of two models, whose names, types and layouts may differ."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy

from .._native import Error
from ..runtimes import inputs as model_inputs
from ..runtimes.interface import Feed, Input

_LOWEST_DB = -200.0  # JSON has no infinity
# An image as it is, with its channels last, and with its channels first.
_LAYOUTS = ((0, 1, 2, 3), (0, 2, 3, 1), (0, 3, 1, 2))


def _plain_name(name: str) -> str:
    return re.sub(r"^serving_default_|:\d+$", "", name.lower())


def _pair_names(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, str]:
    """By name, and the rest by position if equally many are left."""
    by_plain_name = {_plain_name(name): name for name in theirs}
    pairs = {name: name for name in ours if name in theirs}
    for name in ours:
        if (other := by_plain_name.get(_plain_name(name))) and other not in pairs.values():
            pairs.setdefault(name, other)
    our_rest = [name for name in ours if name not in pairs]
    their_rest = [name for name in theirs if name not in pairs.values()]
    if len(our_rest) == len(their_rest):
        pairs.update(zip(our_rest, their_rest, strict=True))
    return pairs


def _lay_out(array: Any, shape: Sequence[int | str | None] | None) -> Any:
    """The array in a layout that has this shape, or None."""
    if shape is None or not isinstance(array, numpy.ndarray):
        return array
    for turned in [array.transpose(axes) for axes in _LAYOUTS] if array.ndim == 4 else [array]:
        if len(shape) == turned.ndim and all(
            not isinstance(dim, int) or dim == extent
            for dim, extent in zip(shape, turned.shape, strict=True)
        ):
            return numpy.asarray(turned, order="C")
    return None


def _needed(inputs: Sequence[Input], arrays: Feed) -> dict[str, Input]:
    return {value.name: value for value in inputs if not value.optional or value.name in arrays}


def fit_given(inputs: Sequence[Input], given: Feed) -> Feed:
    """The user's arrays under this model's names. What does not fit is left for the runner to
    refuse."""
    needed = _needed(inputs, given)
    pairs = _pair_names(list(given), list(needed))
    fitted = {}
    for name, array in given.items():
        if name in pairs and pairs[name] != name:
            value = needed[pairs[name]]
            turned = _lay_out(array, value.default_shape or value.shape)
            array = array if turned is None else turned
        fitted[pairs.get(name, name)] = array
    return fitted


def _holds(value: Input, array: Any) -> bool:
    if not isinstance(array, numpy.ndarray):
        return array is not None
    if array.dtype.kind not in "iub":
        return not re.match("u?int|bool", value.type)
    if value.rows and array.size and array.max() >= value.rows:
        return False
    return value.type in numpy.sctypeDict and numpy.array_equal(array.astype(value.type), array)


def fit_shared(inputs: Sequence[Input], dims: Mapping[str, int], feed: Feed) -> Feed | None:
    """Another model's inputs as this one's, or None if it cannot take the same values."""
    needed = _needed(inputs, feed)
    pairs = _pair_names(list(feed), list(needed))
    try:
        shapes = model_inputs.find_shapes(inputs, dims)
    except Error:  # the arrays will set the rest
        shapes = {}
    fitted = {
        ours: _lay_out(feed[theirs], shapes.get(ours, needed[ours].shape))
        for theirs, ours in pairs.items()
    }
    fits = fitted and all(_holds(needed[name], array) for name, array in fitted.items())
    return fitted if fits else None


def _arrays_in(output: Any) -> Iterator[Any]:
    """An output may be a sequence or a map."""
    if isinstance(output, list | tuple | dict):
        for part in output.values() if isinstance(output, dict) else output:
            yield from _arrays_in(part)
    else:
        yield numpy.asarray(output)


def energy(values: Any) -> float:
    return float(numpy.vdot(values, values).real)


def _energies(ours: Any, theirs: Any) -> tuple[float, float] | None:
    """Of their values, and of the differences from them."""
    if ours.shape != theirs.shape and ours.squeeze().shape == theirs.squeeze().shape:
        ours = ours.reshape(theirs.shape)
    ours = _lay_out(ours, theirs.shape)
    if ours is None:
        return None
    if {ours.dtype.kind, theirs.dtype.kind} & set("OUS"):
        return 0, 0 if numpy.array_equal(ours, theirs) else math.inf
    wide = complex if "c" in (ours.dtype.kind, theirs.dtype.kind) else float
    ours, theirs = ours.astype(wide).ravel(), theirs.astype(wide).ravel()
    differ = (ours != theirs) & ~(numpy.isnan(ours) & numpy.isnan(theirs))
    noise = energy(ours[differ] - theirs[differ])
    return energy(theirs[numpy.isfinite(theirs)]), math.inf if math.isnan(noise) else noise


def signal_to_noise(ours: Sequence[Feed], theirs: Sequence[Feed]) -> float | None:
    """In dB, of the worst output over all samples. It is infinite if all are equal, and None if
    they cannot be compared."""
    sums: dict[str, tuple[float, float]] = {}
    for our_outputs, their_outputs in zip(ours, theirs, strict=True):
        for name, our_name in _pair_names(list(their_outputs), list(our_outputs)).items():
            parts = list(_arrays_in(our_outputs[our_name])), list(_arrays_in(their_outputs[name]))
            if len(parts[0]) != len(parts[1]):
                return None
            for found in map(_energies, *parts):
                if not found:
                    return None
                signal, noise = sums.get(name, (0, 0))
                sums[name] = signal + found[0], noise + found[1]
    ratios = [signal / noise if noise else math.inf for signal, noise in sums.values()]
    return 10 * math.log10(max(min(ratios), 10 ** (_LOWEST_DB / 10))) if ratios else None
