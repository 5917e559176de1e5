"""exectime diff on simulated machines that are busy or slow."""

import gzip
import itertools
import json
import random
from collections import defaultdict

import pytest
from programs import run, shared_data
from stores import entry, statistics, transformer
from test_diff import diff

MS = 1_000_000


def simulate(
    path,
    layers,
    *,
    load=0,
    speed=1,
    gauged=True,
    parallel=False,
    name="net",
    model=0,
    excess=1,
    spells=1,
):
    """A run loses its core `load` times for each 4 ms that it works, and the machine is `speed`
    times slower than at its best. The reference is slowed by `excess` beyond that, and a third of
    the runs by `spells`."""
    chance = random.Random(path.name)
    samples, metrics, latency = defaultdict(list), defaultdict(list), []
    for number in range(40):
        pace = speed * (spells if number % 3 == 0 else 1) * chance.uniform(0.98, 1.03)
        worked = waited = 0
        for layer in layers:
            ns = round(layer.ns * pace)
            stall = 4 * MS * load if chance.random() < ns / (4 * MS) else 0
            samples[layer].append(ns + stall)
            worked, waited = worked + ns, waited + stall
        latency.append(worked + waited)
        metrics["gauged_latency"].append(worked + waited)
        metrics["core_wait"].append(waited)
        metrics["reference"].append(round(200_000 * pace * excess))
        if not (parallel and load):
            metrics["unwaited_latency"].append(worked)
            metrics["relative_latency"].append(round(5 * worked / pace / excess))
    key = {"workload": name, "devices": "cpu@X"}
    by_size = defaultdict(list)
    for layer, times in samples.items():
        by_size[layer.op, layer.size] += times
    place = {"backend": "cpu", "device": "X", "total_work": 0}
    content = {"format": "exectime", "version": 3, "id": "x", "sources": [], "unsupported": []}
    content["entries"] = [entry("cpu@X", *op, times) for op, times in by_size.items()]
    content["workloads"] = [key | {"timed_runs": 40, "model": model} | statistics(latency)]
    content["layers"] = [
        key | place | {"label": it.label, "op": it.op, "total_bytes": 40 * it.size} | statistics(ns)
        for it, ns in samples.items()
    ]
    content["metrics"] = [
        key | {"name": metric, "label": "", "op": "", "detail": ""} | statistics(values)
        for metric, values in metrics.items()
        if gauged
    ]
    path.write_text(json.dumps(content))
    return path


@pytest.fixture
def store(tmp_path):
    numbers = itertools.count()

    def make(factor=1, slowed=None, **machine):
        layers = [layer._replace(ns=layer.ns * factor) for layer in transformer(12, slowed)]
        return simulate(tmp_path / f"{next(numbers)}.json", layers, **machine)

    return make


MACHINES = [{}, {"load": 1}, {"load": 4}, {"speed": 1.5}, {"speed": 1.5, "load": 2}]


@pytest.mark.parametrize(("before", "after"), list(itertools.product(MACHINES, repeat=2)))
def test_the_machine_neither_makes_nor_hides_a_regression(store, before, after):
    old = store(**before)
    found, _ = diff(old, store(**after), status=0)
    assert found["layers"] == found["blocks"] == found["regressions"] == []
    found, _ = diff(old, store(1.8, **after), status=1)
    hidden = before.get("speed", 1) > after.get("speed", 1)
    assert found["verdict"] == ("too_noisy" if hidden else "regression")


@pytest.mark.parametrize("gauged", [True, False])
def test_a_slow_block_is_named_on_a_busy_machine(store, gauged):
    old = store(load=3, gauged=gauged)
    found, messages = diff(old, store(slowed={3: 3}, load=3, gauged=gauged), status=1)
    assert [block["block"] for block in found["blocks"]] == ["/encoder/layer.3"]
    assert found["blocks"][0]["lost_ns"] == pytest.approx(2 * MS, rel=0.1)
    assert "busy machine" in messages


def test_a_reference_that_overreacts_excuses_no_slower_model(store):
    old = store()
    diff(old, store(speed=1.15, excess=1.7), status=0)
    assert diff(old, store(1.8, speed=1.15, excess=1.7), status=1)[0]["verdict"] == "too_noisy"


def test_a_part_must_slow_more_on_a_machine_that_is_unsteady(store):
    diff(store(), store(slowed={3: 1.6}), status=1)
    diff(store(spells=1.6), store(slowed={3: 1.6}, spells=1.6), status=0)
    diff(store(spells=1.6), store(slowed={3: 3}, spells=1.6), status=1)


def test_stalls_are_seen_in_a_store_without_conditions(store):
    for before, after in itertools.product([0, 1, 4], repeat=2):
        diff(store(load=before, gauged=False), store(load=after, gauged=False), status=0)


def test_threads_on_a_busy_machine_are_too_noisy(store):
    idle, busy = store(parallel=True), store(parallel=True, load=3)
    for old, new in (idle, busy), (busy, idle), (busy, store(parallel=True, load=4)):
        assert diff(old, new, status=1)[0]["verdict"] == "too_noisy"
    assert diff(busy, store(8, parallel=True), status=1)[0]["verdict"] == "regression"


def test_a_small_threshold_is_not_guessed_at_on_a_busy_machine(store):
    old = store(load=4)
    for factor in (1, 1.075):
        found, _ = diff(old, store(factor, load=4), "--threshold", 5, status=1)
        assert found["verdict"] == "too_noisy"
    assert diff(store(), store(1.075), "--threshold", 5, status=1)[0]["verdict"] == "regression"


def test_a_second_model_under_a_taken_name_is_judged(store):
    old, new = store(model=1), store(model=1)
    run("exectime", "import", new.with_suffix(".db"), new, store(4, model=2), "--again")
    found, _ = diff(old, new.with_suffix(".db"), status=1)
    assert [(each["workload"], each["change"]) for each in found["workloads"]] == [
        ("net", "unchanged"),
        ("net #00000002", "regression"),
    ]


def test_two_models_of_one_name_pair_whichever_came_first(store):
    def merged(*stores):
        run("exectime", "import", stores[0].with_suffix(".db"), *stores, "--again")
        return stores[0].with_suffix(".db")

    old = merged(store(model=1), store(4, model=2))
    found, _ = diff(old, merged(store(4, model=2), store(model=1)), status=0)
    assert [each["change"] for each in found["workloads"]] == ["unchanged"] * 2
    found, _ = diff(old, merged(store(4, model=2), store(3, model=1)), status=1)
    assert [(each["workload"], each["change"]) for each in found["workloads"]] == [
        ("net", "unchanged"),
        ("net #00000001", "regression"),
    ]


def test_the_development_datas_busy_stores(tmp_path):
    paths = [tmp_path / f"{number}.db" for number in range(1, 7)]
    for path in paths:
        packed = shared_data(f"cases/stores/busy-{path.name}.gz")
        path.write_bytes(gzip.decompress(packed.read_bytes()))
    for old, new in itertools.permutations(paths, 2):
        assert diff(old, new, status=0)[0]["layers"] == []
