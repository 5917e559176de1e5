"""exectime.onnxruntime.Session inside a server."""

import contextlib
import copy
import json
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import tracemalloc
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import chaos
import exectime
import pytest
from test_saving import saved_runs, wait_until

onnxruntime = pytest.importorskip("onnxruntime")
import numpy  # noqa: E402
import onnx  # noqa: E402
from exectime.onnxruntime import Session, origins, requests, traffic, twins, waits  # noqa: E402
from exectime.runs import RunTime  # noqa: E402
from exectime.runtimes.onnxruntime import outline, runtime  # noqa: E402
from onnx import helper, numpy_helper  # noqa: E402

WIDTH = 32
PRELUDE = """
import numpy, onnxruntime, time
early = onnxruntime.InferenceSession("model.onnx")
import exectime.onnxruntime
def serve(session):
    session = exectime.onnxruntime.Session(session, "m.db")
    for _ in range(20):
        session.run(None, {"x": numpy.ones((1, 32), "f")})
"""


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr(tempfile, "tempdir", None)


def write_model(*ops, path="model.onnx", **saving):
    """A product, and then these ops."""
    names = ["x", *(f"v{i}" for i in range(len(ops))), "y"]
    nodes = [helper.make_node("MatMul", ["x", "w"], names[1:2], "MatMul")]
    for i, op in enumerate(ops, 1):
        seed = {"seed": 1.0} if op.startswith("Random") else {}
        nodes.append(helper.make_node(op, [names[i]], [names[i + 1]], op, **seed))
    x, y = (helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, ["n", WIDTH]) for n in "xy")
    weights = [numpy_helper.from_array(numpy.eye(WIDTH, dtype="f"), "w")]
    graph = helper.make_graph(nodes, "g", [x], [y], weights)
    opsets = [helper.make_opsetid("", 17)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path, **saving)
    return path


def one_thread():
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return options


def load(model=None, options=None, **more):
    model = model or write_model("Tanh")
    return onnxruntime.InferenceSession(model, options or one_thread(), **more)


def serve(session, count=12, rows=1):
    feed = {"x": numpy.ones((rows, WIDTH), "f")}
    return [session.run(None, feed)[0][0, 0].item() for _ in range(count)]


def profile(plain, count=12):
    """The answers and the layers' counts. A warning fails the test."""
    store = exectime.Store()
    with warnings.catch_warnings(record=True) as warned, Session(plain, store) as session:
        warnings.simplefilter("always")
        answers = serve(session, count)
    assert not [str(each.message) for each in warned]
    assert [row["runs"] for row in store.workloads()] == [count - 2]
    return answers, layers(store)


def layers(store="m.db"):
    store = exectime.Store(store) if isinstance(store, str) else store
    return {row["layer"]: row["count"] for row in store.layers()} if store.workloads() else {}


def test_random_numbers_are_those_of_the_programs_own_session():
    model = write_model("RandomUniformLike")
    answers, counts = profile(load(model))
    assert answers == serve(load(model))
    assert counts["RandomUniformLike"] == 12


@pytest.mark.parametrize("is_file_there", [True, False])
def test_weights_from_the_options_reach_the_twin(is_file_there):
    model = write_model("Abs", save_as_external_data=True, location="w.bin")
    if not is_file_there:
        os.remove("w.bin")
    options = one_thread()
    weights = onnxruntime.OrtValue.ortvalue_from_numpy(numpy.ones((WIDTH, WIDTH), "f"))
    options.add_external_initializers(["w"], [weights])
    plain = load(model, options)
    assert profile(plain) == ([WIDTH] * 12, {"MatMul": 12, "Abs": 12})
    del weights
    with pytest.warns(UserWarning, match="only this session's latency.*freed"):
        Session(plain, exectime.Store())


@pytest.mark.parametrize("when", ["before", "after"])
def test_shared_weights_outlive_a_program_that_drops_them_with_its_session(when):
    write_model("Abs")
    text = f"""
import numpy, onnxruntime, sys, weakref
if {when == "before"}: import exectime.onnxruntime
options, array = onnxruntime.SessionOptions(), numpy.ones((32, 32), "f")
value, watched = onnxruntime.OrtValue.ortvalue_from_numpy(array), weakref.ref(array)
options.add_initializer("w", value)
plain = onnxruntime.InferenceSession("model.onnx", options)
import exectime.onnxruntime
session = exectime.onnxruntime.Session(plain, "m.db")
session.run(None, dict(x=numpy.ones((1, 32), "f")))
del options, array, value, plain
sys.exit(watched() is None)
"""
    subprocess.run([sys.executable, "-c", text], capture_output=True, check=True)
    assert layers() == {"MatMul": 1, "Abs": 1}


def test_an_adapter_lives_as_long_as_the_requests_that_name_it():
    options, adapter = onnxruntime.RunOptions(), onnxruntime.LoraAdapter()
    options.add_active_adapter(adapter)
    watched = weakref.ref(adapter)
    del adapter
    assert watched()
    del options
    assert not watched()


def test_outputs_may_be_named_in_any_way_that_the_runtime_takes():
    with Session(load(), "m.db") as session:
        for names in ({"y": 0}.keys(), ("y",), numpy.array(["y"])):
            session.run(names, {"x": numpy.ones((1, WIDTH), "f")})
    assert layers()["Tanh"] == 3


def test_a_file_replaced_before_wrapping_gives_latency_alone_and_apart():
    plain = load(write_model("Abs"))
    with Session(load(write_model("Neg", "Sign")), "m.db") as session:
        serve(session)
    with pytest.warns(UserWarning) as warned, Session(plain, "m.db") as session:
        assert serve(session) == [1] * 12
    assert "no longer the file" in str(warned[0].message)
    rows = exectime.Store("m.db").workloads()
    assert sorted((row["runs"], row["timed_runs"]) for row in rows) == [(10, 0), (10, 12)]
    assert len({row["devices"] for row in rows}) == 1


def test_a_file_removed_after_wrapping_is_still_profiled():
    with Session(load(), "m.db") as session:
        os.remove("model.onnx")
        serve(session)
        wait_until(layers)
        serve(session)
    assert layers() == {"MatMul": 24, "Tanh": 24}


def test_a_session_made_before_the_import_says_what_is_unknown():
    write_model("Abs")
    write_model("Neg", path="other.onnx")
    text = PRELUDE + "import os; os.rename('other.onnx', 'model.onnx'); serve(early)"
    said = subprocess.run([sys.executable, "-c", text], capture_output=True, check=True).stderr
    assert b"disabled_optimizers" in said
    assert b"gives other answers" in said
    assert (saved_runs(), layers()) == (18, {})


def test_a_session_made_before_the_import_is_not_taken_for_a_newer_file():
    early = load()
    del origins._origins[early]
    model = onnx.load(write_model("Abs"))
    model.graph.output[0].name = model.graph.node[-1].output[0] = "z"
    onnx.save(model, "model.onnx")
    with pytest.warns(UserWarning):
        for plain in load("model.onnx"), early:
            with Session(plain, "m.db") as session:
                serve(session)
    assert [row["runs"] for row in exectime.Store("m.db").workloads()] == [10, 10]


def test_the_twin_has_the_programs_configuration():
    model = write_model("Identity", "Tanh")
    assert "Identity" not in profile(load(model))[1]
    assert "Identity" in profile(load(model, disabled_optimizers=["EliminateIdentity"]))[1]
    plain = load(model)
    os.chdir("/")
    assert "Tanh" in profile(plain)[1]


def test_threads_from_the_environment_are_in_the_devices_name(monkeypatch):
    monkeypatch.setenv("ORT_INTRA_OP_NUM_THREADS", "3")
    with Session(load(options=onnxruntime.SessionOptions()), "m.db") as session:
        serve(session)
    assert "threads=3" in str(exectime.Store("m.db").workloads()[0]["devices"])


def test_the_programs_options_and_files_are_left_alone(monkeypatch):
    monkeypatch.setattr(runtime, "MAX_INLINE_ELEMENTS", 10)
    options = one_thread()
    options.optimized_model_filepath = "saved.ort"
    options.add_session_config_entry("session.save_model_format", "ORT")
    plain = load(options=options)
    written = os.stat("saved.ort").st_mtime_ns
    assert "Tanh" in profile(plain)[1]
    assert os.stat("saved.ort").st_mtime_ns == written
    for each in options, plain.get_session_options():
        assert not each.enable_profiling
        assert each.get_session_config_entry("session.save_model_format") == "ORT"
        with pytest.raises(RuntimeError):
            each.get_session_config_entry("session.optimized_model_external_initializers_file_name")
    assert "Tanh" in profile(load("saved.ort"))[1]


def test_a_request_is_repeated_as_it_was_and_not_as_its_arrays_are_later():
    array = numpy.ones((1, WIDTH), "f")
    with Session(load(), "m.db") as session:
        for value in (array, onnxruntime.OrtValue.ortvalue_from_numpy(array)) * 2:
            session.run(None, {"x": value})
        array[:] = -5
    assert layers() == {"MatMul": 4, "Tanh": 4}


def test_requests_after_set_providers_are_profiled_too():
    with Session(load(), "m.db") as session:
        serve(session)
        session.set_providers(["CPUExecutionProvider"])
        serve(session)
    assert (saved_runs(), layers()["Tanh"]) == (20, 24)


def test_different_models_of_one_name_stay_apart():
    with Session(load(), "m.db") as session:
        serve(session)
    with pytest.warns(UserWarning, match='stored as "model #'):
        for _ in range(2):
            with Session(load(write_model("Abs")), "m.db") as session:
                serve(session)
    rows = sorted(exectime.Store("m.db").workloads(), key=lambda row: row["workload"])
    assert [(row["runs"], row["timed_runs"]) for row in rows] == [(10, 12), (20, 24)]


def test_late_traffic_weighs_in_the_ops_as_it_does_in_the_latency():
    with Session(load(), "m.db") as session:
        serve(session, 300, rows=1)
        wait_until(layers)
        serve(session, 2700, rows=50)
    small, large = sorted(exectime.Store("m.db").entries(op="Tanh"), key=lambda row: row["size"])
    assert saved_runs() == 2998
    assert small["count"] / large["count"] == pytest.approx(1 / 9, rel=0.5)
    assert 2800 < small["count"] + large["count"] <= 3000


def test_memory_and_disk_stay_bounded(monkeypatch):
    monkeypatch.setattr(requests, "_MAX_BYTES", 1 << 20)
    with Session(load(), "m.db") as session:
        tracemalloc.start()
        serve(session, 300, rows=2000)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 8 << 20  # A hundred of the requests are 25 MB.
    assert not os.listdir("tmp")
    assert layers()["Tanh"] > 200


def test_few_runs_of_a_long_loop_are_repeated(monkeypatch):
    def value(name, kind=onnx.TensorProto.FLOAT, shape=("n", WIDTH)):
        return helper.make_tensor_value_info(name, kind, shape)

    flag = onnx.TensorProto.BOOL
    body = helper.make_graph(
        [
            helper.make_node("Identity", ["go"], ["on"]),
            helper.make_node("Sin", ["a"], ["b"], "Sin"),
        ],
        "body",
        [value("i", onnx.TensorProto.INT64, []), value("go", flag, []), value("a")],
        [value("on", flag, []), value("b")],
    )
    model = onnx.load(write_model())
    model.graph.node[0].CopyFrom(helper.make_node("Loop", ["turns", "", "x"], ["y"], body=body))
    model.graph.initializer[0].CopyFrom(numpy_helper.from_array(numpy.array(2000), "turns"))
    repeated = []
    run = twins.Twin._run
    monkeypatch.setattr(twins.Twin, "_run", lambda *a: (repeated.append(1), run(*a))[1])
    assert profile(load(model.SerializeToString()), 100)[1]["Sin"] > 50 * 2000
    assert len(repeated) < 40


def test_a_cleaned_temporary_folder_loses_nothing():
    with Session(load(), "m.db") as session:
        serve(session)
        shutil.rmtree("tmp")
    assert layers()["Tanh"] == 12


def test_a_close_that_finds_the_store_locked_can_be_repeated():
    exectime.Store("m.db").save()
    session = Session(load(), exectime.Store("m.db", lock_timeout_ns=1000))
    with contextlib.closing(sqlite3.connect("m.db")) as other, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        other.execute("BEGIN EXCLUSIVE")
        serve(session)
        with pytest.raises(exectime.Error, match="lock"):
            session.close()
    wait_until(saved_runs)
    session.close()
    assert (saved_runs(), layers()["Tanh"]) == (10, 12)


def test_no_request_waits_for_the_twin(monkeypatch):
    entered, freed = threading.Event(), threading.Event()
    run = twins.Twin._run
    monkeypatch.setattr(twins.Twin, "_run", lambda *a: (entered.set(), freed.wait(), run(*a))[2])
    with Session(load(), "m.db") as session, ThreadPoolExecutor(1) as pool:
        try:
            serve(session)
            assert entered.wait(60)
            pool.submit(serve, session).result(60)
        finally:
            freed.set()
    assert (saved_runs(), layers()["Tanh"]) == (22, 24)


def test_the_first_layers_wait_for_no_pause(monkeypatch):
    monkeypatch.setattr(traffic, "_PAUSE_NS", 3600 * 10**9)
    monkeypatch.setattr(traffic, "_PATIENCE_NS", 3600 * 10**9)
    with Session(load(), "m.db") as session:
        serve(session)
        wait_until(layers)


@pytest.mark.parametrize(
    ("runs", "waits_us", "kept_share", "expected"),
    [
        ([[100, 8300], [4200, 600]], [8000, 4000], 0, [[100, 300], [200, 600]]),
        ([[100, 8300], [200, 600]], [8000, 0], 0.5, [[100, 700], [200, 600]]),
        ([[100, 15000]] * 2, [10000] * 2, 0, [[100, 5000]] * 2),
        ([[100, 8300], [200, 600]], [0, 0], 0, [[100, 8300], [200, 600]]),
    ],
)
def test_a_twin_keeps_only_as_many_waits_as_requests_have(runs, waits_us, kept_share, expected):
    events, now = [], 0
    for run in runs:
        for name, us in zip("ab", run, strict=True):
            events.append({"dur": us, "ts": now, "name": f"{name}_kernel_time"})
            now += us
        events.append({"dur": sum(run), "ts": now - sum(run), "name": "model_run"})
    path = Path("profile.json")
    path.write_text(json.dumps(events, separators=(",", " :")))
    times = [RunTime(sum(run) * 1000, us * 1000) for run, us in zip(runs, waits_us, strict=True)]
    waits.take_off_waits(path, times, kept_share)
    found = [event["dur"] for event in json.loads(path.read_text())]
    assert found == pytest.approx([us for run in expected for us in (*run, sum(run))], abs=2)


def test_a_load_that_would_hold_the_gil_waits_for_a_pause(monkeypatch):
    monkeypatch.setattr(twins.Twin, "stall_ns", lambda _: 3600 * 10**9)
    with Session(load(), "m.db") as session:
        serve(session, 2002)
        wait_until(lambda: saved_runs() == 2000)
        assert not layers()
    assert layers()["Tanh"] > 1900


def test_compiled_subgraphs_keep_their_names_from_batch_to_batch():
    path = Path("profile.json")
    path.write_text("OpenVINO-EP-subgraph_7_0 OpenVINO-EP-subgraph_8 OpenVINO-EP-subgraph_7")
    outline.renumber_subgraphs(path)
    assert (
        path.read_text() == "OpenVINO-EP-subgraph_1_0 OpenVINO-EP-subgraph_2 OpenVINO-EP-subgraph_1"
    )


def test_a_session_that_is_never_closed_is_saved_at_exit_and_before_sigterm():
    write_model("Tanh")
    text = PRELUDE + "serve(onnxruntime.InferenceSession('model.onnx'))"
    assert not subprocess.run([sys.executable, "-c", text], capture_output=True, check=True).stderr
    assert (saved_runs(), layers()["Tanh"]) == (18, 20)
    with subprocess.Popen([sys.executable, "-c", text + "; time.sleep(100)"]) as server:
        try:
            wait_until(lambda: (saved_runs(), layers()["Tanh"]) == (36, 40))
        finally:
            server.terminate()
    assert server.returncode == -signal.SIGTERM
    assert not os.listdir("tmp")


def test_each_forked_worker_saves_its_own_runs():
    with Session(load(), "m.db") as session:
        serve(session)
        workers = [chaos.start(lambda: (serve(session), session.close())) for _ in range(2)]
        assert [chaos.wait(worker) for worker in workers] == [0, 0]
    assert (saved_runs(), layers()["Tanh"]) == (30, 36)


def test_a_session_refuses_to_be_copied():
    with pytest.raises(TypeError):
        copy.copy(Session(load(), exectime.Store()))


def test_threads_forks_exceptions_and_interrupts_at_random():
    model = write_model("Tanh")

    def ask(session, number):
        x = numpy.full((number + 1, WIDTH if number >= 0 else 1), number, "f")
        return session.run(None, {"x": x})[0].tolist()

    @contextlib.contextmanager
    def profiled(store):
        with Session(load(model), store) as session:
            yield lambda number: ask(session, number)

    answers = [ask(load(model), number) for number in range(chaos.KINDS)]
    print(chaos.run(chaos.Subject(profiled, answers, warmup_runs=2), Path.cwd(), 20), "calls")
