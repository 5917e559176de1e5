"""`plan --format onnxruntime`, held against where ONNX Runtime's profile says that nodes ran.

The accelerator is the WebGPU plugin, on a real or a software GPU. Measured costs would put nothing
on a software one, so the tests make its costs up.
"""

import dataclasses
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from exectime import Store
from networks import convnet, node, numpy, onnx, save, tensor
from programs import run

read_graph = pytest.importorskip("exectime.onnxruntime").read_graph
CPU, GPU = "CPUExecutionProvider", "WebGpuExecutionProvider"
PLUGIN = os.environ.get("EXECTIME_WEBGPU_PLUGIN")
LAYER_BYTES = 64 * 64 * 4
needs_webgpu = pytest.mark.skipif(
    not PLUGIN, reason="EXECTIME_WEBGPU_PLUGIN names no folder with onnxruntime-ep-webgpu"
)


@pytest.fixture(autouse=True)
def with_webgpu(monkeypatch, tmp_path):
    if PLUGIN:
        monkeypatch.setenv("PYTHONPATH", f"{os.environ['PYTHONPATH']}:{PLUGIN}")
        monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    if "EXECTIME_WEBGPU_DRIVER" in os.environ:
        monkeypatch.setenv("VK_ICD_FILENAMES", os.environ["EXECTIME_WEBGPU_DRIVER"])


def chain(path, steps, kind="float32"):
    """Steps are pairs of an op and a name. A MatMul and an Add get weights of their own."""
    nodes, weights = [], []
    for n, (op, name) in enumerate(steps):
        dims = {"MatMul": (64, 64), "Add": (64,)}.get(op)
        if dims:
            values = numpy.random.default_rng(n).normal(0, 0.125, dims).astype(kind)
            weights.append(onnx.numpy_helper.from_array(values, f"w{n}"))
        nodes.append(node(op, [f"t{n}", *[f"w{n}"] * bool(dims)], [f"t{n + 1}"], name))
    element = onnx.helper.np_dtype_to_tensor_dtype(numpy.dtype(kind))
    ends = ([tensor(name, [4, 64], element)] for name in ("t0", f"t{len(steps)}"))
    return save(path, nodes, *ends, weights)


def store_for(model, dims=None, slow_on_gpu=(), accelerator=GPU):
    """Ops take 10 ms on the CPU, and on the GPU a tenth of that or ten times as long."""
    path = model.with_suffix(".db")
    with Store(path) as store:
        ops = [n.op for n in read_graph(model, dims, None).nodes()]
        basic = read_graph(model, dims, options={"graph_optimization_level": "basic"})
        for op in ops + [n.op for n in basic.nodes()]:
            op = dataclasses.replace(op, label="")
            store.add(CPU, op, 10**7)
            store.add(accelerator, op, 10**8 if op.name in slow_on_gpu else 10**6)
    return path


def plan(store, model, *flags):
    """The option, and the backend of each node that the JSON gives."""
    given = run("exectime", "plan", store, model, *flags, "--format", "onnxruntime")
    (option,) = given.stdout.splitlines()
    listed = json.loads(run("exectime", "plan", store, model, *flags, "--format", "json").stdout)
    return option, [(n["name"], n["backend"].partition("@")[0]) for n in listed["nodes"]]


def ran_on(model, option):
    """Each node with its provider, in a session that knows nothing of exectime."""
    script = Path(__file__).with_name("follow.py")
    result = subprocess.run(
        [sys.executable, script, model, option], capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


@needs_webgpu
def test_under_a_capacity_each_node_runs_where_it_was_planned(tmp_path):
    names = ["layer.1", "layer.10", "layer.100", "f(x, 1);=y", "f(x, 2);=y", "12", "layer.11", "1"]
    steps = [step for name in names for step in (("MatMul", name), ("Tanh", f"{name}/act"))]
    model = chain(tmp_path / "model.onnx", steps)
    store = store_for(model, slow_on_gpu=["Tanh"])
    option, planned = plan(store, model, "--capacity", f"{GPU}={3 * LAYER_BYTES}")
    assert [backend for _, backend in planned].count(GPU) == 3
    assert ran_on(model, option) == dict(planned)


@needs_webgpu
def test_fused_unnamed_and_refused_nodes(tmp_path):
    steps = [("MatMul", "dense"), ("Add", "bias"), ("Tanh", ""), ("Hardmax", "pick")]
    steps += [("MatMul", "out"), ("HardSwish", "swish"), ("Tanh", "a,b"), ("Relu", "a;b")]
    model = chain(tmp_path / "model.onnx", steps)
    store = store_for(model, slow_on_gpu=["Gemm", "Tanh"])
    option, planned = plan(store, model)
    ran = ran_on(model, option)
    assert planned[:4] == [("dense", CPU), (planned[1][0], GPU), ("pick", CPU), ("out", GPU)]
    assert ran["dense/MatMulAddFusion"] == ran["pick"] == CPU
    assert ran["out"] == next(ran[name] for name in ran if name.startswith("Tanh_")) == GPU
    assert ran["a,b"] == ran["a;b"] == planned[-1][1] == planned[-2][1]
    assert "have no name to place them by" in run("exectime", "plan", store, model).stderr


@needs_webgpu
def test_convolutions_change_their_layout_on_the_gpu_and_stay_there(tmp_path):
    model = convnet(tmp_path / "model.onnx")
    dims = ["--dim", "batch=1", "--dim", "side=16"]
    store = store_for(model, {"batch": 1, "side": 16})
    option, planned = plan(store, model, *dims, "--capacity", f"{GPU}=16KiB")
    assert [name for name, backend in planned if backend == CPU] == ["/body/conv/Conv"]
    on_cpu = [name for name, provider in ran_on(model, option).items() if provider == CPU]
    assert [name for name in on_cpu if not name.startswith("Reorder")] in (
        ["c2_nchwc"],
        ["/body/conv/Conv"],
    )


@needs_webgpu
def test_profile_plan_and_compare_from_end_to_end(tmp_path):
    model = chain(tmp_path / "model.onnx", [("MatMul", f"layer.{n}") for n in range(12)])
    store, quick = tmp_path / "measured.db", ["--threads", 1, "--runs", 5]
    for provider in ("cpu", "webgpu"):
        run("exectime", "profile", store, model, "--provider", provider, *quick)
    ask = ["exectime", "plan", store, model, "--capacity", f"{GPU}=0", "--format", "onnxruntime"]
    option = run(*ask).stdout.strip()
    # However long it is, the option is a setting that a store takes.
    padded = option.replace(")", "".join(f",unused{n}" for n in range(300)) + ")", 1)
    run("exectime", "profile", store, model, "--provider", "webgpu", "--option", padded, *quick)
    assert run(*ask).stdout.strip() == option
    flags = ["--provider", "webgpu", "--threads", 1, "--seconds", 1, "--format", "json"]
    own, ours = json.loads(run("exectime", "compare", model, "--option", padded, *flags).stdout)[
        "variants"
    ]
    assert own["verdict"] == "baseline"
    assert ours["median_ns"] > 0
    assert ours["output_db"] is None or ours["output_db"] > 80


def test_a_provider_that_is_not_installed_is_planned_for_unchecked(tmp_path):
    model = chain(tmp_path / "model.onnx", [("MatMul", "near"), ("Tanh", "far")], "float16")
    store = store_for(model, slow_on_gpu=["Tanh"], accelerator="QNNExecutionProvider")
    room = ["--capacity", f"QNNExecutionProvider={LAYER_BYTES // 2}"]
    given = run("exectime", "plan", store, model, *room, "--format", "onnxruntime")
    assert given.stdout == "session.name_based_layer_assignment=cpu(far)\n"
    assert "not checked against a session" in given.stderr


@needs_webgpu
def test_the_nodes_of_a_branch_go_with_it(tmp_path):
    def branch(name):
        steps = [node("Tanh", ["x"], [f"{name}.y"], f"{name}/Tanh")]
        return onnx.helper.make_graph(steps, name, [], [tensor(f"{name}.y", [4, 64])])

    nodes = [
        node("ReduceSum", ["x"], ["sum"], "sum", keepdims=0),
        node("Cast", ["sum"], ["flag"], "flag", to=onnx.TensorProto.BOOL),
        node("If", ["flag"], ["z"], "pick", then_branch=branch("yes"), else_branch=branch("no")),
        node("Relu", ["z"], ["y"], "last"),
    ]
    model = save(tmp_path / "model.onnx", nodes, [tensor("x", [4, 64])], [tensor("y", [4, 64])])
    option, planned = plan(store_for(model, slow_on_gpu=["If"]), model)
    assert ran_on(model, option) == dict(planned) | {"yes/Tanh": CPU}
    assert (dict(planned)["pick"], dict(planned)["last"]) == (CPU, GPU)


def test_what_no_option_can_say_is_refused(tmp_path):
    model = chain(tmp_path / "model.onnx", [("MatMul", ""), ("MatMul", "")])
    store = store_for(model, accelerator="QNNExecutionProvider")
    ask = ["exectime", "plan", store, model, "--format", "onnxruntime"]
    said = run(*ask, "--capacity", f"QNNExecutionProvider={LAYER_BYTES}", status=2).stderr
    assert "2 of 2 nodes have no name" in said
    assert "one other provider" in run(*ask, "--backends", CPU, status=2).stderr
