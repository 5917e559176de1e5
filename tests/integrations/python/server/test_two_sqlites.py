"""A library with a SQLite of its own, as in a wheel, beside Python's sqlite3 on one file."""

import contextlib
import importlib
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

TRY_TO_WRITE = (
    "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"
)


@pytest.fixture(scope="module")
def exectime(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    built = Path(os.environ["EXECTIME_BUILD"], "integrations/python/exectime")
    shutil.copytree(built, folder / "exectime")
    library = os.environ["EXECTIME_OWN_SQLITE"]
    assert b"libsqlite3.so" not in Path(library).read_bytes()
    shutil.copy(library, next((folder / "exectime/lib").glob("libexectime.so.*")))
    sys.path.insert(0, str(folder))
    return importlib.import_module("exectime")


@pytest.fixture(params=["DELETE", "WAL"])
def path(request, tmp_path, exectime):
    add(exectime, tmp_path / "m.db", "first")
    with connect(tmp_path / "m.db") as db:
        db.execute(f"PRAGMA journal_mode = {request.param}")
        db.execute("CREATE TABLE notes(text)")
    return tmp_path / "m.db"


def connect(path):
    return contextlib.closing(sqlite3.connect(path, timeout=100, isolation_level=None))


def add(exectime, path, name, count=1, **options):
    with exectime.Store(path, **options) as store:
        for size in range(count):
            store.add("cpu", exectime.Op(name, size=size + 1), 1000)


def assert_whole(exectime, path, entries, notes):
    with connect(path) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT count(*) FROM notes").fetchall() == [(notes,)]
    assert len(exectime.Store(path).entries()) == entries


def open_copies(path):
    links = (os.path.realpath(link) for link in Path("/proc/self/fd").iterdir())
    return sum(link.startswith(str(path)) for link in links)


def test_a_save_heeds_the_other_copys_lock(exectime, path):
    with connect(path) as db:
        db.execute("BEGIN")
        db.executemany("INSERT INTO notes VALUES (?)", [("x" * 200,)] * 200)
        with pytest.raises(exectime.Error, match="lock"):
            add(exectime, path, "refused", 300, lock_timeout_ns=10**7)
        db.execute("COMMIT")
        add(exectime, path, "later", 300)
    assert_whole(exectime, path, 301, 200)


@pytest.mark.parametrize("use", ["read", "import", "profile", "save"])
def test_no_use_of_the_file_drops_the_other_copys_lock(exectime, path, use):
    uses = {
        "read": lambda: exectime.Store(path, read_only=True),
        "import": lambda: exectime.Store().import_files(path),
        "profile": lambda: exectime.Graph.read_profile(path),
        "save": lambda: add(exectime, path, "refused", lock_timeout_ns=1),
    }
    with connect(path) as db:
        db.execute("BEGIN IMMEDIATE")
        counts = []
        for _ in range(3):
            with contextlib.suppress(exectime.Error):
                uses[use]()
            counts.append(open_copies(path))
        other = subprocess.run(
            [sys.executable, "-c", TRY_TO_WRITE, path], capture_output=True, check=False
        )
        assert b"locked" in other.stderr
        assert len(set(counts)) == 1
    exectime.Store(path)
    assert not open_copies(path)


def test_both_copies_write_at_once_while_the_process_forks(exectime, path):
    done = threading.Event()

    def write_notes():
        for _ in range(60):
            with connect(path) as db:
                db.execute("INSERT INTO notes VALUES (?)", ["x" * 3000])

    def write_entries(writer):
        for turn in range(20):
            add(exectime, path, f"{writer}{turn}", 20)

    def fork_children(reading, writing):
        children = []
        while len(children) < 20 and not done.wait(0.01):
            if not (child := os.fork()):
                os.close(writing)
                os.read(reading, 1)  # It outlives the writers, and must not keep their locks.
                os._exit(0)
            children.append(child)
        return children

    pipe = os.pipe()
    with ThreadPoolExecutor(4) as pool:
        forking = pool.submit(fork_children, *pipe)
        try:
            for job in [pool.submit(write_notes), *(pool.submit(write_entries, w) for w in "ab")]:
                job.result()
            assert_whole(exectime, path, 801, 60)
        finally:
            done.set()
            children = forking.result()
            for end in pipe:
                os.close(end)
    for child in children:
        os.waitpid(child, 0)
