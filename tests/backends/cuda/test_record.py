"""`exectime record` on a CUDA program: with the fake driver, and with a real one if it is there."""

import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from programs import BUILD, dump, forks_beside_a_thread, run

HERE = BUILD / "tests/backends/cuda"
FAKE = {"LD_LIBRARY_PATH": str(HERE), "EXECTIME_CUPTI": str(HERE / "libcuda.so.1")}
# Meson puts the folder of every library that a test depends on, the fake too, on the path.
FOLDERS = os.environ.get("LD_LIBRARY_PATH", "").split(":")
REAL = {"LD_LIBRARY_PATH": ":".join(f for f in FOLDERS if Path(f).resolve() != HERE.resolve())}
KERNEL = "demo::spin<1>"
MS = 1_000_000


def has_gpu():
    client = subprocess.run([HERE / "client"], env=REAL, capture_output=True, check=False)
    return client.returncode == 0


@pytest.fixture(scope="module", params=["fake", "real"])
def driver(request):
    if request.param == "fake":
        return FAKE
    if not has_gpu():
        pytest.skip("there is no NVIDIA driver, or no GPU")
    return REAL


@pytest.fixture
def store(tmp_path):
    return tmp_path / "cuda.db"


def record(store, driver, what, *flags, status=0):
    command = ["record", store, *flags, "--", HERE / "client", what]
    result = run("exectime", *command, env=driver, status=status)
    assert result.stdout == "done\n"
    return result.stderr


def kernel_count(store):
    return sum(entry["count"] for entry in dump(store) if entry.get("op") == KERNEL)


def runs(store):
    return sum(workload["runs"] for workload in dump(store, "--by", "workload"))


def test_kernels_have_readable_names_and_copies_are_transfers(store, driver):
    record(store, driver, "plain")
    entries = dump(store)
    [kernel] = [entry for entry in entries if entry.get("op") == KERNEL]
    assert (kernel["backend"], kernel["count"]) == ("cuda", 10)
    assert kernel["shape"] == "grid[1,1,1],block[32,1,1]-> (unsigned long)"
    assert not kernel["work"]
    assert kernel["median_ns"] == pytest.approx(MS, rel=0.05)
    assert sorted(entry["size"] for entry in entries if entry["kind"] == "transfer") == [4096, 8192]
    assert [entry["size"] for entry in entries if entry.get("op") == "Memset"] == [1024]
    assert runs(store) == 5


def test_nvtx_ranges_are_layers_and_the_outermost_is_a_run(store, driver):
    record(store, driver, "ranges")
    layers = {row["layer"]: row["per_run_ns"] for row in dump(store, "--by", "layer")}
    expected = {"step/entrée": MS, "step/body": 3 * MS, "step/head": 2 * MS}
    assert layers == pytest.approx(expected, rel=0.05)
    assert runs(store) == 5


@pytest.mark.parametrize(("what", "expected"), [("turns", 5), ("phases", 0), ("part", 0)])
def test_ranges_are_runs_if_they_take_turns_and_hold_most_launches(store, driver, what, expected):
    record(store, driver, what)
    assert runs(store) == expected


def test_the_ranges_of_emit_nvtx_are_one_layer_for_each_op(store, driver):
    record(store, driver, "pytorch")
    [layer] = dump(store, "--by", "layer")
    assert (layer["layer"], layer["count"], runs(store)) == ("aten::mm", 10, 5)


def test_a_program_that_is_killed_keeps_its_whole_runs(store, driver):
    command = [BUILD / "tools/exectime", "record", store, "--", HERE / "client", "killed"]
    with subprocess.Popen(command, env={**os.environ, **driver}, stdout=subprocess.PIPE) as process:
        program = int(process.stdout.readline())
        deadline = time.monotonic() + 60
        while kernel_count(store) < 11 and time.monotonic() < deadline:
            time.sleep(0.2)
        os.kill(program, signal.SIGKILL)
    assert (kernel_count(store), runs(store)) == (11, 5)
    assert [row["count"] for row in dump(store, "--by", "layer")] == [5, 5]


@pytest.mark.parametrize("folder", ["cu13", "cuda_cupti"])
def test_the_wheel_finds_a_cupti_that_pip_installed(store, tmp_path, folder):
    programs, cupti = tmp_path / "exectime/bin", tmp_path / "nvidia" / folder / "lib"
    (programs / "record").mkdir(parents=True)
    cupti.mkdir(parents=True)
    shutil.copy(BUILD / "tools/exectime", programs)
    shutil.copy(BUILD / "tools/record/libexectime-record-cuda.so", programs / "record")
    (cupti / "libcupti.so.13").symlink_to(HERE / "libcuda.so.1")
    command = [programs / "exectime", "record", store, "--", HERE / "client"]
    run(*command, env={**FAKE, "EXECTIME_CUPTI": ""})
    assert kernel_count(store) == 10


def test_a_range_that_does_not_wait_lasts_as_long_as_its_kernels(store, driver):
    record(store, driver, "whole")
    [workload] = dump(store, "--by", "workload")
    assert workload["runs"] == 5
    assert workload["min_ns"] >= 0.98 * 10 * MS


def test_a_kernel_that_never_ends_does_not_hold_back_all_others(store):
    assert "half a million later launches" in record(store, FAKE, "endless")
    assert kernel_count(store) > 599_000


def test_a_graph_counts_when_it_runs_and_not_when_it_is_captured(store, driver):
    assert "could not be timed" not in record(store, driver, "graph")
    assert kernel_count(store) == 15
    assert runs(store) == 5


def test_the_timeline_has_each_kernel(store, driver, tmp_path):
    record(store, driver, "ranges", "--trace", tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())
    events = events["traceEvents"] if isinstance(events, dict) else events
    kernels = [event for event in events if event.get("cat") == "kernel" and event["ph"] == "X"]
    assert len(kernels) == 15
    assert sum(event["dur"] for event in kernels) == pytest.approx(30_000, rel=0.05)


def test_a_kernel_that_outlives_the_program_is_reported_and_hides_no_other(store, driver):
    assert "could not be timed" in record(store, driver, "unfinished")
    assert kernel_count(store) == 10


@forks_beside_a_thread
def test_a_forked_child_sends_nothing_twice(store, driver):
    record(store, driver, "fork")
    assert kernel_count(store) == 10


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"FAKE_CUDA": "drop"}, "CUPTI dropped"),
        ({"FAKE_CUDA": "other-profiler"}, "another profiler is attached"),
        ({"EXECTIME_CUPTI": "absent.so"}, "CUPTI was not found"),
    ],
)
def test_the_program_runs_on_and_the_cause_is_named(store, change, message):
    result = subprocess.run(
        [BUILD / "tools/exectime", "record", store, "--", HERE / "client"],
        env={**os.environ, **FAKE, **change},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.stdout == "done\n"
    assert message in result.stderr
