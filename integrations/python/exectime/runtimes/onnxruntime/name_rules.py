"""The rules by which ONNX Runtime assigns nodes to providers: "cpu(PATTERN,...);OTHER(...)".

A pattern catches every node whose name contains it. The longest pattern wins, and of equal ones the
first. A node that none catches goes to the session's accelerator. There is no way to quote, and the
text is limited in length, so patterns are short parts of names that catch many nodes of one side.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

OPTION = "session.name_based_layer_assignment"
MAX_BYTES = 8192

# What ends a pattern for ONNX Runtime or a value for `compare`, or is awkward in a shell.
_SAFE = r"[^][(){},;='\"\\\s\x00-\x1f\x7f-\x9f]+"
_PIECE = re.compile(f"{_SAFE}(?: +{_SAFE})*")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+|.")
# An accelerator that changes the layout of tensors adds nodes, and renames some, with this and a
# number. They are matched too, and must stay with it.
_RENAMED = "_token_"
_ADDED = "Transpose"
_NUMBER = re.compile(r"(token)?_?\d+")


class Rules(NamedTuple):
    on_cpu: dict[str, bool]  # by pattern
    # Pairs of names on different sides that no pattern tells apart. With any, the rules are wrong.
    alike: list[tuple[str, str]]

    def text(self, accelerator: str) -> str:
        lists = {"cpu": [p for p, cpu in self.on_cpu.items() if cpu]}
        lists[accelerator] = [p for p, cpu in self.on_cpu.items() if not cpu]
        rules = (f"{side}({','.join(patterns)})" for side, patterns in lists.items() if patterns)
        return ";".join(rules) or "cpu()"


def can_be_caught(name: str) -> bool:
    return bool(_PIECE.search(name))


def _own_parts(name: str, others: str, least: int) -> Iterator[str]:
    """From each word of the name on, the shortest run of words that is not found in `others`."""
    for piece in _PIECE.findall(name):
        cuts = [0, *itertools.accumulate(map(len, _WORD.findall(piece)))]
        for start in cuts:
            parts = (piece[start:end] for end in cuts if end - start >= least)
            own = next((p for p in parts if p == p.strip() and p not in others), None)
            if own:
                yield own


class _Search:
    """Settles short names first, so that "layer.10" can still be taken back from the pattern
    "layer.1" by a longer one."""

    def __init__(self, on_cpu: Mapping[str, bool]) -> None:
        self.rules = Rules({}, [])
        self._on_cpu = on_cpu
        self._winners = dict.fromkeys(on_cpu, (0, False))  # the length and side of a pattern
        self._sources: dict[str, str] = {}  # by name, the name that its pattern was made for
        accelerated = [name for name in on_cpu if not on_cpu[name]]
        self._texts = {
            True: "\n".join(name for name in on_cpu if on_cpu[name]),
            False: "\n".join(name + _RENAMED for name in [_ADDED, *accelerated]),
        }

    def add(self, pattern: str, cpu: bool, source: str = "") -> None:
        self.rules.on_cpu[pattern] = cpu
        for name, winner in self._winners.items():
            if (len(pattern), cpu) > winner and pattern in name:
                self._winners[name], self._sources[name] = (len(pattern), cpu), source or name

    def _is_wrong(self, name: str) -> bool:
        return self._winners[name][1] != self._on_cpu[name]

    def _harm(self, piece: str, cpu: bool) -> tuple[int, int]:
        """How many names of the other side it would catch for good, and how many at all."""
        caught = [name for name, side in self._on_cpu.items() if side != cpu and piece in name]
        longest = (max(map(len, _PIECE.findall(name))) for name in caught)
        return sum(length <= len(piece) for length in longest), len(caught)

    def _mend(self, name: str, settled: list[str]) -> bool:
        cpu = self._on_cpu[name]
        least, others = max(1, self._winners[name][0] + (not cpu)), self._texts[not cpu]
        wrong = [
            other for other, side in self._on_cpu.items() if side == cpu and self._is_wrong(other)
        ]
        if own := list(_own_parts(name, others, least)):
            self.add(max(own, key=lambda p: sum(p in n for n in wrong) / (len(p) + 1)), cpu, name)
            return True
        rival = self._sources.get(name, name)
        for piece in sorted(_PIECE.findall(name), key=lambda p: self._harm(p, cpu)):
            caught = [other for other in settled if self._on_cpu[other] != cpu and piece in other]
            if len(piece) >= least and not caught:
                self.add(piece, cpu, name)
                return True
            rival = caught[0] if caught else rival
        self.rules.alike.append((name, rival))
        return False

    def run(self) -> Rules:
        settled: list[str] = []
        for name in sorted(self._on_cpu, key=lambda name: (len(name), name)):
            if not self._is_wrong(name) or self._mend(name, settled):
                settled.append(name)
        return self.rules


def find_rules(on_cpu: Mapping[str, bool]) -> Rules:
    """Takes the side of each name."""
    rules = _Search(on_cpu).run()
    if not any(cpu and _NUMBER.fullmatch(p) for p, cpu in rules.on_cpu.items()):
        return rules
    guarded = _Search(on_cpu)
    guarded.add(_RENAMED, False)
    return guarded.run()
