"""Each op on each backend, against ONNX's own tests and against NumPy."""

import itertools
from collections import defaultdict, namedtuple
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_models import compute, execute, make_model, random, read_tensors, with_shapes

ONNX_TESTS = Path("/usr/share/libonnx-testdata/data")
ACCEPTED = (Path(__file__).parent / "accepted.txt").read_text().split()
REFUSED = {
    "node/test_add_uint8": "input 0 is uint8",
    "node/test_clip_default_int8_min": "input 0 is int8",
    "node/test_maxpool_2d_uint8": "input 0 is uint8",
    "node/test_maxpool_with_argmax_2d_precomputed_pads": "only its first output",
    "node/test_reshape_allowzero_reordered": "it is empty",
    "pytorch-operator/test_operator_add_broadcast": "input 0 is double",
}

Case = namedtuple("Case", "name model inputs outputs")


def onnx_case(name):
    data = ONNX_TESTS / name / "test_data_set_0"
    model = with_shapes(onnx.load(ONNX_TESTS / name / "model.onnx"))
    return Case(name, model, read_tensors(data, "input"), read_tensors(data, "output"))


def numpy_case(op, inputs, expected, opset=13, **attributes):
    shapes = {f"x{i}": array.shape for i, array in enumerate(inputs)}
    node = helper.make_node(op, list(shapes), ["y"], **attributes)
    model = make_model([node], shapes, {"y": expected.shape}, opset=opset)
    return Case(f"{op}{list(shapes.values())}{attributes}", model, inputs, [expected])


def broadcast_cases():
    shapes = [
        tuple(dim if kept else 1 for dim, kept in zip((2, 3, 4), keep, strict=True))
        for keep in itertools.product((True, False), repeat=3)
    ] + [(), (4,), (3, 1), (5, 1, 3, 4)]
    for left, right in itertools.product(shapes, repeat=2):
        a, b = random(*left), 3 * random(*right) + np.float32(1)
        a, b = np.asarray(a, np.float32), np.asarray(b, np.float32)
        yield numpy_case("Add", [a, b], np.asarray(a + b))


def other_cases():
    x = np.array([[[1, 2, 3, 4, 5, 6]]], np.float32)
    # The last window covers 6, one padding and one place past the padding, which never counts.
    window = {"kernel_shape": [3], "strides": [2], "pads": [1, 1], "ceil_mode": 1}
    yield numpy_case("AveragePool", [x], np.array([[[1.5, 3, 5, 6]]]), **window)
    yield numpy_case("AveragePool", [x], np.array([[[1, 3, 5, 3]]]), count_include_pad=1, **window)
    # Rounding up would add a window that lies wholly in the padding.
    window = {"kernel_shape": [2], "strides": [2], "pads": [0, 1], "ceil_mode": 1}
    yield numpy_case("MaxPool", [-x], np.array([[[-1, -3, -5]]]), **window)

    x = random(2, 3, 4)
    over_two = np.exp(x) / np.exp(x).sum(axis=(1, 2), keepdims=True)
    yield numpy_case("Softmax", [x], over_two, opset=12)

    x = np.array([np.nan, -np.inf, np.inf, -1], np.float32)
    yield numpy_case("Relu", [x], np.array([np.nan, 0, np.inf, 0]))

    x, w = random(2, 6, 5, 5), random(4, 6, 1, 1)
    pointwise = np.einsum("nchw,fc->nfhw", x, w[:, :, 0, 0])
    yield numpy_case("Conv", [x, w], pointwise)
    yield numpy_case("Conv", [x, w], pointwise[:, :, ::2, ::2], strides=[2, 2])
    yield numpy_case(
        "Conv", [x, w], np.pad(pointwise, [(0, 0)] * 2 + [(1, 0)] * 2), pads=[1, 1, 0, 0]
    )

    yield numpy_case("Constant", [], np.array(2.5), value_float=2.5)
    yield numpy_case("Constant", [], np.array([1.0, -2.0]), value_floats=[1.0, -2.0])
    x = random(3, 2)
    yield numpy_case("Constant", [], x, value=numpy_helper.from_array(x))


def mean_cases():
    x = random(2, 3, 3, 4)
    yield numpy_case("ReduceMean", [x], x.mean(keepdims=True))
    for axes, keep in itertools.product([(-1, -2), (1,), (2,), (0, 1)], (0, 1)):
        mean = x.mean(axis=axes, keepdims=bool(keep))
        yield numpy_case("ReduceMean", [x], mean, axes=axes, keepdims=keep)
        node = helper.make_node("ReduceMean", ["x", "axes"], ["y"], keepdims=keep)
        weights = {"axes": np.array(axes)}
        model = make_model([node], {"x": x.shape}, {"y": mean.shape}, weights, opset=18)
        yield Case(f"ReduceMean-18 {axes} {keep}", model, [x], [mean])


def merge(cases):
    """One model of many, since starting OpenCL takes far longer than any of them."""
    merged = make_model([], {}, {}, opset=cases[0].model.opset_import[0].version)
    for number, case in enumerate(cases):
        graph = onnx.GraphProto()
        graph.CopyFrom(case.model.graph)
        for node in graph.node:
            node.input[:] = [name and f"{number}/{name}" for name in node.input]
            node.output[:] = [f"{number}/{name}" for name in node.output]
        for value in (*graph.input, *graph.output, *graph.value_info, *graph.initializer):
            value.name = f"{number}/{value.name}"
        merged.graph.MergeFrom(graph)
    return merged


def check(folder, cases, backend):
    # Softmax is the only op whose meaning depends on the opset.
    groups = defaultdict(list)
    for case in cases:
        old = case.model.opset_import[0].version < 13
        groups[old].append(case)
    for old, group in groups.items():
        inputs = [array for case in group for array in case.inputs]
        outputs, _ = compute(folder / str(old), merge(group), inputs, "--backends", backend)
        expected = [(case.name, array) for case in group for array in case.outputs]
        for actual, (name, wanted) in zip(outputs, expected, strict=True):
            assert actual.shape == wanted.shape, name
            np.testing.assert_allclose(actual, wanted, rtol=1e-4, atol=1e-5, err_msg=name)


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_onnx_tests(tmp_path, backend):
    check(tmp_path, [onnx_case(name) for name in ACCEPTED], backend)


@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_forms_that_onnx_does_not_test(tmp_path, backend):
    check(tmp_path, [*broadcast_cases(), *other_cases(), *mean_cases()], backend)


@pytest.mark.parametrize("name", REFUSED)
def test_other_forms_are_refused_by_name(tmp_path, name):
    model = onnx_case(name).model
    message = execute(tmp_path, model, status=2).stderr
    assert REFUSED[name] in message
    assert model.graph.node[0].op_type in message
