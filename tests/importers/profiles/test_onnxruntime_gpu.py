"""The times of GPUs in ONNX Runtime's profiles."""

import random

import pytest
from ort_events import CUDA, event, import_profile, model_run, node, stored, totals
from programs import shared_data

WEBGPU = "WebGpuExecutionProvider"
EPOCH = 1_700_000_000_000_000


def kernel(parent, ts, dur, name="k"):
    return event("Kernel", name, ts, dur, -1, parent_name=f"{parent}_kernel_time")


def plugin_kernel(parent, launched, ts, dur):
    ids = {"ort_event_name": f"{parent}_kernel_time", "ort_correlation_id": str(EPOCH + launched)}
    return event("Kernel", "k", ts, dur, -1, **ids)


def reordered(events, order):
    if order == "by time":
        return sorted(events, key=lambda given: given["ts"])
    if order == "kernels last":
        return sorted(events, key=lambda given: given["cat"] == "Kernel")
    return random.Random(1).sample(events, len(events)) if order == "shuffled" else events


ORDERS = ["as written", "by time", "kernels last", "shuffled"]


@pytest.mark.parametrize("order", ORDERS)
def test_a_healthy_profile_in_any_order(tmp_path, order):
    events = [event("Kernel", "MemcpyHostToDevice", 1, 5, -1)]
    for at in [1000, 3000, 5000]:
        events += [
            node("mix", "MatMul", at + 1, 10, provider=CUDA),
            kernel("mix", at + 8, 400),
            kernel("mix", at + 408, 500),
            node("view", "Reshape", at + 12, 3, provider=CUDA),
            node("body", "Exp", at + 21, 4, provider=CUDA),
            kernel("body", at + 908, 30),
            node("body", "Exp", at + 26, 4, provider=CUDA),
            kernel("body", at + 938, 40),
            node("turns", "Loop", at + 20, 15, provider=CUDA),
            model_run(at, 1000),
        ]
    entries, messages = import_profile(tmp_path, reordered(events, order))
    own = {"MatMul": (2, 1800), "Reshape": (2, 0), "Exp": (4, 140), "Loop": (2, 0)}
    assert totals(entries, "self_ns") == own
    assert totals(entries)["Loop"] == (2, 140)
    assert totals(entries, "max_ns")["Exp"] == (4, 40)
    assert totals(entries, "host_ns")["Reshape"] == (2, 6)
    assert not messages


@pytest.mark.parametrize("order", ORDERS)
def test_two_threads_of_which_one_loses_kernels(tmp_path, order):
    events = []
    for at in [1000, 4000, 7000]:
        events += [node("mix", "MatMul", at + 1, 3, 1, provider=CUDA), kernel("mix", at + 9, 900)]
        events += [node("mix", "MatMul", at + 5, 3, 2, provider=CUDA), kernel("mix", at + 909, 900)]
        if at == 4000:
            events[-1]["args"] = {}
        events += [model_run(at, 1000, 1), model_run(at + 2, 2000, 2)]
    entries, messages = import_profile(tmp_path, reordered(events, order), "--warmup", 0)
    assert [(each["count"], each["min_ns"], each["max_ns"]) for each in entries] == [
        (5, 900_000, 900_000)
    ]
    assert "left out 1 of its Node events" in messages
    assert "left out 1 of its Kernel events" in messages


def test_the_plugins_ids_tie_kernels_that_run_far_behind(tmp_path):
    events, kernels = [], []
    for number in range(1, 6):
        at = 100 * number
        events += [node("mix", "MatMul", at + 1, 5, inputs=([number],), provider=CUDA)]
        events += [model_run(at, 20)]
        late = 110 if number == 1 else 1000 * number
        if number != 3:
            kernels += [plugin_kernel("mix", at + 1, late + part, 10 * number) for part in [0, 1]]
    entries, messages = import_profile(tmp_path, events + kernels, "--warmup", 0)
    found = {entry["shape"][6]: entry["total_ns"] / 1000 for entry in entries}
    assert found == {"1": 20, "2": 40, "4": 80, "5": 100}
    assert 'the first is "mix"' in messages
    [workload] = stored(tmp_path, "workloads")
    assert (workload["count"], workload["timed_runs"]) == (5, 4)


@pytest.mark.parametrize("names", [("first", "second"), ("", "")])
def test_webgpu_has_a_clock_of_its_own(tmp_path, names):
    events, programs = [], []
    for number in range(3):
        at = 10_000 * (number + 1)
        for index, name in enumerate(names):
            label = name or f"Conv_{index}"
            events.append(node(label, "Conv", at + 9 * index, 5, 1, ([index],), provider=WEBGPU))
            for program, dur in [("Transpose", 10), ("Conv2dMM", 100 * (index + 1) + number)]:
                programs.append(event("Api", f"{name}&Conv&{program}", len(programs), dur, -1))
        events += [node("out", "MemcpyToHost", at + 20, 70, provider=WEBGPU), model_run(at, 99)]
    entries, messages = import_profile(tmp_path, events + programs)
    assert sorted(entry["total_ns"] / 1000 for entry in entries) == [140, 223, 423]
    assert not messages


def test_a_provider_with_only_launch_times_says_so_beside_one_with_kernels(tmp_path):
    events = [node("a", "Exp", 1, 2, provider=CUDA), kernel("a", 2, 50)]
    events += [node("b", "Fused", 5, 3, provider="TensorrtExecutionProvider"), model_run(0, 99)]
    entries, messages = import_profile(tmp_path, events)
    assert totals(entries) == {"Exp": (1, 50), "Fused": (1, 3)}
    assert "TensorrtExecutionProvider are launch times" in messages


def test_a_parent_on_the_cpu_includes_its_childs_device_time(tmp_path):
    events = [node("c", "Exp", 15, 10, provider=CUDA), kernel("c", 20, 700)]
    entries, _ = import_profile(tmp_path, [*events, node("i", "If", 10, 20), model_run(5, 800)])
    assert totals(entries) == {"Exp": (1, 700), "If": (1, 710)}
    assert totals(entries, "self_ns")["If"] == (1, 10)


@pytest.mark.parametrize(
    ("name", "expected", "warning"),
    [
        ("webgpu", {"MatMul": (3, 18_628), "Softmax": (3, 4036)}, None),
        ("cuda-plugin", {"Exp": (2, 1800), "Relu": (2, 100)}, None),
        ("cuda-if", {"Exp": (2, 1400), "If": (2, 1400)}, None),
        ("cuda-graph", {"MatMul": (1, 900)}, "CUDA graph"),
    ],
)
def test_the_development_data(tmp_path, name, expected, warning):
    profile = shared_data(f"faults/ort-{name}.json").read_bytes()
    entries, messages = import_profile(tmp_path, profile)
    assert totals(entries) == expected
    assert warning in messages if warning else not messages
