"""exectime-dump on workloads and layers."""

import pytest
from dump_test import read_csv, table
from programs import dump, run, shared_data
from stores import (
    HOSTILE_NAMES,
    Layer,
    Workload,
    entry,
    hostile_workloads,
    transformer,
    write_network,
    write_store,
    write_workloads,
)


@pytest.fixture
def store(tmp_path):
    return write_workloads(
        tmp_path / "s.json", Workload(transformer(slowed={3: 2}), outside_ns=800_000)
    )


def per_run(store, *arguments):
    return {row["layer"]: row["per_run_ns"] for row in dump(store, *arguments)}


def folded(store, *arguments):
    lines = run("exectime-dump", store, "--format", "folded", *arguments).stdout.splitlines()
    return {
        tuple(stack.split(";")): int(ns) for stack, ns in (line.rsplit(" ", 1) for line in lines)
    }


def test_the_table_leads_with_latency_and_gives_time_per_run(store):
    rows = table(store)
    assert rows[:2] == [
        ["Workload", "Runs", "Median", "p90", "Mean", "In ops", "Outside ops", "Devices"],
        ["net", "10", "8.00 ms", "8.00 ms", "8.00 ms", "7.20 ms", "800 µs", "cpu@Xeon"],
    ]
    ops = {row[1]: dict(zip(rows[2], row, strict=False)) for row in rows[3:7]}
    assert [ops["MatMul"][title] for title in ("Per run", "GFLOP/s", "GB/s")] == [
        "6.30 ms",
        "85.7",
        "1.43",
    ]
    assert ops["Cast"]["Per run"] == "50.0 µs"


def test_a_workload_and_a_layer_as_json(store):
    [workload] = dump(store, "--by", "workload")
    assert list(workload.items())[:6] == [
        ("workload", "net"),
        ("runs", 10),
        ("median_ns", 8_000_000),
        ("p90_ns", 8_000_000),
        ("ops_ns", 7_200_000),
        ("outside_ops_ns", 800_000),
    ]
    layers = dump(store, "--by", "layer")
    assert len(layers) == 19
    assert layers[0] == {
        **{"workload": "net", "layer": "/encoder/layer.3/output/MatMul", "op": "MatMul"},
        **{"backend": "cpu", "device": "Xeon", "devices": "cpu@Xeon", "count": 10},
        **{
            "self_ns": 12_000_000,
            "total_ns": 12_000_000,
            "median_ns": 1_200_000,
            "per_run_ns": 1_200_000,
        },
        **{
            "work": 300_000_000,
            "bytes": 9_000_000,
            "flop_per_s": 50 * 10**9,
            "bytes_per_s": 750_000_000,
        },
    }
    assert "Ops without a label take 0.7%" in run("exectime-dump", store, "--by", "layer").stdout


def test_depth_rolls_layers_up(store):
    assert per_run(store, "--depth", 1) == {"/encoder": 7_000_000, "/embeddings": 150_000}
    blocks = dump(store, "--by", "layer", "--depth", 2)
    assert [
        blocks[0][field] for field in ("layer", "op", "backend", "median_ns", "per_run_ns")
    ] == ["/encoder/layer.3", None, "cpu", 2_000_000, 2_000_000]
    assert per_run(store, "--depth", 10**9) == per_run(store, "--by", "layer")
    assert per_run(store, "--depth", 1, "--op", "Softmax") == {"/encoder": 700_000}


@pytest.mark.parametrize(
    ("label", "depth", "block"),
    [
        ("model.layers.3.mlp", 3, "model.layers.3"),
        ("a.1/b.2/c", 1, "a.1"),
        ("//a//b/", 1, "//a"),
        ("a/b/", 2, "a/b/"),
        ("/", 1, "/"),
        ("...", 2, "..."),
        ("a/" * 500, 31, "a/" * 30 + "a"),
        ("a/" * 500, 40, "a/" * 500),
    ],
)
def test_how_labels_are_cut(tmp_path, label, depth, block):
    store = write_workloads(tmp_path / "s.json", Workload([Layer(label, 5)]))
    assert per_run(store, "--depth", depth) == {block: 5}
    assert sum(folded(store).values()) == 50


@pytest.mark.parametrize("pattern", ["/encoder/layer.{}/", "gpt2.model.h.{}.", "/layer{}/"])
@pytest.mark.parametrize("count", [2, 12])
def test_blocks_are_found_at_any_depth(tmp_path, pattern, count):
    layers = [Layer(pattern.format(i) + part, 100) for i in range(count) for part in "ab"]
    store = write_workloads(tmp_path / "s.json", Workload(layers))
    assert per_run(store, "--by", "block") == {pattern.format(i)[:-1]: 200 for i in range(count)}


def test_time_per_run_counts_calls_and_is_null_without_runs(tmp_path):
    store = write_workloads(tmp_path / "s.json", Workload([Layer("cell", 100, calls=7)]))
    assert per_run(store, "--by", "layer") == {"cell": 700}
    store.write_text(store.read_text().replace('"timed_runs": 10', '"timed_runs": 0'))
    assert per_run(store, "--by", "layer") == {"cell": None}
    assert dump(store, "--by", "workload")[0]["ops_ns"] is None
    assert dump(store, "--by", "op")[0]["per_run_ns"] is None


def test_choosing_a_workload_and_a_setting(tmp_path):
    store = write_workloads(
        tmp_path / "s.json",
        Workload([Layer("x", 100)], "a", "cpu@X [threads=1]"),
        Workload([Layer("x", 60)], "a", "cpu@X [threads=2]"),
        Workload([Layer("y", 900), Layer("z", 5, "Add")], "b", "cpu@X [threads=1]"),
    )
    chosen = ["--workload", "a", "--setting", "threads=1"]
    assert per_run(store, "--by", "layer", *chosen) == {"x": 100}
    assert [
        (row["op"], row["per_run_ns"], row["count"]) for row in dump(store, "--by", "op", *chosen)
    ] == [("MatMul", 100, 10)]
    assert [row["op"] for row in dump(store, *chosen)] == ["MatMul"]
    assert [row["per_run_ns"] for row in dump(store, "--by", "op")] == [None, None, 60]
    assert "Choose one with --workload" in run("exectime-dump", store).stdout
    assert [row["workload"] for row in dump(store, "--by", "workload", "--top", 1)] == ["b"]
    assert set(folded(store, "--workload", "a")) == {
        ("a", f"cpu@X [threads={n}]", "x") for n in (1, 2)
    }
    assert '"b"' in run("exectime-dump", store, "--workload", "c", status=2).stderr


@pytest.mark.parametrize("by", ["workload", "layer", "block", "op"])
def test_csv_says_what_json_does(store, by):
    for line, row in zip(read_csv(store, "--by", by), dump(store, "--by", by), strict=True):
        row.pop("tokens", None)  # an array
        assert [name for name in line if name in row] == list(row)
        assert all(
            line[name].lower() == str(row[name]).lower() for name in row if row[name] is not None
        )


def test_folded_stacks_hold_all_the_time_in_ops(store, tmp_path):
    stacks = folded(store)
    assert stacks["net", "encoder", "layer.3", "attention", "Softmax"] == 2_000_000
    assert stacks["net", "(no label)", "Cast"] == 500_000
    assert sum(stacks.values()) == 72_000_000
    assert folded(store, "--depth", 2)["net", "encoder", "layer.3"] == 20_000_000
    assert folded(write_network(tmp_path / "old.json"))["gpu", "Conv"] == 3_500_000


def test_labels_stay_text(tmp_path):
    store = write_workloads(tmp_path / "s.json", *hostile_workloads())
    labels = {f"{name}/{other} 7" for name in HOSTILE_NAMES for other in HOSTILE_NAMES}
    assert {row["layer"] for row in dump(store, "--by", "layer")} == labels
    assert {row["layer"].removeprefix("'") for row in read_csv(store, "--by", "layer")} == labels
    for arguments in (["--by", "layer"], ["--by", "block"], ["--format", "folded"]):
        assert run("exectime-dump", store, *arguments).stdout.replace("\n", "").isprintable()
    stacks = folded(store)
    assert len(stacks) == len(labels)
    assert all(stack[-1].endswith("_7") for stack in stacks)
    assert len({stack[0] for stack in stacks}) == len(HOSTILE_NAMES)


def test_folded_labels_are_counted(tmp_path):
    store = write_workloads(tmp_path / "s.json", Workload([Layer("(other labels)", 5, calls=3)]))
    assert dump(store, "--by", "workload")[0]["folded_samples"] == 30
    assert "the 30 samples" in run("exectime-dump", store, "--by", "layer").stdout


def test_a_store_without_runs(tmp_path):
    store = write_store(tmp_path / "s.json", [entry("cpu", "Add", 8, [5])])
    assert dump(store, "--by", "workload") == dump(store, "--by", "layer") == []
    assert "no runs or layers" in run("exectime-dump", store, "--by", "layer").stdout


@pytest.mark.parametrize(
    ("name", "ns"), [("mlp-2", 430e3), ("mlp-8", 1650e3), ("mlp-2-softmax", 883e3)]
)
def test_the_latency_of_real_profiles(tmp_path, name, ns):
    run("exectime", "import", tmp_path / "s.db", shared_data(f"faults/{name}.json.gz"))
    [workload] = dump(tmp_path / "s.db", "--by", "workload")
    assert (workload["runs"], workload["median_ns"]) == (11, pytest.approx(ns, rel=0.01))
