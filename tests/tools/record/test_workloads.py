"""The runs, layers and settings of a recording. A fake kernel takes 256 ns."""

import json
import os
import shutil
import signal

import pytest
from programs import dump, run
from recording import CLIENT, HERE, op_counts, record, recording, wait_until

RUN = ["kernel=conv", "kernels=3", "kernel=relu", "kernels=1", "finish"]


def record_with(store, options, *steps):
    return run("exectime", "record", store, *options, "--", CLIENT, *steps)


def layers(store):
    return {row["layer"]: (row["count"], row["per_run_ns"]) for row in dump(store, "--by", "layer")}


def test_what_repeats_between_waits_is_a_run_and_setting_up_is_left_out(store, fake_driver):
    setup = ["kernel=pack", "kernels=2", "finish"]
    said = record_with(store, ["--workload", "net"], fake_driver, *setup, *RUN * 5).stderr
    [workload] = dump(store, "--by", "workload")
    assert (workload["workload"], workload["runs"], workload["ops_ns"]) == ("net", 5, 4 * 256)
    assert workload["median_ns"] > 0 and "5 runs, with a median of" in said
    assert layers(store) == {"conv": (15, 3 * 256), "relu": (5, 256)}
    assert op_counts(store) == {"pack": 2, "conv": 15, "relu": 5}


@pytest.mark.parametrize("how", [[], ["marked"]])
def test_labelled_kernels_get_runs_and_setting_up_is_left_out(store, how):
    record(store, HERE / "sender", *how)
    assert layers(store) == {"main/first": (3, 10), "main/second": (6, 20), "loss": (3, 10)}
    assert op_counts(store)["pack"] == 1


def test_with_a_count_of_runs_every_command_is_a_layer(store):
    run("exectime", "record", store, "--runs", 1, "--", HERE / "sender", "marked")
    assert layers(store)["pack"] == (1, 10)


def test_a_device_that_cannot_be_seen_is_named_beside_one_that_can(store):
    assert (
        "a device went unrecorded: its driver is too old" in record(store, HERE / "sender").stderr
    )


def test_a_blocking_read_ends_a_run(store):
    record(store, CLIENT, "open", *["write", "kernels=2", "read"] * 4)
    assert dump(store, "--by", "workload")[0]["runs"] == 4
    counts = {layer: count for layer, (count, _) in layers(store).items()}
    assert counts == {"copy to device": 4, "add": 8, "copy to host": 4}


def test_waits_inside_a_run_are_not_taken_for_its_end(store, tmp_path, fake_driver):
    steps = [fake_driver, *["kernel=conv", "kernels=9", "finish", *RUN[2:]] * 4]
    record_with(store, [], *steps)
    assert not dump(store, "--by", "workload")[0]["runs"]
    assert {layer: count for layer, (count, _) in layers(store).items()} == {"conv": 36, "relu": 4}
    record_with(counted := tmp_path / "counted.db", ["--runs", 4], *steps)
    assert layers(counted) == {"conv": (36, 9 * 256), "relu": (4, 256)}


def test_a_recording_without_runs_does_not_spoil_the_time_per_run(store, fake_driver):
    record_with(store, [], fake_driver, *RUN * 2)
    assert '"without runs"' in record_with(store, [], fake_driver, *RUN).stderr
    found = {(r["workload"], r["layer"]): r["per_run_ns"] for r in dump(store, "--by", "layer")}
    assert (found["", "conv"], found["without runs", "conv"]) == (3 * 256, None)
    assert op_counts(store) == {"conv": 9, "relu": 3}


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_recording_keeps_its_runs_and_layers_once(store, fake_driver, number):
    def workloads():
        return [(row["workload"], row["runs"]) for row in dump(store, "--by", "workload")]

    record_with(store, ["--workload", "net"], fake_driver, *RUN * 2)
    steps = [fake_driver, *RUN * 5, *RUN[:2], "await"]
    with recording(store, "--workload", "net", "--", CLIENT, *steps) as process:
        # This much is there even if every process dies.
        wait_until(lambda: [runs for _, runs in workloads()] == [2, 5])
        assert workloads()[1][0].startswith("net: unfinished ")
        os.killpg(process.pid, number)
        process.communicate(timeout=60)
    assert workloads() == [("net", 7)]
    assert layers(store) == {"conv": (21, 3 * 256), "relu": (7, 256)}


def test_the_summary_fits_the_terminal(store, fake_driver):
    steps = [fake_driver, "kernel=" + "long" * 15, "kernels=2", "finish"]
    said = record(store, CLIENT, *steps, env={"COLUMNS": "50"}).stderr
    assert "longlong" in said and max(map(len, said.splitlines())) <= 50


def test_settings_keep_recordings_apart(store, fake_driver):
    for power in ["low", "high"]:
        record_with(store, ["--setting", f"power={power}"], fake_driver, *RUN * 2)
    devices = {entry["device"] for entry in dump(store)}
    assert devices == {"Fake device [power=low]", "Fake device [power=high]"}
    assert [row["runs"] for row in dump(store, "--by", "workload")] == [2, 2]
    assert (
        run("exectime", "record", store, "--setting", "low", "--", "echo", "ran", status=2).stdout
        == ""
    )


def test_a_store_that_knows_the_processor_by_its_former_name_keeps_that(tmp_path):
    def host_in(store):
        record(store, CLIENT, "open", "write")
        [entry] = dump(store)
        return entry["device"], entry["count"]

    name, _ = host_in(new := tmp_path / "new.json")
    former = name.split(" (family")[0]
    if former == name:
        pytest.skip("only x86 processors have a family in their name")
    old = shutil.copy(new, tmp_path / "old.json")
    contents = json.loads(new.read_text().replace(name, former))
    contents.pop("checksum", None)
    old.write_text(json.dumps(contents))
    assert host_in(old) == (former, 2)
