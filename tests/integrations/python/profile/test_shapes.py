"""Finding a model's shapes without running it."""

import gzip
import json
import sys

import exectime
import networks
import pytest
from networks import constant, node, onnx, tensor
from programs import BUILD, run

from exectime.onnxruntime import read_graph  # isort: skip


@pytest.fixture
def store(tmp_path):
    with exectime.Store(tmp_path / "s.db") as made:
        made.add("cpu", exectime.Op("MatMul", 100), 1000)
    return tmp_path / "s.db"


def results(graph):
    return {n.op.label: n.unshaped or n.op.outputs[0].dims for n in graph.nodes()}


@pytest.mark.parametrize("provider", ["cpu", None])
def test_computed_pads(tmp_path, provider):
    nodes = [
        node("Reshape", ["pairs", "square"], ["rows"]),
        node("Transpose", ["rows"], ["columns"]),
        node("Reshape", ["columns", "flat"], ["pads"]),
        node("Pad", ["x", "pads"], ["t"], "pad"),
        node("ReduceSum", ["t"], ["y"], "sum", keepdims=0),
    ]
    weights = [constant("pairs", [0, 0, 2, 2]), constant("square", [2, 2]), constant("flat", [-1])]
    model = networks.save(
        tmp_path / "m.onnx", nodes, [tensor("x", [1, 8])], [tensor("y", [])], weights
    )
    assert (
        results(read_graph(model, provider=provider)).items() >= {"pad": (1, 12), "sum": ()}.items()
    )


def test_a_long_chain_of_computed_shapes(tmp_path):
    nodes = []
    for i in range(40):
        nodes += [node("Shape", [f"x{i}"], [f"s{i}"]), node("Neg", [f"s{i}"], [f"n{i}"])]
        nodes += [node("Abs", [f"n{i}"], [f"a{i}"]), node("ConstantOfShape", [f"a{i}"], [f"z{i}"])]
        nodes += [node("Concat", [f"z{i}", "x0"], [f"x{i + 1}"], f"grow{i}", axis=0)]
    model = networks.save(tmp_path / "m.onnx", nodes, [tensor("x0", ["n"])], [tensor("x40", None)])
    assert results(read_graph(model, {"n": 2}))["grow39"] == (82,)


def test_a_shape_that_depends_on_data_names_its_tensor(store, tmp_path):
    model = networks.selector(tmp_path / "m.onnx")
    expected = {
        "compare": (9,),
        "invert": (9,),
        "find": "places",
        "count": "places",
        "fill": "places",
    }
    assert results(read_graph(model, {"n": 9})) == expected
    result = run("exectime", "predict", store, model, "--dim", "n=9", "--format", "json", status=1)
    assert '"places"' in result.stderr
    assert json.loads(result.stdout)["ns"] > 0


def test_shapes_declared_for_another_size_do_not_count(tmp_path):
    model = onnx.load(networks.encoder(tmp_path / "m.onnx"))
    model.graph.value_info.append(tensor("embedded", [1, 8, 64]))
    onnx.save(model, tmp_path / "m.onnx")
    found = results(read_graph(tmp_path / "m.onnx", {"batch": 2, "length": 5}, provider=None))
    assert found["/layer/Softmax"] == (2, 5, 4, 8)


def test_a_models_own_nodes_need_no_weights(tmp_path):
    model = networks.convnet(tmp_path / "m.onnx", save_as_external_data=True, location="lost")
    (tmp_path / "lost").unlink()
    assert results(read_graph(model, {"batch": 2, "side": 8}, None))["/head/Gemm"] == (2, 40)


def test_a_gzipped_model_and_one_too_large_for_one_file(tmp_path, monkeypatch):
    model, dims = networks.convnet(tmp_path / "m.onnx"), {"batch": 2, "side": 8}
    expected = results(read_graph(model, dims))
    model.write_bytes(gzip.compress(model.read_bytes()))
    monkeypatch.setattr(exectime.runtimes.onnxruntime.runtime, "MAX_INLINE_ELEMENTS", 0)
    assert results(read_graph(model, dims)) == expected


def test_plan_reads_a_model_as_it_was_exported(store, tmp_path):
    model = networks.encoder(tmp_path / "m.onnx")
    asked = run("exectime", "plan", store, model, status=2).stderr
    assert asked.strip().endswith("add --dim batch=N --dim length=N")
    advice = asked.partition("add ")[2].replace("=N", "=3").split()
    # Status 1 is for the ops that the store does not know.
    planned = json.loads(
        run("exectime", "plan", store, model, *advice, "--format", "json", status=1).stdout
    )
    assert [n["name"] for n in planned["nodes"]] == [n.name for n in onnx.load(model).graph.node]


def test_a_model_with_shapes_needs_no_python(store, tmp_path):
    nodes = [node("MatMul", ["x", "x"], ["y"])]
    model = networks.save(
        tmp_path / "m.onnx", nodes, [tensor("x", ["n", "n"])], [tensor("y", ["n", "n"])]
    )
    no_python = {"EXECTIME_PYTHON": str(tmp_path / "absent")}
    assert (
        "MatMul" in run("exectime", "predict", store, model, "--dim", "n=4", env=no_python).stdout
    )
    shapeless = networks.selector(tmp_path / "s.onnx")
    result = run("exectime", "predict", store, shapeless, "--dim", "n=4", env=no_python, status=2)
    assert "needs a Python" in result.stderr


def test_a_float16_model_keeps_its_names_through_the_casts(tmp_path):
    half = onnx.TensorProto.FLOAT16
    filters = onnx.numpy_helper.from_array(networks.numpy.ones((16, 16, 3, 3), "float16"), "w")
    nodes = [node("Conv", ["x", "w"], ["a"], "conv"), node("Sin", ["a"], ["y"], "sin")]
    inputs, outputs = [tensor("x", [1, 16, 8, 8], half)], [tensor("y", None, half)]
    graph = read_graph(networks.save(tmp_path / "m.onnx", nodes, inputs, outputs, [filters]))
    assert {n.op.label for n in graph.nodes()} == {"conv", "sin"}


def test_a_size_that_the_model_cannot_take_names_the_node(store, tmp_path):
    nodes = [node("Add", ["x", "positions"], ["y"], "add")]
    weights = [networks.weight("positions", 8)]
    model = networks.save(
        tmp_path / "m.onnx", nodes, [tensor("x", ["n"])], [tensor("y", None)], weights
    )
    [line] = run("exectime", "predict", store, model, "--dim=n=9", status=2).stderr.splitlines()
    assert line.count("m.onnx") == 1 and "at this size" in line and "(add)" in line


def test_a_model_on_standard_input_needs_its_shapes(store, tmp_path):
    def plan(result_dims, status):
        nodes = [node("Relu", ["x"], ["y"], "relu")]
        networks.save(tmp_path / "m.onnx", nodes, [tensor("x", [4])], [tensor("y", result_dims)])
        with (tmp_path / "m.onnx").open("rb") as file:
            return run("exectime", "plan", store, "-", "--guess", stdin=file, status=status)

    assert "relu" in plan([4], 0).stdout
    assert "needs the model as a file" in plan(None, 2).stderr


def test_predict_uses_what_it_saw_at_a_profiled_size_and_fails_at_another(tmp_path):
    nodes = [node("NonZero", ["x"], ["a"], "find"), node("Cast", ["a"], ["v0"], "cast", to=1)]
    nodes += [node("Sin", [f"v{i}"], [f"v{i + 1}"], f"sin{i}") for i in range(20)]
    model = networks.save(
        tmp_path / "m.onnx", nodes, [tensor("x", ["n", 256])], [tensor("v20", [2, None])]
    )
    store = tmp_path / "m.db"
    exectime.onnxruntime.profile(store, model, {"n": 64}, runs=3, threads=1, workload="mine")
    seen = json.loads(
        run("exectime", "predict", store, model, "--dim=n=64", "--format=json").stdout
    )
    assert (seen["unshaped_nodes"], seen["measured_ns"]) == (0, seen["ops_ns"])
    assert "leaves out" in run("exectime", "predict", store, model, "--dim=n=9", status=1).stderr


PEAK_KB = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def test_a_long_causal_mask_is_never_built(tmp_path):
    nodes = [
        node("Shape", ["x"], ["length"], end=1),
        node("Concat", ["length", "length"], ["square"], axis=0),
        node("ConstantOfShape", ["square"], ["zeros"]),
        node("Trilu", ["zeros"], ["mask"]),
        node("MatMul", ["mask", "x"], ["y"]),
    ]
    model = networks.save(tmp_path / "m.onnx", nodes, [tensor("x", ["n", 4])], [tensor("y", None)])
    exectime.onnxruntime.profile(tmp_path / "m.db", model, {"n": 16}, runs=1, threads=1)
    predict = [BUILD / "tools/exectime", "predict", tmp_path / "m.db", model, "--dim=n=12000"]
    assert int(run(sys.executable, "-c", PEAK_KB, *predict).stdout) < 400_000


def test_plan_on_one_backend_agrees_with_predict_and_both_take_a_piped_store(tmp_path):
    model, store = networks.encoder(tmp_path / "m.onnx"), tmp_path / "m.json"
    exectime.onnxruntime.profile(store, model, {"batch": 2, "length": 16}, runs=8, threads=1)
    asked = ["-", model, "--dim=batch=4", "--dim=length=40", "--format=json"]
    planned, predicted = (
        json.loads(run("exectime", command, *asked, input=store.read_text()).stdout)
        for command in ("plan", "predict")
    )
    assert planned["makespan_ns"] == pytest.approx(predicted["ns"], rel=0.01)
