"""What `exectime record` stores, and what it says of the rest."""

import json
import time

import pytest
from programs import SANITIZED, dump, run
from recording import CLIENT, op_counts, record


@pytest.mark.parametrize("name", ["profile.db", "profile.json"])
def test_a_kernel_has_its_name_work_sizes_and_buffer_bytes(tmp_path, name):
    store = tmp_path / name
    result = record(store, CLIENT, "open", "kernels=5", "finish")
    record(store, CLIENT, "open", "threads=100", "finish")
    [entry] = dump(store)
    assert (entry["backend"], entry["op"], entry["count"]) == ("opencl", "add", 305)
    assert (entry["size"], entry["shape"]) == (1024 + 2048, "global[256,2],local[32,1]->")
    assert entry["device"] and entry["min_ns"] > 0
    assert result.stdout == ""
    assert "5 kernels in" in result.stderr and "\nadd  " in result.stderr
    assert "warning" not in result.stderr


def test_reads_writes_and_maps_are_transfers(store):
    result = record(store, CLIENT, "open", "transfers")
    found = {(e["backend"], e.get("to") or e["op"], e["size"], e["count"]) for e in dump(store)}
    assert found == {
        ("cpu", "opencl", 2 * 100, 1),
        ("opencl", "clEnqueueCopyBuffer", 2 * 200, 1),
        ("opencl", "clEnqueueFillBuffer", 300, 1),
        ("opencl", "cpu", 2 * 400, 1),
        ("opencl", "clEnqueueUnmapMemObject", 400, 1),
        ("opencl", "cpu", 2 * 500, 1),
        ("cpu", "opencl", 2 * 500, 1),
        ("opencl", "cpu", 2 * 600, 1),
    }
    assert "no kernel was recorded" in result.stderr


def test_shared_virtual_memory_counts_from_its_pointer_on(store):
    record(store, CLIENT, "open", "svm")
    assert {(e["backend"], e["size"]) for e in dump(store)} == {("cpu", 200), ("opencl", 4096)}


def test_every_platform_is_recorded_under_its_own_device(store, both_drivers):
    fake = [both_drivers, "kernel=good", "kernels=1000", "finish"]
    record(store, CLIENT, "open", "kernels=2", "finish", *fake, "open", "kernels=1", "finish")
    entries = {entry["op"]: entry for entry in dump(store)}
    assert (entries["good"]["device"], entries["good"]["total_ns"]) == ("Fake device", 256000)
    assert entries["add"]["device"] != "Fake device" and entries["add"]["count"] == 3


def test_a_program_that_uses_the_library_has_nothing_counted_twice(store, tmp_path):
    own = tmp_path / "own.db"
    record(store, CLIENT, "open", f"library={own}")
    [kernel], [op] = dump(store), dump(own)
    assert (kernel["count"], op["count"]) == (3, 1)
    assert kernel["total_ns"] == op["total_ns"]


def test_untrusted_commands_are_explained_and_not_stored(store, fake_driver):
    steps = ["kernel=fails", "kernels=2", "kernel=backwards", "kernels=3"]
    steps += ["kernel=good", "kernels=1", "kernel=held", "kernels=4"]
    said = record(store, CLIENT, fake_driver, *steps).stderr
    assert op_counts(store) == {"good": 1}
    assert "2 commands could not be timed: they failed" in said
    assert "3 commands could not be timed: they got an END stamp before" in said
    assert "4 commands could not be timed: they had not finished" in said


def test_a_command_that_can_never_run_does_not_hang_the_exit(store):
    said = record(store, CLIENT, "open", "kernels=2", "finish", "gated", timeout=60).stderr
    assert op_counts(store) == {"add": 2}
    assert "1 command could not be timed: it had not finished" in said


def test_with_no_kernel_it_says_why(store):
    assert "no process made an OpenCL context" in record(store, "true").stderr
    assert "enqueued nothing" in record(store, CLIENT, "device").stderr
    assert dump(store) == []


@pytest.mark.skipif(SANITIZED, reason="sanitizers keep freed memory")
def test_a_long_run_loses_nothing_and_does_not_grow(store, fake_driver):
    burst = ["kernels=50000", "finish"]
    steps = [fake_driver, "kernel=good", *burst, "memory", *burst * 19, "memory"]
    early, late = map(int, record(store, CLIENT, *steps).stdout.split())
    assert op_counts(store) == {"good": 1000000}
    assert late - early < 32 * 1024  # KiB; most of it is the ring, once it has all been touched


def test_endless_shapes_make_a_bounded_store(store, fake_driver):
    said = record(store, CLIENT, fake_driver, "kernel=good", "shapes=60000").stderr
    [total] = dump(store, "--by", "op")
    assert total["count"] == 60000
    assert "27232 samples lost the shape" in said


def test_too_many_unfinished_commands_are_dropped_and_counted(store, fake_driver):
    said = record(store, CLIENT, fake_driver, "kernel=held", "kernels=262150", "finish").stderr
    assert "6 commands could not be timed: they came while too many" in said
    assert op_counts(store) == {"held": 262144}


def test_the_trace_has_each_process_its_queue_and_its_launches(store, tmp_path):
    trace = tmp_path / "trace.json"
    script = '"$0" open kernels=20 finish & "$0" open kernels=30 transfers; wait'
    run("exectime", "record", store, "--trace", trace, "--", "sh", "-c", script, CLIENT)
    events = json.loads(trace.read_text())
    kernels = [event for event in events if event.get("cat") == "kernel"]
    launches = {event["bind_id"]: event for event in events if event.get("cat") == "enqueue"}
    tracks = [(kernel["pid"], kernel["tid"]) for kernel in kernels]
    assert sorted(tracks.count(track) for track in set(tracks)) == [20, 30]
    assert len({kernel["pid"] for kernel in kernels}) == 2
    for kernel in kernels:
        assert kernel["args"]["size"] == 3072 and kernel["args"]["shape"].startswith("global[256")
        assert 0 <= kernel["ts"] - launches[kernel["bind_id"]]["ts"] < 60e6
    [entry] = dump(store, "--op", "add")
    assert round(sum(kernel["dur"] for kernel in kernels) * 1000) == entry["total_ns"]
    assert sum(event.get("cat") == "transfer" for event in events) == 5


def test_a_map_that_discards_the_data_is_no_transfer(store):
    record(store, CLIENT, "open", "overwrite")
    found = {(e["backend"], e.get("to") or e["op"], e["size"]) for e in dump(store)}
    assert found == {("opencl", "clEnqueueMapBuffer", 700), ("cpu", "opencl", 2 * 700)}


def test_a_blocking_write_is_collected_at_once(store):
    record(store, CLIENT, "open", "write", "write", "_exit")
    assert [entry["count"] for entry in dump(store)] == [2]


def test_profiling_stays_hidden_after_a_queue_is_released(store):
    assert record(store, CLIENT, "open", "write", "released").stdout == "-7\n"


def variants(store):
    return {entry["shape"].partition("-> ")[2]: entry["count"] for entry in dump(store)}


@pytest.mark.parametrize("step", ["build", "link"])
def test_kernels_of_one_name_are_kept_apart_by_their_options(store, step):
    steps = [f"{step}=-DSTEPS=1", "kernels=2", f"{step}= -DSTEPS=2  -I /", "kernels=3"]
    record(store, CLIENT, "open", *steps, f"{step}=-DSTEPS=1", "kernels=4", "finish")
    assert variants(store) == {"-DSTEPS=1": 6, "-DSTEPS=2": 3}


def test_long_options_that_differ_only_at_their_end_are_kept_apart(store):
    common = " ".join(f"-DUNUSED_{i}" for i in range(200))
    steps = [step for n in (1, 2) for step in (f"build={common} -DSTEPS={n}", f"kernels={n}")]
    record(store, CLIENT, "open", *steps, "finish")
    assert sorted(variants(store).values()) == [1, 2]
    assert all(len(variant) <= 240 for variant in variants(store))


def test_kernels_of_one_name_are_kept_apart_by_their_source(store):
    first = ["open", "kernels=1", "edit", "kernels=2", "finish"]
    record(store, CLIENT, *first, "open", "kernels=4", "finish")
    found = variants(store)
    assert found.pop("") == 5
    assert [(variant[:5], count) for variant, count in found.items()] == [("code=", 2)]


def test_arguments_that_were_set_unseen_are_warned_of(store, fake_driver):
    said = record(store, CLIENT, fake_driver, "kernel=unified", "kernels=1", "finish").stderr
    assert "are left out of their sizes" in said


def test_samples_are_dated_and_have_the_hosts_time(tmp_path, fake_driver):
    store = tmp_path / "profile.json"
    record(store, CLIENT, fake_driver, "kernel=good", "kernels=100", "finish")
    [entry] = json.loads(store.read_text())["entries"]
    assert len(entry["recent"]) == 64
    assert all(abs(when_us / 1e6 - time.time()) < 600 for when_us, _ in entry["recent"])
    assert entry["host_histogram"] and entry["host_ns"] != entry["total_ns"]
