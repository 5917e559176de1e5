"""exectime.torch on the fake driver. Its own process runs this, since PyTorch is patched."""

import contextlib
import os
import threading
import time

import pytest
import torch

if torch.version.cuda or not os.environ.get("EXECTIME_CUPTI"):
    pytest.skip("it needs the fake driver, and a PyTorch without CUDA", allow_module_level=True)

import fake_gpu
from exectime.runs import metrics
from helpers import Does, metric, profile, workloads

MS = 1_000_000
spin = fake_gpu.define("fake_spin", fake_gpu.launch)
view = fake_gpu.define("fake_view", lambda _: None)
converting = fake_gpu.define(
    "fake_convert", lambda ns: fake_gpu.launch(1000, b"_Z9to_layoutv") or fake_gpu.launch(ns)
)


def two_layers():
    return Does(
        lambda self: self.first() or self.second(),
        first=Does(lambda _: view() or converting(2 * MS)),
        second=Does(lambda _: spin(MS) or fake_gpu.launch(5000, b"plain_triton")),
    )


def per_run(store, workload=None):
    rows = [row for row in store.layers(workload) if row["op"]]
    return {(row["layer"], row["op"]): row["per_run_ns"] for row in rows}


TWO_LAYERS = {
    ("first", "aten::fake_convert"): 2 * MS + 1000,
    ("second", "aten::fake_spin"): MS,
    ("second", "plain_triton"): 5000,
}


def test_kernels_go_to_their_op_and_layer_and_only_timed_runs_are_recorded():
    model, before = two_layers(), fake_gpu.counter("records")
    with profile(model, sample_every=4) as profiled:
        for _ in range(9):
            model()
    assert per_run(profiled.store) == TWO_LAYERS
    kernels = {
        row["detail"]: row["total"]
        for row in metrics(profiled.store)
        if (row["name"], row["op"]) == ("kernel", "aten::fake_convert")
    }
    assert kernels == {"to_layout": 3000, "spin": 6 * MS}
    [row] = profiled.store.workloads()
    assert (row["runs"], row["timed_runs"], row["slowed"]) == (9, 3, False)
    assert row["min_ns"] >= 3 * MS
    assert fake_gpu.counter("records") - before == 3 * 4


def test_layers_alone():
    model = two_layers()
    with profile(model, ops=False) as profiled:
        model()
    expected = {("first", "Does"): 2 * MS + 1000, ("second", "Does"): MS + 5000}
    assert per_run(profiled.store) == {**expected, ("Does", "Does"): 0}


@pytest.mark.parametrize("where", ["outside runs", "in an untimed run", "in an earlier block"])
def test_a_graph_has_its_layers_and_ops(where):
    graph = fake_gpu.Graph()

    def capture(self):
        with graph.capture():
            self.inner()

    model = Does(capture, inner=two_layers())
    with profile(model, warmup_runs=where == "in an untimed run") as profiled:
        if where == "in an untimed run":
            model()
        else:
            capture(model)
        with profiled.step():
            graph.replay()
    if where == "in an earlier block":
        with profile(model) as profiled, profiled.step():
            graph.replay()
    assert workloads(profiled.store) == {"": (1, 1)}
    assert per_run(profiled.store) == {
        (f"inner.{at}", op): ns for (at, op), ns in TWO_LAYERS.items()
    }


def test_replays_that_are_not_timed_do_not_stretch_those_that_are():
    model, graph = two_layers(), fake_gpu.Graph()
    with profile(model, sample_every=3) as profiled:
        with graph.capture():
            model()
        for _ in range(9):
            with profiled.step("graph"):
                graph.replay()
            fake_gpu.wait()
    assert workloads(profiled.store) == {"graph": (9, 3)}
    assert per_run(profiled.store) == TWO_LAYERS


def test_a_graph_from_before_lists_its_kernels_and_says_how_to_get_layers():
    model, graph = two_layers(), fake_gpu.Graph()
    with graph.capture():
        model()
    with profile(model) as profiled, profiled.step():
        graph.replay()
    names = {op: ns for (_, op), ns in per_run(profiled.store).items()}
    assert names == {"spin": 3 * MS, "to_layout": 1000, "plain_triton": 5000}
    assert "capture it inside" in str(profiled)


def test_waits_copies_and_idle_gaps_have_their_layers():
    model = Does(
        lambda self: [part() for part in self.children()],
        busy=Does(lambda _: spin(50 * MS)),
        item=Does(lambda _: fake_gpu.download(8) or fake_gpu.wait()),
        python=Does(lambda _: time.sleep(0.003)),
        last=Does(lambda _: spin(1000)),
    )
    with profile(model) as profiled:
        for _ in range(5):
            model()
    waits, idle = metric(profiled.store, "sync", "max"), metric(profiled.store, "idle", "min")
    assert waits.keys() == {"item"} and waits["item"] > 10 * MS
    assert idle["python"] >= 3 * MS > idle["last"]
    [copy] = [entry for entry in profiled.store.entries() if entry["kind"] == "transfer"]
    assert (copy["backend"], copy["to"], copy["size"], copy["count"]) == ("cuda", "cpu", 16, 5)


def test_a_run_that_is_queued_behind_others_is_not_idle_meanwhile():
    model = Does(lambda _: spin(MS))
    with profile(model) as profiled:
        fake_gpu.launch(1000 * MS)
        model()
    assert sum(metric(profiled.store, "idle").values()) < 500 * MS
    assert profiled.store.workloads()[0]["median_ns"] < 500 * MS


def test_ops_around_one_whose_insides_are_skipped_keep_their_samples():
    def launch(fails):
        view()
        view()
        if fails:
            raise ValueError
        fake_gpu.launch(1000)

    leaf = fake_gpu.define("fake_leaf", launch)
    wrapper = fake_gpu.define("fake_wrapper", lambda fails: view() or leaf(fails))
    with profile(torch.nn.Module()) as profiled:
        for run in range(6):
            with profiled.step():
                with contextlib.suppress(ValueError):
                    wrapper(int(run == 3))
                spin(500)
    assert {row["op"]: (row["count"], row["self_ns"]) for row in profiled.store.entries()} == {
        "aten::fake_wrapper": (5, 0),
        "aten::fake_leaf": (5, 5000),
        "aten::fake_spin": (6, 3000),
    }


@pytest.mark.parametrize("misbehaviour", ["drop", "vanish", "no-times"])
def test_a_run_that_lost_records_is_no_smaller_sum(misbehaviour, monkeypatch):
    model = two_layers()
    with pytest.warns(UserWarning, match="lost records"), profile(model) as profiled:
        model()
        profiled.save()
        monkeypatch.setenv("FAKE_CUDA", misbehaviour)
        model()
        profiled.save()
    assert workloads(profiled.store) == {"": (2, 1)}
    assert per_run(profiled.store) == TWO_LAYERS


def test_cupti_is_never_finalized_and_other_threads_are_left_out():
    model, graph, done = two_layers(), fake_gpu.Graph(), threading.Event()
    with graph.capture():
        fake_gpu.launch(100)

    def replay():
        while not done.wait(0.0002):
            graph.replay()

    thread = threading.Thread(target=replay)
    thread.start()
    try:
        with profile(model, sample_every=3) as profiled:
            for _ in range(30):
                model()
    finally:
        done.set()
        thread.join()
    assert per_run(profiled.store) == TWO_LAYERS
    assert fake_gpu.counter("finalizations") == 0
