"""Tying the kernels of PyTorch's traces to their ops, on each kind of device."""

import json

import pytest
from ort_events import import_profile, stored, totals
from programs import dump, run, shared_data
from torch_events import as_trace, event, launch, op, step

PLAIN = {"aten::mm": (3, 900), "aten::relu_": (3, 120)}


def steps(external=lambda op_id, correlation: op_id, **args):
    """Three steps of a 300 µs product and a 40 µs activation."""
    events = []
    for number in range(3):
        at, mm, relu = 1000 + 2000 * number, 2 * number + 1, 2 * number + 2
        events += [
            step(number, at, 1900),
            op("aten::mm", at + 20, 30, mm),
            *launch(mm + 1, at + 30, at + 60, 300, "gemm", external=external(mm, mm + 1), **args),
            op("aten::relu_", at + 60, 30, relu),
            *launch(relu + 1, at + 70, at + 500, 40, external=external(relu, relu + 1), **args),
        ]
    return events


def in_ops(folder):
    [workload] = stored(folder, "workloads")
    return (
        sum(layer["self_ns"] for layer in stored(folder, "layers")) / workload["timed_runs"] / 1000
    )


@pytest.mark.parametrize(
    "external",
    [lambda op_id, _: op_id, lambda _, launch_id: launch_id, lambda *_: None, lambda *_: 1],
)
def test_external_ids_do_not_matter(tmp_path, external):
    entries, messages = import_profile(tmp_path, as_trace(steps(external)))
    assert (totals(entries, "self_ns"), messages) == (PLAIN, "")


def test_a_launch_belongs_to_the_innermost_op_on_its_own_thread(tmp_path):
    events = [
        step(0, 0, 1000),
        op("outer", 10, 100),
        op("inner", 20, 11),
        op("elsewhere", 22, 50, tid=2),
        event("user_annotation", "range", 25, 6),
        *launch(1, 30, 200, 7),  # which ends a microsecond after its op
        *launch(2, 50, 300, 5),
        *launch(3, 150, 400, 3, "no op"),
    ]
    entries, _ = import_profile(tmp_path, as_trace(events))
    on_gpu = [entry for entry in entries if entry["backend"] == "cuda"]
    assert totals(on_gpu, "self_ns") == {"inner": (1, 7), "outer": (1, 5), "no op": (1, 3)}


def test_kernels_queued_before_the_trace_are_in_no_run(tmp_path):
    queued = launch(1, 0, 1005, 50, "leftover")[1]
    unlisted = launch(99, 0, 3700, 30, "launched by a library that is not traced")[1]
    _, messages = import_profile(tmp_path, as_trace([*steps(), queued, unlisted]))
    assert in_ops(tmp_path) == 350
    assert "1 of its kernels were queued" in messages


@pytest.mark.parametrize("value", ["", "inf", "-inf", "nan", "-nan"])
@pytest.mark.parametrize("where", ['"x": {}, "device"', '"y": {{"x": {}}}, "device"'])
def test_kinetos_invalid_json(tmp_path, value, where):
    text = as_trace(steps()).replace('"device"', where.format(value))
    assert totals(import_profile(tmp_path, text)[0]) == PLAIN


def test_a_broken_value_may_lie_across_two_reads(tmp_path):
    head, tail = as_trace(steps()).split('"device"', 1)
    for shift in range(6):
        text = (head + '"x":').ljust(65536 - shift) + '-inf, "device"' + tail
        assert totals(import_profile(tmp_path, text)[0]) == PLAIN


@pytest.mark.parametrize("dur", [900_000, -5, 18446744073709551])
def test_an_impossible_duration_is_left_out(tmp_path, dur):
    events = steps()
    events[6]["dur"] = dur
    entries, messages = import_profile(tmp_path, as_trace(events))
    assert totals(entries) == {**PLAIN, "aten::relu_": (2, 80)}
    assert "left out 1 of its kernels" in messages


def test_kernels_may_overlap_a_little_or_on_other_streams(tmp_path):
    events = [op("a", 0, 50), *launch(1, 1, 100, 500), *launch(2, 5, 590, 5)]
    events += launch(3, 9, 50, 9000, stream=8)
    assert totals(import_profile(tmp_path, as_trace(events))[0]) == {"a": (1, 9505)}


def test_graph_launches_without_kernels_draw_a_warning(tmp_path):
    empty = event("cuda_runtime", "hipGraphLaunch", 1200, 5, correlation=50)
    whole = launch(51, 1300, 1700, 5, call="hipGraphLaunch")
    assert "1 graph launches" in import_profile(tmp_path, as_trace([*steps(), empty, *whole]))[1]


@pytest.mark.parametrize(
    ("names", "expected"), [(["MI300X"], "MI300X"), (["A", "B", "C"], "GPU 2")]
)
def test_rocm_numbers_its_devices_after_the_cpus(tmp_path, names, expected):
    listed = [{"id": number, "name": name} for number, name in enumerate(names)]
    trace = {"deviceProperties": listed, "traceEvents": steps(device=2, call="hipLaunchKernel")}
    entries, _ = import_profile(tmp_path, json.dumps(trace))
    assert {entry["device"] for entry in entries} == {expected}


@pytest.mark.parametrize(
    ("backend", "category", "copy"),
    [
        ("xpu", "kernel", {"name": "Memcpy M2D", "category": "gpu_memcpy", "bytes": 8}),
        (
            "cuda",
            "kernel",
            {"name": "Memcpy", "category": "gpu_memcpy", "bytes": 8, "copy kind": "HtoD"},
        ),
        (
            "mtia",
            "mtia_ccp_events",
            {"name": "dma_request", "direction": "HOST_TO_DEVICE", "size": 8},
        ),
    ],
)
def test_other_accelerators(tmp_path, backend, category, copy):
    kind = {"runtime": f"{backend}_runtime", "category": category}
    events = [*steps(**kind), *launch(50, 1200, 1700, 9, **{**kind, **copy})]
    events += launch(51, 1300, 1800, 99, "event_wait", **kind) if backend == "mtia" else []
    entries, _ = import_profile(tmp_path, as_trace(events))
    ops = [entry for entry in entries if entry["kind"] == "op"]
    assert (totals(ops), {entry["backend"] for entry in ops}) == (PLAIN, {backend})
    [transfer] = [entry for entry in entries if entry not in ops]
    assert (transfer["backend"], transfer["to"], transfer["size"]) == ("cpu", backend, 16)


def test_an_unknown_accelerator_draws_a_warning(tmp_path):
    trace = as_trace(steps(runtime="new_runtime", category="new_kernel"))
    assert "launch times" in import_profile(tmp_path, trace)[1]


def test_collectives_go_by_name(tmp_path):
    events = []
    for number, name in enumerate(["allreduce", "broadcast", "allreduce", None], 1):
        call = op("record_param_comms", 100 * number, 50)
        call["args"] = {
            "Input Dims": [[4], []],
            "Input type": ["float", "Scalar"],
            "Concrete Inputs": ["", str(number)],
            "Collective name": name,
            "Group size": 8,
        }
        events += [call, *launch(number, 100 * number + 5, 1000 * number, 10 * number, "ncclSend")]
    entries, _ = import_profile(tmp_path, as_trace(events))
    assert totals(entries, "self_ns") == {
        "collective::allreduce": (2, 40),
        "collective::broadcast": (1, 20),
        "record_param_comms": (1, 0),
        "ncclSend": (1, 40),
    }
    assert any(entry["shape"].endswith("group=8") for entry in entries)


def test_idle_time_and_kernels_are_metrics_that_survive_another_import(tmp_path):
    import_profile(tmp_path, as_trace(steps()))
    copy = tmp_path / "copy.json"
    run("exectime", "import", copy, tmp_path / "store.json", "--workload", "net")
    metrics = json.loads(copy.read_text())["metrics"]
    assert {(each["name"], each["op"], each["detail"]): each["total_ns"] for each in metrics} == {
        ("idle", "", ""): 3 * (60 + 140) * 1000,
        ("kernel", "aten::mm", "gemm"): 900_000,
        ("kernel", "aten::relu_", "k"): 120_000,
    }


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x28\xb5\x2f\xfd\x04\x58", "zstd -d"),
        (
            '[{"name": "mm", "ph": "X", "ts": 0, "dur": 3, "pid": "CPU functions"}]',
            "legacy profiler",
        ),
    ],
)
def test_formats_that_are_not_read_are_named(tmp_path, content, cause):
    assert cause in import_profile(tmp_path, content, status=2)[1]


FIVE = {"cuda aten::mm": 1500, "cuda aten::relu_": 200}
CASES = {
    "launch-ids": FIVE,
    "empty-value": FIVE,
    "inf-bandwidth": {**FIVE, "cpu transfer": 0},
    "graph-without-kernels": FIVE,
    "leftover-kernels": {**FIVE, "cuda product_kernel": 900},
    "overlong-kernel": {**FIVE, "cuda aten::relu_": 160},
    "pytorch-2-2": {"cuda aten::mm": 7000, "cuda aten::relu": 90},
    "old-external-id": {"cuda aten::relu": 4, "cuda my_pybind_attention": 5000},
    "cuspy": {"cuda aten::mm": 7000, "cpu transfer": 250},
    "xpu": {"xpu aten::mm": 200, "cpu transfer": 250},
    "other-accelerator": {"mtia aten::mm": 1500, "mtia aten::relu_": 200},
    "nccl": {"cuda collective::allreduce": 3000, "cuda collective::broadcast": 500},
}


@pytest.mark.parametrize("name", CASES)
def test_the_shared_cases(tmp_path, name):
    run("exectime", "import", tmp_path / "s.json", shared_data(f"cases/traces/{name}.json"))
    found = {
        f"{entry['backend']} {entry.get('op') or 'transfer'}": entry["self_ns"] / 1000
        for entry in dump(tmp_path / "s.json")
        if entry["self_ns"] or entry["kind"] == "transfer"
    }
    assert found == CASES[name]
