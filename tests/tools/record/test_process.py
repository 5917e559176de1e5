"""The recorded program behaves as it would alone, and keeps its samples however it ends."""

import json
import os
import shutil
import signal
import sys

import pytest
from programs import BUILD, forks_beside_a_thread, run
from recording import CLIENT, op_counts, record, recording, wait_until

COUNT_SIGNALS = """
import signal, sys
wanted = {int(sys.argv[1])}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print("ready", flush=True)
signal.sigwait(wanted)
sys.exit(2 if signal.sigtimedwait(wanted, 0.5) else 1)
"""


def test_streams_arguments_and_status_pass_through(store):
    script = 'cat; echo "$0 $1" >&2; exit 7'
    result = record(store, "sh", "-c", script, "--trace", "a b", input="text", status=7)
    assert result.stdout == "text" and result.stderr.startswith("--trace a b\n")


def test_descriptors_and_signal_settings_are_inherited_unchanged(store):
    command = ["/bin/sh", "-c", "ls /proc/self/fd; exec grep -E '^Sig(Blk|Ign)' /proc/self/status"]
    assert record(store, *command).stdout == run(*command).stdout


def test_a_command_that_cannot_run_gets_a_shells_status(store, tmp_path):
    assert "cannot run no-such-thing" in record(store, "no-such-thing", status=127).stderr
    record(store, tmp_path, status=126)


def test_bad_files_are_refused_before_the_command_runs(store, tmp_path):
    (tmp_path / "notes.db").write_text("not a store")
    (tmp_path / "onert.json").write_text('{"cpu": {"Add": {"0": [[100, 20]]}}}')
    for arguments in (
        [tmp_path / "onert.json"],
        [tmp_path / "notes.db"],
        [tmp_path / "absent/profile.db"],
        [store, "--trace", tmp_path / "absent/trace.json"],
        [store, "--trace", store],
    ):
        assert run("exectime", "record", *arguments, "--", "echo", "ran", status=2).stdout == ""
    assert op_counts(store) == {}


def test_the_program_sees_its_queues_as_it_made_them(store):
    assert record(store, CLIENT, "open", "view").stdout == run(CLIENT, "open", "view").stdout
    assert op_counts(store) == {"add": 6}


def test_a_child_that_never_uses_opencl_does_not_start_it(store):
    maps = record(store, "sh", "-c", "cat /proc/self/maps").stdout
    assert "libexectime-record" in maps
    assert "libOpenCL" not in maps and "memfd:exectime" not in maps


def test_rtld_next_still_searches_from_its_caller(store):
    assert "libexectime-record" in record(store, CLIENT, "next").stdout


def test_other_preloaded_libraries_stay(store):
    env = {"LD_PRELOAD": "libz.so.1", "ASAN_OPTIONS": "verify_asan_link_order=0"}
    assert "libz.so" in record(store, "cat", "/proc/self/maps", env=env).stdout


def test_children_of_a_shell_add_up(store):
    script = '"$0" open kernels=3 finish & ("$0" open kernels=4 finish | cat); wait'
    record(store, "sh", "-c", script, CLIENT)
    assert op_counts(store) == {"add": 7}


@pytest.mark.parametrize(
    ("ending", "status"),
    [(["poll"], 0), (["kernels=1", "finish", "_exit"], 0), (["kernels=1", "finish", "crash"], -11)],
    ids=["without clFinish", "without exit handlers", "in a crash"],
)
def test_what_had_finished_is_kept(store, ending, status):
    record(store, CLIENT, "open", "kernels=9", *ending, status=status)
    assert op_counts(store) == {"add": 10}


@forks_beside_a_thread
def test_a_forked_child_repeats_nothing(store, fake_driver):
    record(store, CLIENT, fake_driver, "kernel=good", "kernels=10", "fork", "kernels=5")
    assert op_counts(store) == {"good": 15}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_an_idle_program_is_saved_before_it_is_stopped(store, tmp_path, number):
    trace = tmp_path / "trace.json"
    with recording(
        store, "--trace", trace, "--", CLIENT, "open", "kernels=9", "poll", "await"
    ) as p:
        wait_until(lambda: op_counts(store) == {"add": 10})
        os.killpg(p.pid, number)
        assert p.wait(60) == -number
        assert ("10 kernels" in p.stderr.read()) == (number == signal.SIGINT)
    assert op_counts(store) == {"add": 10}
    # Trace viewers supply the closing bracket.
    events = json.loads(trace.read_text().rstrip().rstrip("],") + "]")
    assert sum(event.get("cat") == "kernel" for event in events) == 10


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to record", "to its group"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_reaches_the_program_once(store, send, number):
    with recording(store, "--", sys.executable, "-c", COUNT_SIGNALS, str(int(number))) as process:
        send(process.pid, number)
        assert process.wait(60) == 1


def test_a_recorder_that_has_stopped_does_not_hang_the_program(store, fake_driver):
    script = 'echo ready; kill -STOP $PPID; "$@"; kill -CONT $PPID'
    steps = [CLIENT, fake_driver, "kernel=good", "kernels=150000"]
    with recording(store, "--", "sh", "-c", script, "sh", *steps) as process:
        assert process.wait(100) == 0
        lost = 150000 - op_counts(store)["good"]
        assert f"{lost} commands could not be timed" in process.stderr.read()


def test_a_moved_installation_finds_its_module(store, tmp_path):
    installed = json.loads((BUILD / "meson-info/intro-installed.json").read_text())
    root = tmp_path / "a moved: tree"
    program, module = BUILD / "tools/exectime", BUILD / "tools/record/libexectime-record.so"

    def install(built):
        path = root / installed[str(built)].lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(built, path)

    command = [install(program), "record", store, "--", CLIENT, "open", "kernels=2", "finish"]
    assert "libexectime-record.so is missing" in run(*command, status=2).stderr
    install(module)
    run(*command)
    assert op_counts(store) == {"add": 2}


def test_a_trace_replaces_only_an_earlier_one_and_only_if_the_command_runs(store, tmp_path):
    def trace_to(path, command="true", status=0):
        return run("exectime", "record", store, "--trace", path, "--", command, status=status)

    for name in ["other.db", "other.json"]:
        record(tmp_path / name, "true")
    (tmp_path / "profile").write_text('[\n{"cat" : "Session"}]')
    for kept in [tmp_path / name for name in ["other.db", "other.json", "profile"]]:
        before = kept.read_bytes()
        assert "not overwritten" in trace_to(kept, status=2).stderr
        assert kept.read_bytes() == before
    trace = tmp_path / "trace.json"
    trace_to(trace)
    before = trace.read_bytes()
    trace_to(trace, tmp_path / "absent", status=127)
    assert trace.read_bytes() == before
    trace_to(trace)
    assert trace.read_bytes() != before


def test_a_program_that_becomes_a_daemon_is_told_to_stay_in_the_foreground(store, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    said = record(store, "sh", "-c", 'setsid cat "$0" >/dev/null 2>&1 &', gate).stderr
    gate.write_text("")
    assert "keep it in the foreground" in said and "OpenCL context" not in said
    assert "foreground" not in record(store, "sh", "-c", "true & wait").stderr
