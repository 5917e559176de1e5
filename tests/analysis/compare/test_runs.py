"""exectime diff on stores that have runs and layers."""

import gzip
import itertools
import json
import subprocess

import pytest
from programs import BUILD, SANITIZED, dump, run, shared_data
from stores import Layer, Workload, hostile_workloads, transformer, write_workloads
from test_diff import diff

NET = Workload(transformer(), factors=[0.98, 0.99, 1, 1, 1, 1, 1.01, 1.02, 1.03, 1.05, 1])


@pytest.fixture
def store(tmp_path):
    numbers = itertools.count()
    return lambda *workloads: write_workloads(tmp_path / f"{next(numbers)}.json", *workloads)


def net(layers=None, **changes):
    return NET._replace(layers=layers or NET.layers, **changes)


def text(old, new, status):
    return run("exectime", "diff", old, new, status=status).stdout


def test_a_slow_block_is_named(store):
    old, new = store(NET), store(net(transformer(slowed={3: 5})))
    found, _ = diff(old, new, status=1)
    [workload], [block] = found["workloads"], found["blocks"]
    assert [workload["old_ns"], workload["new_ns"]] == pytest.approx([6.2e6, 10.2e6], rel=0.01)
    assert (block["block"], block["lost_ns"]) == ("/encoder/layer.3", pytest.approx(4e6, rel=0.01))
    parts = ["output/MatMul", "attention/MatMul", "attention/Softmax"]
    assert [layer["layer"] for layer in found["layers"]] == [
        f"/encoder/layer.3/{part}" for part in parts
    ]
    assert [found["layers"][0][side] for side in ("old_ns", "new_ns")] == pytest.approx(
        [6e5, 3e6], rel=0.01
    )
    assert text(old, new, 1).splitlines()[-1].startswith("/encoder/layer.3 loses the most")
    assert diff(new, old, status=0)[0]["layers"] == []
    diff(old, new, "--threshold", 500, status=0)


def test_a_slow_block_fails_though_the_run_hides_it(store):
    old = store(net(transformer(24)))
    found, _ = diff(old, store(net(transformer(24, {7: 2}))), status=1)
    assert (found["workloads"][0]["change"], found["regressions"]) == ("unchanged", [])
    assert [block["block"] for block in found["blocks"]] == ["/encoder/layer.7"]
    diff(old, store(net(transformer(24, {7: 1.3}))), status=0)


@pytest.mark.parametrize(
    "slower",
    [
        net(transformer(24)),
        net([layer._replace(calls=2) for layer in NET.layers]),
        net([*NET.layers, Layer("", 3_000_000, "Pad")]),
        net(outside_ns=3_000_000),
        net([layer._replace(ns=2 * layer.ns, size=2 * layer.size) for layer in NET.layers]),
    ],
    ids=["more blocks", "more calls", "a new op", "time outside ops", "another type"],
)
def test_all_time_in_a_run_counts(store, slower):
    assert diff(store(NET), store(slower), status=1)[0]["verdict"] == "regression"
    diff(store(slower), store(NET), status=0)


def test_a_part_that_explains_little_is_not_blamed(store):
    new = store(net(transformer(slowed={2: 1.3}), outside_ns=9_000_000))
    assert text(store(NET), new, 1).splitlines()[-1] == (
        "No one block or layer explains it. Its ops took 6.22 ms, and now take 6.52 ms."
    )


def test_float_to_int8_reads_as_faster(store):
    layers = [
        Layer(f"{label}_quant", round(ns / 2.35), f"Q{op}", size)
        for label, ns, op, size, *_ in NET.layers
        if label
    ]
    old, new = (
        store(net(name="float")),
        store(net([*layers, Layer("", 80_000, "Cast", 50)], name="int8")),
    )
    assert "float took 6.19 ms a run, and int8 takes 2.70 ms: 2.3 times faster." in text(
        old, new, 0
    )
    assert diff(old, new, status=0)[0]["layers"] == []
    assert "2.3 times slower" in text(new, old, 1)


@pytest.mark.parametrize(("usual", "slow"), [(55, 45), (6, 5), (80, 20)])
def test_a_slow_tail_fails(store, usual, slow):
    old, new = store(NET), store(net(factors=[1] * usual + [10] * slow))
    found, _ = diff(old, new, status=1)
    assert (found["workloads"][0]["change"], len(found["blocks"])) == ("slow_tail", 7)
    assert "slow tail" in text(old, new, 1)
    diff(new, new, status=0)


@pytest.mark.parametrize(("usual", "slow"), [(4, 1), (10, 1), (95, 5)])
def test_a_few_stalls_do_not(store, usual, slow):
    found, _ = diff(store(NET), store(net(factors=[1] * usual + [200] * slow)), status=0)
    assert found["layers"] == []


def test_renaming_and_fusing_are_no_regression(store):
    renamed = [
        layer._replace(label=layer.label.replace("encoder", "model")) for layer in NET.layers
    ]
    assert diff(store(NET), store(net(renamed)), status=0)[0]["layers"] == []
    apart = [Layer("/a/Conv", 1000, "Conv"), Layer("/b/Relu", 900, "Relu")]
    diff(store(net(apart)), store(net([Layer("/a/Conv", 1800, "FusedConv")])), status=0)


def test_workloads_pair_by_name_and_devices(store):
    slow = transformer(slowed={1: 5})
    one, two = "cpu@X [threads=1]", "cpu@X [threads=2]"
    old = store(
        net(backend=one),
        net(backend=two),
        net(name="b", backend=one),
        net(name="gone", backend=one),
    )
    new = store(
        net(backend=one),
        net(slow, backend=two),
        net(name="b", backend=one),
        net(name="new", backend=one),
    )
    found, _ = diff(old, new, status=1)
    assert [(each["workload"], each["change"]) for each in found["workloads"]] == [
        ("b", "unchanged"),
        ("gone", "removed"),
        ("net", "unchanged"),
        ("net", "regression"),
        ("new", "added"),
    ]
    assert {layer["devices"] for layer in found["layers"]} == {two}
    found, messages = diff(old, new, "--setting", "threads=1", status=1)
    assert found["verdict"] == "nothing_in_common"
    assert "a workload went while another came" in messages
    diff(old, new, "--workload", "net", status=1)
    run("exectime", "diff", old, new, "--workload", "gone", status=2)


def test_a_workload_that_lost_a_backend_is_still_compared(store):
    other = net(backend="gpu@A")
    old = store(net(joined=" + npu@"), other)
    found, messages = diff(old, store(net(transformer(12)), other), status=1)
    assert [each["change"] for each in found["workloads"]] == ["regression", "unchanged"]
    assert "npu" in messages
    _, messages = diff(old, store(net(transformer(12), backend="cpu@Atom"), other), status=1)
    assert 'net on "cpu@Atom" is not judged' in messages


def test_a_workload_that_a_device_joined_is_compared_with_its_old_self(store):
    def changes(old, new, status):
        return [each["change"] for each in diff(old, new, status=status)[0]["workloads"]]

    joined, other = net(joined=" + npu@"), net(backend="gpu@A", joined=" + npu@")
    slower = joined._replace(outside_ns=9_000_000)
    assert changes(store(NET), store(NET, slower), 1) == ["unchanged", "regression"]
    assert changes(store(NET), store(NET, joined), 0) == ["unchanged", "unchanged"]
    both = store(NET, other._replace(joined=""))
    assert changes(both, store(slower, other), 1) == ["regression", "unchanged"]


def test_a_faster_run_excuses_its_own_slower_parts_and_no_others(store):
    def speed(layer, block, factor):
        return layer._replace(ns=layer.ns * factor if block in layer.label else layer.ns // 3)

    other = net(transformer(24), name="other")
    faster = net([speed(layer, "embeddings", 4) for layer in NET.layers])
    found, _ = diff(store(NET, other), store(faster, other), status=0)
    assert [layer["layer"] for layer in found["layers"]] == ["/embeddings/Gather"]

    slower = [layer._replace(ns=layer.ns * (1 + (layer.op == "Softmax"))) for layer in other.layers]
    old, new = store(NET, other), store(faster, other._replace(layers=slower))
    assert [each["fails"] for each in diff(old, new, status=1)[0]["workloads"]] == [False, True]
    assert "Regression: a kind of op of other got more than 25% slower." in text(old, new, 1)


def test_a_chosen_workload_is_not_blamed_for_another(store):
    old = store(NET, net(name="b"))
    new = store(NET, net(name="b", factors=[3] * 50))
    assert diff(old, new, status=1)[0]["regressions"]
    assert diff(old, new, "--workload", "net", status=0)[0]["regressions"] == []


def test_a_slow_op_still_fails_though_no_layer_stands_out(store):
    slower = [
        layer._replace(ns=layer.ns * (1 + (layer.op == "Softmax"))) for layer in transformer(24)
    ]
    for chosen in ([], ["--workload", "net"]):
        found, _ = diff(store(net(transformer(24))), store(net(slower)), *chosen, status=1)
        assert [change["op"] for change in found["regressions"]] == ["Softmax"]


def test_too_few_runs_cannot_pass_a_slower_model(store):
    old, new = (store(net(transformer(blocks), factors=[1] * 3)) for blocks in (6, 12))
    found, messages = diff(old, new, status=1)
    assert found["verdict"] == "too_few_samples"
    assert "too few runs" in messages


def test_a_baseline_without_runs_draws_a_warning(store):
    old = store(NET)
    old.write_text(json.dumps(json.loads(old.read_text()) | {"workloads": [], "layers": []}))
    assert "only entries are compared" in diff(old, store(NET), status=0)[1]
    assert not diff(old, old, status=0)[1]


def test_names_stay_text(store):
    old, new = store(*hostile_workloads()), store(*hostile_workloads(9000))
    result = run("exectime", "diff", old, new, status=1)
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()
    assert len(diff(old, new, status=1)[0]["layers"]) == 100


def test_a_dash_is_standard_input(store):
    old, new = store(NET), store(net(transformer(12)))
    run("exectime", "diff", old, "-", input=new.read_text(), status=1)
    assert "only one" in run("exectime", "diff", "-", "-", input="", status=2).stderr


def imported(profile, path):
    path.unlink(missing_ok=True)
    run("exectime", "import", path, profile)
    return path


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("moved-old.json", "moved-new.json"),
        ("mlp-2.json.gz", "mlp-8.json.gz"),
        ("mlp-2.json.gz", "mlp-2-softmax.json.gz"),
    ],
)
def test_the_development_datas_regressions(tmp_path, old, new):
    old, new = (
        imported(shared_data(f"faults/{name}"), tmp_path / f"{name}.db") for name in (old, new)
    )
    assert diff(old, new, status=1)[0]["verdict"] == "regression"
    diff(new, old, status=0)


def stretched(events, extra):
    """A profile in which each node takes `extra(node, its run's number)` µs more."""
    runs = [event for event in events if event["name"] == "model_run"]
    nodes = iter(
        sorted((event for event in events if event["cat"] == "Node"), key=lambda node: node["ts"])
    )
    node, delay, changed = next(nodes), 0, []
    for number, whole in enumerate(runs):
        before = delay
        while node and node["ts"] <= whole["ts"] + whole["dur"]:
            more = extra(node, number)
            changed.append(node | {"ts": node["ts"] + delay, "dur": node["dur"] + more})
            node, delay = next(nodes, None), delay + more
        changed.append(whole | {"ts": whole["ts"] + before, "dur": whole["dur"] + delay - before})
    return json.dumps(changed)


@pytest.mark.skipif(SANITIZED, reason="diff-real-runs reads the same profiles under sanitizers")
def test_the_development_datas_unchanged_pairs(tmp_path):
    def compare(old, new):
        command = [BUILD / "tools/exectime", "diff", old, new, "--format", "json"]
        return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)

    def changed(events, extra):
        (tmp_path / "changed.json").write_text(stretched(events, extra))
        return imported(tmp_path / "changed.json", tmp_path / "changed.db")

    alarms = [[], []]
    for model in sorted(shared_data("onnxruntime").glob("*.onnx")):
        a, b = (
            imported(model.with_suffix(f".{side}.json.gz"), tmp_path / f"{side}.db")
            for side in "ab"
        )
        for alarmed, pair in zip(alarms, [(a, b), (b, a)], strict=True):
            alarmed += [model.stem] * (compare(*pair)["verdict"] != "pass")

        events = json.loads(gzip.decompress(model.with_suffix(".b.json.gz").read_bytes()))
        tail = compare(a, changed(events, lambda node, number: 9 * node["dur"] * (number > 6)))
        assert tail["verdict"] == "regression", model
        [heaviest] = dump(b, "--by", "layer", "--top", 1)
        name = heaviest["layer"] + "_kernel_time"
        found = compare(
            a, changed(events, lambda node, _, name=name: 4 * node["dur"] * (node["name"] == name))
        )
        assert (found["verdict"], found["layers"][0]["layer"]) == (
            "regression",
            heaviest["layer"],
        ), model
    print("false alarms from a to b, and from b to a:", alarms)
    assert max(map(len, alarms)) <= 1
