"""Importing ONNX Runtime's profiles."""

import codecs
import gzip
import json
import random

import pytest
from ort_events import CPU, CUDA, as_text, event, import_profile, model_run, node, totals
from programs import run, shared_data

CLEAN = {"MatMul": (2, 91), "Tanh": (2, 20)}


def three_runs():
    events = []
    for start, mix, squash in [(100, 82, 56), (300, 46, 11), (500, 45, 9)]:
        events += [
            node("mix", "MatMul", start + 1, mix, inputs=([2, 3], [3, 4]), outputs=([2, 4],)),
            node("squash", "Tanh", start + 100, squash),
            event("Session", "SequentialExecutor::Execute", start + 1, 180),
            model_run(start, 190),
        ]
    return events


def as_old_release(events):
    for given in events:
        if given["cat"] == "Node":
            del given["args"]["input_type_shape"], given["args"]["output_type_shape"]
            name = given["name"].replace("kernel_time", "fence_before")
            yield event("Node", name, given["ts"], 0, op_name=given["args"]["op_name"])
        yield given


TEXT = as_text(three_runs())
FORMS = {
    "clean": TEXT,
    "trailing comma": TEXT.replace("\n]", ",]"),
    "wrapped": json.dumps({"about": {"a": [1]}, "traceEvents": three_runs(), "unit": "ms"}),
    "sorted keys": json.dumps(three_runs(), sort_keys=True, indent=1),
    "sorted by time": sorted(three_runs(), key=lambda given: given["ts"]),
    "old release": list(as_old_release(three_runs())),
    "windows": codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
    "gzip": gzip.compress(TEXT.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_runs_after_the_first(tmp_path, form):
    entries, messages = import_profile(tmp_path, FORMS[form])
    assert totals(entries) == CLEAN
    assert [entry["size"] for entry in entries] == [104, 32]
    assert "warning" not in messages


@pytest.mark.parametrize("name", ["clean", "trailing-comma", "wrapped", "old-release"])
def test_odd_data(tmp_path, name):
    entries, _ = import_profile(tmp_path, shared_data(f"odd/{name}.json").read_bytes())
    assert totals(entries) == CLEAN


def test_odd_data_that_is_cut_short_or_nested(tmp_path):
    entries, messages = import_profile(tmp_path, shared_data("odd/cut-short.json").read_bytes())
    assert totals(entries) == {"MatMul": (2, 91), "Tanh": (1, 11)}
    assert "ends early" in messages
    entries, _ = import_profile(tmp_path, shared_data("odd/loop.json").read_bytes())
    assert totals(entries)["MatMul"] == (8, 288)
    assert totals(entries)["Loop"][1] == 491
    assert sum(entry["self_ns"] for entry in entries) == 491_000


def test_a_saved_copy_is_the_same_source(tmp_path):
    before, _ = import_profile(tmp_path, TEXT)
    for copy in [FORMS["windows"], FORMS["gzip"], TEXT.replace(", ", ",\n  ").encode()]:
        (tmp_path / "copy").write_bytes(copy)
        run("exectime", "import", tmp_path / "store.json", tmp_path / "copy")
    (tmp_path / "other").write_text(TEXT.replace('"dur": 46', '"dur": 64'))
    run("exectime", "import", tmp_path / "store.json", tmp_path / "other")
    after = json.loads(run("exectime-dump", tmp_path / "store.json", "--format", "json").stdout)
    assert [entry["count"] for entry in after] == [2 * entry["count"] for entry in before]


def test_key(tmp_path):
    types = {"input_type_shape": [{"Int4x2": [8]}, {"Float8E5M2": []}]}
    entries, _ = import_profile(
        tmp_path, [node("n", "Odd", 5, 1, parameter_size="7", **types)], "--device", "phone"
    )
    wanted = {"backend": CPU, "device": "phone", "size": 39, "quantized": True}
    assert entries[0].items() >= wanted.items()
    assert entries[0]["shape"] == "int4[8],float8e5m2[]->float[4]"


@pytest.mark.parametrize("compressed", [False, True])
def test_a_file_that_is_cut_short_keeps_its_whole_events(tmp_path, compressed):
    cut = TEXT[: TEXT.rindex("squash")].encode()
    entries, messages = import_profile(tmp_path, gzip.compress(cut)[:-8] if compressed else cut)
    assert totals(entries) == {"MatMul": (2, 91), "Tanh": (1, 11)}
    assert "ends early" in messages


def test_warmup(tmp_path):
    def matmul(profile, *arguments):
        return totals(import_profile(tmp_path, profile, *arguments)[0])["MatMul"]

    assert matmul(TEXT, "--warmup", 0) == (3, 173)
    assert matmul(TEXT, "--warmup", 2) == (1, 45)
    assert matmul(three_runs()[:4]) == (1, 82)
    assert matmul(three_runs()[:1]) == (1, 82)
    assert "no model_run event" in import_profile(tmp_path, three_runs()[:1])[1]
    assert "leaves nothing" in import_profile(tmp_path, TEXT, "--warmup", 3, status=2)[1]


@pytest.mark.parametrize(("threads", "warmup"), [(4, 1), (4, 3), (4, 150), (1500, 2)])
def test_of_runs_that_overlap_those_that_began_first_are_warmup(tmp_path, threads, warmup):
    chance = random.Random(threads + warmup)
    events, runs = [], []
    for tid in range(threads):
        start = chance.randrange(100) * threads + tid
        for _ in range(max(1, 400 // threads)):
            first, second = (chance.randrange(1, 200) * threads for _ in range(2))
            events += [
                node("a", "Relu", start, first, tid),
                node("b", "Relu", start + first, second, tid),
                model_run(start, first + second + threads, tid),
            ]
            runs.append((start, first + second))
            start += first + second + 2 * threads
    events.sort(key=lambda given: given["ts"] + given["dur"])
    kept = [duration for _, duration in sorted(runs)[warmup:]]
    entries, _ = import_profile(tmp_path, events, "--warmup", warmup)
    assert totals(entries) == totals(entries, "self_ns") == {"Relu": (2 * len(kept), sum(kept))}


def test_the_parallel_executors_workers_belong_to_the_run_around_them(tmp_path):
    events = []
    for start, duration in [(100, 70), (200, 20), (300, 30)]:
        events += [
            node("a", "Relu", start + 2, 5, tid=2),
            node("b", "Tanh", start + 1, duration, tid=3),
            model_run(start, 90),
        ]
    entries, _ = import_profile(tmp_path, events)
    assert totals(entries, "self_ns") == {"Relu": (2, 10), "Tanh": (2, 50)}
    assert totals(import_profile(tmp_path, events[:3])[0]) == {"Relu": (1, 5), "Tanh": (1, 70)}


def test_self_times_leave_out_nested_ops(tmp_path):
    events = [
        node("before", "Relu", 10, 10),
        node("inner", "MatMul", 22, 30),
        node("branch", "If", 22, 35),
        node("inner", "MatMul", 61, 30),
        node("branch", "If", 60, 35),
        node("repeat", "Loop", 20, 80),
        model_run(9, 100),
    ]
    entries, _ = import_profile(tmp_path, events)
    assert totals(entries) == {"Relu": (1, 10), "MatMul": (2, 60), "If": (2, 70), "Loop": (1, 80)}
    own = {"Relu": (1, 10), "MatMul": (2, 60), "If": (2, 10), "Loop": (1, 10)}
    assert totals(entries, "self_ns") == own


def test_a_long_loop_keeps_its_self_time(tmp_path):
    turns = 20_000
    before = [node("before", "Relu", 10 * turn, 9) for turn in range(2000)]
    body = [node("body", "Tanh", 20_000 + 10 * turn, 7) for turn in range(turns)]
    loop = node("repeat", "Loop", 20_000, 10 * turns)
    entries, _ = import_profile(tmp_path, [*before, *body, loop])
    assert 0 <= totals(entries, "self_ns")["Loop"][1] - 3 * turns <= loop["dur"] / 1000


def test_shapes_that_never_repeat_are_all_kept(tmp_path):
    events = [node("n", "Relu", 5 * i, 2, inputs=([i % 16_400],)) for i in range(16_500)]
    (tmp_path / "profile").write_text(as_text(events))
    result = run("exectime", "import", tmp_path / "s.json", tmp_path / "profile", "--warmup", 0)
    assert "16500 samples in 16400 entries" in result.stdout.replace(",", "")


def gpu_run(kernels=True):
    def kernel(duration, **args):
        return [event("Kernel", "k", 500, duration, -1, **args)] * kernels

    return [
        *kernel(999),
        node("in", "MemcpyFromHost", 10, 4, provider=CUDA),
        *kernel(12, op_name="MemcpyFromHost", parent_name="in_kernel_time"),
        node("conv", "Conv", 20, 5, provider=CUDA),
        *kernel(100, op_name="Conv", parent_name="conv_kernel_time"),
        event("Node", "conv_fence_after", 25, 0, op_name="Conv"),
        *kernel(30, op_name="Conv"),
        node("out", "MemcpyToHost", 30, 40, provider=CUDA),
        node("last", "Relu", 80, 3),
        model_run(5, 90),
    ]


def test_a_gpus_time_is_its_kernels_and_copies_are_transfers(tmp_path):
    entries, messages = import_profile(tmp_path, gpu_run(), "--backend", "cuda")
    found = {
        (entry["backend"], entry["kind"], entry.get("op") or entry["to"]): entry
        for entry in entries
    }
    assert {key: (entry["total_ns"], entry["host_ns"]) for key, entry in found.items()} == {
        (CPU, "transfer", "cuda"): (12_000, 4000),
        ("cuda", "op", "Conv"): (130_000, 5000),
        ("cuda", "transfer", CPU): (40_000, 40_000),
        (CPU, "op", "Relu"): (3000, 3000),
    }
    assert found[CPU, "transfer", "cuda"]["size"] == 32
    assert "left out 1 of its Kernel events" in messages
    assert "launch times" not in messages


def test_launch_times_draw_a_warning(tmp_path):
    assert f"{CUDA} are launch times" in import_profile(tmp_path, gpu_run(kernels=False))[1]


def test_one_backend_id_never_covers_two_providers(tmp_path):
    entries, _ = import_profile(tmp_path, TEXT, "--backend", "cpu")
    assert {entry["backend"] for entry in entries} == {"cpu"}
    events = [node("a", "Relu", 1, 1, provider=CUDA), node("b", "Relu", 5, 1, provider="Other")]
    assert "cannot both be" in import_profile(tmp_path, events, "--backend", "b", status=2)[1]


def edited(old, new):
    assert old in TEXT
    return TEXT.replace(old, new, 1)


DURATION = '"dur": 46'
DAMAGED = bytearray(FORMS["gzip"])
DAMAGED[-6] ^= 1
REFUSED = {
    'json:7:1: node "mix": dur is negative': edited(DURATION, '"dur": -46'),
    "dur is fractional": edited(DURATION, '"dur": 4.6'),
    "dur is past the limit": edited(DURATION, '"dur": 99999999999999999999999'),
    "dur is NaN": edited(DURATION, '"dur": NaN'),
    "dur should be a number, and is a string": edited(DURATION, '"dur": "46"'),
    "dur is missing": edited(DURATION, '"other": 46'),
    'output_size is "-32"': edited('"32"', '"-32"'),
    "output_size is past the limit": edited('"32"', '"99999999999999999999999"'),
    "input_type_shape[0]: a dimension is negative": edited("[2, 3]", "[2, -3]"),
    "rank of 33 is past the limit": edited("[2, 3]", str([1] * 33)),
    "op_name has a NUL": edited("MatMul", "Mat\\u0000Mul"),
    "longer than the limit of 1024": edited("MatMul", "M" * 1025),
    "not UTF-8": TEXT.encode().replace(b"MatMul", b"Mat\xffMul"),
    "json:3:81: not valid JSON": edited("mix_", 'm"ix_'),
    "a quote or a backslash": edited("mix_", "m\\ix_"),
    "nesting is past the limit": edited(DURATION, '"dur": ' + "[" * 100_000),
    "one value is longer than the limit": edited("mix_", "m" * 2**20),
    "an event should be an object": edited("\n]", ",7,8]"),
    "more after the end": TEXT + TEXT,
    "UTF-16": TEXT.encode("utf-16"),
    "gzip data is damaged": bytes(DAMAGED),
    "no model ran": as_text([]),
    "has no ops": "[]",
    "ends early, before the first": TEXT[: TEXT.index("mix")],
    "another program's trace": json.dumps([{"ph": "B", "name": "main"}] * 2000),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals_name_the_file_and_the_cause(tmp_path, cause):
    _, messages = import_profile(tmp_path, REFUSED[cause], status=2)
    assert "profile.json" in messages
    assert cause in messages


def test_a_failed_node_is_no_time_but_a_sequence_is(tmp_path):
    events = [
        node("r", "Reshape", 10, 2),
        node("r", "Reshape", 20, 5000, outputs=()),
        node("s", "SplitToSequence", 6000, 3, outputs=()),
    ]
    entries, messages = import_profile(tmp_path, events)
    assert totals(entries) == {"Reshape": (1, 2), "SplitToSequence": (1, 3)}
    assert "left out 1 of its Node events" in messages


@pytest.mark.parametrize("first_child", [10, 12])
@pytest.mark.parametrize("by_time", [False, True])
def test_self_time_does_not_depend_on_the_order(tmp_path, by_time, first_child):
    events = []
    for start in [1000, 2000, 3000]:
        events += [
            node("a", "Add", start + first_child, 5),
            node("m", "Mul", start + 22, 10),
            node("i", "If", start + 20, 30),
            node("l", "Loop", start + 10, 100),
            node("t", "Tanh", start + 110, 7),
            model_run(start, 200),
        ]
    if by_time:
        events.sort(key=lambda given: given["ts"])
    expected = {"Add": (2, 10), "Mul": (2, 20), "If": (2, 40), "Loop": (2, 130), "Tanh": (2, 14)}
    assert totals(import_profile(tmp_path, events)[0], "self_ns") == expected
