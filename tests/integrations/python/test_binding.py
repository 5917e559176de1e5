"""The Python package, apart from ONNX Runtime."""

import copy
import ctypes
import gc
import json
import sqlite3
import threading
import time

import exectime
import pytest
from exectime import Op, Store, _native
from programs import SOURCE, dump, run

MS = 1_000_000


def filled(path=None, conv_ns=MS):
    store = Store(path)
    for _ in range(20):
        store.add("cpu", Op("Conv", 100), conv_ns)
        store.add("cpu", Op("Conv", 300), 3 * conv_ns)
        store.add("gpu", Op("Conv", 100), conv_ns // 10)
        store.add("cpu", Op("Relu", 100), 1000)
        store.add_transfer("cpu", "gpu", 100, 2000)
        store.add_transfer("gpu", "cpu", 100, 2000)
    return store


def test_every_struct_is_laid_out_as_in_the_headers(tmp_path):
    headers = sorted((SOURCE / "libprofiler/include/exectime").glob("*.h"))
    lines = [f'#include "{header}"' for header in headers if header.stem not in ("opencl", "cuda")]
    for name, layout in _native.LAYOUTS.items():
        for field, kind, *_ in layout._fields_:
            place = f"offsetof({name}, {field}) == {getattr(layout, field).offset}"
            size = f"sizeof((({name} *)0)->{field}) == {ctypes.sizeof(kind)}"
            lines.append(f'_Static_assert({place} && {size}, "{name}.{field}");')
    assert len(_native.LAYOUTS) > 20
    (tmp_path / "check.c").write_text("\n".join(lines))
    run("/usr/bin/env", "cc", "-fsyntax-only", f"-I{headers[0].parents[1]}", tmp_path / "check.c")


def test_a_block_saves_and_rows_are_those_of_the_command(tmp_path):
    with filled(tmp_path / "é.db") as store:
        rows = store.entries()
    assert rows == dump(tmp_path / "é.db")
    assert len(rows) == 6
    with pytest.raises(exectime.Error, match="closed"):
        store.entries()


def test_pandas_takes_rows_as_they_are():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(filled().entries(backend="cpu", op="Conv"))
    assert frame.groupby("op")["total_ns"].sum().to_dict() == {"Conv": 80 * MS}


def test_queries():
    store = filled()
    between = store.expect("cpu", Op("Conv", 200))
    assert (between["basis"], between["ns"]) == ("interpolated", 2 * MS)
    assert store.expect("cpu", Op("Tanh", 100))["basis"] == "unknown"
    assert store.expect("cpu", Op("Tanh", 100), guess=True)["basis"] == "guessed"
    assert store.expect_transfer("cpu", "gpu", 100)["ns"] == 2000
    store.mark_unsupported("gpu", Op("Relu"))
    assert store.expect("gpu", Op("Relu", 100))["basis"] == "unsupported"
    assert store.forget(op="Conv") == 3


def test_arrays_describe_an_op():
    numpy = pytest.importorskip("numpy")
    store = Store()
    store.add(
        "cpu", Op("Cast", inputs=[numpy.ones((2, 3), "float32")], outputs=[("int8", [2, 3])]), 5
    )
    [entry] = store.entries()
    assert (entry["shape"], entry["size"]) == ("float[2,3]->int8[2,3]", 30)


@pytest.mark.parametrize(
    "name, shape, size, work",
    [
        ("MatMul", "float[2,8],float[8,4]->float[2,4]", 224, 64),
        ("MaxPool", "int8[1,1,4,4]->int8[1,1,2,2] kernel_shape=3,3", 20, 36),
        ("Einsum", "float[2,8],float[8,4]->float[2,4] equation=ij,jk", 224, 64),
    ],
)
def test_an_op_from_its_shape(name, shape, size, work):
    op = Op.parse(name, shape)
    assert (op.size, op.work, op.quantized) == (size, work, shape.startswith("int8"))


def test_errors_are_exceptions(tmp_path):
    (tmp_path / "text.db").write_text("not a store")
    with pytest.raises(exectime.Error, match="text.db"):
        Store(tmp_path / "text.db")
    with pytest.raises(exectime.Error) as caught:
        Store(tmp_path / "absent.db", read_only=True)
    assert caught.value.code == exectime.Code.IO
    for op, ns in (Op("Conv", -1), 1), (Op("Conv"), 2**64 + 1), (Op("Conv"), -1), (Op("a\0b"), 1):
        with pytest.raises(exectime.Error):
            Store().add("cpu", op, ns)
    with pytest.raises(exectime.Error, match="at byte"):
        Op.parse("Relu", "float[")
    with pytest.raises(TypeError):
        copy.copy(Store())


def test_import_reports_each_file(tmp_path):
    filled(tmp_path / "other.json").save()
    store = Store()
    [added] = store.import_files(tmp_path / "other.json")
    assert (added["entries"], added["samples"], added["skipped"]) == (6, 120, None)
    assert store.import_files(tmp_path / "other.json")[0]["skipped"]


def test_plan_and_predict():
    store, graph = filled(), exectime.Graph()
    x, inner, y = (
        graph.add_value(50, "x"),
        graph.add_value(50, "inner"),
        graph.add_value(50, "y", output=True),
    )
    graph.add_node(Op("Conv", 100, label="a/conv"), [x], [inner])
    graph.add_node(Op("Relu", 100, label="a/relu"), [inner], [y])
    plan = exectime.plan(store, graph, host="cpu")
    steps = [(step["name"], step["backend"]) for step in plan.steps]
    assert steps == [("x", "gpu"), ("a/conv", "gpu"), ("inner", "cpu"), ("a/relu", "cpu")]
    assert plan.summary["makespan_ns"] == 105_000
    tied = exectime.plan(store, graph, groups=[exectime.Group([0], 64)], capacities={"gpu": 63})
    assert tied.bytes_used == {"cpu": 64, "gpu": 0}
    with pytest.raises(exectime.Error, match="-5 is out of range"):
        exectime.plan(store, graph, capacities={"gpu": -5})
    prediction = exectime.predict(store, graph, "cpu")
    assert prediction.summary["measured_ns"] == MS + 1000
    assert [part["name"] for part in prediction.ops] == ["Conv", "Relu"]
    assert [node["basis"] for node in prediction.nodes] == ["measured"] * 2


def test_a_store_outlives_its_profiler_in_a_cycle():
    store = exectime.Store()
    cycle = [store, exectime.Profiler(store)]
    freed = []
    for name, each in zip(("store", "profiler"), cycle, strict=True):
        free = each.native._free
        each.native._free = lambda pointer, n=name, f=free: (freed.append(n), f(pointer))
    cycle.append(cycle)
    del store, each, cycle
    gc.collect()
    gc.collect()
    assert freed == ["profiler", "store"]


def test_only_an_op_of_onnx_gets_work_from_its_shape():
    shape = "float[2,8],float[8,4]->float[2,4]"
    assert [Op.parse(name, shape).work for name in ("MatMul", "aten::mm", "MUL_MAT")] == [64, 0, 0]


def test_diff_and_report(tmp_path):
    old, new = filled(), filled(conv_ns=2 * MS)
    assert exectime.diff(old, old).verdict == "pass"
    assert exectime.diff(old, new, threshold_percent=500).verdict == "pass"
    slower = exectime.diff(old, new)
    assert slower.verdict == "regression"
    assert "Conv" in str(slower) and "Conv" in json.dumps(slower.details)
    report = new.report(tmp_path / "page.html", baseline=old)
    assert (tmp_path / "page.html").read_text() == report.html
    assert report._repr_html_().count("<") == 2


def test_measure():
    calls = []
    result = exectime.measure(lambda: calls.append(time.sleep(0.001)), number=2, repeat=3, warmup=0)
    assert (result["calls"], len(calls), len(result["repeats_ns"])) == (6, 6, 3)
    assert result["min_ns"] >= MS
    with pytest.raises(ZeroDivisionError):
        exectime.measure(lambda: calls.append(1) or 1 / 0)
    assert len(calls) == 7


def test_a_profiler_times_runs_and_nested_ops():
    store = Store()
    backend = exectime.Backend(settings={"threads": 2})
    with exectime.Profiler(store, "net", backend, warmup_runs=1) as profiler:
        for _ in range(4):
            with (
                profiler.run() as timed,
                timed.op(Op("Block", label="b")),
                timed.op(Op("Sleep", label="b/s")),
            ):
                time.sleep(0.002)
        with pytest.raises(KeyError), profiler.run() as timed, timed.op("Failed"):
            raise KeyError
    [workload] = store.workloads()
    assert (workload["workload"], workload["runs"]) == ("net", 3)
    inner, outer = store.layers()
    assert (inner["layer"], inner["count"], outer["layer"]) == ("b/s", 3, "b")
    assert inner["self_ns"] >= 6 * MS
    assert inner["device"].endswith("[threads=2]")
    assert {row["op"] for row in store.entries()} == {"Block", "Sleep"}


def test_handles_may_be_closed_in_any_order():
    store = Store()
    profiler = exectime.Profiler(store)
    with profiler.run() as timed:
        late = timed.op("Late")
        store.close()
        profiler.close()
        gc.collect()
        with timed.op("Early"):
            pass
    with late:
        pass
    with pytest.raises(exectime.Error, match="closed"):
        profiler.counts()


def test_a_long_call_lets_other_threads_run(tmp_path):
    """The save waits for a lock that only another Python thread releases."""
    filled(tmp_path / "s.db").save()
    store = filled(tmp_path / "s.db")
    holder = sqlite3.connect(tmp_path / "s.db", check_same_thread=False, isolation_level=None)
    holder.execute("BEGIN EXCLUSIVE")
    release = threading.Timer(0.2, holder.close)
    release.start()
    store.save()
    release.join()
    assert {row["count"] for row in dump(tmp_path / "s.db")} == {40}
