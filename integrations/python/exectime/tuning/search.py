"""Searching the planner's choices for the fastest whose measured error keeps a budget."""

from __future__ import annotations

import bisect
import math
from collections.abc import Sequence

import onnx

from ..runtimes.interface import Feed, Tell
from ..runtimes.onnxruntime import runtime
from .budget import Judge, Score
from .choosing import Choice
from .survey import Survey

_GUIDED_TRIES = 4
_CLOSE_ENOUGH = 0.985  # of the time that a choice which is known to fail would save


class Search:
    """Errors do not just add up, so each choice that it tries is built and run on all samples."""

    def __init__(
        self,
        survey: Survey,
        choices: Sequence[Choice],
        feeds: Sequence[Feed],
        judge: Judge,
        progress: Tell,
    ) -> None:
        self._survey, self.choices, self._feeds, self._judge = survey, choices, feeds, judge
        self._progress = progress
        self.scores: dict[int, Score] = {}

    def model(self, number: int, outputs: Sequence[str] | None = None) -> onnx.ModelProto:
        build = self._survey.builder()
        build.add_model(self.choices[number].forms)
        return self._survey.source.derive(build.nodes, build.constants.values(), outputs=outputs)

    def _try(self, number: int) -> None:
        self._progress(f"Checking the error of plan {len(self.scores) + 1}")
        with runtime.refusals("ONNX Runtime cannot run the model in int8"):
            session = self._survey.source.open(self.model(number, list(self._judge.expected[0])))
            outputs = list(map(session.run, self._feeds))
        self.scores[number] = self._judge.score(outputs)

    def _guess(self, db: float) -> int:
        """By the predicted errors, corrected by the measured one that is nearest."""
        noise = 10 ** (-db / 10)
        known = [
            n for n, s in self.scores.items() if math.isfinite(s.cautious) and self.choices[n].noise
        ]
        if known:
            nearest = min(known, key=lambda n: abs(self.scores[n].cautious - db))
            noise *= self.choices[nearest].noise * 10 ** (self.scores[nearest].cautious / 10)
        return bisect.bisect(self.choices, noise, key=lambda choice: choice.noise) - 1

    def best(self, budget: float, rough: bool = False) -> int | None:
        """The number of a choice, or None if none keeps the budget."""
        tries = 0
        while True:
            good = max((n for n, s in self.scores.items() if s.cautious >= budget), default=-1)
            bad = min((n for n in self.scores if n > good), default=len(self.choices))
            most_ns = self.choices[bad - 1].saved_ns if bad else 0
            if good >= 0 and (
                (rough and tries > 1) or self.choices[good].saved_ns >= _CLOSE_ENOUGH * most_ns
            ):
                return good
            if bad == 0:
                return None
            guided = tries < _GUIDED_TRIES and not self._judge.measure
            number = self._guess(budget) if guided else (good + bad) // 2
            self._try(min(max(number, good + 1), bad - 1))
            tries += 1
