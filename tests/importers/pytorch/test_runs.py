"""The runs of PyTorch's traces that have no ProfilerStep, and which model they are of."""

import json

import pytest
from ort_events import import_profile, stored
from programs import run
from torch_events import as_trace, event, launch, op, step


def forward(at, tid=1):
    return [op(f"op{index}", at + 10 * index, 8, tid=tid) for index in range(1, 4)]


def annotation(name, ts, dur):
    return event("user_annotation", name, ts, dur)


def module(name, ts, dur):
    return event("python_function", f"nn.Module: {name}", ts, dur)


def runs_of(folder, events):
    """The number of runs, their mean latency in microseconds, and the layers' labels."""
    import_profile(folder, as_trace(events))
    [workload] = stored(folder, "workloads")
    count = workload["timed_runs"]
    labels = {layer["label"] for layer in stored(folder, "layers")}
    return count, count and workload["total_ns"] / count / 1000, labels


@pytest.mark.parametrize(
    ("make_range", "label"),
    [
        (lambda n: module("Net_0", 100 * n, 50), "Net_0"),
        (lambda n: annotation("infer", 100 * n, 50), "infer"),
        (lambda n: annotation(f"execute_{n}_context_0(sq{n})_generation_3(x)", 100 * n, 50), ""),
        (
            lambda n: annotation(f"step[{'DECODE' if n else 'EXTEND toks=9'} bs={n}]", 100 * n, 50),
            "",
        ),
    ],
)
def test_repeated_outermost_ranges_are_runs(tmp_path, make_range, label):
    events = [each for n in range(4) for each in [make_range(n), *forward(100 * n)]]
    assert runs_of(tmp_path, [*events, op("setup", 70, 5)]) == (4, 50, {label})


def test_a_model_that_is_called_again_in_one_range(tmp_path):
    events = [each for n in range(4) for each in [module("Net_0", 100 * n, 50), *forward(100 * n)]]
    assert runs_of(tmp_path, [annotation("all", 0, 500), *events]) == (4, 50, {"all/Net_0"})


def test_numbered_blocks_are_no_runs(tmp_path):
    events = [
        e for n in range(4) for e in [annotation(f"layer{n}", 100 * n, 50), *forward(100 * n)]
    ]
    assert runs_of(tmp_path, events) == (0, 0, {f"layer{n}" for n in range(4)})
    assert runs_of(tmp_path, [*events, module("Net_0", 0, 400)])[:2] == (1, 400)


def test_repeats_of_plain_ops_are_runs_with_their_backward_pass(tmp_path):
    events = [each for n in range(5) for each in forward(100 * n) + forward(100 * n + 40, tid=2)]
    assert runs_of(tmp_path, events) == (5, 68, {""})


def test_blocks_between_a_head_and_a_tail_are_no_runs(tmp_path):
    blocks = [each for n in range(1, 5) for each in forward(100 * n)]
    assert runs_of(tmp_path, [op("embed", 0, 5), *blocks, op("head", 900, 5)])[0] == 0


def test_a_run_lasts_until_its_kernels_end_without_its_wait_in_the_queue(tmp_path):
    events = []
    for n in range(3):
        events += [module("Net_0", 100 * n, 50), op("mm", 100 * n + 5, 20)]
        events += launch(n + 1, 100 * n + 10, 30 + 1000 * n, 1000)
    assert runs_of(tmp_path, events)[:2] == (3, 1010)


def test_runs_in_a_trace_too_long_to_sort_in_memory(tmp_path):
    events = [each for n in range(9000) for each in forward(100 * n)]
    assert runs_of(tmp_path, events[::-1]) == (9000, 28, {""})


def test_two_models_of_one_name_stay_apart(tmp_path):
    store = tmp_path / "store.json"
    for batch, width in [(1, 16), (2, 16), (1, 32)]:
        path = tmp_path / f"{batch}-{width}.json"
        linear = op("aten::linear", 5, 10, dims=([batch, 8], [width, 8]))
        path.write_text(as_trace([step(0, 0, 50), linear]))
        printed = run("exectime", "import", store, path, "--workload", "net").stderr
    runs = {each["workload"]: each["count"] for each in json.loads(store.read_text())["workloads"]}
    assert runs.pop("net") == 2
    [(second, count)] = runs.items()
    assert (second[:5], count) == ("net #", 1)
    assert second in printed
