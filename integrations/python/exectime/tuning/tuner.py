"""`exectime.tune`, step by step."""

from __future__ import annotations

import math
import os
import tempfile
import time
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy

from .._native import Code, Error, StrPath
from ..racing.models import race_models
from ..racing.race import Standing
from ..racing.variants import Entry
from ..runner import Variant, open_model
from ..runtimes.interface import Feed, Tell, count_cores
from ..runtimes.onnxruntime import runtime
from ..store import Store
from . import DEFAULT_MIN_DB, layers, samples
from .budget import Judge, Measure, decibels
from .choosing import find_choices
from .forms import FLOAT, is_quantized
from .layers import Layer
from .outcome import Looser, Speedup, Tuning
from .search import Search
from .source import Session, Source
from .survey import Costs, Survey

_LOOSER_BY_DB = 10
_STEADY_DB = 100  # threads may add in another order from run to run
_ENOUGH_SAMPLES = 8
_PROBE_SECONDS, _MAX_PROBES = 10, 4
_RACE_SECONDS = (10, 40)  # the second only if the first cannot tell


class _NothingToGain(Exception):
    pass


def _refuse_overwriting(output: Path, kept: Iterable[StrPath]) -> None:
    if output.exists() and not output.is_file():
        raise Error(f"{output}: the output must be a plain file", Code.IO)
    if not output.parent.is_dir():
        raise Error(f"{output}: its folder does not exist", Code.IO)
    for path in kept:
        for written in (output, Path(f"{output}.data")):
            if written.exists() and written.samefile(path):
                raise Error(f"{output}: that would overwrite {path}, so choose another output")


def _speedup(baseline: Standing, row: Standing) -> Speedup | None:
    """If it is surely faster."""
    if row.verdict != "faster" or not (row.ratio and row.ratio_low and row.ratio_high):
        return None
    ratios = (1 / row.ratio, 1 / row.ratio_high, 1 / row.ratio_low)
    return Speedup(*ratios, baseline.median_ns or 0, row.median_ns or 0)


class _Tuner:
    def __init__(
        self,
        path: Path,
        source: Source,
        given: Sequence[samples.Sample],
        measure: Measure | None,
        progress: Tell,
    ) -> None:
        self.path, self.source, self.measure, self.progress = path, source, measure, progress
        self.used, self.held_back = samples.split(given)
        self.samples = self.used + self.held_back
        self.layers = layers.find_layers(source)
        self.before_rounding: list[Layer] = []
        self.run_s = math.inf

    def _run(self, session: Session) -> list[Feed]:
        outputs = []
        for number, sample in enumerate(self.samples, 1):
            self.progress(f"Running sample {number} of {len(self.samples)}")
            with runtime.refusals(f"{sample.name}: ONNX Runtime cannot run the model on it"):
                outputs.append(session.run(sample.feed))
        return outputs

    def _judge(self, expected: Sequence[Feed]) -> Judge:
        numbers = [sample.number for sample in self.samples]
        return Judge(expected, numbers, len(self.held_back), self.measure)

    def _run_original(self) -> list[Feed]:
        """By its path, so this also refuses weights that lie outside the model's folder."""
        with runtime.refusals(f"{self.path}: ONNX Runtime refuses it"):
            session = Session(self.path, self.source.threads)
        expected = self._run(session)
        for sample, outputs in zip(self.samples[:3], expected, strict=False):
            began = time.process_time()
            again = session.run(sample.feed)
            self.run_s = min(self.run_s, (time.process_time() - began) / self.source.threads)
            if decibels([again], [outputs]) < _STEADY_DB:
                raise Error(
                    f"{self.path}: its outputs change from run to run on the same inputs, so "
                    "int8's error cannot be told from that. If an input sets the noise, zero it",
                    Code.UNSUPPORTED,
                )
        return expected

    def _watch_roundings(self, expected: Sequence[Feed]) -> list[Feed]:
        """A rounding shows no error until an input comes near its edge. So what it rounds is
        watched as an output is, and stays exact if the model goes on to compute with the result."""
        roundings = layers.find_roundings(self.source, self.layers)
        if not roundings:
            return list(expected)
        names = [one.value for one in roundings]
        model = self.source.derive(self.source.model.graph.node, outputs=names)
        before = self._run(self.source.open(model))
        reals = {
            name
            for name, value in (before[0] | expected[0]).items()
            if isinstance(value, numpy.ndarray) and value.dtype.kind == "f"
        }
        inner = [
            one
            for one in roundings
            if layers.downstream(self.source, one.results) & reals & set(expected[0])
        ]
        abrupt = reals.intersection(one.value for one in inner if one.abrupt)
        exact = set() if self.measure else layers.upstream(self.source, abrupt)
        self.before_rounding = [layer for layer in self.layers if layer.output in exact]
        self.layers = [layer for layer in self.layers if layer.output not in exact]
        telling = (one.value for one in roundings if one.abrupt or one not in inner)
        watched = reals.intersection(telling) - exact
        return [e | {n: b[n] for n in watched} for e, b in zip(expected, before, strict=True)]

    def _survey(self, store: Store, watched: Feed, warn: Tell) -> tuple[Survey, dict[Layer, Costs]]:
        """Where there are enough, the samples that show the errors are not among those that set the
        ranges, so that a range which new inputs overrun shows too."""
        feeds = [sample.feed for sample in self.used]
        affordable = int(_PROBE_SECONDS / max(self.run_s * len(self.layers), 1e-3))
        count = max(min(affordable, _MAX_PROBES, len(feeds) // 2), 1)
        with runtime.refusals("ONNX Runtime cannot run the model's layers"):
            survey = Survey(self.source, self.layers, store, self.progress)
            survey.calibrate(feeds[count:] or feeds)
            return survey, survey.measure(feeds[:count], list(watched), warn)

    def _race(self, paths: Sequence[Path], store: Store | None, warn: Tell) -> list[Speedup | None]:
        variant = Variant(self.path, runtime="onnxruntime", threads=self.source.threads)
        entries = [Entry(replace(variant, model=p), name=str(p)) for p in (self.path, *paths)]
        for seconds in _RACE_SECONDS:
            baseline, *rows = race_models(
                entries,
                inputs=[samples.save(self.used[0], self.source.folder / "timed.npz")],
                seconds=seconds,
                blocks=False,
                store=store,
                progress=lambda text: self.progress(f"Racing against float: {text.lower()}"),
                warn=warn,
            ).variants
            if rows[-1].verdict != "inconclusive" or rows[-1].error:
                break
        else:
            if rows[-1].crowded:
                warn("the machine was too busy for a clear race: try again when it is idle")
        for row in (baseline, *rows):
            if row.error:
                raise Error(f"the race failed: {row.error}", Code.UNSUPPORTED)
        return [_speedup(baseline, row) for row in rows]

    def _describe(
        self, result: Tuning, chosen: dict[Layer, str], costs: dict[Layer, Costs]
    ) -> None:
        result.forms = {layer.name: chosen.get(layer, FLOAT) for layer in self.layers}
        result.forms |= {layer.name: FLOAT for layer in self.before_rounding}
        left = [layer for layer in self.layers if not is_quantized(chosen.get(layer, FLOAT))]
        could_gain = [layer for layer in left if layer in costs and costs[layer].int8_is_faster()]
        result.left_in_float = {
            "for the budget": [layer.name for layer in could_gain],
            "as int8 is no faster": [layer.name for layer in left if layer not in could_gain],
            "as a rounding follows": [layer.name for layer in self.before_rounding],
            "with no int8 form": layers.find_others(
                self.source, self.layers + self.before_rounding
            ),
        }

    def tune(self, result: Tuning, output: Path, store: Store | None, warn: Tell) -> None:
        expected = self._run_original()
        watched = self._watch_roundings(expected)
        if self.before_rounding and not self.layers:
            raise _NothingToGain(
                "it rounds or ranks what its layers give, so a small error could become a large "
                "one on other inputs. With a measure of your own, exectime.tune in Python tries it"
            )
        if not self.layers:
            raise _NothingToGain(layers.why_none(self.source))
        survey, costs = self._survey(store or Store(), watched[0], warn)
        choices = find_choices(survey, costs)
        if not choices:
            raise _NothingToGain("none of its layers is faster in another form on this machine")
        feeds = [sample.feed for sample in self.samples]
        search = Search(survey, choices, feeds, self._judge(watched), self.progress)
        best = search.best(result.budget)
        looser_db = max(result.budget - _LOOSER_BY_DB, result.budget / 2)
        looser = None if self.measure else search.best(looser_db, rough=True)

        folder = self.source.folder / "finished"
        folder.mkdir()
        paths = {looser: folder / f"looser-{output.name[-200:]}", best: folder / output.name}
        finished = {number: path for number, path in paths.items() if number is not None}
        for number, path in finished.items():
            self.progress("Saving")
            self.source.save(search.model(number), path)
        raced = self._race(list(finished.values()), store, warn) if finished else []
        speedups: dict[int | None, Speedup | None] = dict(zip(finished, raced, strict=True))
        result.speedup = speedups.get(best)
        if (other := speedups.get(looser)) and other.factor > (result.speedup or [1])[0]:
            result.looser = Looser(looser_db, other)
        if best is None:
            raise _NothingToGain("every faster form of it is over the budget")
        if not result.speedup:
            raise _NothingToGain("its best form within the budget was not surely faster in a race")

        # The file itself, as no other outputs are watched in it.
        score = self._judge(expected).score(self._run(Session(paths[best], self.source.threads)))
        if min(score.held_back, score.overall) < result.budget:
            raise _NothingToGain("the finished file is over the budget")
        self._describe(result, choices[best].forms, costs)
        for name in (f"{output.name}.data", output.name):
            if (folder / name).exists():
                os.replace(folder / name, output.parent / name)
        result.output, result.score = output, min(score, search.scores[best])


def tune(
    model: StrPath,
    inputs: Iterable[samples.Given],
    output: StrPath,
    *,
    min_db: float = DEFAULT_MIN_DB,
    measure: Measure | None = None,
    min_score: float | None = None,
    threads: int | None = None,
    store: Store | None = None,
    progress: Tell = lambda _: None,
    warn: Tell = warnings.warn,
) -> Tuning:
    """Writes a form of an ONNX model that is faster on this machine, if one keeps the budget.

    Each of `inputs` is a sample: a .npz file, or arrays by name. With `measure`, the budget is that
    the mean of `measure(float_outputs, tuned_outputs, sample_number)` is at least `min_score`.
    `store` gives the forms' times where it has them, and gets the rest. It is not saved.
    """
    if (measure is None) != (min_score is None):
        raise Error("measure and min_score go together")
    budget = min_db if min_score is None else min_score
    if not math.isfinite(budget) or not (measure or 0 <= min_db <= 300):
        raise Error(f"the budget cannot be {budget:g}")
    path, target = Path(model), Path(output)
    listed: list[samples.Given]
    listed = [inputs] if isinstance(inputs, str | os.PathLike | dict) else list(inputs)
    described = open_model(Variant(path, runtime="onnxruntime", threads=threads), warn).inputs
    given = samples.read(listed, described)
    _refuse_overwriting(
        target, [path, *(one for one in listed if isinstance(one, str | os.PathLike))]
    )
    if len(given) < _ENOUGH_SAMPLES:
        warn(f"{len(given)} samples say little about other inputs: give 16 if you can")
    # Beside the output, so that the finished file can take its place in one step.
    with tempfile.TemporaryDirectory(prefix=".exectime-", dir=target.parent) as scratch:
        progress("Folding the constants")
        source = Source(path, Path(scratch), threads or count_cores(), given[0].feed)
        _refuse_overwriting(target, source.files)
        tuner = _Tuner(path, source, given, measure, progress)
        result = Tuning(budget, bool(measure), len(given), len(tuner.held_back))
        try:
            tuner.tune(result, target, store, warn)
        except _NothingToGain as reason:
            result.reason, result.speedup = str(reason), None
    return result
