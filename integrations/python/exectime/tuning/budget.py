"""Scoring a model's outputs against the float model's, and saying whether they keep the budget."""

from __future__ import annotations

import math
import statistics
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy

from ..racing.arrays import signal_to_noise
from ..runtimes.interface import Feed

Measure = Callable[[Feed, Feed, int], float]
_STANDARD_ERRORS = 1.5
_LEAST_FOR_SPREAD = 4


class Score(NamedTuple):
    """In dB, or else by the user's measure. More is better."""

    held_back: float
    overall: float
    worst: float  # of one sample
    cautious: float  # what inputs that were never seen are likely to reach


def _is_label(output: object) -> bool:
    """Narrow integers are pixels or sound, for which a near miss is a small error."""
    is_integer = isinstance(output, numpy.ndarray) and output.dtype.kind in "iub"
    return is_integer and output.dtype.name not in ("int8", "uint8", "int16", "uint16")  # type: ignore[attr-defined]


def decibels(actual: Sequence[Feed], expected: Sequence[Feed]) -> float:
    """Of the worst output. A label that changes is not a little wrong, so no budget allows it."""
    for ours, theirs in zip(actual, expected, strict=True):
        if any(_is_label(v) and not numpy.array_equal(ours[k], v) for k, v in theirs.items()):
            return -math.inf
    db = signal_to_noise(actual, expected)
    return -math.inf if db is None else db


class Judge(NamedTuple):
    """The lists have an item for each sample. The last `held_back` are those held back."""

    expected: Sequence[Feed]
    numbers: Sequence[int]
    held_back: int
    measure: Measure | None

    def score(self, actual: Sequence[Feed]) -> Score:
        held = slice(-self.held_back, None)
        if self.measure:
            each = list(map(float, map(self.measure, self.expected, actual, self.numbers)))
            each = [-math.inf if math.isnan(one) else one for one in each]
            checked, overall = statistics.fmean(each[held]), statistics.fmean(each)
        else:
            each = [decibels([a], [e]) for a, e in zip(actual, self.expected, strict=True)]
            checked = decibels(actual[held], self.expected[held])
            overall = decibels(actual, self.expected)
        varied = each[held] if self.held_back >= _LEAST_FOR_SPREAD else each
        varied = list(filter(math.isfinite, varied))
        spread = statistics.stdev(varied) if len(varied) > 1 else 0
        margin = _STANDARD_ERRORS * spread / math.sqrt(self.held_back)
        return Score(checked, overall, min(each), min(checked - margin, overall))
