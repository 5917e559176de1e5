"""exectime explain on faults that are planted in models which really run."""

import json

import pytest
from networks import constant, convnet, node, save, tensor, weight
from programs import run


def findings(tmp_path, model, *dims):
    store = tmp_path / f"{model.stem}.json"
    run("exectime", "profile", store, model, "--threads", 1, "--runs", 12, *dims)
    found = json.loads(run("exectime", "explain", store, "--format", "json").stdout)
    return [(one["kind"], one["where"]) for one in found]


def test_a_convnet_from_quantize_dynamic(tmp_path):
    quantization = pytest.importorskip("onnxruntime.quantization")
    model, dims = convnet(tmp_path / "float.onnx"), ("--dim", "batch=1", "--dim", "side=128")
    quantization.quantize_dynamic(model, tmp_path / "int8.onnx")
    assert findings(tmp_path, model, *dims) == []
    assert findings(tmp_path, tmp_path / "int8.onnx", *dims)[0] == ("quantization", "ConvInteger")


def test_a_model_that_keeps_changing_its_layout(tmp_path):
    nodes = []
    for i in range(4):
        nodes += [
            node("Transpose", [f"x{i}"], [f"t{i}"], f"/block.{i}/Transpose", perm=[2, 1, 0]),
            node("MatMul", [f"t{i}", "w"], [f"p{i}"], f"/block.{i}/MatMul"),
            node("Reshape", [f"p{i}", "shape"], [f"x{i + 1}"], f"/block.{i}/Reshape"),
        ]
    weights = [weight("w", 16, 16), constant("shape", [16, 64, 128])]
    model = save(
        tmp_path / "m.onnx", nodes, [tensor("x0", [16, 64, 128])], [tensor("x4", None)], weights
    )
    assert findings(tmp_path, model) == [("conversions", "/block.*/Transpose")]


def test_a_product_of_a_bad_shape(tmp_path):
    """The second has less work than the first, but in products of 2 by 2."""
    nodes = [
        node("MatMul", ["a", "a"], ["square"], "/square/MatMul"),
        node("MatMul", ["b", "b"], ["tiny"], "/tiny/MatMul"),
    ]
    inputs = [tensor("a", [128, 128]), tensor("b", [16384, 2, 2])]
    model = save(tmp_path / "m.onnx", nodes, inputs, [tensor("square", None), tensor("tiny", None)])
    assert findings(tmp_path, model) == [("inefficient", "/tiny/MatMul")]
