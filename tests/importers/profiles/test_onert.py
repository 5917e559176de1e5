"""Reading and writing onert's exec_time.json."""

import codecs
import gzip
import json

import pytest
from ort_events import import_profile, node, totals
from programs import dump, run, shared_data

UNSUPPORTED = 2147483647
SAMPLES = {
    "empty": "{",
    "two-sizes": json.dumps({"b1": {"op1": {"1": [[200, 200], [100, 100]], "0": [[100, 888]]}}}),
    "transfers": json.dumps(
        {
            "acl_cl": {"Softmax": {"0": [[100, UNSUPPORTED]]}},
            "cpu": {
                "acl_cl": {"0": [[800, 40], [1600, 72]]},
                "Conv2D": {"0": [[100, 200], [200, 100]]},
            },
        }
    ),
}


@pytest.fixture(params=["own", "data"])
def sample(request, tmp_path):
    def path(name):
        if request.param == "data":
            return shared_data(f"onert/{name}.json")
        (tmp_path / name).write_text(SAMPLES[name])
        return tmp_path / name

    return path


def query(store, backend, size, *arguments, status=0):
    options = ["--backend", backend, "--size", size, "--format", "json", *arguments]
    answer = json.loads(run("exectime", "query", store, *options, status=status).stdout)
    return answer["basis"] if status else answer["ns"] / 1000


def export(store, *arguments):
    result = run("exectime-dump", store, "--format", "onert", *arguments)
    assert "\\" not in result.stdout
    return json.loads(result.stdout), result.stderr


def test_right_answers(sample):
    assert dump(sample("empty")) == []
    store = sample("two-sizes")
    for size in [100, 150, 300]:
        assert query(store, "b1", size, "--op", "op1", "--quantized") == size
        assert query(store, "b1", size, "--op", "op1") == 888
    store = sample("transfers")
    assert query(store, "cpu", 1200, "--to", "acl_cl") == 56
    assert query(store, "acl_cl", 5, "--op", "Softmax", status=1) == "unsupported"
    assert query(store, "cpu", 1000, "--op", "Conv2D") == 100


@pytest.mark.parametrize("name", SAMPLES)
def test_an_export_reads_back_the_same(sample, tmp_path, name):
    (tmp_path / "again").write_text(json.dumps(export(sample(name))[0]))
    assert dump(tmp_path / "again") == dump(sample(name))


def test_a_transfer_goes_to_a_backend_of_the_file_or_of_onert(tmp_path):
    pair = {"0": [[8, 1]]}
    text = json.dumps({"npu": {"dsp": pair, "ruy": pair, "gpu": pair}, "dsp": {}}, indent=1)
    saved = gzip.compress(codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode())
    entries, _ = import_profile(tmp_path, saved, "--device", "phone")
    found = [(entry.get("op"), entry.get("to"), entry.get("to_device")) for entry in entries]
    assert found == [("gpu", None, None), (None, "dsp", "phone"), (None, "ruy", "phone")]
    assert export(tmp_path / "store.json")[0] == json.loads(text)


def test_what_onert_would_misread_is_left_out_with_a_warning(tmp_path):
    times = {"a/é": 5, 'say "x"': 1, "cpu": 1, "own": 1, "Slow": UNSUPPORTED, "Last": 2147483646}
    events = [node(op, op, 0, time, tid) for tid, (op, time) in enumerate(times.items())]
    events.append(node("big", "Big", 0, 1, tid=99, inputs=([2**30],)))
    import_profile(tmp_path, events, "--backend", "own")
    written, warnings = export(tmp_path / "store.json")
    assert written == {"own": {"Last": {"0": [[32, 2147483646]]}, "a/é": {"0": [[32, 5]]}}}
    for name in ['say "x"', "cpu", "own", "Slow", "Big"]:
        assert f"left out own/{name} at size" in warnings


def test_the_shapes_of_one_size_make_one_pair(tmp_path):
    events = [
        node("n", "Relu", 100 * time, time, inputs=(dims,))
        for time, dims in [(2, [4]), (3, [2, 2]), (9, [1, 4])]
    ]
    import_profile(tmp_path, events, "--backend", "cpu")
    [[size, time]] = export(tmp_path / "store.json")[0]["cpu"]["Relu"]["0"]
    assert (size, time) == (32, 3)


def test_two_devices_of_a_backend_need_a_choice(tmp_path):
    store = tmp_path / "fleet.json"
    for device, time in [("a", 1), ("b", 2)]:
        (tmp_path / device).write_text(json.dumps({"cpu": {"Add": {"0": [[8, time]]}}}))
        run("exectime", "import", store, tmp_path / device, "--device", device)
    refused = run("exectime-dump", store, "--format", "onert", status=2)
    assert "cpu@a and cpu@b" in refused.stderr
    assert not refused.stdout
    assert export(store, "--backend", "cpu@b")[0] == {"cpu": {"Add": {"0": [[8, 2]]}}}


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('"0": [[1, 2],\n [-1, 2]]', "json:2:2: cpu/Add: the size is negative"),
        ('"0": [[1, 2.5]]', "the time is fractional"),
        ('"0": [[9223372036854775808, 2]]', "the size is past the limit"),
        ('"0": [[1, 1e400]]', "the time is past the limit"),
        ('"0": [[1, null]]', "the time should be a number, and is null"),
        ('"0": [[1, 2, 3]]', "expected a pair"),
        ('"0": [[1, 2],]', "no ',' before ']'"),
        ('"2": []', 'expected "0" or "1"'),
        ('"0\\u0000": []', "NUL"),
        ('"0": []}, "Mul": {"0": {', "expected an array"),
        ('"0": []}, "": {', "the op's name is empty"),
        ('"0": []}}, "a@b": {"Add": {', "has an '@'"),
        ('"0": []}, "Mul": {"0": [], "1', "ends early"),
    ],
)
def test_refusals_name_the_place_and_the_cause(tmp_path, body, cause):
    _, messages = import_profile(tmp_path, '{"cpu": {"Add": {' + body + "}}}", status=2)
    assert cause in messages


def test_an_export_that_comes_back_is_not_counted_again(tmp_path):
    events = [node("n", op, 100 * time, time) for op, time in [("A", 2), ("A", 9), ("B", 5)]]
    before, _ = import_profile(tmp_path, events, "--backend", "cpu", "--setting", "a=b")
    store, back = tmp_path / "store.json", tmp_path / "back"
    exported = export(store)[0]
    back.write_text(json.dumps(exported))
    assert "own export" in run("exectime", "import", store, back, "--setting", "a=b").stderr
    assert dump(store) == before
    exported["cpu"]["C"] = {"0": [[8, 1]]}
    back.write_text(json.dumps(exported))
    assert "left out 2" in run("exectime", "import", store, back, "--setting", "a=b").stderr
    assert totals(dump(store)) == {"A": (2, 11), "B": (1, 5), "C": (1, 1)}


def test_a_new_round_that_shares_a_time_is_counted_whole(tmp_path):
    for time in [1, 2]:
        pairs = {"cpu": {"A": {"0": [[8, 7]]}, "B": {"0": [[8, time]]}}}
        (tmp_path / "round").write_text(json.dumps(pairs))
        run("exectime", "import", tmp_path / "store", tmp_path / "round")
    assert totals(dump(tmp_path / "store")) == {"A": (2, 14), "B": (2, 3)}
