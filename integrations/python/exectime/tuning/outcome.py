"""What tuning found, as data and as text."""

from __future__ import annotations

import collections
import dataclasses
import math
import re
from pathlib import Path
from typing import NamedTuple

from .budget import Score


class Speedup(NamedTuple):
    """The float model's time over the tuned one's, with a 95% interval."""

    factor: float
    low: float
    high: float
    float_ns: int
    tuned_ns: int


class Looser(NamedTuple):
    min_db: float
    speedup: Speedup


def _listed(names: list[str]) -> str:
    """Repeated blocks are one item, as in "layer.{0,3}.dense"."""
    groups = collections.defaultdict(list)
    for name in names:
        before, number, after = (re.split(r"(?<=[._/])(\d+)\b", name, maxsplit=1) + ["", ""])[:3]
        groups[before, after].append(number)
    return ", ".join(
        before + (numbers[0] if len(numbers) == 1 else f"{{{','.join(numbers)}}}") + after
        for (before, after), numbers in groups.items()
    )


@dataclasses.dataclass
class Tuning:
    """It prints as `exectime tune` does. `output` is None if there was nothing to gain, and then
    `reason` says why."""

    budget: float
    own_measure: bool
    samples: int
    held_back: int
    output: Path | None = None
    reason: str = ""
    speedup: Speedup | None = None
    score: Score | None = None
    forms: dict[str, str] = dataclasses.field(default_factory=dict)  # by layer
    left_in_float: dict[str, list[str]] = dataclasses.field(default_factory=dict)  # by the cause
    looser: Looser | None = None

    def _amount(self, value: float) -> str:
        if self.own_measure:
            return f"{value:.4g}"
        return "none" if value == math.inf else f"{value:.1f} dB"

    def paragraphs(self) -> list[str]:
        lines = []
        if self.output and self.speedup and self.score:
            factor, low, high, before, after = self.speedup
            counts = collections.Counter(self.forms.values()).most_common()
            lines += [
                f"Wrote {self.output}.",
                f"Speed-up: {factor:.2f} times (95% interval {low:.2f} to {high:.2f}), "
                f"from {before / 1e6:.3g} ms to {after / 1e6:.3g} ms.",
                f"{'Score' if self.own_measure else 'Error'}: "
                f"{self._amount(self.score.held_back)} on the {self.held_back} of {self.samples} "
                f"samples that were held back, for a budget of {self._amount(self.budget)}. "
                f"The worst sample has {self._amount(self.score.worst)}.",
                f"Layers: {', '.join(f'{count} {form}' for form, count in counts)}.",
            ]
            causes = self.left_in_float.items()
            lines += [f"In float, {cause}: {_listed(names)}" for cause, names in causes if names]
        else:
            lines.append(f"There was nothing to gain, so nothing was written: {self.reason}.")
        if self.looser:
            lines.append(
                f"A looser budget, --min-db {self.looser.min_db:g}, would give "
                f"{self.looser.speedup.factor:.2f} times."
            )
        elif self.output and not self.own_measure:
            lines.append("A looser budget gave no more speed.")
        if self.output and not self.own_measure:
            lines.append(
                "This error compares the outputs with the float model's. It is no measure of "
                "accuracy on your task: test that before you ship."
            )
        return lines

    def __str__(self) -> str:
        return "\n".join(self.paragraphs())
