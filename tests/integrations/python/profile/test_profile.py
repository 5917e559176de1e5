"""`exectime profile`, and the same from Python, in real ONNX Runtime."""

import contextlib
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import exectime
import networks
import pytest
from networks import node, numpy, onnx, onnxruntime, tensor
from programs import SOURCE, dump, run

DIMS = ["--dim", "batch=2", "--dim", "side=32"]


@pytest.fixture
def store(tmp_path):
    return tmp_path / "m.db"


@pytest.fixture
def convnet(tmp_path):
    return networks.convnet(tmp_path / "convnet.onnx")


def profile(model, dims=None, **options):
    return exectime.onnxruntime.profile(exectime.Store(), model, dims, runs=3, threads=1, **options)


@pytest.mark.parametrize("external", [False, True])
def test_profile_and_predict_a_model_as_it_was_exported(store, tmp_path, external):
    model = networks.convnet(
        tmp_path / "net.onnx", save_as_external_data=external, size_threshold=0
    )
    printed = run(
        "exectime",
        "profile",
        store,
        model,
        *DIMS,
        "--threads",
        1,
        "--runs",
        5,
        "--setting",
        "power=low",
    )
    assert all(line.startswith("exectime profile: ") for line in printed.stderr.splitlines())
    assert "warning" not in printed.stderr.replace("warning: the runs waited for a core", "")
    assert "net batch=2 side=32" in printed.stdout and "body" in printed.stdout

    [workload] = dump(store, "--by", "workload")
    assert (workload["workload"], workload["runs"]) == ("net batch=2 side=32", 5)
    layers = dump(store, "--by", "layer")
    assert {row["layer"] for row in layers} <= {n.name for n in onnx.load(model).graph.node}
    assert {row["layer"] for row in layers if "Conv" in row["op"]} == {
        "/stem/conv/Conv",
        "/body/conv/Conv",
    }
    assert {row["count"] for row in layers} == {5}
    settings = f"[onnxruntime={onnxruntime.__version__}, power=low, threads=1]"
    assert {row["device"] for row in layers} == {f"{exectime.Backend().device} {settings}"}
    shapes = " ".join(row["shape"] for row in dump(store))
    assert "float[32,40]" in shapes and "strides=2,2" in shapes

    def predict(*dims):
        return json.loads(
            run("exectime", "predict", store, model, *dims, "--format", "json").stdout
        )

    same = predict(*DIMS)
    assert same["measured_ns"] == same["ops_ns"] > 0
    assert predict("--dim", "batch=16", "--dim", "side=64")["ns"] > same["ns"]


def test_plan_fuses_a_model_with_fixed_shapes_as_its_profile_did(store, tmp_path):
    nodes = [node("Gemm", ["x", "w"], ["a"]), node("Relu", ["a"], ["y"])]
    inputs, outputs = [tensor("x", [2, 8])], [tensor("y", [2, 8])]
    model = networks.save(tmp_path / "m.onnx", nodes, inputs, outputs, [networks.weight("w", 8, 8)])
    onnx.shape_inference.infer_shapes_path(model)
    exectime.onnxruntime.profile(store, model, runs=1)
    planned = json.loads(run("exectime", "plan", store, model, "--format", "json").stdout)
    assert [(n["op"], n["basis"]) for n in planned["nodes"]] == [("FusedGemm", "measured")]


def test_given_inputs_settle_the_dimensions(store, tmp_path):
    model = networks.encoder(tmp_path / "encoder.onnx")
    numpy.savez(tmp_path / "in.npz", input_ids=numpy.ones((3, 7), "int64"))
    run(
        "exectime",
        "profile",
        store,
        model,
        "--inputs",
        tmp_path / "in.npz",
        "--runs",
        1,
        "--workload",
        "mine",
    )
    assert any("int64[3,7]" in row["shape"] for row in dump(store, "--op", "Gather"))
    assert [row["workload"] for row in dump(store, "--by", "workload")] == ["mine"]


def unknown_op(folder):
    nodes = [node("Unheard", ["x"], ["y"])]
    return [networks.save(folder / "m.onnx", nodes, [tensor("x", [1])], [tensor("y", [1])])]


def not_a_model(folder):
    (folder / "m.onnx").write_text("version https://git-lfs.github.com/spec/v1\n")
    return [folder / "m.onnx"]


def lost_weights(folder):
    model = networks.convnet(folder / "m.onnx", save_as_external_data=True, location="lost.data")
    (folder / "lost.data").unlink()
    return [model, *DIMS]


def bad_indices(folder):
    numpy.savez(folder / "in.npz", input_ids=numpy.full((1, 2), 999))
    return [networks.encoder(folder / "m.onnx"), "--inputs", folder / "in.npz"]


def with_options(*options):
    return lambda folder: [networks.convnet(folder / "m.onnx"), *options]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (unknown_op, "Unheard"),
        (not_a_model, "cannot read it as an ONNX model"),
        (lost_weights, "lost.data"),
        (bad_indices, "idx=999"),
        (with_options("--dim", "batch=1"), "add --dim side=N"),
        (with_options(*DIMS, "--provider", "tpu"), "CPUExecutionProvider"),
        (with_options(*DIMS, "--inputs", __file__), "numpy.savez"),
        (with_options(*DIMS, "--runtime", "litert"), "does not take this kind of file"),
        (with_options(*DIMS, "--option", "optimize=no"), "takes graph_optimization_level"),
        (with_options(*DIMS, "--option", "graph_optimization_level=most"), "disable_all"),
        (with_options(*DIMS, "--setting", "graph_optimization_level=basic"), "only a label"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_store(store, tmp_path, arguments, cause):
    with exectime.Store(store) as earlier:
        earlier.add("cpu", exectime.Op("Conv"), 1)
    before = store.read_bytes()
    (tmp_path / "tmp").mkdir()
    result = run(
        "exectime",
        "profile",
        store,
        *arguments(tmp_path),
        status=2,
        env={"TMPDIR": str(tmp_path / "tmp")},
    )
    [line] = [line for line in result.stderr.splitlines() if "Warming" not in line]
    assert cause in line
    assert store.read_bytes() == before
    assert not list((tmp_path / "tmp").glob("exectime*"))


def test_a_missing_extra_or_python_is_one_line(store, convnet, tmp_path):
    bare = tmp_path / "python"
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -S "$@"\n')
    bare.chmod(0o755)
    for python, cause in (
        (bare, "pip install onnxruntime onnx, which exectime[onnxruntime]"),
        (tmp_path / "no", "needs a Python"),
    ):
        result = run(
            "exectime",
            "profile",
            store,
            convnet,
            *DIMS,
            status=2,
            env={"EXECTIME_PYTHON": str(python)},
        )
        [line] = result.stderr.splitlines()
        assert cause in line
    assert not store.exists()


@pytest.mark.parametrize("past, ops", [(0, {"If", "Tanh"}), (5, {"If", "Concat", "MatMul"})])
def test_a_merged_decoder_takes_the_branch_for_its_cache(tmp_path, past, ops):
    model = networks.merged_decoder(tmp_path / "m.onnx")
    dims = {"length": 1, "past_length": past}
    measured = profile(model, dims)
    assert {row["op"] for row in measured.entries()} == ops
    nodes = exectime.predict(measured, exectime.onnxruntime.read_graph(model, dims)).nodes
    assert {(n["op"], n["basis"]) for n in nodes} == {(op, "measured") for op in ops - {"If"}}


def test_a_string_op_has_one_size_with_and_without_its_model(tmp_path):
    nodes = [node("Concat", ["x", "x"], ["y"], axis=0)]
    text = onnx.TensorProto.STRING
    model = networks.save(
        tmp_path / "m.onnx", nodes, [tensor("x", [3], text)], [tensor("y", [6], text)]
    )
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "p")
    session = onnxruntime.InferenceSession(model, options)
    session.run(None, {"x": ["a", "b", "c"]})
    alone = exectime.Store()
    trace = session.end_profiling()
    alone.import_files(trace)
    [predicted] = exectime.predict(alone, exectime.Graph.read_profile(trace)).nodes
    assert (predicted["op"], predicted["basis"]) == ("Concat", "measured")
    assert alone.entries()[0]["size"] == profile(model).entries()[0]["size"]


@pytest.mark.parametrize("from_bytes", [False, True])
def test_a_session_profiles_its_real_traffic(tmp_path, from_bytes):
    model = networks.encoder(tmp_path / "encoder.onnx")
    plain = onnxruntime.InferenceSession(model.read_bytes() if from_bytes else model)
    feeds = [{"input_ids": numpy.full((1, 3 + i % 2), i)} for i in range(40)]
    store = exectime.Store()
    with (
        exectime.onnxruntime.Session(plain, store, "live", profiled_runs=10) as session,
        ThreadPoolExecutor(1) as pool,
    ):
        assert session.get_inputs()[0].name == "input_ids"
        answers = list(pool.map(lambda feed: session.run(None, feed), feeds))
    for feed, answer in zip(feeds, answers, strict=True):
        assert numpy.array_equal(answer, session.run(None, feed))
    # Two runs are warm-up.
    assert [(row["workload"], row["runs"]) for row in store.workloads()] == [("live", 38)]
    assert 30 < sum(row["count"] for row in store.entries(op="MatMul")) <= 40
    options = plain.get_session_options()
    assert not options.enable_profiling and not options.optimized_model_filepath


@pytest.mark.parametrize(
    ("good", "runs", "warning"),
    [(0, [], "nothing is stored"), (1, [1], None), (2, [1], None)],
)
def test_a_session_with_few_good_requests_keeps_what_it_can(tmp_path, good, runs, warning):
    plain = onnxruntime.InferenceSession(networks.encoder(tmp_path / "encoder.onnx"))
    store = exectime.Store()
    with (
        pytest.warns(match=warning) if warning else contextlib.nullcontext(),
        exectime.onnxruntime.Session(plain, store) as session,
    ):
        for _ in range(5):
            with pytest.raises(Exception, match="rank"):
                session.run(None, {"input_ids": numpy.zeros(3, "int64")})
        for _ in range(good):
            session.run(None, {"input_ids": numpy.zeros((1, 3), "int64")})
    assert [row["runs"] for row in store.workloads()] == runs
    assert bool(store.entries(op="MatMul")) == bool(good)


def test_a_path_stands_for_its_store(store, tmp_path):
    model = networks.encoder(tmp_path / "encoder.onnx")
    exectime.onnxruntime.profile(store, model, {"batch": 1, "length": 3}, runs=1, workload="a")
    with exectime.onnxruntime.Session(onnxruntime.InferenceSession(model), store, "b") as session:
        for _ in range(2):
            session.run(None, {"input_ids": numpy.zeros((1, 3), "int64")})
    assert [row["workload"] for row in exectime.Store(store).workloads()] == ["a", "b"]


def test_the_demo_finds_dimensions_that_run(tmp_path):
    nodes = [node("Add", ["x", "positions"], ["y"])]
    model = networks.save(
        tmp_path / "m.onnx",
        nodes,
        [tensor("x", [None, "length", "width"])],
        [tensor("y", None)],
        [networks.weight("positions", 384, 5)],
    )
    chosen = run(sys.executable, SOURCE / "tools/choose_dims.py", model, "width=5").stdout.split()
    assert sorted(chosen) == ["--dim=length=384", "--dim=width=5", "--dim=x:0=1"]


@pytest.mark.parametrize("page", ["python.md", "onnx.md"])
def test_the_examples_of_the_manual_run(tmp_path, page):
    pytest.importorskip("pandas")
    networks.encoder(tmp_path / "model.onnx")
    blocks = re.findall(r"^```python\n(.*?)^```", (SOURCE / "docs" / page).read_text(), re.M | re.S)
    strict = ["-W", "error", "-W", "ignore:the runs waited for a core"]
    run(sys.executable, *strict, "-c", "\n".join(blocks), cwd=tmp_path)
    assert dump(tmp_path / "m.db", "--by", "layer")
