"""The forms that a layer can take, as ONNX nodes."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy
import onnx
from onnx import helper, numpy_helper

from .layers import Layer, pooled_from
from .source import MICROSOFT, Session, Source

FLOAT, STATIC = "float", "int8-static"
_BLOCK = 32  # channels that are rotated together
_LEAST_WINDOWED_CHANNELS = 80  # with fewer, copying a convolution's windows takes what int8 gains
_TINY = 1e-20
_AXES_AS_INPUT = {"ReduceMax": 18, "Squeeze": 13, "Unsqueeze": 13}  # from these opsets on
_MICROSOFT_OPS = ("DynamicQuantizeMatMul", "QLinearAdd", "NhwcMaxPool")


class Channels(NamedTuple):
    """What each channel of a value held on the samples."""

    low: Any
    high: Any
    mean: Any
    power: Any  # the mean of the squares


Ranges = Mapping[tuple[str, int], Channels]  # by a value's name and the axis of its channels


class Quantized(NamedTuple):
    """A value in uint8."""

    name: str
    scale: float
    zero: int


class Builder:
    """Gathers nodes and constants. What is asked for twice is made once."""

    def __init__(
        self, source: Source, ranges: Ranges, ranks: Mapping[str, int], pools: bool = True
    ) -> None:
        self.source, self.ranges, self.ranks = source, ranges, ranks
        self.nodes: list[onnx.NodeProto] = []
        self.constants: dict[str, onnx.TensorProto] = {}
        self.quantized: dict[str, Quantized] = {}
        self.label = ""
        self._made: dict[str, str] = {}
        self._pools = pooled_from(source) if pools else {}
        graph = source.model.graph
        self._taken = {name for node in graph.node for name in (node.name, *node.output)}
        self._taken.update(source.constants)

    def unused(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _constant(self, value: Any) -> str:
        array = numpy.asarray(value, order="C")
        digest = hashlib.sha256(array.data if array.ndim else array.tobytes())
        key = f"{array.dtype}{array.shape}{digest.hexdigest()}"
        if key not in self.constants:
            name = self.unused(f"tuned_{len(self.constants)}")
            self.constants[key] = numpy_helper.from_array(array, name)
        return str(self.constants[key].name)

    def add(self, op: str, *inputs: Any, to: str | None = None, **attributes: Any) -> str:
        """An input is a name or a constant's value. Returns the name of the output."""
        if "axes" in attributes and self.source.opset >= _AXES_AS_INPUT[op]:
            inputs = (*inputs, numpy.array(attributes.pop("axes"), "int64"))
        names = [one if isinstance(one, str) else self._constant(one) for one in inputs]
        key = repr((op, names, to, attributes))
        if key not in self._made:
            name = self.unused(f"{self.label}_{op}")
            domain = MICROSOFT if op in _MICROSOFT_OPS else None
            self._made[key] = output = to or self.unused(f"{name}_output")
            self.nodes.append(
                helper.make_node(op, names, [output], name, None, domain, **attributes)
            )
        return self._made[key]

    def quantize(self, name: str) -> Quantized:
        """A static layer's output is passed on as it is."""
        if name in self.quantized:
            return self.quantized[name]
        if name not in self._pools:
            grid = _grid(self.ranges[name, 1])
            return grid._replace(name=self.add("QuantizeLinear", name, *_as_inputs(grid)))
        # Left to itself, ONNX Runtime would pool in uint8 with the channels first, which is slow.
        pool, rank = self._pools[name], self.ranks[name]
        before = self.quantize(pool.input[0])
        attributes = {one.name: helper.get_attribute_value(one) for one in pool.attribute}
        attributes.pop("storage_order", None)
        last = self.add("Transpose", before.name, perm=channels_last(rank))
        pooled = self.add("NhwcMaxPool", last, **attributes)
        return before._replace(name=self.add("Transpose", pooled, perm=channels_first(rank)))

    def dequantize(self, value: Quantized, to: str) -> None:
        self.quantized[to] = value
        self.add("DequantizeLinear", value.name, *_as_inputs(value), to=to)

    def add_layer(self, layer: Layer, form: str) -> None:
        self.label = layer.name
        if form == FLOAT:
            self.nodes += layer.nodes
        else:
            _FORMS[layer.kind][form](self, layer)

    def add_model(self, chosen: Mapping[Layer, str]) -> None:
        replaced = {node.output[0]: layer for layer in chosen for node in layer.nodes}
        for node in self.source.model.graph.node:
            layer = replaced.get(node.output[0])
            if not layer:
                self.nodes.append(node)
            elif node.output[0] == layer.output:
                self.add_layer(layer, chosen[layer])


def channels_last(rank: int) -> list[int]:
    return [0, *range(2, rank), 1]


def channels_first(rank: int) -> list[int]:
    return [0, rank - 1, *range(1, rank - 1)]


def _grid(channels: Channels, divisors: Any = 1) -> Quantized:
    low = min(float((channels.low / divisors).min()), 0)
    high = max(float((channels.high / divisors).max()), 0)
    scale = max((high - low) / 255, _TINY**0.5)
    return Quantized("", scale, round(-low / scale))


def _as_inputs(value: Quantized) -> tuple[Any, Any]:
    return numpy.float32(value.scale), numpy.uint8(value.zero)


def _floats(values: Any) -> Any:
    return numpy.asarray(values, "float32")


@functools.cache
def largest_weight() -> int:
    """Without VNNI, x86 adds pairs of products in 16 bits, which full weights would overrun."""
    weights = numpy_helper.from_array(numpy.full((64, 64), 127, "int8"), "w")
    given = helper.make_tensor_value_info("x", onnx.TensorProto.UINT8, [4, 64])
    node = helper.make_node("MatMulInteger", ["x", "w"], ["y"])
    graph = helper.make_graph([node], "probe", [given], [onnx.ValueInfoProto(name="y")], [weights])
    model = helper.make_model(graph, ir_version=6, opset_imports=[helper.make_opsetid("", 11)])
    product = Session(model.SerializeToString(), 1).run({"x": numpy.full((4, 64), 255, "uint8")})
    return 127 if (product["y"] == 64 * 255 * 127).all() else 64


def _round_weights(
    weights: Any, axes: tuple[int, ...], least_scale: Any = _TINY
) -> tuple[Any, Any]:
    """To int8, with a scale for each output channel."""
    largest = numpy.maximum(weights.max(axes, keepdims=True), -weights.min(axes, keepdims=True))
    scales = _floats(numpy.maximum(largest / largest_weight(), least_scale))
    scaled = weights / scales
    return numpy.rint(scaled, out=scaled).astype("int8"), scales


def _floored(values: Any) -> Any:
    """A channel that was quiet on the samples may not be so on other inputs."""
    return numpy.maximum(
        values, max(float(numpy.median(values)), float(values.max()) / 1e3, _TINY) / 2
    )


def _extent(channels: Channels) -> Any:
    return numpy.maximum(channels.high, -channels.low)


@functools.cache
def _rotation() -> Any:
    """Hadamard's matrix. It spreads a large value evenly over its block of channels."""
    matrix = numpy.ones((1, 1))
    while len(matrix) < _BLOCK:
        matrix = numpy.block([[matrix, matrix], [matrix, -matrix]])
    signs = numpy.random.default_rng(0).choice([-1, 1], (_BLOCK, 1))
    return _floats(signs * matrix / _BLOCK**0.5)


def _multiply(
    build: Builder,
    value: str,
    channels: Channels,
    weights: Any,
    bias: Any,
    to: str | None,
    *,
    smooth: bool = False,
    rotate: bool = False,
    by_rows: bool = False,
) -> str:
    """A product in int8, whose input is quantized by the range that it has in each run."""
    mean = _floats(channels.mean)
    bias = bias + mean @ weights
    if rotate:
        value = build.add("Sub", value, mean)
        spread = numpy.sqrt(numpy.maximum(channels.power - channels.mean**2, 0))
        divisors = _floats(
            numpy.sqrt(
                _floored(spread) / _floored(numpy.sqrt(numpy.einsum("ij,ij->i", weights, weights)))
            )
        )
        mean = 0 * mean
    elif smooth:
        divisors = _floats(numpy.sqrt(_floored(_extent(channels)) / _floored(abs(weights).max(1))))
    if smooth or rotate:
        value = build.add("Mul", value, 1 / divisors)
        weights, mean = weights * divisors[:, None], mean / divisors
    if rotate:
        blocks = build.add("Reshape", value, numpy.array([-1, _BLOCK], "int64"))
        value = build.add(
            "Reshape", build.add("MatMul", blocks, _rotation()), build.add("Shape", value)
        )
        weights = (_rotation().T @ weights.reshape(-1, _BLOCK, weights.shape[1])).reshape(
            weights.shape
        )
    rounded, scales = _round_weights(weights, (0,))
    bias = _floats(bias - (mean @ rounded) * scales[0])  # which undoes the rounding's mean error
    operands = (rounded, scales[0], numpy.int8(0))
    if not by_rows:
        return build.add("DynamicQuantizeMatMul", value, *operands, bias, to=to)
    largest = build.add("ReduceMax", build.add("Abs", value), axes=[-1])
    largest = build.add("Add", largest, numpy.float32(_TINY))
    product = build.add("DynamicQuantizeMatMul", build.add("Div", value, largest), *operands)
    return build.add("Add", build.add("Mul", product, largest), bias, to=to)


def _product(build: Builder, layer: Layer, **how: bool) -> None:
    channels = build.ranges[layer.inputs[0], layer.axis]
    _multiply(build, layer.inputs[0], channels, *layer.weights(build.source), layer.output, **how)


def _by_input_channel(values: Any, weights: Any, layer: Layer) -> Any:
    """One value for each input channel, laid out as a convolution's weights."""
    groups = layer.attributes.get("group", 1)
    rows = numpy.repeat(values.reshape(groups, -1), len(weights) // groups, axis=0)
    return _floats(rows.reshape(rows.shape + (1,) * (weights.ndim - 2)))


def _convolve(
    build: Builder,
    layer: Layer,
    value: Quantized,
    mean: Any,
    weights: Any,
    bias: Any,
    out: Quantized,
) -> Quantized:
    axes = tuple(range(1, weights.ndim))
    fitting_bias = abs(bias).reshape(-1, *(1 for _ in axes)) / value.scale / 2**30 + _TINY
    rounded, scales = _round_weights(weights, axes, fitting_bias)
    lost = (weights - rounded * scales) * _by_input_channel(mean, weights, layer)
    bias = numpy.rint((bias + lost.sum(axes)) / scales.ravel() / value.scale).astype("int32")
    operands = (rounded, scales.ravel(), numpy.zeros(len(weights), "int8"))
    inputs = (value.name, *_as_inputs(value), *operands, *_as_inputs(out), bias)
    return out._replace(name=build.add("QLinearConv", *inputs, **layer.attributes))


def _static_convolution(build: Builder, layer: Layer) -> None:
    value, mean = build.quantize(layer.inputs[0]), build.ranges[layer.inputs[0], 1].mean
    out = _grid(build.ranges[layer.output, 1])
    out = _convolve(build, layer, value, mean, *layer.weights(build.source), out)
    build.dequantize(out, layer.output)


def _smoothed_convolution(build: Builder, layer: Layer) -> None:
    weights, bias = layer.weights(build.source)
    before, after = build.ranges[layer.inputs[0], 1], build.ranges[layer.output, 1]
    spatial = (1,) * (weights.ndim - 2)
    ins, outs = (_floats(_floored(_extent(one)) ** 0.5) for one in (before, after))
    value, out = _grid(before, ins), _grid(after, outs)
    scaled = build.add("Mul", layer.inputs[0], 1 / ins.reshape(-1, *spatial))
    value = value._replace(name=build.add("QuantizeLinear", scaled, *_as_inputs(value)))
    weights = weights * _by_input_channel(ins, weights, layer) / outs.reshape(-1, 1, *spatial)
    out = _convolve(build, layer, value, before.mean / ins, weights, bias / outs, out)
    result = build.add("DequantizeLinear", out.name, *_as_inputs(out))
    build.add("Mul", result, outs.reshape(-1, *spatial), to=layer.output)


def _activate(build: Builder, layer: Layer, op: str, *inputs: Any, **attributes: Any) -> None:
    """Adds a node, and then the layer's activation."""
    value = build.add(op, *inputs, to=None if layer.nodes[1:] else layer.output, **attributes)
    for node in layer.nodes[1:]:
        build.add(node.op_type, value, *node.input[1:], to=layer.output)


def _convolution_in_2d(build: Builder, layer: Layer) -> None:
    """ONNX Runtime has its fastest float kernels only for two dimensions."""
    weights, bias = layer.weights(build.source)
    attributes = layer.attributes
    for key in attributes.keys() & {"kernel_shape", "strides", "dilations"}:
        attributes[key] = [1, *attributes[key]]
    if "pads" in attributes:
        attributes["pads"] = [0, attributes["pads"][0], 0, attributes["pads"][1]]
    image = build.add("Unsqueeze", layer.inputs[0], axes=[2])
    result = build.add("Conv", image, weights[:, :, None], bias, **attributes)
    _activate(build, layer, "Squeeze", result, axes=[2])


def _convolution_as_product(build: Builder, layer: Layer, **how: bool) -> None:
    """Each row of the product is a window of the input."""
    weights, bias = layer.weights(build.source)
    attributes, taps = layer.attributes, weights.shape[2]
    [stride], [dilation] = attributes.get("strides", [1]), attributes.get("dilations", [1])
    value = build.add("Transpose", layer.inputs[0], perm=channels_last(3))
    if any(pads := attributes.get("pads", [])):
        value = build.add("Pad", value, numpy.array([0, pads[0], 0, 0, pads[1], 0], "int64"))
    if taps > 1 or stride > 1:
        ends = [(tap + 1 - taps) * dilation or 2**62 for tap in range(taps)]
        cuts = (
            numpy.array([[tap * dilation], [ends[tap]], [1], [stride]], "int64")
            for tap in range(taps)
        )
        value = build.add("Concat", *(build.add("Slice", value, *cut) for cut in cuts), axis=2)
    channels = Channels(*(numpy.tile(one, taps) for one in build.ranges[layer.inputs[0], 1]))
    matrix = weights.transpose(2, 1, 0).reshape(-1, len(weights))
    product = _multiply(build, value, channels, matrix, bias, None, **how)
    _activate(build, layer, "Transpose", product, perm=channels_first(3))


def _static_sum(build: Builder, layer: Layer) -> None:
    terms = [build.quantize(name) for name in layer.inputs]
    out = _grid(build.ranges[layer.output, 1])
    inputs = [part for term in terms for part in (term.name, *_as_inputs(term))]
    total = build.add("QLinearAdd", *inputs, *_as_inputs(out))
    build.dequantize(out._replace(name=total), layer.output)


_PRODUCTS: dict[str, dict[str, bool]] = {
    "int8-dynamic": {},
    "int8-smoothed": {"smooth": True},
    "int8-rows": {"smooth": True, "by_rows": True},
    "int8-rotated": {"rotate": True},
    "int8-rotated-rows": {"rotate": True, "by_rows": True},
}
_FORMS: dict[str, dict[str, Callable[[Builder, Layer], None]]] = {
    "MatMul": {form: functools.partial(_product, **how) for form, how in _PRODUCTS.items()},
    "Conv": {
        STATIC: _static_convolution,
        "int8-static-smoothed": _smoothed_convolution,
        "float-2d": _convolution_in_2d,
        **{
            form: functools.partial(_convolution_as_product, **_PRODUCTS[form])
            for form in ("int8-smoothed", "int8-rotated-rows")
        },
    },
    "Add": {STATIC: _static_sum},
}


def is_quantized(form: str) -> bool:
    return form.startswith("int8")


def forms_of(layer: Layer, shape: Sequence[int]) -> list[str]:
    """Those that it can take, float first. `shape` is that of its input."""
    forms = [FLOAT, *_FORMS[layer.kind]]
    attributes = layer.attributes
    if layer.kind == "Conv" and len(shape) != 3:
        forms.remove("float-2d")
    if layer.kind == "Conv" and (
        len(shape) != 3
        or shape[1] < _LEAST_WINDOWED_CHANNELS
        or attributes.get("group", 1) > 1
        or attributes.get("auto_pad", b"NOTSET").startswith(b"SAME")
    ):
        forms = [form for form in forms if form not in _PRODUCTS]
    return [form for form in forms if "rotated" not in form or shape[layer.axis] % _BLOCK == 0]
