"""Bad usage and bad models."""

import re

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_models import compute, declare, execute, make_model, random
from programs import dump, run


def one_node(op, inputs, output, **attributes):
    shapes = {f"x{i}": shape for i, shape in enumerate(inputs)}
    return make_model(
        [helper.make_node(op, list(shapes), ["y"], **attributes)], shapes, {"y": output}
    )


def refusal(folder, model, *arguments, **options):
    result = execute(folder, model, *arguments, status=2, **options)
    assert not result.stdout
    return result.stderr


RELU = one_node("Relu", [[4]], [4])
IMAGE, FILTERS = [1, 4, 8, 8], [2, 4, 3, 3]
MALFORMED = [
    ("Relu", [[4]], [5], {}, "declared as 5, but comes to 4"),
    ("Relu", [], [4], {}, "lacks input 0"),
    ("Relu", [[4]], [4], {"alpha": 0.1}, "attribute 'alpha'"),
    ("Relu", [[1 << 31]], [1 << 31], {}, "more than 1073741824 elements"),
    ("Add", [[4], [3]], [4], {}, "do not broadcast"),
    ("Add", [[4, 4], [4]], [4, 4], {"broadcast": 1, "axis": 0}, "attribute 'axis'"),
    ("Add", [[2, 1] * 5, [1, 2] * 5], [2] * 10, {}, "too many dimensions"),
    ("Clip", [[4], [4]], [4], {}, "not scalars"),
    ("Concat", [[2, 2], [2, 3]], [4, 2], {"axis": 0}, "input 1 does not fit"),
    ("Concat", [[2], [2]], [3], {"axis": 0}, "do not add up"),
    ("Concat", [[2], [2]], [4], {}, "axis is missing"),
    ("Softmax", [[4]], [4], {"axis": -2}, "out of range"),
    ("Softmax", [[4]], [4], {"axis": 0.0}, "attribute 'axis'"),
    ("Reshape", [[4], [1]], [5], {}, "differ in size"),
    ("Gemm", [[2, 3], [4, 5]], [2, 5], {}, "do not fit each other"),
    ("Gemm", [[2, 3], [3, 5], [2]], [2, 5], {}, "do not broadcast"),
    ("Conv", [IMAGE, FILTERS], [1, 2, 8, 8], {}, "comes to 6"),
    ("Conv", [IMAGE, FILTERS], [1, 2, 6, 6], {"group": 2}, "group do not fit"),
    ("Conv", [IMAGE, FILTERS, [3]], [1, 2, 6, 6], {}, "bias does not fit"),
    ("Conv", [IMAGE, FILTERS], [1, 2, 6, 6], {"strides": [0, 0]}, "strides is missing or out"),
    ("Conv", [IMAGE, FILTERS], [1, 2, 6, 6], {"pads": [0, 0]}, "pads needs 4"),
    ("Conv", [IMAGE, FILTERS], [1, 2, 7, 7], {"kernel_shape": [2, 2]}, "not its filters"),
    ("Conv", [IMAGE, FILTERS], [1, 2, 8, 8], {"auto_pad": "SAME"}, "auto_pad is none"),
    ("MaxPool", [IMAGE], IMAGE, {}, "kernel_shape is missing"),
    ("MaxPool", [IMAGE], [1, 4, 1, 1], {"kernel_shape": [9, 9]}, "larger than its input"),
    ("MaxPool", [IMAGE], IMAGE, {"kernel_shape": [1 << 20] * 2, "auto_pad": "SAME_UPPER"}, "cover"),
]


@pytest.mark.parametrize(("op", "inputs", "output", "attributes", "cause"), MALFORMED)
def test_a_malformed_node_is_named(tmp_path, op, inputs, output, attributes, cause):
    message = refusal(tmp_path, one_node(op, inputs, output, name="culprit", **attributes))
    assert f'{op} "culprit"' in message
    assert cause in message
    assert not (tmp_path / "store.json").exists()


def test_all_lacking_ops_are_named_and_escaped(tmp_path):
    nodes = [
        helper.make_node("Tanh", ["x"], ["a"]),
        helper.make_node("Tanh", ["x"], ["b"]),
        helper.make_node("Relu", ["x"], ["c"], domain="com.example"),
        helper.make_node("\x1b[2J\n\x9b", ["x"], ["d"]),
    ]
    message = refusal(tmp_path, make_model(nodes, {"x": [4]}, dict.fromkeys("abcd", [4])))
    assert message.endswith(r"implemented: Tanh, com.example.Relu, \x1b[2J\x0a\u009b" + "\n")


def test_a_model_without_shapes_is_told_what_adds_them(tmp_path):
    nodes = [helper.make_node("Relu", ["x"], ["a"]), helper.make_node("Relu", ["a"], ["y"])]
    assert "infer_shapes" in refusal(tmp_path, make_model(nodes, {"x": [4]}, {"y": [4]}))


def test_nodes_out_of_order(tmp_path):
    nodes = [helper.make_node("Relu", ["a"], ["y"]), helper.make_node("Relu", ["y"], ["a"])]
    model = make_model(nodes, {}, {"y": [4]})
    model.graph.value_info.append(declare("a", [4]))
    assert "no earlier node writes" in refusal(tmp_path, model)


@pytest.mark.parametrize(
    ("external", "cause"),
    [
        (None, "holds 12 bytes, but its shape needs 16"),
        ({"location": "data"}, "does not hold 16 bytes"),
        ({"location": "data", "length": "12"}, "do not fit its shape"),
        ({"location": "../data"}, "not inside the model's folder"),
    ],
)
def test_damaged_weights(tmp_path, external, cause):
    model = make_model([helper.make_node("Relu", ["w"], ["y"])], {}, {"y": [4]}, {"w": random(4)})
    weight = model.graph.initializer[0]
    weight.raw_data = bytes(12)
    (tmp_path / "data").write_bytes(bytes(12))
    for key, value in (external or {}).items():
        weight.data_location = onnx.TensorProto.EXTERNAL
        weight.external_data.add(key=key, value=value)
    message = refusal(tmp_path, model)
    assert 'weight "w"' in message
    assert cause in message


def test_inputs_must_fit(tmp_path):
    assert "input_0.pb: No such file" in refusal(tmp_path, RELU, "--inputs", ".")
    for wrong in (random(5), random(2, 2), np.zeros(4, np.int32)):
        assert "type or shape" in compute(tmp_path, RELU, [wrong], status=2)[1].stderr


def test_without_opencl(tmp_path):
    no_drivers = {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    assert "--backends cpu" in refusal(tmp_path, RELU, env=no_drivers)
    execute(tmp_path, RELU, "--backends", "cpu", env=no_drivers)


def test_a_device_is_chosen_by_part_of_its_name(tmp_path):
    names = refusal(tmp_path, RELU, "--device", "no such thing").split("there are: ")[1]
    assert (
        f"opencl: {names[:10]}" in execute(tmp_path, RELU, "--device", names[1:10].upper()).stdout
    )


def test_a_store_that_cannot_be_written_fails_before_the_work(tmp_path):
    message = refusal(tmp_path, RELU, "--backends", "cpu", store="nowhere/store.db")
    assert "nowhere/store.db" in message
    assert "profiling" not in message


@pytest.mark.parametrize("victim", ["./store.json", "./model.onnx"])
def test_a_trace_overwrites_neither_store_nor_model(tmp_path, victim):
    assert "not overwritten" in refusal(tmp_path, RELU, "--backends", "cpu", "--trace", victim)
    assert dump(tmp_path / "store.json") == []
    assert onnx.load(str(tmp_path / "model.onnx")) == RELU


def test_sparse_weights_are_refused(tmp_path):
    model = one_node("Relu", [[4]], [4])
    values = helper.make_tensor("x0", onnx.TensorProto.FLOAT, [1], [1])
    indices = helper.make_tensor("", onnx.TensorProto.INT64, [1], [2])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [4]))
    assert "sparse weights" in refusal(tmp_path, model)


@pytest.mark.parametrize(
    "option", ["--runs=0", "--runs=2x", "--backends=cpu,", "--executor=fast", "second.onnx"]
)
def test_bad_usage(tmp_path, option):
    assert "--help" in refusal(tmp_path, RELU, option)


def test_help_and_version():
    assert "Example" in run("exectime-run", "--help").stdout
    assert re.fullmatch(r"exectime-run \d+\.\d+\.\d+\n", run("exectime-run", "--version").stdout)
    assert "--store" in run("exectime-run", "model.onnx", status=2).stderr
