"""exectime diff, on stores of made-up samples."""

import itertools
import json

import pytest
from ort_events import CPU, as_text, node
from programs import run

STEADY = [98, 99, 100, 100, 100, 101, 102]


def times(factor, samples=STEADY):
    return [round(factor * sample) for sample in samples]


@pytest.fixture
def store(tmp_path):
    """Makes a store from microseconds by op, or by op and length, on each of some devices."""
    numbers = itertools.count()

    def make(samples, devices=("",), events=()):
        path = tmp_path / f"{next(numbers)}.json"
        events, now = list(events), 10**6
        for key, durations in samples.items():
            op, length = key if isinstance(key, tuple) else (key, 4)
            for duration in durations:
                events.append(node(op, op, now, duration, inputs=([length],)))
                now += duration + 1
        (tmp_path / "profile").write_text(as_text(events))
        for device in devices:
            run("exectime", "import", path, tmp_path / "profile", "--again", "--device", device)
        return path

    return make


def diff(old, new, *arguments, status):
    result = run("exectime", "diff", old, new, "--format", "json", *arguments, status=status)
    return json.loads(result.stdout), result.stderr


def ops(found, kind):
    return [change["op"] for change in found[kind]]


def test_changes_are_ranked_by_time_lost(store):
    old = store(dict.fromkeys(["Same", "Doubled", "Quick", "Gone"], STEADY) | {"Big": times(10)})
    new = store(
        {"Same": STEADY, "Doubled": times(2), "Quick": times(0.5), "New": [7], "Big": times(14)}
    )
    found, _ = diff(old, new, status=1)
    assert found["verdict"] == "regression"
    kinds = ["regressions", "improvements", "added", "removed"]
    assert [ops(found, kind) for kind in kinds] == [
        ["Big", "Doubled"],
        ["Quick"],
        ["New"],
        ["Gone"],
    ]
    doubled = found["regressions"][1]
    assert doubled.items() >= {"backend": CPU, "kind": "op", "size": 32}.items()
    measured = [doubled[field] for field in ["old_ns", "new_ns", "lost_ns"]]
    assert measured == pytest.approx([100_000, 200_000, 700_000], rel=0.02)
    assert (found["added"][0]["old_ns"], found["added"][0]["new_ns"]) == (None, 7000)
    assert ops(diff(old, new, "--threshold", 50, status=1)[0], "regressions") == ["Doubled"]
    diff(old, new, "--threshold", 150, status=0)

    table = run("exectime", "diff", old, new, status=1).stdout
    words = ["Slower (2)", "Big", "Doubled", "Faster (1)", "Added (1)", "Removed", "Regression:"]
    assert sorted(words, key=table.index) == words
    assert "No regression" in run("exectime", "diff", old, old).stdout


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (STEADY, [*STEADY[:-1], 100_000]),
        ([60, 80, 100, 140, 160], [70, 100, 135, 150, 170]),
        ([1] * 50, [2] * 50),
        ([0] * 50, [1] * 50),
    ],
)
def test_an_outlier_a_wide_spread_or_a_clock_tick_is_no_regression(store, old, new):
    assert diff(store({"Op": old}), store({"Op": new}), status=0)[0]["verdict"] == "pass"


def test_many_samples_see_through_a_wide_spread(store):
    wide = list(range(100, 500))
    diff(store({"Op": wide}), store({"Op": times(1.4, wide)}), status=1)


def test_a_light_entry_is_minor_unless_its_op_slowed_throughout(store):
    light = {("Relu", length): STEADY for length in range(1, 21)}
    old = store({"Conv": times(200)} | light)
    found, _ = diff(old, store({"Conv": times(200)} | light | {("Relu", 1): times(2)}), status=0)
    assert ops(found, "minor") == ["Relu"]
    found, _ = diff(old, store({"Conv": times(200)} | dict.fromkeys(light, times(2))), status=1)
    assert ops(found, "regressions") == ["Relu"] * 20


def test_a_run_that_slowed_evenly_is_a_regression(store):
    names = [f"Op{number}" for number in range(300)]
    old, new = store(dict.fromkeys(names, STEADY)), store(dict.fromkeys(names, times(1.3)))
    assert len(diff(old, new, status=1)[0]["regressions"]) == 300
    table = run("exectime", "diff", old, new, status=1).stdout
    assert "the whole run" in table
    assert "and 280 more" in table
    assert len(diff(new, old, status=0)[0]["improvements"]) == 300


def test_the_number_of_runs_does_not_matter(store):
    diff(store({"A": STEADY, "B": STEADY * 9}), store({"A": STEADY * 9, "B": STEADY}), status=0)


def test_a_parent_is_not_blamed_for_its_child(store):
    def looped(child):
        events = []
        for start in range(1000, 8000, 1000):
            events += [node("m", "MatMul", start, child), node("l", "Loop", start, child + 10)]
        return store({}, events=events)

    assert ops(diff(looped(100), looped(200), status=1)[0], "regressions") == ["MatMul"]


def test_where_nothing_can_be_judged_it_fails(store):
    rare = store({"Conv": [5000] * 4, "Gemm": [5000] * 4, "Relu": STEADY})
    for old, new, verdict, words in [
        (store({"A": [5, 5]}), store({"A": STEADY}), "too_few_samples", "too few samples"),
        (rare, rare, "too_few_samples", "too few samples"),
        (store({"A": STEADY}), store({"B": STEADY}), "nothing_in_common", "no entry in common"),
    ]:
        found, messages = diff(old, new, status=1)
        assert (found["verdict"], found["regressions"]) == (verdict, [])
        assert words in messages


def test_a_rare_entry_among_many_is_only_noted(store):
    usual = dict.fromkeys("ABC", STEADY)
    found, messages = diff(store(usual | {"Init": [9]}), store(usual | {"Init": [9999]}), status=0)
    assert ops(found, "unjudged") == ["Init"]
    assert "not judged" in messages


def test_two_devices_compare_by_backend_id_but_a_fleet_by_device(store):
    found, messages = diff(store({"A": STEADY}, ["one"]), store({"A": times(2)}, ["two"]), status=1)
    assert [change["device"] for change in found["regressions"]] == ["two"]
    assert '"one" and then "two"' in messages
    fleet = store({"A": STEADY}, ["one", "two"])
    found, messages = diff(fleet, store({"A": STEADY}, ["two", "three"]), status=0)
    assert [found[kind][0]["device"] for kind in ["added", "removed"]] == ["three", "one"]
    assert not messages


def test_an_op_that_became_unsupported_is_listed(store, tmp_path):
    old, new = store({"A": STEADY, "B": STEADY}), store({"A": STEADY, "B": STEADY})
    (tmp_path / "mark").write_text(json.dumps({CPU: {"B": {"0": [[1, 2147483647]]}}}))
    run("exectime", "import", new, tmp_path / "mark")
    found, _ = diff(old, new, status=0)
    assert ops(found, "removed") == ops(found, "added") == ["B"]
    assert found["added"][0]["unsupported"]
    assert diff(new, new, status=0)[0]["added"] == []


def test_bad_input_changes_nothing(store, tmp_path):
    old = store({"A": STEADY})
    assert "absent" in run("exectime", "diff", old, tmp_path / "absent", status=2).stderr
    assert not (tmp_path / "absent").exists()
    run("exectime", "diff", old, old, "--threshold", "-1", status=2)


def test_a_slow_backend_does_not_hide_a_fast_one(store):
    def both(factor):
        fast = [node("c", "Conv", 1000 * i, t, provider="gpu") for i, t in enumerate(times(factor))]
        return store({"Conv": times(1000)}, events=fast)

    found, _ = diff(both(1), both(4), status=1)
    assert [change["backend"] for change in found["regressions"]] == ["gpu"]


@pytest.mark.parametrize("light", [1, 20])
def test_an_op_that_fell_back_on_a_slow_backend_is_a_regression(store, light):
    same = {("Relu", length + 1): STEADY for length in range(light)}
    on_gpu = [node("c", "Conv", 1000 * i, t, provider="gpu") for i, t in enumerate(STEADY)]
    found, _ = diff(store(same, events=on_gpu), store(same | {"Conv": times(100)}), status=1)
    assert found["verdict"] == "regression"


def test_added_and_removed_time_counts_whatever_the_number_of_runs(store):
    def moved(provider, factor, repeats=1):
        samples = times(factor) * repeats
        convs = [node("c", "Conv", 2000 * i, t, provider=provider) for i, t in enumerate(samples)]
        return store({"Add": times(10) * repeats}, events=convs)

    old = moved("gpu", 0.5, repeats=9)
    found, _ = diff(old, moved("npu", 9.5), status=1)
    assert found["verdict"] == "regression"
    assert [found["removed_ns"], found["added_ns"]] == pytest.approx([350e3, 6650e3], rel=0.02)
    assert "now is 13.6 ms" in run("exectime", "diff", old, moved("npu", 9.5), status=1).stdout
    diff(moved("gpu", 9), moved("npu", 9, repeats=9), status=0)
    diff(moved("gpu", 9, repeats=9), moved("npu", 9), status=0)


def test_one_light_entry_cannot_vouch_for_a_rare_heavy_one(store):
    old, new = (store({"Relu": STEADY, "Conv": [time] * 4}) for time in [30_000, 300_000])
    assert diff(old, new, status=1)[0]["verdict"] == "too_few_samples"
