"""Where a run begins and ends, which run a call belongs to, and which runs have their ops timed.

Only the code that began a run holds on to it. So if Ctrl-C skips a run's end, the run goes with
that code's frame, and no later call joins it.
"""

from __future__ import annotations

import contextlib
import contextvars
import inspect
import itertools
import random
import sys
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from types import FrameType
from typing import Any

import torch

from . import inductor
from .timer import Ending, Timing

_RUNS_THAT_TAKE_TURNS = 32
_LEAST_SHARE_TIMED = 0.01


class Schedule:
    """Each phase has its own count, so that a rare one is timed too."""

    def __init__(self, every: int | None) -> None:
        self._every = every
        self._counts: dict[str, Iterator[int]] = defaultdict(itertools.count)
        self._random = random.Random()  # the program's own generator must not notice
        # One run of each pair, and of the first pair the first.
        self._turns = self._random.getrandbits(_RUNS_THAT_TAKE_TURNS // 2) << 1

    def is_timed(self, phase: str) -> bool:
        number = next(self._counts[phase])
        if self._every:
            return number % self._every == 0
        if number < _RUNS_THAT_TAKE_TURNS:
            return number % 2 == self._turns >> number // 2 & 1
        share = max(_RUNS_THAT_TAKE_TURNS / 2 / number, _LEAST_SHARE_TIMED)
        return self._random.random() < share


class Run:
    """`timing` is None for a run of the warm-up."""

    def __init__(self, runs: Runs, phase: str, timing: Timing | None) -> None:
        self.phase = phase
        self.timing = timing
        self.items = self.context = 0
        self._runs = runs
        self._compilations = inductor.compilations
        runs.open[id(self)] = weakref.ref(self)

    def end(self, succeeded: bool) -> None:
        runs = self._runs
        runs.open.pop(id(self), None)
        timing, self.timing = self.timing, None
        if timing and succeeded:
            has_compiled = self._compilations != inductor.compilations
            timing.end(Ending(runs.workload_of(self.phase), has_compiled, self.items, self.context))
            runs.phases[self.phase] = None
            runs.after_run()
        elif timing:
            timing.end(None)


_steps: contextvars.ContextVar[tuple[weakref.ref[Step], ...]] = contextvars.ContextVar("steps")


class Step:
    """A block that is one run. Inside another of the same profile it adds nothing."""

    def __init__(self, runs: Runs, phase: str) -> None:
        self.runs = runs
        self.run: Run | None = None
        self._phase = phase

    def __enter__(self) -> None:
        runs = self.runs
        if runs.current_step():
            return
        self.run = runs.begin(self._phase, (), is_step=True)
        frame = sys._getframe(1)
        if _yields_to_strangers(frame):
            runs.in_generators[id(frame)] = weakref.ref(self)
        else:
            others = (known for known in _steps.get(()) if (step := known()) and step.run)
            _steps.set((weakref.ref(self), *others))

    def __exit__(self, raised: object = None, *_: object) -> None:
        run, self.run = self.run, None
        if run:
            run.end(raised is None)

    def run_for(self, module: object, arguments: Iterable[Any], keywords: Any) -> Run | None:
        return self.run


def _yields_to_strangers(frame: FrameType) -> bool:
    """A generator may go on in any thread, and what its consumer calls is no part of its step."""
    is_generator = frame.f_code.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR)
    return bool(is_generator and frame.f_back and frame.f_back.f_globals is not vars(contextlib))


class Generation(Step):
    """A call of `generate`. Its runs follow each other without a gap: all up to the first token is
    the prefill, and each later token is a run of decode."""

    def __init__(self, runs: Runs) -> None:
        super().__init__(runs, "prefill")
        self._decoder: object = None  # the module that is called for each token
        self._encoder: object = None
        self._has_tokens = False  # in this run
        self._context = 0

    def __exit__(self, raised: object = None, *_: object) -> None:
        if self.run and not self._decoder:
            self.run.phase = "generate"
            # A generator has done nothing yet.
            raised = raised or (None if self._encoder else GeneratorExit)
        super().__exit__(raised)

    def _begin(self, phase: str) -> None:
        if self.run:
            self.run.end(True)
        self.run = self.runs.begin(phase, (), is_step=True)
        self._has_tokens = False

    def run_for(self, module: object, arguments: Iterable[Any], keywords: Any) -> Run | None:
        tokens = _tokens_in(arguments, keywords) if self._decoder in (None, module) else None
        if tokens is None:
            if not self._decoder and not self._encoder:
                self._encoder = module
            elif module is self._encoder and self.run and self.run.phase == "decode":
                self._begin("prefill")
            return self.run
        batch, length = tokens.shape[:2]
        has_cache = any(keywords.get(name) is not None for name in _CACHES)
        is_prompt = not self._has_tokens or (has_cache and length > 1)
        if self.run and self._has_tokens and not (is_prompt and self.run.phase == "prefill"):
            self._begin("prefill" if is_prompt else "decode")
        is_added = has_cache or length == 1
        self._context = self._context * is_added + length
        self._decoder, self._has_tokens = module, True
        if self.run and self.run.phase == "decode":
            self.run.items, self.run.context = batch, _rounded_up(self._context)
        elif self.run:
            self.run.items += batch * length
        return self.run


_CACHES = ("past_key_values", "cache_params")
_TOKENS = ("decoder_input_ids", "input_ids", "inputs_embeds")


def _rounded_up(context: int) -> int:
    """To one of four lengths for each doubling."""
    step = 1 << max((context - 1).bit_length() - 3, 3)
    return -(-context // step) * step


def _tokens_in(arguments: Iterable[Any], keywords: dict[str, Any]) -> torch.Tensor | None:
    """An encoder has no cache, and neither has a decoder that takes its tokens without a name."""
    named = [keywords.get(name) for name in _TOKENS]
    is_encoder = keywords.get("input_ids") is not None and not any(
        name in keywords for name in (*_CACHES, "use_cache")
    )
    first = next(iter(arguments), None)
    is_ids = isinstance(first, torch.Tensor) and first.dtype in (torch.int32, torch.int64)
    for value in () if is_encoder else (*named, first if is_ids else None):
        if isinstance(value, torch.Tensor) and value.dim() >= 2:
            return value
    return None


class Runs:
    """The runs of one block, in one process."""

    def __init__(
        self,
        workload: str | None,
        begin: Callable[[str, Iterable[object], bool], Timing | None],
        after_run: Callable[[], object],
    ) -> None:
        self._workload = workload
        self._begin = begin
        self.after_run = after_run
        self.phases: dict[str, None] = {}  # in the order that they came
        self.open: dict[int, weakref.ref[Run]] = {}
        self.in_generators: dict[int, weakref.ref[Step]] = {}  # by frame
        self._entries: set[int] = set()  # the modules that the program calls by itself

    def workload_of(self, phase: str) -> str:
        return ": ".join(filter(None, (self._workload, phase)))

    def begin(self, phase: str, inputs: Iterable[object], is_step: bool = False) -> Run:
        return Run(self, phase, self._begin(phase, inputs, is_step))

    def current_step(self) -> Step | None:
        for known in _steps.get(()):
            if (step := known()) and step.run and step.runs is self:
                return step
        for key, known in list(self.in_generators.items()):
            if not ((step := known()) and step.run):
                self.in_generators.pop(key, None)
        frame = sys._getframe() if self.in_generators else None
        while frame:
            if found := self.in_generators.get(id(frame)):
                return found()
            frame = frame.f_back
        return None

    def run_that_handed_out(self, module: object) -> Run | None:
        """A part of the model that is called while a run is open elsewhere works for that run."""
        if id(module) not in self._entries:
            for key, known in reversed(list(self.open.items())):
                if run := known():
                    return run
                self.open.pop(key, None)
            self._entries.add(id(module))
        return None
