"""The adapter for ONNX Runtime: options, layers, and models that are out of the ordinary."""

import json

import exectime
import networks
import pytest
from networks import constant, node, numpy, onnx, onnxruntime, tensor, weight
from programs import dump, run

from exectime.runner import Runner, Variant  # isort: skip

BFLOAT16 = onnx.TensorProto.BFLOAT16


def layers(model, dims=None, **options):
    measured = exectime.onnxruntime.profile(
        exectime.Store(), model, dims, **{"runs": 2, "threads": 1, "warn": print, **options}
    )
    return {(row["layer"], row["op"]): row for row in measured.layers()}


def dense(path):
    nodes = [
        node("MatMul", ["x", "w"], ["a"], "dense/MatMul"),
        node("Add", ["a", "bias"], ["b"], "dense/BiasAdd"),
        node("Relu", ["b"], ["y"], "activation/Relu"),
    ]
    weights = [weight("w", 64, 64), weight("bias", 64)]
    return networks.save(path, nodes, [tensor("x", ["n", 64])], [tensor("y", None)], weights)


def test_an_option_configures_the_profile_and_the_prediction(tmp_path):
    model, store = dense(tmp_path / "m.onnx"), tmp_path / "m.db"
    option = "graph_optimization_level=disable_all"
    run("exectime", "profile", store, model, "--dim=n=4", "--runs=2", "--option", option)
    assert {row["op"] for row in dump(store)} == {"MatMul", "Add", "Relu"}
    assert option in dump(store)[0]["device"]
    predicted = run("exectime", "predict", store, model, "--dim=n=4", "--format=json").stdout
    assert [(n["op"], n["basis"]) for n in json.loads(predicted)["nodes"]] == [
        (op, "measured") for op in ("MatMul", "Add", "Relu")
    ]


def test_entries_of_the_sessions_configuration(tmp_path):
    model, said = dense(tmp_path / "m.onnx"), []
    options = {
        "optimization.disable_specified_optimizers": "GemmActivationFusion",
        "spinning": "off",
        "session.no_such_entry": 1,
    }
    assert {op for _, op in layers(model, {"n": 4}, options=options, warn=said.append)} == {
        "Gemm",
        "Relu",
    }
    [warning] = [text for text in said if "not to know" in text]
    assert "session.no_such_entry" in warning
    session = Runner(Variant(model, {"n": 4}, options={"spinning": "off"})).start()._session
    entry = session.get_session_options().get_session_config_entry
    assert entry("session.intra_op.allow_spinning") == "0"


def test_a_plugin_provider_and_its_option(tmp_path):
    pytest.importorskip("onnxruntime_ep_webgpu")
    options = {"graph_optimization_level": "disable_all", "forceCpuNodeNames": "activation/Relu"}
    found = layers(dense(tmp_path / "m.onnx"), {"n": 4}, provider="webgpu", options=options)
    assert found["dense/MatMul", "MatMul"]["backend"] == "WebGpuExecutionProvider"
    assert found["activation/Relu", "Relu"]["backend"] == "CPUExecutionProvider"


def test_a_fused_product_is_filed_under_its_matmul(tmp_path):
    assert list(layers(dense(tmp_path / "m.onnx"), {"n": 4})) == [("dense/MatMul", "FusedGemm")]


def test_a_quantized_product_keeps_its_layer_work_and_flag(tmp_path):
    from onnxruntime.quantization import quantize_dynamic

    quantize_dynamic(dense(tmp_path / "m.onnx"), tmp_path / "q.onnx")
    measured = exectime.onnxruntime.profile(exectime.Store(), tmp_path / "q.onnx", {"n": 4}, runs=1)
    [entry] = measured.entries(op="DynamicQuantizeMatMul")
    assert (entry["quantized"], entry["work"]) == (True, 4 * 64 * 64)
    [layer] = [row["layer"] for row in measured.layers() if row["op"] == entry["op"]]
    assert layer == "dense/MatMul_quant"


def exported(op, reads, result, module, call, **attributes):
    """A node as PyTorch's default exporter writes it."""
    made = node(op, reads, [result], f"node_{result}", **attributes)
    made.metadata_props.add(key="pkg.torch.onnx.name_scopes", value=repr(["", module, call]))
    return made


def test_the_default_exporters_modules_are_the_layers(tmp_path):
    nodes = [
        exported("Conv", ["x", "stem.conv.weight"], "a", "stem.bn", "_native_batch_norm_legit"),
        exported("Reshape", ["a", "rows"], "b", "attention.self", "view"),
        exported("MatMul", ["b", "val_1"], "c", "attention.output.dense", "linear"),
        exported("Add", ["c", "bias"], "y", "attention.output.dense", "linear"),
    ]
    weights = [weight("stem.conv.weight", 16, 3, 1, 1), weight("val_1", 64, 32), weight("bias", 32)]
    weights.append(constant("rows", [1, 16, 64]))
    inputs, outputs = [tensor("x", [1, 3, 8, 8])], [tensor("y", [1, 16, 32])]
    found = layers(networks.save(tmp_path / "m.onnx", nodes, inputs, outputs, weights))
    assert {("stem.conv", "Conv"), ("attention.output.dense", "Gemm")} <= set(found)


def test_a_quantized_export_keeps_its_modules(tmp_path):
    from onnxruntime.quantization import quantize_dynamic

    nodes = [
        exported("Conv", ["x", "stem.conv.weight"], "a", "stem.bn", "_native_batch_norm_legit"),
        exported("Reshape", ["a", "rows"], "b", "mlp", "view"),
        exported("MatMul", ["b", "val_1"], "c", "mlp.up", "linear"),
        exported("Add", ["c", "mlp.up.bias"], "d", "mlp.up", "linear"),
        exported("MatMul", ["d", "val_2"], "e", "mlp.gate", "linear"),
        exported("Tanh", ["e"], "y", "mlp.act", "tanh"),
    ]
    weights = [weight("stem.conv.weight", 16, 3, 1, 1), weight("val_1", 64, 32)]
    weights += [weight("mlp.up.bias", 32), weight("val_2", 32, 32), constant("rows", [1, 16, 64])]
    inputs, outputs = [tensor("x", [1, 3, 8, 8])], [tensor("y", [1, 16, 32])]
    model = networks.save(tmp_path / "m.onnx", nodes, inputs, outputs, weights)
    quantize_dynamic(model, tmp_path / "q.onnx")
    found = layers(tmp_path / "q.onnx")
    # Nothing is left that names the product with no bias, so it goes by the block around it.
    products = {("mlp.up", "DynamicQuantizeMatMul"), ("mlp", "DynamicQuantizeMatMul")}
    assert {("stem.conv", "ConvInteger"), *products} <= set(found)
    assert {layer for layer, _ in found} == {"stem.conv", "mlp", "mlp.up", "mlp.act"}


def test_a_lookup_moves_only_its_rows(tmp_path):
    nodes = [node("Gather", ["table", "ids"], ["y"], "embed")]
    inputs, table = [tensor("ids", [16], networks.INT64)], weight("table", 3000, 384)
    model = networks.save(tmp_path / "m.onnx", nodes, inputs, [tensor("y", None)], [table])
    row = layers(model)["embed", "Gather"]
    assert row["bytes"] == 49_280 * row["count"]


def test_the_ort_format(tmp_path):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = str(tmp_path / "m.ort"), 3
    onnxruntime.InferenceSession(dense(tmp_path / "m.onnx"), options)
    asked = [tmp_path / "m.db", tmp_path / "m.ort", "--dim=n=4"]
    run("exectime", "profile", *asked, "--runs=2")
    predicted = json.loads(run("exectime", "predict", *asked, "--format=json").stdout)
    assert [(n["op"], n["basis"]) for n in predicted["nodes"]] == [("FusedGemm", "measured")]


def test_bfloat16_in_and_out(tmp_path):
    nodes = [node("Transpose", ["x"], ["y"], "flip")]
    inputs, outputs = [tensor("x", [2, 3], BFLOAT16)], [tensor("y", [3, 2], BFLOAT16)]
    model = networks.save(tmp_path / "m.onnx", nodes, inputs, outputs)
    assert ("flip", "Transpose") in layers(model)
    with Runner(Variant(model), {"x": numpy.arange(6.0).reshape(2, 3)}) as runner:
        assert runner.outputs()["y"].astype(float).tolist() == [[0, 3], [1, 4], [2, 5]]


def test_an_optional_input_is_left_out(tmp_path):
    kind = onnx.helper.make_optional_type_proto(tensor("", [4]).type)
    nodes = [node("OptionalHasElement", ["maybe"], ["y"], "ask")]
    inputs, outputs = [onnx.helper.make_value_info("maybe", kind)], [tensor("y", [], networks.BOOL)]
    model = networks.save(tmp_path / "m.onnx", nodes, inputs, outputs, opset=18)
    assert list(layers(model)) == [("ask", "OptionalHasElement")]


def test_a_ragged_sequence_from_a_file(tmp_path):
    nodes = [node("ConcatFromSequence", ["parts"], ["y"], axis=0)]
    inputs = [onnx.helper.make_tensor_sequence_value_info("parts", networks.FLOAT, [None])]
    model = networks.save(tmp_path / "m.onnx", nodes, inputs, [tensor("y", [None])])
    numpy.savez(
        tmp_path / "in.npz", **{"parts[0]": numpy.ones(4, "f"), "parts[1]": numpy.ones(3, "f")}
    )
    run(
        "exectime", "profile", tmp_path / "m.db", model, "--inputs", tmp_path / "in.npz", "--runs=1"
    )
    assert "float[7]" in dump(tmp_path / "m.db")[0]["shape"]


def test_a_long_loop_is_profiled_only_a_few_times(tmp_path):
    inside = [node("Sin", [f"v{i}"], [f"v{i + 1}"], f"sin{i}") for i in range(20)]
    flags = [tensor(name, [], networks.BOOL) for name in ("go", "again")]
    body = onnx.helper.make_graph(
        [node("Identity", ["go"], ["again"]), *inside],
        "body",
        [tensor("i", [], networks.INT64), flags[0], tensor("v0", [4])],
        [flags[1], tensor("v20", [4])],
    )
    nodes = [node("Loop", ["count", "true", "x"], ["y"], "loop", body=body)]
    weights = [constant("count", 500), constant("true", True)]
    model = networks.save(
        tmp_path / "m.onnx", nodes, [tensor("x", [4])], [tensor("y", [4])], weights
    )
    found = layers(model, runs=60)
    assert found["sin0", "Sin"]["count"] == 500 * found["loop", "Loop"]["count"] < 500 * 30
