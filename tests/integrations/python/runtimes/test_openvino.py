"""The adapter for OpenVINO, in real OpenVINO."""

import itertools
import json
import random
import statistics
import sys

import exectime
import numpy
import pytest
from exectime.runner import Runner, Variant
from exectime.runtimes.openvino.counters import recover_times
from exectime.runtimes.openvino.quiet import openvino
from programs import run
from tiny_models import onnx_mlp, onnx_node, profile, refusal, save_onnx, weights


@pytest.fixture
def convnet(tmp_path):
    nodes = [onnx_node("Conv", ["image", "w0", "b0"], "/stem/Conv", pads=[1] * 4, strides=[2, 2])]
    for kind, constants, name, attributes in [
        ("Relu", [], "/act/Relu", {}),
        ("Conv", ["w1"], "/heavy/Conv", {"pads": [3] * 4}),
        ("MaxPool", [], "/pool/MaxPool", {"kernel_shape": [2, 2], "strides": [2, 2]}),
        ("Conv", ["w2"], "/dw/Conv", {"pads": [1] * 4, "group": 64}),
        ("ConvTranspose", ["w3"], "/up/ConvTranspose", {"strides": [2, 2]}),
    ]:
        nodes.append(onnx_node(kind, [*nodes[-1].output, *constants], name, **attributes))
    shapes = {"w0": (64, 3, 3, 3), "b0": (64,), "w1": (64, 64, 7, 7), "w2": (64, 1, 3, 3)}
    constants = {name: weights(*shape) for name, shape in {**shapes, "w3": (64, 4, 2, 2)}.items()}
    return save_onnx(tmp_path / "convnet.onnx", nodes, {"image": [1, 3, "side", "side"]}, constants)


@pytest.fixture
def convnet_ir(convnet):
    model = openvino.Core().read_model(convnet)
    model.reshape([1, 3, 48, 48])
    openvino.save_model(model, convnet.with_suffix(".xml"))
    return convnet.with_suffix(".xml")


def ops_of(model, dims=None):
    graph = Runner(Variant(model, dims or {}, "openvino", 1, options={"precision": "f32"})).graph()
    return {(node.op.label, node.op.name): node.op for node in graph.nodes()}


def test_ops_have_layers_shapes_and_work(convnet, convnet_ir):
    for ops in ops_of(convnet, {"side": 48}), ops_of(convnet_ir):
        stem = ops["/stem/Conv", "Convolution"]
        assert stem.work == 24 * 24 * 64 * 3 * 3 * 3
        assert stem.outputs == (("float", (1, 64, 24, 24)),)
        assert "strides=2,2" in stem.variant and "Relu" in stem.variant
        assert ops["/pool/MaxPool", "Pooling"].work == 12 * 12 * 64 * 4
        assert ops["/dw/Conv", "Convolution"].work == 12 * 12 * 64 * 9
        assert "depthwise" in ops["/dw/Conv", "Convolution"].variant
        assert [op.work for op in ops.values() if op.name == "Deconvolution"] == [12 * 12 * 64 * 16]
        # A change of layout goes by the layer beside it.
        assert all(label.startswith("/") for label, _ in ops)


def test_fused_attention_has_the_work_of_its_products(tmp_path):
    nodes = [onnx_node("MatMul", ["q", "k"], "/scores")]
    nodes.append(onnx_node("Softmax", nodes[-1].output, "/softmax"))
    nodes.append(onnx_node("MatMul", [*nodes[-1].output, "v"], "/mix"))
    shapes = {"q": [1, 4, 64, 32], "k": [1, 4, 32, 48], "v": [1, 4, 48, 32]}
    ops = ops_of(save_onnx(tmp_path / "attention.onnx", nodes, shapes, {})).values()
    products = [op for op in ops if op.name in ("MatMul", "Subgraph") and len(op.inputs) > 1]
    assert sum(op.work for op in products) == 2 * 4 * 64 * 32 * 48


def test_a_converted_pytorch_model_has_its_modules_and_the_work_of_its_attention(tmp_path):
    opset = openvino.opset13
    inputs = [opset.parameter([1, 4, 64, 32], name=name) for name in "qkv"]
    attention = opset.scaled_dot_product_attention(*inputs)
    attention.friendly_name = "__module.layer.0.attn/aten::sdpa/ScaledDotProductAttention"
    openvino.save_model(openvino.Model([attention], inputs), tmp_path / "m.xml")
    graph = Runner(Variant(tmp_path / "m.xml", threads=1, options={"precision": "f32"})).graph()
    ops = [node.op for node in graph.nodes()]
    assert {op.label for op in ops} == {"layer.0.attn"}
    assert sum(op.work for op in ops if op.work > 4 * 64 * 64) == 2 * 4 * 64 * 64 * 32


def test_each_run_starts_from_a_fresh_state(tmp_path):
    opset = openvino.opset13
    x = opset.parameter([2], name="x")
    total = opset.add(opset.read_value(opset.constant(numpy.zeros(2, "float32")), "total"), x)
    model = openvino.Model([opset.result(total)], [opset.assign(total, "total")], [x], "sum")
    openvino.save_model(model, tmp_path / "m.xml")
    runner = Runner(Variant(tmp_path / "m.xml", threads=1), {"x": numpy.array([1, 2])})
    runner.run()
    assert [found.tolist() for found in runner.outputs().values()] == [[1, 2]]


def test_a_quantized_model(tmp_path):
    nodes = [onnx_node("QuantizeLinear", ["x", "scale", "zero"], "/q")]
    nodes.append(onnx_node("DequantizeLinear", ["/q_output", "scale", "zero"], "/dq"))
    nodes.append(onnx_node("DequantizeLinear", ["w", "scale"], "/w"))
    nodes.append(onnx_node("Conv", ["/dq_output", "/w_output"], "/conv"))
    constants = {"scale": numpy.array(0.01, "float32"), "zero": numpy.array(0, "uint8")}
    constants["w"] = weights(16, 16, 3, 3, dtype="int8")
    ops = ops_of(save_onnx(tmp_path / "int8.onnx", nodes, {"x": [1, 16, 8, 8]}, constants))
    assert ops["/conv", "Convolution"].quantized


def test_the_file_chooses_openvino_and_its_precision_is_a_setting(convnet_ir):
    measured = profile(convnet_ir)
    chosen = (
        openvino.Core().compile_model(convnet_ir, "CPU").get_property("INFERENCE_PRECISION_HINT")
    )
    assert f"precision={chosen.get_type_name()}," in measured.workloads()[0]["devices"]
    layers = measured.layers()
    assert {row["count"] for row in layers if row["op"] != "Reorder"} == {9}
    assert max(layers, key=lambda row: row["median_ns"])["layer"] == "/heavy/Conv"
    [workload] = profile(convnet_ir, INFERENCE_PRECISION_HINT="f32").workloads()
    assert workload["devices"].endswith(", precision=f32, threads=1]")


def test_a_prediction_has_the_ops_of_a_profile_at_that_size(convnet, tmp_path):
    store = tmp_path / "m.db"

    def predict_after(side):
        flags = ["--runtime", "openvino", "--option", "precision=f32", "--threads", 1, "--runs", 5]
        run("exectime", "profile", store, convnet, "--dim", f"side={side}", *flags)
        printed = run("exectime", "predict", store, convnet, "--dim", "side=72", "--format", "json")
        return {node["basis"] for node in json.loads(printed.stdout)["nodes"]}

    assert predict_after(32) == {"modelled"}
    assert predict_after(72) == {"measured"}


def counter_after(times):
    return [total // n for n, total in enumerate(itertools.accumulate(times), 1)]


def recovered(times):
    return [us for us, runs in recover_times(counter_after(times), 2) for _ in range(runs)]


@pytest.mark.parametrize("typical", [3, 40, 700, 20_000])
@pytest.mark.parametrize("runs", [1, 20, 200])
def test_runs_are_recovered_without_the_cold_one(typical, runs):
    noise = random.Random(typical)
    warm = [round(typical * noise.uniform(0.95, 1.05)) for _ in range(runs)]
    found = recovered([50_000, 900, *warm])
    assert len(found) == runs
    assert sum(found) == pytest.approx(sum(warm), abs=runs + 2)
    assert min(warm) * 0.95 - 4 <= min(found) and max(found) <= max(warm) * 1.05 + 4


def test_a_stall_stays_in_its_own_run():
    found = sorted(recovered([5000, 30, *[10] * 70, 20_000, *[10] * 70]))
    assert found[-1] == pytest.approx(20_000, rel=0.01)
    assert found[-2] < 15 and statistics.median(found) == pytest.approx(10, abs=2)


def test_no_telemetry_is_loaded_and_the_converter_is_left_alone(convnet_ir):
    script = f"""
import importlib.util, sys
from exectime.runner import Runner, Variant
runner = Runner(Variant({str(convnet_ir)!r}, threads=1))
runner.measured([runner.run()])
print([name for name in sys.modules if "telemetry" in name or ".ovc" in name])
print(bool(importlib.util.find_spec("openvino.tools.ovc")))
"""
    assert run(sys.executable, "-c", script).stdout.split() == ["[]", "True"]


def test_an_unknown_op_is_named(tmp_path):
    nodes = [onnx_node("Teleport", ["x"], "/t", domain="example")]
    model = save_onnx(tmp_path / "custom.onnx", nodes, {"x": [4]}, {})
    line = refusal(tmp_path, model, "--runtime", "openvino")
    assert "Teleport" in line and ".cpp" not in line and len(line) < len(str(model)) + 200


def test_a_model_without_its_weights(convnet_ir, tmp_path):
    convnet_ir.with_suffix(".bin").unlink()
    assert "weights" in refusal(tmp_path, convnet_ir)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"PRECISION": "f32"}, 'no option "PRECISION"'),
        ({"precision": "int8"}, "not one of"),
        ({"INFERENCE_NUM_THREADS": "1"}, "--threads"),
        ({"PERFORMANCE_HINT": "SOON"}, "SOON"),
    ],
)
def test_a_wrong_option(tmp_path, options, cause):
    with pytest.raises(exectime.Error, match=cause):
        profile(onnx_mlp(tmp_path / "mlp.onnx"), runtime="openvino", **options)
