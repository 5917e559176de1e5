"""Finding what each form of each layer costs, in time and in error."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy
import onnx
from onnx import helper

from .._native import Error
from ..device import Device, with_settings
from ..op import Op
from ..profiler import Backend
from ..racing.arrays import energy, signal_to_noise
from ..racing.functions import compare
from ..runtimes.interface import Feed, Tell
from ..runtimes.onnxruntime import runtime
from ..store import Store
from . import forms
from .forms import FLOAT, STATIC, Builder, Channels
from .layers import Layer, pooled_from
from .source import Session, Source

_RACE_SECONDS = 0.1  # for the forms of one shape
_CHAINED = "chained"
_MAX_KEPT_BYTES = 1 << 30


@dataclasses.dataclass
class Costs:
    """Of one layer, by form. A static form's time leaves out its conversions from and to float."""

    ns: dict[str, int]
    noise: dict[str, float]  # its power at the model's outputs, as a share of theirs
    input_bytes: int
    output_bytes: int
    # Between float 2-D convolutions, ONNX Runtime keeps the channels in blocks. Leaving or entering
    # that layout takes about as long as a conversion to uint8, and comes on top of one.
    blocked: bool = False

    def int8_is_faster(self) -> bool:
        int8 = [ns for form, ns in self.ns.items() if forms.is_quantized(form)]
        return min(self.ns.values()) in int8


def _declare(name: str, array: Any) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, kind, [None] * array.ndim)


def _channels(array: Any, axis: int) -> Channels:
    others = tuple(one for one in range(array.ndim) if one != axis % array.ndim)
    return Channels(
        array.min(others), array.max(others), array.mean(others), (array * array).mean(others)
    )


class Survey:
    def __init__(
        self, source: Source, layers: Sequence[Layer], store: Store, progress: Tell
    ) -> None:
        self.source, self.layers, self.store, self._progress = source, layers, store, progress
        self.device = with_settings(
            Backend().device, runtime.describe_settings(runtime.quiet_options(source.threads))
        )
        self._ranges: dict[tuple[str, int], Channels] = {}
        self._ranks: dict[str, int] = {}
        self._keys = {(n, layer.axis) for layer in layers for n in (*layer.inputs, layer.output)}
        for output, pool in reversed(pooled_from(source).items()):
            if (output, 1) in self._keys:
                self._keys.add((pool.input[0], 1))
        self._seen: dict[tuple[str, int], list[Channels]] = {key: [] for key in self._keys}
        names = sorted({name for name, _ in self._keys})
        self._taps = source.open(source.derive(source.model.graph.node, outputs=names))

    def builder(self) -> Builder:
        return Builder(self.source, self._ranges, self._ranks)

    def backend(self, form: str) -> str:
        return str(Device(form, self.device))

    def _note_ranges(self, values: Feed) -> None:
        for name, axis in self._keys:
            self._ranks[name] = values[name].ndim
            if values[name].size:
                self._seen[name, axis].append(_channels(values[name], axis))

    def _settle_ranges(self) -> None:
        """A value that was empty or not finite has none."""
        self._ranges.clear()
        for key, found in self._seen.items():
            if found and numpy.isfinite(found).all():
                low, high, mean, power = numpy.stack(found, 1)
                self._ranges[key] = Channels(low.min(0), high.max(0), mean.mean(0), power.mean(0))

    def calibrate(self, samples: Sequence[Feed]) -> None:
        for number, sample in enumerate(samples, 1):
            self._progress(f"Finding the ranges: sample {number} of {len(samples)}")
            self._note_ranges(self._taps.run(sample))
        self._settle_ranges()

    def _has_ranges(self, layer: Layer) -> bool:
        return all((name, layer.axis) in self._ranges for name in (*layer.inputs, layer.output))

    def _alone(self, layer: Layer, form: str, values: Feed) -> Callable[[Feed], Any]:
        """The layer as a model of its own, from float to float."""
        build = Builder(self.source, self._ranges, self._ranks, pools=False)
        build.add_layer(layer, form)
        inputs = [_declare(name, values[name]) for name in dict.fromkeys(layer.inputs)]
        model = self.source.derive(build.nodes, build.constants.values(), inputs, [layer.output])
        run = self.source.open(model).run
        return lambda given: run({name: given[name] for name in layer.inputs})[layer.output]

    def _chained(self, layer: Layer, values: Feed) -> Callable[[], object]:
        """Its static form as it runs between two others: in uint8, with the channels last."""
        build, feed = self.builder(), {}
        rank = self._ranks[layer.output]
        for name in layer.inputs:
            feed[name] = numpy.ones(numpy.moveaxis(values[name], 1, -1).shape, "uint8")
            turned = build.add("Transpose", name, perm=forms.channels_first(rank))
            build.quantized[name] = forms.Quantized(turned, 1, 0)
        build.add_layer(layer, STATIC)
        out = build.add(
            "Transpose", build.quantized[layer.output].name, perm=forms.channels_last(rank)
        )
        inputs = [_declare(name, array) for name, array in feed.items()]
        model = self.source.derive(build.nodes, build.constants.values(), inputs, [out])
        return functools.partial(self.source.open(model).run, feed)

    def _op(self, layer: Layer, form: str, values: Feed) -> Op:
        inputs = [values[name] for name in layer.inputs]
        if layer.kind != "Add":
            inputs.append(("float", self.source.constants[layer.nodes[0].input[1]].dims))
        traits = [f"{key}={value}" for key, value in sorted(layer.attributes.items())]
        variant = " ".join([*(node.op_type for node in layer.nodes[1:]), *traits])
        outputs = [values[layer.output]]
        return Op(layer.nodes[0].op_type, 0, forms.is_quantized(form), inputs, outputs, variant)

    def _time(self, layer: Layer, values: Feed, alone: Callable[[str], Any]) -> dict[str, int]:
        """From the store, after a race of the forms if it lacks one at this shape."""
        usable = forms.forms_of(layer, values[layer.inputs[0]].shape)
        keys = {form: (self.backend(form), self._op(layer, form, values)) for form in usable}
        if any(self.store.expect(*key)["basis"] != "measured" for key in keys.values()):
            works: dict[str, Callable[[], object]]
            works = {form: functools.partial(alone(form), values) for form in usable}
            if STATIC in works:
                works[_CHAINED] = self._chained(layer, values)
            raced = compare(works, threshold_percent=10, seconds=_RACE_SECONDS).variants
            ns = {row.name: row.median_ns or 0 for row in raced}
            if STATIC in works:
                converting, ns[STATIC] = max(ns[STATIC] - ns[_CHAINED], 0), ns[_CHAINED]
                if layer.kind == "Conv":
                    self._add_conversions(values[layer.inputs[0]], values[layer.output], converting)
            for form, key in keys.items():
                self.store.add(*key, ns[form])
        return {form: self.store.expect(*key)["ns"] for form, key in keys.items()}

    def _add_conversions(self, before: Any, after: Any, ns: int) -> None:
        ends = self.backend(FLOAT), self.backend(STATIC)
        for array, (origin, to) in (before, ends), (after, ends[::-1]):
            share = array.size / (before.size + after.size)
            self.store.add_transfer(origin, to, 2 * array.nbytes, round(ns * share))

    def conversion_ns(self, float_bytes: int, to_uint8: bool) -> int:
        origin, to = map(self.backend, (FLOAT, STATIC) if to_uint8 else (STATIC, FLOAT))
        return self.store.expect_transfer(origin, to, 2 * float_bytes)["ns"]

    def _open_nudged(self, watched: Sequence[str]) -> tuple[Session, dict[Layer, str]]:
        """The float model with an input for each layer, which is added to that layer's output."""
        build = self.builder()
        nudges = {layer: build.unused(f"{layer.output}_nudge") for layer in self.layers}
        by_output = {layer.output: layer for layer in self.layers}
        for node in self.source.model.graph.node:
            build.nodes.append(onnx.NodeProto())
            build.nodes[-1].CopyFrom(node)
            if layer := by_output.get(node.output[0]):
                build.nodes[-1].output[0] = exact = build.unused(f"{layer.output}_exact")
                build.add("Add", exact, nudges[layer], to=layer.output)
        kind = onnx.TensorProto.FLOAT
        inputs = [
            helper.make_tensor_value_info(name, kind, [None] * self._ranks[layer.output])
            for layer, name in nudges.items()
        ]
        model = self.source.derive(
            build.nodes, (), [*self.source.model.graph.input, *inputs], watched
        )
        return self.source.open(model), nudges

    def measure(
        self, samples: Sequence[Feed], watched: Sequence[str], warn: Tell
    ) -> dict[Layer, Costs]:
        """Times are of the first sample. One form's error is followed to the `watched` values, and
        the others' are scaled from it by their errors at the layer's own output. In the end
        these samples widen the ranges too."""
        tapped = [self._taps.run(samples[0])]
        room = _MAX_KEPT_BYTES // max(sum(array.nbytes for array in tapped[0].values()), 1)
        samples = samples[: max(room, 1)]
        tapped += map(self._taps.run, samples[1:])
        del self._taps
        session, nudges = self._open_nudged(watched)
        still = {
            name: numpy.zeros((1,) * self._ranks[layer.output], "float32")
            for layer, name in nudges.items()
        }
        exact = [session.run(sample | still) for sample in samples]

        def follow(layer: Layer, errors: Sequence[Any]) -> float:
            try:
                feeds = (
                    s | still | {nudges[layer]: e} for s, e in zip(samples, errors, strict=True)
                )
                db = signal_to_noise([session.run(feed) for feed in feeds], exact)
            except Exception:  # such as an index that the error moved out of range
                return math.inf
            return math.inf if db is None else 10 ** (-db / 10)

        found = {}
        for number, layer in enumerate(self.layers, 1):
            self._progress(f"Trying the forms of layer {number} of {len(self.layers)}")
            if self._has_ranges(layer) and all(values[layer.output].size for values in tapped):
                try:
                    with runtime.refusals(f"{layer.name} stays in float, as another form failed"):
                        found[layer] = self._measure_layer(layer, tapped, follow)
                except Error as error:
                    warn(str(error))
        for values in tapped:
            self._note_ranges(values)
        self._settle_ranges()
        return {layer: costs for layer, costs in found.items() if self._has_ranges(layer)}

    def _measure_layer(
        self, layer: Layer, tapped: Sequence[Feed], follow: Callable[[Layer, Sequence[Any]], float]
    ) -> Costs:
        alone = functools.cache(lambda form: self._alone(layer, form, tapped[0]))
        ns = self._time(layer, tapped[0], alone)
        sizes = tapped[0][layer.inputs[0]].nbytes, tapped[0][layer.output].nbytes
        if blocked := layer.kind == "Conv" and self._ranks[layer.output] == 4:
            reordering = self.conversion_ns(sizes[0], True) + self.conversion_ns(sizes[1], False)
            ns[FLOAT] -= min(reordering, ns[FLOAT] // 2)
            ns = {f: time + reordering * (f not in (FLOAT, STATIC)) for f, time in ns.items()}
        ns = {f: time for f, time in ns.items() if f in (FLOAT, STATIC) or time < ns[FLOAT]}
        errors: Mapping[str, list[Any]] = {
            form: [alone(form)(values) - values[layer.output] for values in tapped]
            for form in filter(forms.is_quantized, ns)
        }
        powers = {form: sum(map(energy, found)) for form, found in errors.items()}
        noise = dict.fromkeys(ns, 0.0)
        if any(powers.values()):
            middle = sorted(filter(powers.__getitem__, powers), key=powers.__getitem__)
            followed = middle[len(middle) // 2]
            gain = follow(layer, errors[followed]) / powers[followed]
            noise |= {form: gain * power for form, power in powers.items()}
        return Costs(ns, noise, *sizes, blocked)
