"""exectime plan, and the example of the planning API."""

import json

import pytest
from onnx import TensorProto, helper
from programs import BUILD, run, shared_data

COSTS = {
    "cpu": {"A": {"0": [[800, 100]]}, "B": {"0": [[800, 10]]}, "gpu": {"0": [[800, 5]]}},
    "gpu": {"A": {"0": [[400, 20]]}, "B": {"0": [[800, 2147483647]]}},
}


@pytest.fixture
def plan(tmp_path):
    """Plans nodes (op, input, output) whose tensors have 400 bytes."""

    def tensor(name, shape=(100,)):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    def call(nodes, *arguments, costs=COSTS, status=0, shape=(100,)):
        graph = helper.make_graph(
            [helper.make_node(op, [read], [write], f"to_{write}") for op, read, write in nodes],
            "graph",
            [tensor("x")],
            [tensor(nodes[-1][2])],
            value_info=[tensor(write, shape) for _, _, write in nodes[:-1]],
        )
        store, model = tmp_path / "costs.json", tmp_path / "model.onnx"
        model.write_bytes(helper.make_model(graph).SerializeToString())
        store.write_text(json.dumps(costs))
        return run("exectime", "plan", store, model, *arguments, status=status)

    return call


CHAIN = [("A", "x", "y"), ("B", "y", "z")]


def pick(items, *fields):
    return [tuple(item[field] for field in fields) for item in items]


def test_json_has_nodes_transfers_and_shares(plan):
    result = json.loads(plan(CHAIN, "--host", "cpu", "--format", "json").stdout)
    assert result["makespan_ns"] == 45100
    assert pick(result["nodes"], "name", "op", "backend", "start_ns", "end_ns", "basis") == [
        ("to_y", "A", "gpu", 5000, 25000, "single"),
        ("to_z", "B", "cpu", 35100, 45100, "measured"),
    ]
    assert pick(result["nodes"], "low_ns", "high_ns")[1] == (10000, 10000)
    assert pick(result["transfers"], "tensor", "from", "to", "size", "default") == [
        ("x", "cpu", "gpu", 800, False),
        ("y", "gpu", "cpu", 800, True),
    ]
    assert pick([result], "measured_ns", "estimated_ns", "default_ns") == [(15000, 20000, 10100)]
    assert pick(result["alone"], "backend", "makespan_ns") == [("cpu", 110000), ("gpu", None)]


def test_the_table_compares_and_flags(plan):
    text = " ".join(plan(CHAIN, "--host", "cpu").stdout.split())
    assert "10.1 µs default gpu → cpu move 400 B y" in text
    assert "(sequential) 45.1 µs cpu alone 110 µs gpu alone - an op is unsupported" in text
    assert "33.3% (15.0 µs) is measured and 44.3% (20.0 µs) is estimated" in text
    assert "1 unmeasured transfer, at the default of 10.0 µs" in text


@pytest.fixture
def plan_weighted(tmp_path):
    """Plans three products of `rows` rows, with weights of 1,024 bytes. The first two share one."""
    costs = {"cpu": {"MatMul": {"0": [[1152, 100]]}}, "gpu": {"MatMul": {"0": [[1152, 10]]}}}

    def call(*arguments, rows=1, status=0):
        a, b, c, d = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, [rows, 16]) for name in "abcd"
        )
        graph = helper.make_graph(
            [helper.make_node("MatMul", [x, w], [y]) for x, w, y in ("avb", "bvc", "cwd")],
            "graph",
            [a],
            [d],
            [helper.make_tensor(name, TensorProto.FLOAT, [16, 16], [0] * 256) for name in "vw"],
            value_info=[b, c],
        )
        store, model = tmp_path / "costs.json", tmp_path / "model.onnx"
        model.write_bytes(helper.make_model(graph).SerializeToString())
        store.write_text(json.dumps(costs))
        return run("exectime", "plan", store, model, *arguments, status=status)

    return call


@pytest.mark.parametrize(
    ("amount", "capacity"), [("2047", 2047), ("1KiB", 1024), ("1.5k", 1536), ("2 kB", 2000)]
)
def test_a_capacity_is_kept_and_shown(plan_weighted, amount, capacity):
    result = json.loads(plan_weighted("--capacity", f"gpu={amount}", "--format", "json").stdout)
    assert pick(result["nodes"], "backend") == [("gpu",), ("gpu",), ("cpu",)]
    assert pick(result["memory"], "backend", "used_bytes", "capacity_bytes") == [
        ("cpu", 1024, None),
        ("gpu", 1024, capacity),
    ]
    assert pick(result["alone"], "makespan_ns") == [(300000,), (None,)]


def test_the_table_shows_the_room(plan_weighted):
    text = " ".join(plan_weighted("--capacity", "gpu=1536").stdout.split())
    assert "gpu alone - the model does not fit there" in text
    assert "cpu 1.00 KiB - gpu 1.00 KiB 1.50 KiB" in text


@pytest.mark.parametrize(
    ("capacity", "message"),
    [
        ("gpu=2000", "needs at least 2048 bytes"),
        ("gpu", "not BACKEND=BYTES"),
        ("gpu=-1", "not an amount of memory"),
        ("gpu=1Kx", "not an amount of memory"),
        ("gpu=99999999T", "too much"),
        ("npu=1", "npu is not one of the plan's backends"),
    ],
)
def test_a_capacity_that_cannot_be_kept_is_refused(plan_weighted, capacity, message):
    assert message in plan_weighted("--backends", "gpu", "--capacity", capacity, status=2).stderr


def test_dimensions_are_set(plan_weighted):
    assert "--dim" in plan_weighted(rows="batch", status=2).stderr
    result = plan_weighted("--dim", "batch=1", "--format", "json", rows="batch")
    assert pick(json.loads(result.stdout)["nodes"], "basis") == [("measured",)] * 3


def test_a_setting_chooses_the_device(plan_weighted, tmp_path):
    plan_weighted()
    store, model = tmp_path / "both.db", tmp_path / "model.onnx"
    for threads in (1, 2):
        costs = tmp_path / f"{threads}.json"
        costs.write_text(json.dumps({"cpu": {"MatMul": {"0": [[1152, 100 // threads]]}}}))
        run("exectime", "import", store, costs, "--setting", f"threads={threads}")
    assert "threads=2" in run("exectime", "plan", store, model, status=2).stderr
    result = run("exectime", "plan", store, model, "--setting", "threads=2", "--format", "json")
    assert json.loads(result.stdout)["makespan_ns"] == 150000


def test_an_unknown_op_is_guessed_only_when_asked(plan):
    result = json.loads(plan([("New", "x", "y")], "--guess", "--format", "json").stdout)
    assert pick(result["nodes"], "basis") == [("guessed",)]
    assert result["makespan_ns"] == result["estimated_ns"] > 0
    plan([("New", "x", "y")], status=1)


def test_unknown_ops_are_listed_and_are_a_finding(plan):
    nodes = [("New", "x", "w"), ("New", "w", "y"), ("B", "y", "z")]
    assert "New: 2 nodes" in plan(nodes, status=1).stdout
    result = json.loads(plan(nodes, "--format", "json", status=1).stdout)
    assert (result["makespan_ns"], result["unknown_ops"]) == (10000, 2)
    assert "B: 1 node" in plan(nodes, costs={}, status=1).stdout


def test_a_backend_that_is_not_stored_gets_a_warning(plan):
    name = "npu@Chip (rev 2, 8 cores)"
    assert f"stored for backend {name}\n" in plan(CHAIN, "--backends", f"{name},cpu").stderr


def test_profiling_goes_where_samples_are_missing(plan):
    costs = {**COSTS, "gpu": {"A": {"0": [[400, 9000]]}, "B": COSTS["gpu"]["B"]}}
    result = json.loads(plan(CHAIN, "--profiling", "--format", "json", costs=costs).stdout)
    assert pick(result["nodes"], "backend") == [("gpu",), ("cpu",)]
    assert (result["unmeasured_ops"], result["unmeasured_transfers"]) == (1, 1)


@pytest.mark.parametrize(
    ("nodes", "arguments", "message"),
    [
        ([("A", "z", "y"), ("B", "y", "z")], [], "cycle"),
        (CHAIN, ["--backends", "gpu"], "(to_z, op B): it is unsupported on gpu"),
        (CHAIN, ["--backends", "cpu,cpu"], "listed twice"),
        (CHAIN, ["--backends", "cpu,"], "--backends"),
        (CHAIN, ["--executor", "eager"], "parallel"),
    ],
)
def test_bad_input_is_refused(plan, nodes, arguments, message):
    result = plan(nodes, *arguments, status=2)
    assert message in result.stderr
    assert not result.stdout


def test_a_missing_shape_is_refused(plan):
    assert "shape" in plan(CHAIN, shape=None, status=2).stderr


@pytest.mark.parametrize(
    ("name", "parallel_us", "sequential_us"),
    [("heft", 73, 127), ("peft", 113, 205), ("greedy-trap", 10002, 10002)],
)
def test_known_graphs_get_their_best_plans(name, parallel_us, sequential_us):
    files = [shared_data(f"schedules/{name}.{kind}") for kind in ("json", "onnx")]
    for executor, best in (("parallel", parallel_us), ("sequential", sequential_us)):
        result = run("exectime", "plan", *files, "--executor", executor, "--format", "json")
        assert json.loads(result.stdout)["makespan_ns"] == best * 1000


def test_the_example_asks_and_plans():
    assert run(BUILD / "tests/scheduler/scheduler").stdout.splitlines() == [
        "Conv on cpu: 900000 ns, measured",
        "Conv of 8192 bytes on gpu: 100000 ns, measured",
        "Conv of 16384 bytes on gpu: 150000 ns, interpolated",
        "Conv of 32768 bytes on gpu: 250000 ns, extrapolated",
        "copy image to gpu",
        "run Conv on gpu",
        "copy features to cpu",
        "run Relu on cpu",
        "run Softmax on cpu",
        "expected: 185000 ns",
    ]
