"""Store files as people handle them: edited, packed, dumped, damaged and mixed up."""

import gzip
import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from programs import BUILD, dump, run

HERE = Path(__file__).parent
FROZEN = {"db": HERE / "sqlite/version-1.db", "json": HERE / "json/version-1.json"}
TEXT = FROZEN["json"].read_bytes()


@pytest.fixture(name="onert")
def onert_file(tmp_path):
    path = tmp_path / "exec_time.json"
    path.write_text('{"new": {"Tanh": {"0": [[8, 3]]}}}')
    return path


@pytest.fixture(name="expected", scope="module")
def frozen_entries():
    return dump(FROZEN["db"])


def copy_of(extension, folder):
    return Path(shutil.copy(FROZEN[extension], folder / f"store.{extension}"))


def execute(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def assert_refused(path, onert, *words):
    before = {each: each.read_bytes() for each in path.parent.iterdir()}
    message = run("exectime", "import", path, onert, status=2).stderr
    for word in (path.name, *words):
        assert word in message
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == before


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + TEXT.replace(b"\n", b"\r\n"),
        json.dumps(json.loads(TEXT), sort_keys=True, indent="\t").encode(),
        gzip.compress(TEXT),
    ],
    ids=["windows", "sorted", "gzip"],
)
def test_json_is_read_and_added_to_however_it_was_saved(tmp_path, onert, expected, content):
    path = tmp_path / "store"
    path.write_bytes(content)
    run("exectime", "import", path, onert)
    assert [entry for entry in dump(path) if entry["backend"] != "new"] == expected
    assert path.read_bytes().startswith(b"\x1f\x8b") == content.startswith(b"\x1f\x8b")


def test_a_users_own_members_and_tables_are_kept(tmp_path, onert):
    text = tmp_path / "store.json"
    notes = {"notes": {"driver": [1, None]}, "nothing": None}
    text.write_text(json.dumps({**notes, **json.loads(TEXT)}))
    database = copy_of("db", tmp_path)
    execute(database, "CREATE TABLE notes (text); INSERT INTO notes VALUES ('r44')")
    for path in (text, database):
        run("exectime", "import", path, onert)
    assert notes.items() <= json.loads(text.read_bytes()).items()
    with closing(sqlite3.connect(database)) as opened:
        assert opened.execute("SELECT * FROM notes").fetchall() == [("r44",)]


def test_a_gzipped_database_is_read_only(tmp_path, onert, expected):
    path = tmp_path / "store.db.gz"
    path.write_bytes(gzip.compress(FROZEN["db"].read_bytes()))
    assert dump(path) == expected
    assert_refused(path, onert, "read-only")


@pytest.mark.parametrize("extension", FROZEN)
def test_a_store_may_come_through_a_pipe(expected, extension):
    command = [BUILD / "tools/exectime-dump", "/dev/stdin", "--format", "json"]
    output = subprocess.check_output(command, input=FROZEN[extension].read_bytes())
    assert json.loads(output) == expected


def test_a_file_of_onerts_is_read_only(tmp_path, onert):
    assert [entry["median_ns"] for entry in dump(onert)] == [3000]
    assert_refused(Path(shutil.copy(onert, tmp_path / "old.json")), onert, "onert", "read-only")


def test_a_database_survives_being_dumped_as_sql(tmp_path, onert, expected):
    path = tmp_path / "restored.db"
    with closing(sqlite3.connect(copy_of("db", tmp_path))) as original:
        execute(path, "\n".join(original.iterdump()))
    assert dump(path) == expected
    run("exectime", "import", path, onert)
    assert len(dump(path)) == len(expected) + 1


def test_the_view_agrees_with_the_dump(tmp_path, expected):
    path = tmp_path / "new.db"
    run("exectime", "import", path, FROZEN["json"])
    fields = ["backend", "device", "kind", "op", "to", "shape", "unsupported", "count"]
    columns = ", ".join(fields).replace(" to,", " to_backend,")
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute(f"SELECT {columns}, ifnull(median_ns, 0) FROM times").fetchall()
    wanted = {(*map(entry.get, fields), entry["median_ns"] or 0) for entry in expected}
    assert len(rows) == len(expected)
    assert set(rows) == wanted


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("UPDATE exectime SET version = 4; DROP TABLE entries", ["newer"]),
        ("PRAGMA user_version = 4", ["newer"]),
        ("PRAGMA application_id = 7", ["not a store"]),
        ("PRAGMA application_id = 0; DROP TABLE exectime", ["not a store"]),
        ("DELETE FROM exectime", ["damaged"]),
        ("DROP TABLE sources", ["damaged", "sources"]),
        ("DELETE FROM series WHERE name = 'Conv'", ["damaged", "no series"]),
        ("UPDATE entries SET total_ns = -1 WHERE size = 800", ["damaged", "800", "total_ns"]),
        ("UPDATE entries SET count = count + 1", ["damaged", "histogram"]),
        ("UPDATE entries SET histogram = x'80'", ["damaged", "histogram"]),
        ("UPDATE series SET kind = 'other'", ["damaged", "kind"]),
        ("UPDATE series SET name = name || zeroblob(1)", ["damaged", "NUL"]),
        ("UPDATE series SET name = name || hex(zeroblob(600))", ["limit of 1024"]),
    ],
)
def test_a_bad_database_is_left_alone(tmp_path, onert, script, words):
    path = copy_of("db", tmp_path)
    execute(path, script)
    assert_refused(path, onert, *words)


@pytest.mark.parametrize("page", range(6))
def test_damage_to_any_page_is_found(tmp_path, onert, page):
    path = copy_of("db", tmp_path)
    with path.open("r+b") as file:
        file.seek(page * 4096)
        file.write(bytes(4096))
    assert_refused(path, onert, "damaged")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        (b'"version": 1', b'"version": 4', ["newer"]),
        (b'"version": 1', b'"version": "1"', ["damaged", "version"]),
        (b'"exectime"', b'"other"', ["not a store"]),
        (b'"entries"', b'"entires"', ["damaged", "entries is missing"]),
        (b'"sources"', b'"entries": [], "sources"', ["damaged", "twice"]),
        (b'"size":800', b'"size":-800', [":14:", "size is negative"]),
        (b'"size":800', b'"size":800.5', [":14:", "size is fractional"]),
        (b'"size":800', b'"size":"800"', [":14:", "size should be a number"]),
        (b'"size":800', b'"size":99999999999999999999', [":14:", "limit"]),
        (b'"size":800', b'"size":800,"note":1', [":14:", "member"]),
        (b"[39936,1]", b"[39937,1]", [":14:", "39937"]),
        (b"Pixel 8", b"", ["damaged", "same key"]),
        (b"\n]}", b"", ["damaged", "ends early"]),
        (b"\n]}", b"\n]}{}", ["damaged", "after the end"]),
    ],
)
def test_bad_json_is_left_alone(tmp_path, onert, old, new, words):
    path = tmp_path / "store.json"
    assert old in TEXT
    path.write_bytes(TEXT.replace(old, new))
    assert_refused(path, onert, *words)


def test_a_newer_store_is_known_even_with_its_version_last(tmp_path, onert):
    path = tmp_path / "store.json"
    path.write_text('{"entries": [{"future": 1}], "format": "exectime", "version": 4}')
    assert_refused(path, onert, "newer")
