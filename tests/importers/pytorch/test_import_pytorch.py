"""Importing the traces of torch.profiler."""

import codecs
import gzip
import json
import random
from collections import Counter

import pytest
from ort_events import import_profile, stored, totals
from programs import dump, run, shared_data
from torch_events import GPUS, as_trace, event, kernel, op, step

MATRICES = ([8, 16], [16, 32])


def steps(count=3):
    """A product inside two wrappers, and a view, in each step. Kernels come last."""
    events, kernels = [], []
    for number in range(count):
        at, first = 1000 * number, 10 * number + 1
        events += [
            step(number, at, 500.5, first),
            event("python_function", "nn.Module: Block_0", at + 5, 200),
            event("python_function", "model.py(3): forward", at + 6, 190),
            event("user_annotation", "attention", at + 8, 150, external=first + 1),
            op("aten::matmul", at + 10, 100.25, first + 2, MATRICES),
            op("aten::mm", at + 20, 60.125, first + 3, MATRICES),
            event("cuda_runtime", "cudaLaunchKernel", at + 30, 5, correlation=first),
            op("aten::view", at + 300, 2.5, first + 4),
        ]
        kernels += [kernel(40.5, first + 3, correlation=first), kernel(1.5, first + 3)]
    return events + kernels


def times(entries):
    """Each entry's count, and its total, self and host time in microseconds."""
    return {
        (entry["backend"], entry["device"], entry.get("op") or f"to {entry['to']}"): (
            entry["count"],
            *(entry[field] / 1000 for field in ["total_ns", "self_ns", "host_ns"]),
        )
        for entry in entries
    }


TEXT = as_trace(steps())
FORMS = {
    "clean": TEXT,
    "shuffled": as_trace(random.Random(1).sample(steps(), len(steps()))),
    "names last": json.dumps({"traceEvents": steps(), "deviceProperties": GPUS}, indent=1),
    "windows": gzip.compress(codecs.BOM_UTF8 + TEXT.replace(", ", ",\r\n").encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_device_time_goes_to_the_gpu_with_runs_and_layers(tmp_path, form):
    entries, messages = import_profile(tmp_path, FORMS[form], "--workload", "net")
    assert times(entries) == {
        ("cuda", "Big GPU", "aten::matmul"): (3, 126, 0, 300.75),
        ("cuda", "Big GPU", "aten::mm"): (3, 126, 126, 180.375),
        ("cpu", "", "aten::view"): (3, 7.5, 7.5, 7.5),
    }
    assert not messages
    [workload] = stored(tmp_path, "workloads")
    assert (workload["workload"], workload["timed_runs"]) == ("net", 3)
    assert (workload["count"], workload["total_ns"]) == (3, 1_501_500)
    layers = {(each["label"], each["op"]): each for each in stored(tmp_path, "layers")}
    block = "Block_0/attention"
    assert set(layers) == {(block, "aten::matmul"), (block, "aten::mm")}, (
        "a view is only a part of launching"
    )
    assert layers[block, "aten::mm"]["total_work"] == 3 * 8 * 16 * 32
    assert layers[block, "aten::matmul"]["total_work"] == 0


def test_a_warmup_is_left_out_only_if_asked_for(tmp_path):
    entries, _ = import_profile(tmp_path, TEXT, "--warmup", 1)
    assert {entry["count"] for entry in entries} == {2}
    assert stored(tmp_path, "workloads")[0]["count"] == 2


def test_an_empty_last_step_is_no_run(tmp_path):
    import_profile(tmp_path, as_trace([*steps(), step(3, 5000, 4)]))
    assert stored(tmp_path, "workloads")[0]["count"] == 3


def test_backward_ops_on_another_thread_belong_to_the_step(tmp_path):
    events = [step(0, 0, 100), op("aten::neg", 10, 20, tid=2), op("aten::abs", 200, 5)]
    entries, _ = import_profile(tmp_path, as_trace(events))
    assert totals(entries) == {"aten::neg": (1, 20), "aten::abs": (1, 5)}
    assert [layer["op"] for layer in stored(tmp_path, "layers")] == ["aten::neg"]


def test_a_cpu_trace_without_shapes_or_steps(tmp_path):
    epoch = 1_700_000_000_000_000
    events = [
        event("cpu_op", "aten::linear", "A", 10.5),
        event("cpu_op", "aten::addmm", "B", 10.499),
        event("cpu_op", "aten::relu", "C", 1),
    ]
    text = json.dumps({"traceEvents": events})
    for name, start in [("A", f"{epoch}.001"), ("B", f"{epoch}.002"), ("C", f"{epoch + 10}.501")]:
        text = text.replace(f'"{name}"', start)
    entries, messages = import_profile(tmp_path, text, "--device", "laptop")
    own = {"aten::linear": (1, 0.001), "aten::addmm": (1, 10.499), "aten::relu": (1, 1)}
    assert totals(entries, "self_ns") == own
    assert {(entry["backend"], entry["device"]) for entry in entries} == {("cpu", "laptop")}
    assert "record_shapes=True" in messages
    [workload] = stored(tmp_path, "workloads")
    assert (workload["timed_runs"], len(stored(tmp_path, "layers"))) == (0, 3)


def test_copies_are_transfers_inside_their_op(tmp_path):
    def copy(kind, dur, **args):
        return kernel(dur, 1, f"Memcpy {kind} (x)", "gpu_memcpy", bytes=64, **args)

    events = [op("aten::copy_", 0, 50, 1), copy("HtoD", 3), copy("DtoH", 4), copy("DtoD", 5)]
    events.append(copy("PtoP", 6, fromDevice=0, toDevice=1))
    entries, _ = import_profile(tmp_path, as_trace(events))
    assert times(entries) == {
        ("cpu", "", "to cuda"): (1, 3, 3, 0),
        ("cuda", "Big GPU", "to cpu"): (1, 4, 4, 0),
        ("cuda", "Big GPU", "to cuda"): (1, 6, 6, 0),
        ("cuda", "Big GPU", "aten::copy_"): (1, 18, 5, 50),
    }
    assert {entry["size"] for entry in entries if entry["kind"] == "transfer"} == {128}


def test_gpus_of_different_kinds_stay_apart(tmp_path):
    events = [op("aten::neg", 0, 9, 1), kernel(1, 1), kernel(2, 1, device=2)]
    events += [kernel(4, 1, device=1), op("aten::abs", 10, 9, 2), kernel(8, 2, device=1)]
    entries, _ = import_profile(tmp_path, as_trace(events))
    assert {key: value[2] for key, value in times(entries).items()} == {
        ("cuda", "Big GPU", "aten::neg"): 3,
        ("cuda", "Small GPU", "aten::neg"): 4,
        ("cuda", "Small GPU", "aten::abs"): 8,
    }


def test_a_graphs_kernels_keep_their_names_and_the_run_that_launched_them(tmp_path):
    long_name = "é" * 600
    events = [
        step(0, 0, 100, 1),
        event("user_annotation", "replay", 5, 50),
        event("cuda_runtime", "cudaGraphLaunch", 10, 5, correlation=77),
        kernel(7, name="gemm", correlation=77),
        kernel(2, 1, name=long_name, correlation=77),
        event("gpu_user_annotation", "ProfilerStep#0", 10**6, 9, 7, 1),
    ]
    entries, _ = import_profile(tmp_path, as_trace(events))
    assert totals(entries) == {"gemm": (1, 7), long_name[:512]: (1, 2)}
    assert {layer["label"] for layer in stored(tmp_path, "layers")} == {"replay"}
    assert stored(tmp_path, "workloads")[0]["timed_runs"] == 1


def test_launch_times_and_a_cut_draw_warnings(tmp_path):
    without = [each for each in steps() if each["cat"] != "kernel"]
    assert "launch times" in import_profile(tmp_path, as_trace(without))[1]
    assert "kernels were cut off" in import_profile(tmp_path, TEXT[:-30])[1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (as_trace([step(0, 0, 5)]), "repeat=1"),
        (as_trace([op("aten::neg", 0, -2.5)]), '"aten::neg": dur is negative'),
        (as_trace([op("aten::neg", 0, 1, dims=(["x"],))]), "should be a number"),
        (as_trace([kernel(1, bytes=-1)]), "bytes is negative"),
    ],
    ids=range(4),
)
def test_refusals(tmp_path, text, cause):
    assert cause in import_profile(tmp_path, text, status=2)[1]


def test_a_trace_too_long_to_sort_in_memory(tmp_path):
    count = 4000
    entries, _ = import_profile(tmp_path, as_trace(steps(count)[::-1]))
    assert times(entries)["cuda", "Big GPU", "aten::mm"] == (count, 168_000, 168_000, 240_500)
    assert stored(tmp_path, "workloads")[0]["timed_runs"] == count


def test_self_times_are_pytorchs_own(tmp_path):
    answers = shared_data("pytorch/answers.json")
    for name, expected in json.loads(answers.read_text()).items():
        store = tmp_path / f"{name}.db"
        assert not run("exectime", "import", store, answers.parent / f"{name}.json.gz").stderr
        found = {"cpu": Counter(), "cuda": Counter()}
        for entry in dump(store):
            if entry["kind"] == "transfer":
                found["cuda"]["aten::copy_"] += entry["self_ns"] / 1000
            else:
                found[entry["backend"]][entry["op"]] += entry["self_ns"] / 1000
        for op_name, times_us in expected.items():
            device_us = pytest.approx(times_us["self_device_us"], rel=1e-3)
            assert found["cuda"][op_name] == device_us, (name, op_name)
            if op_name.startswith("aten::") and op_name not in found["cuda"]:
                host_us = pytest.approx(times_us["self_cpu_us"], rel=1e-3)
                assert found["cpu"][op_name] == host_us, (name, op_name)


def test_an_optimizers_list_of_thousands_of_tensors(tmp_path):
    many = event("cpu_op", "aten::_foreach_add_", 0, 5)
    many["args"] = {"Input Dims": [[[1024, 1024]] * 5000] * 2, "Input type": ["TensorList"] * 2}
    entries, _ = import_profile(tmp_path, as_trace([many]))
    assert totals(entries) == {"aten::_foreach_add_": (1, 5)}
