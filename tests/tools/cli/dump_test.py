import csv
import io
import json
import os
import pty
import re
import subprocess
import unicodedata

import pytest
from programs import BUILD, dump, run
from stores import HOSTILE_NAMES, entry, mark, write_hostile, write_network, write_store


@pytest.fixture
def store(tmp_path):
    return write_network(tmp_path / "profile.json")


def table(store, *arguments):
    lines = run("exectime-dump", store, *arguments).stdout.splitlines()
    return [re.split(r" {2,}", line) for line in lines if line]


def read_csv(store, *arguments):
    command = [BUILD / "tools/exectime-dump", store, "--format", "csv", *arguments]
    text = subprocess.check_output(command).decode()
    assert text.endswith("\r\n")
    return list(csv.DictReader(io.StringIO(text, newline=""), strict=True))


def on_terminal(store, **environment):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    subprocess.check_call([BUILD / "tools/exectime-dump", store], stdout=theirs, env=environment)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        return screen.read(4096).decode()


def test_the_table_ranks_ops_within_each_device(store):
    assert table(store) == [
        ["Backend", "Op", "Total", "Share", "Count", "Median", "p90", "GB/s"],
        ["cpu", "Conv", "7.00 ms", "70.0%", "20", "100 µs", "600 µs", "0.01"],
        ["cpu", "Relu", "2.00 ms", "20.0%", "10", "200 µs", "200 µs", "0.01"],
        ["cpu", "Softmax", "1.00 ms", "10.0%", "10", "100 µs", "100 µs", "<0.01"],
        ["gpu", "Conv", "3.50 ms", "87.5%", "40", "50.0 µs", "125 µs", "0.03"],
        ["gpu", "Relu", "500 µs", "12.5%", "20", "25.0 µs", "25.0 µs", "0.08"],
        ["gpu", "Softmax", "0", "unsupported"],
        ["cpu", "→ gpu", "30.0 µs", "75.0%", "10", "3.00 µs", "3.00 µs", "0.34"],
        ["gpu", "→ cpu", "10.0 µs", "25.0%", "10", "1.00 µs", "1.00 µs", "1.02"],
        ["Shares are of", "Time", "Device"],
        ["all ops on cpu", "10.0 ms", "Xeon"],
        ["all ops on gpu", "4.00 ms", "Mali"],
        ["transfers cpu ↔ gpu", "40.0 µs"],
    ]


def test_shares_of_nested_ops_add_up(tmp_path):
    entries = [entry("cpu", "Loop", 8, [1000], self_ns=250), entry("cpu", "MatMul", 8, [750])]
    rows = table(write_store(tmp_path / "s.json", entries))
    assert rows[2][:5] == ["cpu", "Loop", "1.00 µs", "250 ns", "25.0%"]
    assert rows[1][:5] == ["cpu", "MatMul", "750 ns", "750 ns", "75.0%"]


def test_devices_and_quantization_never_mix(tmp_path):
    entries = [
        entry("cpu@A", "Conv", 8, [30]),
        entry("cpu@A", "Conv", 8, [10], quantized=True),
        entry("cpu@B", "Conv", 8, [20]),
    ]
    store = write_store(tmp_path / "s.json", entries)
    assert [row[:4] for row in table(store)[1:4]] == [
        ["cpu@A", "Conv", "30 ns", "75.0%"],
        ["cpu@A", "Conv (quantized)", "10 ns", "25.0%"],
        ["cpu@B", "Conv", "20 ns", "100.0%"],
    ]
    assert [row["total_ns"] for row in dump(store, "--backend", "cpu@B")] == [20]


def test_a_filter_leaves_shares_as_they_were(store):
    rows = table(store, "--op", "Conv", "--backend", "cpu", "--by", "entry", "--top", "1")
    assert rows[1][:5] == ["cpu", "Conv", "3.91 KiB", "6.00 ms", "60.0%"]
    assert rows[1][-1] == "float[40]->float[960]"
    assert rows[2][0] == "Shares are of"


def test_json_has_every_field(store):
    assert dump(store, "--backend", "gpu", "--op", "Relu") == [
        {
            **mark("gpu@Mali", "Relu"),
            **{"size": 2000, "shape": None, "unsupported": False, "count": 20, "work": None},
            **{"total_ns": 500_000, "self_ns": 500_000, "host_ns": 800_000},
            **dict.fromkeys(["median_ns", "min_ns", "max_ns", "p90_ns"], 25_000),
            **{"per_run_ns": None, "flop_per_s": None, "bytes_per_s": 80_000_000},
        }
    ]
    transfer = next(row for row in dump(store) if row["kind"] == "transfer")
    assert (transfer["to"], transfer["to_device"], "op" in transfer) == ("gpu", "Mali", False)
    [marked] = [row for row in dump(store) if row["unsupported"]]
    assert (marked["op"], marked["count"], marked["median_ns"]) == ("Softmax", 0, None)


def test_top_takes_the_heaviest(store):
    assert [row["total_ns"] for row in dump(store, "--top", "2")] == [6_000_000, 2_500_000]
    [conv] = dump(store, "--top", "1", "--by", "op")
    assert (conv["total_ns"], conv["count"], conv["size"]) == (7_000_000, 20, None)
    assert len(dump(store, "--top", "1000")) == 10


@pytest.mark.parametrize("by", ["op", "entry"])
def test_csv_says_what_json_does(store, by):
    def as_text(value):
        return "" if value is None else json.dumps(value).strip('"')

    for line, row in zip(read_csv(store, "--by", by), dump(store, "--by", by), strict=True):
        assert set(row) <= set(line)
        assert line == {name: as_text(row.get(name)) for name in line}


def test_names_stay_text(tmp_path):
    store = write_hostile(tmp_path / "s.json")
    assert {row.get("op") for row in dump(store)} == {*HOSTILE_NAMES, None}
    cells = {row["op"] for row in read_csv(store)}
    assert {cell.removeprefix("'") for cell in cells} == {*HOSTILE_NAMES, ""}
    assert "'=1+2" in cells
    shown = run("exectime-dump", store, "--by", "entry").stdout
    assert "\\x1b[2J\\u009b1m\\u202eevil" in shown
    assert all(character.isprintable() for character in shown.replace("\n", ""))


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_columns_line_up_with_wide_and_combining_characters(tmp_path, locale):
    def width(text):
        wide = sum(unicodedata.east_asian_width(character) == "W" for character in text)
        return len(text) + wide - sum(map(bool, map(unicodedata.combining, text)))

    entries = [entry("cpu", name, 8, [1500]) for name in ("畳み込み", "e\u0301", "Relu")]
    store = write_store(tmp_path / "s.json", entries)
    lines = run("exectime-dump", store, env={"LC_ALL": locale}).stdout.splitlines()
    assert len({width(line) for line in lines[:4]}) == 1


def test_colour_is_only_for_a_terminal_that_wants_it(store):
    assert "\x1b[1mBackend" in on_terminal(store)
    assert "\x1b" not in on_terminal(store, NO_COLOR="1")
    assert "\x1b" not in on_terminal(store, TERM="dumb")
    assert "\x1b" not in run("exectime-dump", store).stdout


def test_onert_takes_the_filters(store):
    written = run("exectime-dump", store, "--format", "onert", "--backend", "cpu", "--op", "Conv")
    assert json.loads(written.stdout) == {"cpu": {"Conv": {"0": [[1000, 100], [4000, 600]]}}}


def test_nothing_to_show(store, tmp_path):
    empty = write_store(tmp_path / "empty.json")
    assert "empty" in run("exectime-dump", empty).stdout
    assert dump(empty) == read_csv(empty) == []
    assert "Conv, Relu, Softmax" in run("exectime-dump", store, "--op", "conv").stderr
    assert "cpu@Xeon, gpu@Mali" in run("exectime-dump", store, "--backend", "npu").stderr


@pytest.mark.parametrize(
    "arguments",
    ["--top 0", "--top -1", "--top 1x", "--by size", "--format xml", "--op=", "--backend=", "extra"]
    + ["--format onert --by op", "--format onert --top 1", "--colour", "--depth 0"]
    + ["--by op --depth 2", "--by workload --op Add", "--format folded --by entry"]
    + ["--format prometheus --top 3", "--format onert --workload net"],
)
def test_bad_usage(store, arguments):
    result = run("exectime-dump", store, *arguments.split(), status=2)
    assert "--help" in result.stderr
    assert not result.stdout


def test_a_missing_store_is_named_and_not_made(tmp_path):
    assert "absent\\x1b.db" in run("exectime-dump", tmp_path / "absent\x1b.db", status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", ["table", "csv", "json", "onert", "folded", "prometheus"])
def test_a_full_disk_is_an_error(store, form):
    with open("/dev/full", "w") as full:
        command = [BUILD / "tools/exectime-dump", store, "--format", form]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 2
    assert "write" in result.stderr
    assert form == "onert" or result.stderr.count("\n") == 1


@pytest.mark.parametrize("flag", ["--op", "--backend"])
def test_a_repeated_filter_is_refused(store, flag):
    result = run("exectime-dump", store, flag, "a", flag, "b", status=2)
    assert f"{flag}: give it only once" in result.stderr


def test_a_dash_is_standard_input(store):
    with store.open() as given:
        piped = run("exectime-dump", "-", "--format", "json", stdin=given)
    assert json.loads(piped.stdout) == dump(store)
