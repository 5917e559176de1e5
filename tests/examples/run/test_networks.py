"""Whole networks: profiling, planning, and running the plan."""

import gzip
import json
import re
import sys
from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_models import compute, execute, make_model, random, with_shapes
from programs import SOURCE, dump, run

UNSUPPORTED_IN_ONERT = 2147483647


def branching_network():
    """Has every op, and branches that can run at the same time."""
    node = helper.make_node
    same = {"pads": [1] * 4}
    nodes = [
        node("Conv", ["x", "w1", "b1"], ["stem"], **same),
        node("Relu", ["stem"], ["active"]),
        node("Constant", [], ["top"], value_float=2.0),
        node("Conv", ["active", "w2"], ["depthwise"], group=8, **same),
        node("Clip", ["depthwise", "", "top"], ["clipped"]),
        node("Conv", ["active", "w3"], ["grouped"], group=2),
        node("Add", ["clipped", "grouped"], ["sum"]),
        node("MaxPool", ["sum"], ["largest"], kernel_shape=[2, 2], strides=[2, 2]),
        node("AveragePool", ["active"], ["average"], kernel_shape=[2, 2], strides=[2, 2]),
        node("Concat", ["largest", "average"], ["both"], axis=1),
        node("GlobalAveragePool", ["both"], ["pooled"]),
        node("Flatten", ["pooled"], ["flat"]),
        node("Gemm", ["flat", "w4", "b4"], ["scores"], transB=1),
        node("Reshape", ["scores", "shape"], ["regrouped"]),
        node("Softmax", ["regrouped"], ["y"]),
    ]
    weights = {
        "w1": random(8, 3, 3, 3) / 4,
        "b1": random(8),
        "w2": random(8, 1, 3, 3) / 2,
        "w3": random(8, 4, 1, 1) / 2,
        "w4": random(10, 16) / 4,
        "b4": random(10),
        "shape": np.array([4, 5]),
    }
    return with_shapes(make_model(nodes, {"x": IMAGE.shape}, {"y": None, "sum": None}, weights))


IMAGE = random(2, 3, 16, 16)
NETWORK = branching_network()
OPS = {node.op_type for node in NETWORK.graph.node} - {"Constant"}


def rows(result):
    """The table, as {name: (cpu ops, opencl ops, transfers, predicted, measured)}."""
    found = re.findall(r"^(\w+) +(\d+) +(\d+) +(\d+) +(\S+) ms +(\S+) ms", result.stdout, re.M)
    return {name: tuple(map(float, numbers)) for name, *numbers in found}


def assert_close(outputs, expected):
    for actual, wanted in zip(outputs, expected, strict=True):
        assert np.isfinite(wanted).all() and len(np.unique(wanted)) > wanted.size / 2
        np.testing.assert_allclose(actual, wanted, rtol=1e-3, atol=1e-5 * abs(wanted).max())


@pytest.fixture(scope="module")
def on_cpu(tmp_path_factory):
    return compute(tmp_path_factory.mktemp("cpu"), NETWORK, [IMAGE], "--backends", "cpu")[0]


@pytest.mark.parametrize(
    ("store", "executor"), [("store.db", "sequential"), ("store.json", "parallel")]
)
def test_everything_is_measured_and_planned(tmp_path, on_cpu, store, executor):
    arguments = ("--executor", executor, "--trace", "trace.json")
    outputs, result = compute(tmp_path, NETWORK, [IMAGE], *arguments, store=store)
    assert_close(outputs, on_cpu)
    assert float(re.search(r"differ by (\S+)", result.stdout)[1]) < 1e-4
    assert "warning" not in result.stderr
    table = rows(result)
    assert table["cpu"][:3] == (14, 0, 0)
    assert table["opencl"][:3] == (0, 14, 3)

    assert (tmp_path / store).read_bytes().startswith(b"SQLite") == (store == "store.db")
    entries = dump(tmp_path / store)
    assert all(entry["total_ns"] > 0 for entry in entries)
    measured = {(entry["backend"], entry.get("op") or entry["to"]) for entry in entries}
    transfers = {("cpu", "opencl"), ("opencl", "cpu")}
    assert measured == transfers | {(backend, op) for backend in ("cpu", "opencl") for op in OPS}

    arguments = ("--host", "cpu", "--executor", executor, "--format", "json")
    plan = json.loads(run("exectime", "plan", store, "model.onnx", *arguments, cwd=tmp_path).stdout)
    assert {node["basis"] for node in plan["nodes"] if node["op"] in OPS} == {"measured"}
    assert plan["makespan_ns"] / 1e6 == pytest.approx(table["plan"][3], abs=0.001)

    trace = (tmp_path / "trace.json").read_text()
    json.loads(trace)
    assert '"MaxPool"' in trace and '"max_pool"' in trace


@pytest.mark.parametrize("executor", ["sequential", "parallel"])
def test_a_plan_that_must_mix_backends(tmp_path, on_cpu, executor):
    opencl_ops = {"Conv", "Add", "AveragePool", "Flatten", "Softmax"}
    mark = {"0": [[1, UNSUPPORTED_IN_ONERT]]}
    marks = {
        "cpu": dict.fromkeys(opencl_ops, mark),
        "opencl": dict.fromkeys(OPS - opencl_ops, mark),
    }
    (tmp_path / "marks.json").write_text(json.dumps(marks))
    run("exectime", "import", "store.json", "marks.json", cwd=tmp_path)
    outputs, result = compute(tmp_path, NETWORK, [IMAGE], "--executor", executor)
    assert {name: row[:3] for name, row in rows(result).items()} == {"plan": (7, 7, 11)}
    assert_close(outputs, on_cpu)


def test_backends_agree_on_squeezenet(tmp_path):
    run(sys.executable, SOURCE / "tools/make_squeezenet.py", tmp_path / "made.onnx", "--size", 48)
    model = onnx.load(tmp_path / "made.onnx")
    onnx.checker.check_model(model, full_check=True)
    assert sum(np.prod(weight.dims) for weight in model.graph.initializer) == 1_235_496
    cpu, opencl = (
        compute(tmp_path / backend, model, [random(1, 3, 48, 48)], "--backends", backend)[0]
        for backend in ("cpu", "opencl")
    )
    assert_close(opencl, cpu)


def test_only_profiled_runs_reach_the_store(tmp_path):
    def counts():
        execute(tmp_path, NETWORK, "--backends", "cpu", "--runs", 7)
        return Counter(entry["count"] for entry in dump(tmp_path / "store.json"))

    assert counts() == {3 + 7: 14}  # the profiling mode's runs, and then the plan's
    assert counts() == {3 + 7 + 7: 14}


def test_the_cost_of_sampling(tmp_path):
    result = execute(tmp_path, NETWORK, "--backends", "cpu", "--runs", 3, "--sample-every", 10)
    timed_runs = 1 + 3  # the warm-up, and one in each cycle
    assert re.search(rf"observed 1 in 10: .* \({timed_runs * 14} samples\)", result.stdout)


def test_every_way_to_store_weights(tmp_path, on_cpu):
    def outputs_of(model):
        outputs, result = compute(tmp_path, model, [IMAGE], "--backends", "cpu")
        return outputs, "random" in result.stderr

    typed = branching_network()
    for weight in typed.graph.initializer[:-1]:
        weight.float_data[:] = np.frombuffer(weight.raw_data, np.float32)
        weight.ClearField("raw_data")
    external = branching_network()
    onnx.save(
        external,
        str(tmp_path / "x.onnx"),
        save_as_external_data=True,
        location="weights.bin",
        size_threshold=64,
    )
    for model in (typed, external):
        outputs, said_random = outputs_of(model)
        assert_close(outputs, on_cpu)
        assert not said_random

    (tmp_path / "weights.bin").unlink()
    (first, said_random), (second, _) = outputs_of(external), outputs_of(external)
    assert said_random
    assert_close(first, second)
    assert not np.allclose(first[1], on_cpu[1])


def test_a_gzipped_model(tmp_path):
    (tmp_path / "model.gz").write_bytes(gzip.compress(NETWORK.SerializeToString()))
    result = run("exectime-run", "model.gz", "--store", "s.db", "--backends", "cpu", cwd=tmp_path)
    assert rows(result)["cpu"][:3] == (14, 0, 0)
