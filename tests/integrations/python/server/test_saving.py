"""What was measured reaches the file, however the program ends."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import exectime
import pytest
from exectime.saver import Saver

FROZEN = Path(__file__).parents[3] / "store/file"
PRELUDE = """
import exectime, multiprocessing, os, signal, sys, time
profiler = exectime.Profiler(exectime.Store("m.db"), "w")
def serve(count):
    for _ in range(count):
        with profiler.run() as run, run.op("A"):
            pass
"""


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved_runs(path="m.db"):
    if not os.path.exists(path):
        return 0
    return sum(row["runs"] for row in exectime.Store(path, read_only=True).workloads())


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def serve(profiler, count):
    for _ in range(count):
        with profiler.run() as run, run.op("A"):
            pass


def program(text):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(text)]


@pytest.mark.parametrize("ending", [KeyboardInterrupt(), SystemExit(0), ValueError()])
def test_a_block_saves_however_it_ends(ending):
    with pytest.raises(type(ending)), exectime.Store("m.db") as store:
        store.add_run("w", ["cpu"], 5)
        raise ending
    assert saved_runs() == 1
    with pytest.raises(type(ending)), exectime.Profiler(exectime.Store("m.db"), "w") as profiler:
        serve(profiler, 10)
        raise ending
    assert saved_runs() == 11


def test_a_failed_save_hides_no_exception_and_can_be_repeated():
    os.mkdir("here")
    with (
        pytest.warns(UserWarning, match="cannot write"),
        pytest.raises(ValueError, match="mine"),
        exectime.Store("here/m.db") as store,
    ):
        store.add_run("w", ["cpu"], 5)
        os.rmdir("here")
        raise ValueError("mine")
    os.mkdir("here")
    store.save()
    assert saved_runs("here/m.db") == 1


@pytest.mark.parametrize("name", ["sqlite/version-1.db", "json/version-1.json"])
def test_a_file_that_was_only_read_is_not_changed(name):
    copy = Path(shutil.copy(FROZEN / name, "."))
    with exectime.Store(copy) as store:
        assert store.entries()
    assert copy.read_bytes() == (FROZEN / name).read_bytes()


def test_an_idle_program_has_saved_and_dies_of_sigterm_as_usual():
    with subprocess.Popen(program("serve(20); time.sleep(100)")) as server:
        try:
            wait_until(lambda: saved_runs() == 20)
        finally:
            server.terminate()
    assert server.returncode == -signal.SIGTERM


def test_the_saver_takes_no_signal_that_the_program_waits_for():
    text = """
        serve(1)
        while not os.path.exists("m.db"):
            serve(1)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(0.05)
        assert signal.sigwait([signal.SIGTERM])
    """
    subprocess.run(program(text), check=True, timeout=100)


def test_the_saver_has_a_real_thread_where_the_program_has_green_ones():
    patch = "import _thread; _thread.start_new_thread = lambda work, arguments: work(*arguments)\n"
    text = """
        serve(1)
        assert not signal.pthread_sigmask(signal.SIG_BLOCK, [])
    """
    subprocess.run([*program(text)[:2], patch + program(text)[2]], check=True, timeout=100)
    assert saved_runs() == 1


def test_each_process_saves_its_own_runs_at_exit():
    text = """
        serve(1)
        worker = multiprocessing.get_context("fork").Process(target=serve, args=[10])
        worker.start()
        worker.join()
        if not os.fork():
            serve(100)
            sys.exit()
        os.wait()
        serve(1000)
    """
    subprocess.run(program(text), check=True, timeout=100)
    assert saved_runs() == 1111


def test_runs_go_on_while_the_store_is_locked_or_closed_and_are_saved_later():
    with exectime.Store("m.db") as store:
        store.add_run("w", ["cpu"], 5)
    store = exectime.Store("m.db", lock_timeout_ns=1000)
    profiler = exectime.Profiler(store, "w")
    store.close()
    with (
        contextlib.closing(sqlite3.connect("m.db")) as other,
        pytest.warns(UserWarning, match="tried again") as warned,
    ):
        other.execute("BEGIN EXCLUSIVE")
        serve(profiler, 10)
        wait_until(lambda: len(warned))
        serve(profiler, 10)
    wait_until(lambda: saved_runs() == 21)


def test_a_failure_to_collect_does_not_hold_back_the_rest():
    def collect():
        if failures:
            raise failures.pop()

    failures = [OSError("no luck")]
    saver = Saver(exectime.Store("m.db"), collect)
    saver.store.add_run("w", ["cpu"], 5)
    with pytest.raises(OSError, match="no luck"):
        saver.save()
    assert saved_runs() == 1
    saver.save()
