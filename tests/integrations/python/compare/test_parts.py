"""`exectime.compare` of callables, and the matching of two models' arrays."""

import math
import sys
import time
import types

import exectime
import pytest
from exectime.runs import RunTime, Sample, add_runs

numpy = pytest.importorskip("numpy")
from exectime.racing import arrays  # noqa: E402
from exectime.runtimes.interface import Input  # noqa: E402


def test_callables_race():
    works = {"long": lambda: sum(range(50_000)), "short": lambda: sum(range(500))}
    result = exectime.compare(works, threshold_percent=5, seconds=2)
    assert [row.verdict for row in result.variants] == ["baseline", "faster"]
    assert result["short"].ratio_high < 0.5
    assert result.verdict == "pass"
    assert "times faster" in str(result) and "Peak memory" not in str(result)


def test_it_waits_for_the_gpus_that_pytorch_uses(monkeypatch):
    queued, waited_for = [], set()

    def synchronize(device):
        waited_for.add(device)
        time.sleep(sum(queued))
        queued.clear()

    cuda = types.SimpleNamespace(
        is_initialized=lambda: True,
        device_count=lambda: 3,
        memory_reserved=lambda device: device == 1,
        synchronize=synchronize,
    )
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=cuda))
    result = exectime.compare({"launch": lambda: queued.append(0.01)}, seconds=0.01)
    assert result["launch"].median_ns >= 10**7
    assert waited_for == {1}


def test_an_exception_ends_the_race():
    remaining = list(range(5))
    with pytest.raises(IndexError):
        exectime.compare({"a": int, "b": remaining.pop})
    with pytest.raises(exectime.Error, match='"b" is not callable'):
        exectime.compare({"a": int, "b": 3})
    with pytest.raises(exectime.Error, match="at least one"):
        exectime.compare({})


def test_a_setting_that_a_runtime_chose_shows_where_it_differs():
    shared = {"layout": "blocked"}
    rows = [
        exectime.Standing("a", rounds=5, settings=shared),
        exectime.Standing("b", rounds=5, settings={**shared, "precision": "bf16"}),
    ]
    text = str(exectime.Comparison(rows))
    assert "b (precision=bf16)" in text and "layout" not in text


@pytest.mark.parametrize(("new_ns", "shown"), [(112, True), (91, False), (160, False)])
def test_blocks_that_contradict_the_race_on_a_busy_machine_are_left_out(new_ns, shown):
    def ops(ns):
        store = exectime.Store()
        op = exectime.Op("Conv", 1, label="/stem/Conv")
        add_runs(store, "model", ["cpu"], samples=[Sample("cpu", op, ns * 1000)], timed_runs=1)
        return store

    rows = [
        exectime.Standing("a", verdict="baseline"),
        exectime.Standing("b", verdict="slower", ratio=1.12, waited_share=0.7),
    ]
    text = str(exectime.Comparison(rows, ops={"a": ops(100), "b": ops(new_ns)}))
    assert ("stem" in text, "left out" in text) == (shown, not shown)


def test_stalls_of_a_layer_that_runs_three_times_are_no_change():
    def ops(calls):
        """A call takes 2 ms, and 60% of them stall for 10 more."""
        store = exectime.Store()
        op = exectime.Op("Conv", 1, label="/stem/Conv")
        samples = [Sample("cpu", op, ms * 10**6, count=n * calls) for ms, n in ((2, 8), (12, 12))]
        # With profiling, runs take longer than their fastest ops add up to.
        times = [RunTime(calls * 8 * 10**6, calls * 55 * 10**5, gauged=True)] * 20
        add_runs(store, "model", ["cpu"], samples=samples, timed_runs=20, times=times)
        return store

    rows = [exectime.Standing("a", verdict="baseline"), exectime.Standing("b", verdict="slower")]
    (block,) = exectime.Comparison(rows, ops={"a": ops(1), "b": ops(3)})["b"].side_by_side
    assert (block["old_ns"], block["new_ns"]) == pytest.approx((2e6, 6e6), rel=0.02)


def test_an_image_is_turned_for_a_model_with_its_channels_last():
    image = numpy.arange(24, dtype="float32").reshape(1, 3, 2, 4)
    inputs = [Input("serving_default_args_0:0", "float32", (1, 2, 4, 3))]
    (turned,) = arrays.fit_shared(inputs, {}, {"pixels": image}).values()
    assert turned[0, 1, 2, 0] == image[0, 0, 1, 2]
    assert arrays.signal_to_noise([{"b": turned}], [{"a": image}]) == math.inf


@pytest.mark.parametrize(
    "value",
    [
        Input("ids", "int64", (1, 3)),
        Input("ids", "int8", (1, 2)),
        Input("ids", "int64", (1, 2), rows=200),
    ],
)
def test_inputs_that_do_not_fit_are_not_shared(value):
    assert arrays.fit_shared([value], {}, {"ids": numpy.array([[1, 200]])}) is None


@pytest.mark.parametrize(
    ("ours", "theirs", "db"),
    [
        ({"b": [1.1], "a": [1.01]}, {"a": [1.0], "b": [1.0]}, 20),
        ({"y": [math.nan, 1.1]}, {"y": [math.nan, 1.0]}, 20),
        ({"y": [math.nan]}, {"y": [1.0]}, -200),
        ({"y": [1.0]}, {"y": [0.0]}, -200),
        ({"y": ["a"]}, {"y": ["a"]}, math.inf),
        ({"y": [1.0, 2.0]}, {"y": [1.0]}, None),
    ],
)
def test_the_worst_output_counts(ours, theirs, db):
    sides = ([{name: numpy.array(v) for name, v in side.items()}] for side in (ours, theirs))
    assert arrays.signal_to_noise(*sides) == pytest.approx(db)
