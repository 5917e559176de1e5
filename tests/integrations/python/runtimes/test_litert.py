"""The adapter for LiteRT, in real LiteRT."""

import json

import exectime
import numpy
import pytest
from ai_edge_litert.interpreter import Interpreter
from exectime.runner import Runner, Variant
from exectime.runtimes.litert import flatbuffer, native
from exectime.runtimes.litert.native import Step
from exectime.runtimes.litert.tying import tie
from programs import run
from tiny_models import Lite, profile, refusal, torch_name, weights

RELU, VALID = 1, 1


@pytest.fixture
def convnet(tmp_path):
    """XNNPACK drops the pad and the lone ReLU, adds a clamp, runs the 1x1 convolution as a dense
    layer, and refuses the cumulative sum, so that the last convolution runs before it."""
    lite = Lite()
    x = lite.input("image", [1, 32, 32, 3])
    pads = lite.constant([[0, 0], [1, 1], [1, 1], [0, 0]])
    x = lite.node("PAD", [x, pads], torch_name("Conv2d_stem"), [1, 34, 34, 3])
    narrow, wide = [1, 32, 32, 8], [1, 32, 32, 128]
    x = lite.conv(x, weights(8, 3, 3, 3), torch_name("Conv2d_stem"), narrow, padding=VALID)
    stem = lite.node("RELU", [x], torch_name("ReLU_act"), narrow)
    fused = torch_name(
        "Block_0 ReLU_act", "ReLU_act", "Block_0 BatchNorm2d_bn", "Block_0 Conv2d_dw"
    )
    x = lite.conv(stem, weights(1, 3, 3, 8), fused, narrow, depthMultiplier=1)
    name = torch_name("Block_0 ReLU_act2", "Block_0")
    x = lite.node("ADD", [x, stem], name, narrow, "Add", fusedActivationFunction=RELU)
    x = lite.conv(x, weights(128, 1, 1, 8), torch_name("Block_1 Conv2d_widen"), wide)
    summed = lite.node(
        "CUMSUM", [stem, lite.constant(1)], torch_name("Scan_scan"), narrow, "Cumsum"
    )
    x = lite.conv(x, weights(8, 7, 7, 128), torch_name("Block_1 Conv2d_heavy"), narrow)
    x = lite.node("MUL", [x, summed], torch_name("Gate_gate"), narrow, "Mul")
    x = lite.node("MEAN", [x, lite.constant([1, 2])], torch_name("Pool_pool"), [1, 8], "Reducer")
    lite.dense(x, weights(10, 8), "serving_default_output", [1, 10], torch_name("Linear_head"))
    return lite.save(tmp_path / "convnet.tflite")


def ops_of(model, dims=None, **options):
    graph = Runner(Variant(model, dims or {}, threads=1, options=options)).graph()
    return {node.op.label: node.op for node in graph.nodes()}


def test_each_kernel_is_tied_to_its_node(convnet):
    layers = profile(convnet).layers()
    assert {(row["layer"], row["op"], row["count"]) for row in layers} == {
        ("stem", "CONV_2D", 9),
        ("0.dw", "DEPTHWISE_CONV_2D", 9),
        ("0", "ADD", 9),
        ("1.widen", "CONV_2D", 9),
        ("1.heavy", "CONV_2D", 9),
        ("scan", "CUMSUM", 9),
        ("gate", "MUL", 9),
        ("pool", "MEAN", 9),
        ("head", "FULLY_CONNECTED", 9),
    }
    # It has fifty times the work of any other, which no busy machine hides from a median.
    assert max(layers, key=lambda row: row["median_ns"])["layer"] == "1.heavy"


def test_ops_have_shapes_and_work_and_say_if_they_were_refused(convnet):
    ops = ops_of(convnet)
    assert ops["1.heavy"].inputs[:2] == (("float", (1, 32, 32, 128)), ("float", (8, 7, 7, 128)))
    assert ops["1.heavy"].work == 32 * 32 * 8 * 7 * 7 * 128
    assert ops["0.dw"].work == 32 * 32 * 8 * 3 * 3
    assert ops["head"].work == 10 * 8
    assert ops["1.widen"].variant == "pointwise"
    assert [label for label, op in ops.items() if "not-delegated" in op.variant] == ["scan"]
    assert not any(op.quantized for op in ops.values())


def test_time_in_refused_nodes_gets_a_warning(tmp_path):
    lite, warnings = Lite(), []
    lite.node("CUMSUM", [lite.input("x", [256, 256]), lite.constant(1)], "y", [256, 256], "Cumsum")
    profile(lite.save(tmp_path / "m.tflite"), warn=warnings.append)
    assert "100% of the ops' time is in nodes that XNNPACK refused: 1 CUMSUM" in warnings


def test_outputs_are_those_of_the_interpreter(convnet):
    image = weights(1, 32, 32, 3)
    interpreter = Interpreter(str(convnet))
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, image)
    interpreter.invoke()
    expected = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
    [found] = Runner(Variant(convnet, threads=1), {"image": image}).outputs().values()
    assert expected.any()
    numpy.testing.assert_allclose(found, expected, rtol=1e-4)


def test_a_prediction_has_the_ops_of_a_profile_at_that_size(convnet, tmp_path):
    store, larger = tmp_path / "m.db", ["--dim", "image:1=48", "--dim", "image:2=40"]

    def predict():
        printed = run("exectime", "predict", store, convnet, *larger, "--format", "json")
        return [node["basis"] for node in json.loads(printed.stdout)["nodes"]]

    run("exectime", "profile", store, convnet, "--threads", 1, "--runs", 5)
    assert predict() == ["modelled"] * 8 + ["measured"]  # the head is the same at any size
    run("exectime", "profile", store, convnet, *larger, "--threads", 1, "--runs", 5)
    assert predict() == ["measured"] * 9
    heavy = ops_of(convnet, {"image:1": 48, "image:2": 40})["1.heavy"]
    assert heavy.outputs == (("float", (1, 48, 40, 8)),)


def test_without_xnnpack_every_node_runs_and_none_is_refused(convnet):
    measured = profile(convnet, kernel_mode="builtin")
    assert {"PAD", "RELU"} < {row["op"] for row in measured.layers()}
    assert "kernel_mode=builtin" in measured.workloads()[0]["devices"]
    assert not any("not-delegated" in entry["shape"] for entry in measured.entries())


def test_an_option_that_litert_would_ignore_is_noticed(convnet):
    file = native.load(convnet)
    assert native.knows_option(file, "num_threads")
    assert not native.knows_option(file, "thread_count")


def test_an_int8_model(tmp_path):
    lite = Lite()
    x = lite.node("QUANTIZE", [lite.input("x", [16, 64])], "q", [16, 64], dtype="int8", scale=0.1)
    inputs = [x, lite.constant(weights(32, 64, dtype="int8"), scale=0.01), -1]
    quantized = {"dtype": "int8", "scale": 0.2}
    x = lite.node("FULLY_CONNECTED", inputs, "fc", [16, 32], "FullyConnected", **quantized)
    lite.node("DEQUANTIZE", [x], "y", [16, 32])
    entries = profile(lite.save(tmp_path / "int8.tflite")).entries()
    assert {(entry["op"], entry["quantized"]) for entry in entries} == {
        ("QUANTIZE", False),
        ("FULLY_CONNECTED", True),
        ("DEQUANTIZE", True),
    }


def test_half_precision_weights_and_tensorflows_names(tmp_path):
    lite = Lite()
    packed = lite.constant(weights(8, 1, 1, 8, dtype="float16"), "net/conv_3/Conv2D")
    filters = lite.node("DEQUANTIZE", [packed], "net/conv_3/Conv2D_dequantize", [8, 1, 1, 8])
    inputs = [lite.input("x", [1, 4, 4, 8]), filters, lite.constant(weights(8))]
    name = "net/bn_3/FusedBatchNormV3;net/conv_9/Conv2D;net/conv_3/Conv2D1"
    lite.node("CONV_2D", inputs, name, [1, 4, 4, 8], "Conv2D", strideH=1, strideW=1)
    assert list(ops_of(lite.save(tmp_path / "half.tflite"))) == ["net/conv_3/Conv2D1"]


def test_each_signature_is_a_workload(tmp_path):
    lite = Lite()
    lite.dense(lite.input("x", [64, 16]), weights(8, 16), "first", [64, 8])
    lite.sign("prefill")
    lite.subgraph()
    lite.dense(lite.input("x", [1, 16]), weights(8, 16), "next", [1, 8])
    lite.sign("decode")
    model, warnings = lite.save(tmp_path / "two.tflite"), []
    [layer] = profile(model, warn=warnings.append).layers()
    assert (layer["workload"], layer["layer"]) == ("two prefill", "first")
    assert "prefill, decode" in warnings[0]
    measured = profile(model, {"in0:0": 3}, signature="decode")
    assert [(row["workload"], row["layer"]) for row in measured.layers()] == [
        ("two decode in0:0=3", "next")
    ]
    assert measured.entries()[0]["shape"] == "float[3,16],float[8,16]->float[3,8]"
    assert "it has prefill, decode" in refusal(tmp_path, model, "--option", "signature=encode")


def test_a_shape_that_depends_on_values(tmp_path):
    lite = Lite()
    x = lite.input("x", [-1, -1])
    where = lite.node("WHERE", [x], "where", [-1, 2], dtype="int64")
    cast = lite.node("CAST", [where], "cast", [-1, 2])
    lite.node("SUM", [cast, lite.constant([0])], "sum", [2], "Reducer")
    model = lite.save(tmp_path / "where.tflite")
    assert "--dim x:1=N" in refusal(tmp_path, model)
    entries = profile(model, inputs={"x": numpy.eye(5, dtype="float32")}).entries()
    assert [e["shape"].split()[0] for e in entries if e["op"] == "CAST"] == [
        "int64[5,2]->float[5,2]"
    ]


def test_an_output_whose_shape_depends_on_values(tmp_path):
    lite = Lite()
    lite.node("WHERE", [lite.input("x", [50, 50])], "where", [-1, 2], dtype="int64")
    assert "an output depends on values" in refusal(tmp_path, lite.save(tmp_path / "where.tflite"))


def test_a_loop_counts_its_body_once(tmp_path):
    lite = Lite()
    carried = [lite.constant(0), lite.input("x", [32, 128])]
    result = lite.node("WHILE", carried, "loop", [32, 128], "While")
    lite.graph.operators[0].outputs = [lite.tensor("count", [], "int32"), result]
    vars(lite.graph.operators[0].builtinOptions).update(condSubgraphIndex=1, bodySubgraphIndex=2)
    lite.node("TANH", [result], "after", [32, 128])
    lite.subgraph()
    count, _ = lite.input("count", [], "int32"), lite.input("x", [32, 128])
    lite.node("LESS", [count, lite.constant(4)], "more", [], dtype="bool")
    lite.subgraph()
    count, x = lite.input("count", [], "int32"), lite.input("x", [32, 128])
    count = lite.node("ADD", [count, lite.constant(1)], "step", [], "Add", "int32")
    lite.graph.outputs = [count, lite.dense(x, weights(128, 128), "body", [32, 128])]
    layers = {row["layer"]: row for row in profile(lite.save(tmp_path / "loop.tflite")).layers()}
    assert {name: row["count"] / 9 for name, row in layers.items()} == {
        "count": 1,
        "more": 5,
        "step": 4,
        "body": 4,
        "after": 1,
    }
    loop, body = layers["count"], layers["body"]
    assert 0 < body["total_ns"] <= loop["total_ns"] - loop["self_ns"]


def test_a_kernel_of_several_nodes_stays_under_its_partition(tmp_path):
    lite = Lite()
    x = lite.dense(lite.input("x", [256, 8]), weights(256, 8), "fc", [256, 256])
    x = lite.node("RESHAPE", [x, lite.constant([128, 512])], "one", [128, 512])
    x = lite.node("RESHAPE", [x, lite.constant([512, 128])], "other", [512, 128])
    lite.node("TANH", [x], "tanh", [512, 128])
    labels = {row["layer"] for row in profile(lite.save(tmp_path / "m.tflite")).layers()}
    assert labels == {"fc", "XNNPACK partition 1/Static Reshape", "tanh"}


@pytest.mark.parametrize(
    ("nodes", "kernels", "owners"),
    [
        ("ADD ADD", "Add", [None]),
        ("ADD MUL ADD", "Multiply,Add", [1, 2]),
        ("ADD MUL", "Add,Novelty,Multiply", [0, None, 1]),
        ("PAD PAD CONV_2D", "Constant Pad,Convolution", [None, 2]),
        ("CONV_2D CONV_2D", "Convolution", [None]),
        ("CONV_2D ADD CONV_2D ADD", "Convolution,Convolution,Add", [0, 2, 3]),
        (
            "FULLY_CONNECTED STABLEHLO_COMPOSITE ADD",
            "Fully Connected,Batch Matrix Multiply,Add,Softmax,Add",
            [0, 1, 1, 1, 2],
        ),
    ],
)
def test_a_tie_is_never_a_guess(nodes, kernels, owners):
    kinds = nodes.split()
    graph = flatbuffer.Subgraph(
        [flatbuffer.Value("", "float32", (), (), False)] * (len(kinds) + 1),
        [flatbuffer.Node(kind, (n,), (n + 1,), {}, False) for n, kind in enumerate(kinds)],
    )
    assert tie(graph, [Step(f"{name} (NC)", None) for name in kernels.split(",")]) == owners


def test_a_custom_op_is_named(tmp_path):
    lite = Lite()
    lite.node("Teleport", [lite.input("x", [4])], "y", [4])
    assert "custom op: Teleport" in refusal(tmp_path, lite.save(tmp_path / "custom.tflite"))


@pytest.mark.parametrize("end", [0, 3000, -40])
def test_a_file_that_is_cut_short(convnet, tmp_path, end):
    convnet.write_bytes(convnet.read_bytes()[:end])
    assert "cut short" in refusal(tmp_path, convnet)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"num_thread": "2"}, 'no option "num_thread"'),
        ({"kernel_mode": "fast"}, "not one of"),
        ({"flags": "all"}, "not a number"),
    ],
)
def test_a_wrong_option(convnet, options, cause):
    with pytest.raises(exectime.Error, match=cause):
        profile(convnet, **options)


def test_a_size_that_the_model_cannot_take(tmp_path):
    lite = Lite()
    lite.node("RESHAPE", [lite.input("x", [2, 8]), lite.constant([4, 4])], "y", [4, 4])
    model, flags = lite.save(tmp_path / "m.tflite"), ["--dim", "x:1=9", "--option"]
    assert "fixed to another size" in refusal(tmp_path, model, *flags, "kernel_mode=builtin")
    assert "LiteRT" in refusal(tmp_path, model, *flags, "kernel_mode=xnnpack")
