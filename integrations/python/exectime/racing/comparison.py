"""What a race found, as data, a table, Markdown or JSON."""

from __future__ import annotations

import dataclasses
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..store import Store, write_side_by_side
from .race import Standing

_TOP_BLOCKS = 5
_MOST_BLOCK_TABLES = 3
_COLUMNS = (
    "Variant",
    "Latency",
    "Change",
    "95% interval",
    "Verdict",
    "Items/s",
    "Peak memory",
    "Outputs",
)
_LEFT_ALIGNED = ("Variant", "Verdict")


def _scaled(value: float | None, units: Sequence[str], step: int = 1000) -> str:
    """Three digits, as the library's tables have."""
    if value is None:
        return ""
    for unit in units:
        if value < 999.5 or unit == units[-1]:
            break
        value /= step
    return f"{value:.{(value < 9.995) + (value < 99.95)}f} {unit}".strip()


def _change(ratio: float) -> str:
    percent = round((ratio - 1) * 100, 1) + 0.0  # never -0.0
    return f"{percent:+.{int(abs(percent) < 99.95)}f}%"


def _title(row: Standing, rows: Sequence[Standing]) -> str:
    """Its name, with what its runtime chose that not all did."""
    ran = [other for other in rows if other.rounds]
    chosen = ", ".join(
        f"{key}={value}"
        for key, value in row.settings.items()
        if any(other.settings.get(key) != value for other in ran)
    )
    return f"{row.name} ({chosen})" if chosen else row.name


def _blocks_agree(row: Standing) -> bool:
    """Whether the blocks add up to roughly the change that the race found."""
    old, new = (sum(block[side] for block in row.side_by_side) + 1 for side in ("old_ns", "new_ns"))
    change = math.log(row.ratio or 1)
    return abs(math.log(new / old) - change) <= abs(change) * 2 / 3


def _cells(row: Standing, rows: Sequence[Standing]) -> list[str]:
    change = interval = ""
    verdict = "failed" if row.error else row.verdict
    if row.ratio and row.ratio_low and row.ratio_high and row.verdict != "baseline":
        change, interval = (
            _change(row.ratio),
            f"{_change(row.ratio_low)} to {_change(row.ratio_high)}",
        )
        factor = max(row.ratio, 1 / row.ratio)
        if verdict in ("slower", "faster") and factor >= 1.25:
            verdict = f"{_scaled(factor, [''])} times {verdict}"
    outputs = "equal" if row.outputs_equal else ""
    return [
        _title(row, rows),
        _scaled(row.median_ns, ("ns", "µs", "ms", "s")),
        change,
        interval,
        verdict,
        _scaled(row.items_per_second, [""]),
        _scaled(row.peak_bytes, ("B", "KiB", "MiB", "GiB"), 1024),
        outputs if row.output_db is None else f"{row.output_db:.1f} dB",
    ]


def _as_text(text: str, markdown: bool) -> str:
    """Users' names can neither steer a terminal nor be taken for markup."""
    text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", text) if markdown else text


def _table(rows: Sequence[Sequence[str]], markdown: bool) -> str:
    """Columns that are empty are left out."""
    columns = []
    for title, *cells in zip(_COLUMNS, *rows, strict=True):
        if any(cells):
            texts = [title, *(_as_text(cell, markdown) for cell in cells)]
            width, left = max(map(len, texts)), title in _LEFT_ALIGNED
            if markdown:
                texts.insert(1, "-" * (width - 1) + ("-" if left else ":"))
            columns.append([text.ljust(width) if left else text.rjust(width) for text in texts])
    return "\n".join(
        f"| {' | '.join(cells)} |" if markdown else "  ".join(cells).rstrip()
        for cells in zip(*columns, strict=True)
    )


class Comparison:
    """`variants` has a `Standing` for each, in the order given, and `comparison[name]` finds one.
    It prints as a table."""

    def __init__(
        self,
        variants: Sequence[Standing],
        threshold_percent: float | None = None,
        ops: Mapping[str, Store] | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.variants, self.threshold_percent = list(variants), threshold_percent
        self._ops, self._notes = ops or {}, notes
        self._baseline = next((row for row in variants if row.verdict == "baseline"), None)
        for row in self._with_blocks():
            row.side_by_side = json.loads(self._blocks(row, "json"))["side_by_side"]

    def __getitem__(self, name: str) -> Standing:
        return {row.name: row for row in self.variants}[name]

    def _with_blocks(self) -> list[Standing]:
        if not self._baseline or self._baseline.name not in self._ops:
            return []
        return [row for row in self.variants if row is not self._baseline and row.name in self._ops]

    def _blocks(self, row: Standing, form: str) -> str:
        assert self._baseline
        old, new = self._ops[self._baseline.name], self._ops[row.name]
        return write_side_by_side(
            old, new, format=form, old_title="Baseline", new_title="Variant", top=_TOP_BLOCKS
        )

    def _over_threshold(self, surely: bool) -> list[str]:
        limit = 1 + (self.threshold_percent or 0) / 100
        ends = {row.name: row.ratio_low if surely else row.ratio_high for row in self.variants}
        return [name for name, end in ends.items() if end and end > limit]

    @property
    def verdict(self) -> str | None:
        """Against the threshold, if one was given: "regression" if a variant is surely slower than
        that, "failed" if one did not run, "inconclusive" if one may be slower, and else "pass"."""
        if self.threshold_percent is None:
            return None
        if self._over_threshold(surely=True):
            return "regression"
        if any(row.error for row in self.variants):
            return "failed"
        return "inconclusive" if self._over_threshold(surely=False) else "pass"

    def _conclusion(self) -> str | None:
        by = f"over {self.threshold_percent or 0:g}% slower than the baseline"
        return {
            "regression": f"Regression: {', '.join(self._over_threshold(True))}: {by}.",
            "failed": "No pass: a variant did not run.",
            "inconclusive": f"Inconclusive: {', '.join(self._over_threshold(False))} may be {by}.",
            "pass": f"Pass: no variant is {by}.",
        }.get(self.verdict or "")

    def _remarks(self) -> list[str]:
        remarks = [f"{row.name} failed: {row.error}" for row in self.variants if row.error]
        waited = max(row.waited_share for row in self.variants)
        if any(row.crowded for row in self.variants):
            remarks.append(
                "The machine was busy, and waits for a core cannot be taken out of work on several "
                "threads or on a GPU. Race on an idle machine, or with one thread."
            )
        elif any(row.was_busy for row in self.variants):
            remarks.append(f"Up to {waited:.0%} of the time went in waiting for a core.")
        if any(
            row.verdict == "inconclusive" and row.rounds and not row.crowded
            for row in self.variants
        ):
            remarks.append("Time ran out. A longer race would narrow the intervals.")
        return [*remarks, *self._notes]

    def text(self, markdown: bool = False) -> str:
        parts = [_table([_cells(row, self.variants) for row in self.variants], markdown)]
        parts += [_as_text(remark, markdown) for remark in self._remarks()]
        changed = [row for row in self._with_blocks() if row.verdict in ("slower", "faster")]
        slowest_first = sorted(changed, key=lambda row: -(row.ratio or 0))
        shown = slowest_first if self.verdict == "regression" else changed
        for row in shown[:_MOST_BLOCK_TABLES]:
            if row.side_by_side and row.was_busy and not _blocks_agree(row):
                doubt = f"The blocks do not account for the change in {row.name}, and are left out."
                parts.append(_as_text(f"{doubt} An idle machine may show them.", markdown))
            elif row.side_by_side:
                parts.append(_as_text(f"Where {row.name} differs, in a run:", markdown))
                parts.append(self._blocks(row, "markdown" if markdown else "table").strip("\n"))
        if conclusion := self._conclusion():
            parts.append(_as_text(conclusion, markdown))
        return "\n\n".join(parts) + "\n"

    @property
    def details(self) -> dict[str, Any]:
        """The JSON of `exectime compare`."""
        return {
            "verdict": self.verdict,
            "threshold_percent": self.threshold_percent,
            "variants": [dataclasses.asdict(row) for row in self.variants],
        }

    def __repr__(self) -> str:
        return self.text().rstrip()
