"""What people read of a busy machine rests on the times without its waits."""

import json
import random
from itertools import pairwise

import pytest
from programs import dump, run
from stores import Layer, Metric, Workload, write_workloads

MS = 1_000_000
RUNS = 10


def busy(layers, name="net", factors=(1,) * RUNS, clean_runs=True):
    """Ops lose their core for 3 ms, on average once for each millisecond that they work."""
    chance = random.Random(name)
    stalled = []
    for layer in layers:
        slices = [layer.ns * factor / MS * chance.uniform(0.8, 1.2) for factor in factors]
        stalled.append(layer._replace(stalls=[3 * MS * int(n + chance.random()) for n in slices]))
    waits = [sum(each) for each in zip(*(layer.stalls for layer in stalled), strict=True)]
    worked = [round(sum(layer.ns for layer in layers) * factor) for factor in factors]
    metrics = [
        Metric("gauged_latency", [sum(pair) for pair in zip(waits, worked, strict=True)]),
        Metric("core_wait", waits),
        *[Metric("unwaited_latency", worked)] * clean_runs,
    ]
    return Workload(stalled, name, "CPUExecutionProvider@Xeon", factors, metrics=metrics)


def convolutions(op, ns, weights="float"):
    shape = f"uint8[1,8],{weights}[8,8]->float[1,8]"
    return [Layer(f"/layer.{i}/Conv", ns, op, work=10**8, shape=shape) for i in range(8)]


def milliseconds(text, row):
    """The times in the first line that has these words."""
    words = next(line for line in text.splitlines() if row in line).split()
    scales = {"s": 1000, "ms": 1, "µs": 0.001}
    return [float(n) * scales[unit] for n, unit in pairwise(words) if unit in scales]


def test_tables_leave_the_waits_out_and_json_does_not(tmp_path):
    layers = [Layer("short", MS // 4, "Add", 500), *convolutions("Conv", 4 * MS)]
    store = write_workloads(tmp_path / "s.json", busy(layers))
    text = run("exectime", "dump", store, "--by", "layer").stdout
    assert milliseconds(text, "Xeon")[:4] == pytest.approx([32.25] * 4, rel=0.03)
    assert milliseconds(text, "short") == pytest.approx([0.25, 0.25], rel=0.03)
    assert milliseconds(text, "/layer.*") == pytest.approx([32, 4], rel=0.03)
    assert milliseconds(text.replace(";", ""), "was busy")[0] > 100
    ops = run("exectime", "dump", store, "--by", "op").stdout
    assert milliseconds(ops, " Conv ")[:3] == pytest.approx([32, 320, 4], rel=0.08)
    assert dump(store, "--by", "workload")[0]["median_ns"] > 100 * MS

    run("exectime", "report", store, "--output", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text().partition('id="workloads-data"')[2]
    shown = json.loads(page.partition(">")[2].partition("</script>")[0])[0]
    assert [shown["median_ns"], shown["ops_ns"]] == pytest.approx([32.25 * MS] * 2, rel=0.03)


def test_runs_of_different_sizes_keep_their_mean(tmp_path):
    layers = [Layer(f"op{i}", MS // 20) for i in range(100)]
    store = write_workloads(tmp_path / "s.json", busy(layers, factors=[1, 1, 3, 5, 5] * 2))
    text = run("exectime", "dump", store, "--by", "workload").stdout
    assert milliseconds(text, "Xeon")[2:4] == pytest.approx([15, 15], rel=0.03)


def test_a_latency_that_keeps_its_waits_says_so(tmp_path):
    store = write_workloads(tmp_path / "s.json", busy(convolutions("Conv", MS), clean_runs=False))
    text = run("exectime", "dump", store, "--by", "workload").stdout
    assert "The latency includes that" in text
    assert "Outside ops" not in text


def explain(tmp_path, *workloads):
    store = write_workloads(tmp_path / "s.json", *workloads)
    return json.loads(run("exectime", "explain", store, "--format", "json").stdout)


def test_the_gain_over_float_is_that_of_an_idle_machine(tmp_path):
    quantized = busy(convolutions("ConvInteger", 12 * MS, "int8"), "int8")
    [found] = explain(tmp_path, busy(convolutions("Conv", 3 * MS)), quantized)
    assert found["ns"] == pytest.approx(8 * 9 * MS, rel=0.1)


def test_without_a_float_profile_nothing_is_called_slower(tmp_path):
    [found] = explain(tmp_path, busy(convolutions("ConvInteger", 12 * MS, "int8")))
    assert "may be" in found["title"]
    assert explain(tmp_path, busy(convolutions("ConvInteger", 3 * MS, "uint8"))) == []
