"""Migrating to the newest format, its SQL views, and the names and modes of users' stores."""

import gzip
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from programs import BUILD, dump, run

HERE = Path(__file__).parent


@pytest.fixture(name="onert")
def onert_file(tmp_path):
    path = tmp_path / "exec_time.json"
    path.write_text('{"new": {"Tanh": {"0": [[8, 3]]}}}')
    return path


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def test_a_users_own_names_survive_the_migration(tmp_path, onert):
    text = tmp_path / "store.json"
    old = json.loads((HERE / "json/version-1.json").read_bytes())
    text.write_text(json.dumps({**old, "workloads": ["mine"], "metrics": 7}))
    database = Path(shutil.copy(HERE / "sqlite/version-1.db", tmp_path))
    query(database, "CREATE TABLE layers AS SELECT 'mine'")
    for path in (text, database):
        before = path.read_bytes()
        entries = dump(path)
        assert path.read_bytes() == before
        run("exectime", "import", path, onert)
        assert [entry for entry in dump(path) if entry["backend"] != "new"] == entries
    new = json.loads(text.read_bytes())
    assert (new["version"], new["id"], new["own_workloads"]) == (3, old["id"], ["mine"])
    assert (new["own_metrics"], new["metrics"]) == (7, [])
    assert query(database, "SELECT version FROM exectime") == [(3,)]
    assert query(database, "SELECT * FROM layers") == [("mine",)]


def test_the_views_give_workloads_layers_and_work():
    path = HERE / "sqlite/version-3.db"
    assert query(path, "SELECT workload, runs, max_ns, ops_ns FROM workloads ORDER BY 1") == [
        ("", 1, 31_000_000, None),
        ("model", 2, 5000, None),
        ("model #71beeff9", 2, 5000, None),
        ('net "2"', 3, 150_000, (800 + 700 + 5) // 2),
    ]
    assert query(path, "SELECT layer, count, per_run_ns, work, bytes FROM layers") == [
        ("/encoder/layer.3/é", 2, 750, 201, 100)
    ]
    assert query(path, "SELECT work, last_run_us FROM times WHERE op = 'Gemm'") == [
        (8, 1_798_000_000_069_000)
    ]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("DELETE FROM workload_runs", "workload_layers"),
        ("UPDATE workload_layers SET count = 9", "histogram"),
        ("UPDATE workload_runs SET timed_runs = -1", "timed_runs"),
        ("UPDATE workload_metrics SET total_ns = 1", "workload_metrics"),
        ("UPDATE entries SET recent = x'017f' WHERE size = 96", "recent"),
    ],
)
def test_damage_to_the_new_parts_is_found(tmp_path, script, cause):
    path = Path(shutil.copy(HERE / "sqlite/version-3.db", tmp_path))
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)
    message = run("exectime-dump", path, status=2).stderr
    assert "damaged" in message
    assert cause in message


@pytest.mark.parametrize("name", ["x.JSON", "x.json.gz", "x.Json.GZ"])
def test_a_new_store_is_what_its_name_says(tmp_path, onert, name):
    run("exectime", "import", tmp_path / name, onert)
    content = (tmp_path / name).read_bytes()
    text = gzip.decompress(content) if name.lower().endswith(".gz") else content
    assert len(json.loads(text)["entries"]) == 1


def test_a_database_in_wal_mode_opens_gzipped_and_in_a_read_only_folder():
    expected = dump(HERE / "sqlite/version-2.db")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        path = Path(shutil.copy(HERE / "sqlite/version-2.db", folder))
        assert query(path, "PRAGMA journal_mode = WAL") == [("wal",)]
        (folder / "packed.gz").write_bytes(gzip.compress(path.read_bytes()))
        assert dump(folder / "packed.gz") == expected
        # Root may write anywhere, and another user may not be let into the checkout.
        program = shutil.copy(BUILD / "tools/exectime-dump", folder)
        folder.chmod(0o555)
        user = {"user": 65534} if os.geteuid() == 0 else {}
        no_files = {"LSAN_OPTIONS": "", "TSAN_OPTIONS": ""}
        result = run(program, path, "--format", "json", env=no_files, **user)
        folder.chmod(0o700)
    assert json.loads(result.stdout) == expected


def test_a_workload_is_forgotten_by_its_name(tmp_path):
    path = Path(shutil.copy(HERE / "sqlite/version-2.db", tmp_path))
    entries = dump(path)
    assert "forgot 1 workload" in run("exectime", "forget", path, "--workload", 'net "2"').stdout
    assert query(path, "SELECT workload FROM workloads") == [("",)]
    assert dump(path) == entries
    other = Path(shutil.copy(HERE / "sqlite/version-2.db", tmp_path))
    run("exectime", "forget", other, "--op", "Gemm")
    assert query(other, "SELECT op FROM workload_layers") == [("Relu",)]
