"""Each form computes what its layer does, and the planner chooses well among them. No time is
measured here."""

import math

import pytest
from networks import constant, node, numpy, onnx, save, tensor

# isort: split
from exectime import Store
from exectime.tuning import forms, layers
from exectime.tuning.budget import Judge, decibels
from exectime.tuning.choosing import find_choices
from exectime.tuning.source import Session, Source
from exectime.tuning.survey import Costs, Survey

RANDOM = numpy.random.default_rng(0)


def normal(*dims):
    return RANDOM.standard_normal(dims, "float32")


def surveyed(tmp_path, nodes, weights, x, **options):
    weights = [constant(name, values) for name, values in weights.items()]
    inputs = [tensor("x", [None] * x.ndim)]
    path = save(tmp_path / "model.onnx", nodes, inputs, [tensor("y", None)], weights, **options)
    source = Source(path, tmp_path, 1, ["x"])
    survey = Survey(source, layers.find_layers(source), Store(), lambda _: None)
    survey.calibrate([{"x": x}])
    return survey


def error_of(survey, chosen, x):
    build, source = survey.builder(), survey.source
    build.add_model(chosen)
    tuned = source.open(source.derive(build.nodes, build.constants.values()))
    original = Session(source.folder / "model.onnx", 1)
    return decibels([tuned.run({"x": x})], [original.run({"x": x})])


def conv(x, w, after=None, op="Conv", **attributes):
    nodes = [node(op, ["x", "w", "b"], ["c" if after else "y"], **attributes), *(after or [])]
    bounds = {"zero": numpy.float32(0), "six": numpy.float32(6)}
    return nodes, {"w": normal(*w), "b": normal(w[0]), **bounds}, normal(*x) + 1


RELU = [node("Relu", ["c"], ["y"])]
LAYERS = {
    "product": (
        [node("MatMul", ["x", "w"], ["p"]), node("Add", ["b", "p"], ["y"])],
        {"w": normal(64, 48), "b": normal(48) * 9},
        normal(2, 9, 64) + normal(64),
    ),
    "vector": ([node("MatMul", ["x", "w"], ["y"])], {"w": normal(64, 48)}, normal(64)),
    "odd width": ([node("MatMul", ["x", "w"], ["y"])], {"w": normal(33, 5)}, normal(7, 33)),
    "gemm": (
        [node("Gemm", ["x", "w", "b"], ["y"], transB=1, alpha=0.5, beta=3.0)],
        {"w": normal(48, 64), "b": normal(1, 48)},
        normal(9, 64),
    ),
    "2-d": conv((2, 8, 9, 9), (16, 8, 3, 3), RELU, pads=[1, 0, 1, 2], strides=[2, 1]),
    "3-d": conv((1, 4, 5, 5, 5), (8, 4, 3, 3, 3)),
    "depthwise": conv((1, 16, 9, 9), (16, 1, 3, 3), group=16, auto_pad="SAME_UPPER"),
    "grouped": conv((1, 16, 9, 9), (32, 4, 3, 3), RELU, group=4),
    "1-d": conv((2, 96, 40), (16, 96, 3), RELU, pads=[2, 1], strides=[2], dilations=[3]),
    "1-d pointwise": conv((2, 96, 40), (16, 96, 1)),
    "1-d grouped": conv((1, 96, 40), (32, 24, 4), group=4, auto_pad="SAME_LOWER"),
}


@pytest.mark.parametrize("opset", [9, 17, 21])
@pytest.mark.parametrize("name", LAYERS)
def test_every_form_computes_its_layer(tmp_path, name, opset):
    nodes, weights, x = LAYERS[name]
    survey = surveyed(tmp_path, nodes, weights, x, opset=opset)
    [layer] = survey.layers
    assert len(layer.nodes) == len(nodes)
    for form in forms.forms_of(layer, x.shape):
        least_db = 28 if forms.is_quantized(form) else 100
        assert error_of(survey, {layer: form}, x) > least_db, form


def test_weights_have_seven_bits_where_eight_would_saturate(tmp_path, monkeypatch):
    monkeypatch.setattr(forms, "largest_weight", lambda: 64)
    nodes, weights, x = LAYERS["product"]
    survey = surveyed(tmp_path, nodes, weights, x)
    build = survey.builder()
    build.add_layer(survey.layers[0], "int8-dynamic")
    arrays = map(onnx.numpy_helper.to_array, build.constants.values())
    assert max(abs(array).max() for array in arrays if array.dtype == "int8") == 64
    assert error_of(survey, {survey.layers[0]: "int8-dynamic"}, x) > 28


def test_a_clip_is_kept(tmp_path):
    nodes, weights, x = conv((1, 96, 40), (32, 96, 1), [node("Clip", ["c", "zero", "six"], ["y"])])
    survey = surveyed(tmp_path, nodes, weights, x)
    [layer] = survey.layers
    for form in forms.forms_of(layer, x.shape):
        assert error_of(survey, {layer: form}, 2 * x) > 10, form


def test_the_dearer_forms_cope_with_a_large_channel_and_a_large_row(tmp_path):
    x, w = normal(40, 64), normal(64, 64)
    x[:, 3] *= 100
    w[3] /= 100
    survey = surveyed(tmp_path, [node("MatMul", ["x", "w"], ["y"])], {"w": w}, x)
    [layer] = survey.layers
    db = {form: error_of(survey, {layer: form}, x) for form in forms.forms_of(layer, x.shape)}
    assert db["int8-dynamic"] + 6 < db["int8-smoothed"] < db["int8-rotated"]
    assert db["int8-smoothed"] < db["int8-rows"]


@pytest.fixture
def residual(tmp_path):
    nodes = [
        node("Conv", ["x", "w"], ["c1"], "first", pads=[1] * 4),
        node("MaxPool", ["c1"], ["pooled"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Conv", ["pooled", "w"], ["c2"], "second", pads=[1] * 4),
        node("Add", ["c2", "pooled"], ["sum"], "sum"),
        node("Relu", ["sum"], ["y"]),
    ]
    x = normal(1, 8, 12, 12)
    return surveyed(tmp_path, nodes, {"w": normal(8, 8, 3, 3) / 8}, x), x


def test_static_layers_pass_uint8_on(residual):
    survey, x = residual
    chosen = dict.fromkeys(survey.layers, forms.STATIC)
    build = survey.builder()
    build.add_model(chosen)
    model = survey.source.derive(build.nodes, build.constants.values())
    ops = [one.op_type for one in model.graph.node]
    assert (ops.count("QuantizeLinear"), ops.count("DequantizeLinear")) == (1, 1)
    assert "w" not in [one.name for one in model.graph.initializer]
    for in_float in [None, *survey.layers]:
        mixed = {layer: forms.FLOAT if layer is in_float else forms.STATIC for layer in chosen}
        assert error_of(survey, mixed, x) > 25


def test_the_planner_weighs_time_against_error_and_conversions(residual):
    survey, _ = residual
    first, second, total = survey.layers
    ends = survey.backend(forms.FLOAT), survey.backend(forms.STATIC)
    survey.store.add_transfer(*ends, 200, 1000)
    survey.store.add_transfer(*ends[::-1], 200, 1000)

    def costs(float_ns, static_ns, noise):
        ns = {forms.FLOAT: float_ns, forms.STATIC: static_ns}
        return Costs(ns, {forms.FLOAT: 0, forms.STATIC: noise}, 100, 100)

    table = {
        first: costs(9000, 1000, 1e-2),
        second: costs(9000, 1000, 1e-5),
        total: costs(900, 400, 1e-3),
    }
    choices = find_choices(survey, table)
    static = [[one.name for one, form in c.forms.items() if form != "float"] for c in choices]
    # Alone, the sum would gain less than its conversions cost.
    assert static[0] == ["second"] and ["sum"] not in static
    assert static[-1] == ["first", "second", "sum"]
    assert (choices[0].saved_ns, choices[-1].saved_ns) == (8000 - 2000, 16500 - 2000)


def test_samples_that_disagree_leave_a_margin():
    expected = [{"y": numpy.ones(4)}] * 8

    def score(*errors):
        return Judge(expected, range(8), 4, None).score([{"y": numpy.ones(4) + e} for e in errors])

    steady, varied = score(*[0.01] * 8), score(*[0.01, 0.001] * 4)
    assert steady.cautious == pytest.approx(40) and varied.held_back > 42 > 36 > varied.cautious


def test_a_changed_label_is_over_any_budget():
    labels, pixels = numpy.full(99, 1000), numpy.full(99, 200, "uint8")
    changed = numpy.arange(99) == 0
    assert decibels([{"y": labels + changed}], [{"y": labels}]) == -math.inf
    assert decibels([{"y": pixels + changed}], [{"y": pixels}]) > 60


def test_a_model_too_large_for_one_file_gets_its_weights_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr("exectime.tuning.source._MAX_FILE_BYTES", 1000)
    x = normal(2, 128)
    survey = surveyed(tmp_path, [node("MatMul", ["x", "w"], ["y"])], {"w": normal(128, 128)}, x)
    (tmp_path / "out").mkdir()
    survey.source.save(
        survey.source.derive(survey.source.model.graph.node), tmp_path / "out/m.onnx"
    )
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["m.onnx", "m.onnx.data"]
    assert len(onnx.load(tmp_path / "out/m.onnx").graph.initializer[0].raw_data) == 4 * 128 * 128
