"""Runs, layers and settings in imports, and what must not be counted twice."""

import gzip
import json
import os
import subprocess

import pytest
from ort_events import CPU, as_text, import_profile, model_run, node, stored, totals
from programs import BUILD, SANITIZED, dump, run, shared_data


def runs(count=3, **args):
    events = []
    for number in range(count):
        at = 1000 * (number + 1)
        events += [
            node("/block.0/Relu", "Relu", at + 1, 10 + number, **args),
            node("/block.1/Relu", "Relu", at + 100, 20, **args),
            model_run(at, 200 + number),
        ]
    return events


def test_runs_and_layers_leave_out_the_warmup(tmp_path):
    arguments = ["--workload", "net", "--device", "box", "--setting", "power=low"]
    [entry], _ = import_profile(tmp_path, runs(), *arguments)
    assert (entry["count"], entry["device"]) == (4, "box [power=low]")
    [workload] = stored(tmp_path, "workloads")
    wanted = {"workload": "net", "devices": f"{CPU}@box [power=low]", "timed_runs": 2}
    assert workload.items() >= {**wanted, "count": 2, "total_ns": 403_000}.items()
    layers = {each["label"]: each["total_ns"] for each in stored(tmp_path, "layers")}
    assert layers == {"/block.0/Relu": 23_000, "/block.1/Relu": 40_000}


def test_the_import_says_what_it_left_out(tmp_path):
    (tmp_path / "p").write_text(as_text(runs()))
    result = run("exectime", "import", tmp_path / "s.db", tmp_path / "p")
    assert "from 2 runs; left out 1 warm-up run with 2 samples" in result.stdout
    assert not result.stderr


def test_a_run_that_was_cut_off_is_in_no_layer(tmp_path):
    entries, _ = import_profile(tmp_path, runs()[:-1])
    assert entries[0]["count"] == 4
    assert {layer["count"] for layer in stored(tmp_path, "layers")} == {1}


def test_a_prediction_says_when_it_takes_a_whole_profile_for_one_run(tmp_path):
    for events, warned in [(runs(), False), ([e for e in runs() if e["cat"] == "Node"], True)]:
        import_profile(tmp_path, events)
        result = run("exectime", "predict", tmp_path / "store.json", tmp_path / "profile.json")
        assert ("all of it counts as one run" in result.stderr) == warned


def test_a_first_runs_shapes_that_never_recur_are_kept(tmp_path):
    events = [node("proj", "MatMul", 10, 121, inputs=([512, 64],)), *runs()[:2], model_run(5, 2000)]
    events += runs(4)[6:]
    entries, messages = import_profile(tmp_path, events)
    assert totals(entries) == {"MatMul": (1, 121), "Relu": (4, 65)}
    assert "never recur" in messages
    assert "proj" not in {layer["label"] for layer in stored(tmp_path, "layers")}
    assert totals(import_profile(tmp_path, events, "--warmup", 1)[0]) == {"Relu": (4, 65)}


def test_a_pool_of_threads_becomes_a_setting(tmp_path):
    pool = {"thread_scheduling_stats": {"main_thread": {}, "sub_threads": {"7": {}, "8": {}}}}
    for arguments, device in [
        ([], "[threads=3]"),
        (["--device", "box", "--setting", "power=low"], "box [power=low, threads=3]"),
        (["--setting", "threads=all"], "[threads=all]"),
    ]:
        [entry], messages = import_profile(tmp_path, runs(**pool), *arguments)
        assert entry["device"] == device
        assert ("threads=3" in messages) == ("threads=3" in device)
    [entry], _ = import_profile(tmp_path, runs(thread_scheduling_stats=""))
    assert entry["device"] == ""


def test_a_setting_chooses_what_to_forget(tmp_path):
    (tmp_path / "p").write_text(as_text(runs()))
    store, devices = tmp_path / "s.db", ["gpu@", "cpu@[threads=1]", "cpu@[a=b, threads=16]"]
    for backend, _, device in (each.partition("@") for each in devices):
        place = ["--backend", backend, "--device", device]
        run("exectime", "import", store, tmp_path / "p", "--again", *place)
    assert run("exectime-dump", store, "--workload", "x", status=2).stderr.endswith('has ""\n')
    for arguments, left in [
        (["--setting", "threads=1", "--backend", "gpu"], devices),
        (["--setting", "threads=1"], devices[::2]),
        (["--setting", "threads=16", "--setting", "a=b", "--backend", "cpu"], devices[:1]),
    ]:
        run("exectime", "forget", store, *arguments)
        assert {f"{each['backend']}@{each['device']}" for each in dump(store)} == set(left)
        assert {each["devices"] for each in dump(store, "--by", "workload")} == set(left)


def test_an_op_that_ran_in_no_run_has_no_time_per_run(tmp_path):
    import_profile(tmp_path, [*runs(), node("late", "Exp", 9000, 5)])
    ops = dump(tmp_path / "store.json", "--by", "op")
    assert {op["op"]: op["per_run_ns"] for op in ops} == {"Exp": None, "Relu": 31_500}


def test_a_store_hands_on_its_workloads_under_the_new_names(tmp_path):
    import_profile(tmp_path, runs(), "--setting", "threads=2")
    (tmp_path / "store.json").rename(tmp_path / "first")
    arguments = ["--workload", "net", "--device", "box", "--setting", "threads=8"]
    first = (tmp_path / "first").read_bytes()
    [entry], _ = import_profile(tmp_path, first, *arguments, "--setting", "a=b")
    device = "box [a=b, threads=2]"
    [workload] = stored(tmp_path, "workloads")
    assert (workload["workload"], workload["devices"]) == ("net", f"{CPU}@{device}")
    assert (workload["count"], entry["device"]) == (2, device)
    assert [layer["device"] for layer in stored(tmp_path, "layers")] == [device] * 2


def test_a_store_of_only_runs_is_a_source_that_can_grow(tmp_path):
    import_profile(tmp_path, runs())
    contents = json.loads((tmp_path / "store.json").read_text())
    contents.update(entries=[], layers=[], sources=[])
    command = ["exectime", "import", tmp_path / "all.db", tmp_path / "runs.json"]
    (tmp_path / "runs.json").write_text(json.dumps(contents))
    run(*command)
    assert "skipped" in run(*command).stderr
    contents["workloads"].append({**contents["workloads"][0], "workload": "more"})
    (tmp_path / "runs.json").write_text(json.dumps(contents))
    assert "grown" in run(*command, status=2).stderr


def test_a_source_of_the_first_release_is_still_known(tmp_path):
    import_profile(tmp_path, runs())
    contents = json.loads((tmp_path / "store.json").read_text())
    [source] = contents["sources"]
    source["checksum"] = source["id"]
    (tmp_path / "store.json").write_text(json.dumps(contents))
    result = run("exectime", "import", tmp_path / "store.json", tmp_path / "profile.json")
    assert "skipped" in result.stderr


@pytest.mark.parametrize("order", [("part", "full"), ("full", "part"), ("part", "more")])
@pytest.mark.parametrize("through_a_store", [False, True])
def test_a_profile_that_was_still_growing_counts_once(tmp_path, order, through_a_store):
    text = as_text(runs(9))
    for name, length in [("part", len(text) // 2), ("more", len(text) - 99), ("full", len(text))]:
        (tmp_path / name).write_text(text[:length])
    first, second = (tmp_path / name for name in order)
    if through_a_store:
        run("exectime", "import", tmp_path / "other.db", second)
        second = tmp_path / "other.db"
    run("exectime", "import", tmp_path / "s.db", first)
    assert "a part of" in run("exectime", "import", tmp_path / "s.db", second, status=2).stderr
    (tmp_path / "another").write_text(as_text(runs(9)[3:]))
    run("exectime", "import", tmp_path / "s.db", tmp_path / "another")


def test_old_releases(tmp_path):
    text = as_text(runs()).replace('[4]}], "output_type', '[4]},], "output_type')
    assert "},]" in text
    assert totals(import_profile(tmp_path, text)[0]) == {"Relu": (4, 63)}
    events = runs()
    for each in events:
        each["args"] = {"op_name": "Relu"}
    [entry], messages = import_profile(tmp_path, events)
    assert (entry["backend"], entry["size"], entry["count"]) == (CPU, 0, 4)
    assert "no sizes" in messages
    assert "no provider" in messages


@pytest.mark.parametrize(
    ("name", "expected", "warning"),
    [
        ("1.11.0-matmul", [(2, 4000)], None),
        ("1.2.0", [(2, 3000)], "no sizes"),
        ("prefill", [(3, 13_000), (1, 121_000)], "never recur"),
    ],
)
def test_the_development_data(tmp_path, name, expected, warning):
    profile = shared_data(f"faults/ort-{name}.json").read_bytes()
    entries, messages = import_profile(tmp_path, profile)
    assert sorted(((each["count"], each["total_ns"]) for each in entries), reverse=True) == expected
    assert warning in messages if warning else not messages


def test_names_outside_ascii(tmp_path):
    events = [node('層 "é"', "Relu", 1, 1), node("😀", "Relu", 5, 1)]
    import_profile(tmp_path, json.dumps(events, ensure_ascii=False), "--device", 'Adreno™ "740"')
    assert dump(tmp_path / "store.json")[0]["device"] == 'Adreno™ "740"'
    assert {layer["label"] for layer in stored(tmp_path, "layers")} == {'層 "é"', "😀"}


def piped(content, program, *arguments):
    command = [BUILD / "tools" / program, *arguments]
    return subprocess.run(command, input=content, capture_output=True, check=False)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_of_any_length(tmp_path, pack):
    pairs = [[size, 1] for size in range(7000)]
    contents = {
        "598 samples": json.dumps({"about": pairs, "traceEvents": runs(300)}),
        "7000 samples": json.dumps({"cpu": {"Add": {"0": pairs}}}),
    }
    for expected, text in contents.items():
        store = tmp_path / f"{expected}.json"
        result = piped(pack(text.encode()), "exectime", "import", store, "-")
        assert f"/dev/stdin: imported {expected}".encode() in result.stdout
        (tmp_path / "file").write_text(text)
        assert "skipped" in run("exectime", "import", store, tmp_path / "file").stderr
    last = json.dumps(json.loads(store.read_text()), sort_keys=True).encode()
    run("exectime", "import", tmp_path / "s.db", store)
    for content in [last, (tmp_path / "s.db").read_bytes()]:
        result = piped(pack(content), "exectime-dump", "-", "--format", "csv")
        assert result.stdout.count(b"\n") == 7001


def test_standard_input_is_no_place_to_save(tmp_path):
    (tmp_path / "p").write_text(as_text(runs()))
    result = run("exectime", "import", "-", "p", status=2, cwd=tmp_path)
    assert "standard input" in result.stderr
    assert not (tmp_path / "-").exists()


def write_long(path, count, names):
    one = json.dumps(node("NAME", "Relu", 123456789, 1)) + "," + json.dumps(model_run(123456789, 2))
    events = (one.replace("123456789", str(9 * i)).replace("NAME", names(i)) for i in range(count))
    path.write_text("[" + ",".join(events) + "]")


@pytest.mark.skipif(SANITIZED, reason="sanitizers hold on to memory")
def test_memory_does_not_follow_the_files_length(tmp_path):
    write_long(tmp_path / "p", 150_000, lambda _: "n")
    limited = ["-c", 'ulimit -d 8192 && exec "$@"', "-", BUILD / "tools/exectime", "import"]
    assert "149999 runs" in run("/bin/sh", *limited, tmp_path / "s.db", tmp_path / "p").stdout
    absent = {"TMPDIR": os.fspath(tmp_path / "absent")}
    result = run("exectime", "import", tmp_path / "t.db", tmp_path / "p", status=2, env=absent)
    assert "TMPDIR" in result.stderr


@pytest.mark.skipif(SANITIZED, reason="it is too slow with sanitizers")
def test_labels_that_never_repeat_are_folded_and_counted(tmp_path):
    write_long(tmp_path / "p", 131_072 + 50, str)
    result = run("exectime", "import", tmp_path / "s.db", tmp_path / "p", "--warmup", 0)
    assert '50 samples have the label "(other labels)"' in result.stderr
