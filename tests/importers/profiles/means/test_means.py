"""Importing the profiles of LiteRT, OpenVINO and TensorRT, which hold only means."""

import codecs
import gzip
import json
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from programs import run, shared_data

SEEDS = Path(__file__).parent / "seeds"
LOG = (SEEDS / "litert/benchmark.log").read_text()
GRAPH = (SEEDS / "openvino/exec_graph.xml").read_text()


def paths_of(folder, files):
    """Writes those that are contents, and not yet paths."""
    for number, file in enumerate(files):
        path = file if isinstance(file, Path) else folder / f"input{number}"
        if path is not file:
            path.write_bytes(file if isinstance(file, bytes) else file.encode())
        yield path


def imported(folder, *files, name="store.json"):
    run("exectime", "import", folder / name, *paths_of(folder, files))
    return json.loads((folder / name).read_text())


def layers(store):
    """Each layer's calls, and its self time in microseconds, in one run."""
    runs = store["workloads"][0]["timed_runs"]
    return {
        (each["label"], each["op"]): (each["count"] / runs, each["self_ns"] / runs / 1000)
        for each in store["layers"]
    }


def prefixed(prefix):
    return "".join(prefix + line for line in LOG.splitlines(keepends=True))


def as_csv():
    text = re.sub(
        r"\t \[node type\].*", "node type, first, avg_ms, %, cdf%, mem KB, times called, name", LOG
    )
    return re.sub(r"\t *", ", ", text.replace("\n\t ", "\n"))


FOREIGN = "01-02 10:00:00.120   77   77 W battery : count=3 level 50% 20%\n"
LOGS = {
    "clean": LOG,
    "logcat": prefixed(FOREIGN + "01-02 10:00:00.123  4321  4321 I tflite  : "),
    "brief logcat": "--------- beginning of main\n" + prefixed("I/tflite  ( 4321): "),
    "serial console": prefixed("[2024-01-02 10:00:00] ").replace("\t", "    "),
    "other output": "$ ./run.sh\n" * 9000 + LOG + "$ exit\n",
    "windows": gzip.compress(codecs.BOM_UTF8 + LOG.replace("\n", "\r\r\n").encode()),
    "csv": as_csv(),
}


@pytest.mark.parametrize("form", LOGS)
def test_a_log_of_benchmark_model(tmp_path, form):
    store = imported(tmp_path, LOGS[form])
    assert layers(store) == {
        ("delegate/0", "Convolution (NHWC, F32) IGEMM"): (2, 3000),
        ("net/sum/Cumsum", "CUMSUM"): (1, 1200),
        ("layer_1.fc", "FULLY_CONNECTED"): (1, 800),
    }
    [workload] = store["workloads"]
    assert workload["devices"] == "litert@[threads=2]"
    assert (workload["count"], workload["total_ns"]) == (50, 50 * 5_100_500)
    assert (workload["min_ns"], workload["max_ns"]) == (4_900_000, 9_100_000)
    assert workload["median_ns"] == pytest.approx(5_010_000, rel=0.01)
    assert [metric["name"] for metric in store["metrics"]] == ["means"]


def test_a_summary_counts_all_runs_and_its_shares_are_finer_than_its_means(tmp_path):
    store = imported(tmp_path, SEEDS / "litert/summary.txt")
    assert layers(store) == {("node/0", "RESHAPE"): (1, 0.2), ("delegate/0", "Add (ND)"): (2, 9.8)}


@pytest.mark.parametrize(
    ("title", "outer"),
    [("Delegate internal: ", "TfLiteXNNPackDelegate"), ("Subgraph (index: 1) profile:", "WHILE")],
)
def test_a_nested_table_is_not_counted_twice(tmp_path, title, outer):
    inner = [
        title,
        "[node type] [first] [avg ms] [%] [cdf%] [mem KB] [times called] [Name]",
        "DelegateOpInvoke 0.5 0.5 100.000% 100.000% 0.000 2 Delegate/Add (ND):7",
        "Timings (microseconds): count=50 curr=1000(all same)",
    ]
    found = layers(imported(tmp_path, LOG.replace("CUMSUM", outer) + "\n".join(inner)))
    assert found["net/sum/Cumsum", outer] == (1, 200)
    assert found["delegate/7", "Add (ND)"] == (2, 1000)


@pytest.mark.parametrize("report", ["benchmark_report.csv", "benchmark_report.json"])
def test_an_execution_graph_with_its_report(tmp_path, report):
    store = imported(tmp_path, SEEDS / "openvino" / report, GRAPH)
    assert layers(store) == {("stem & a>b", "Convolution"): (1, 30), ("to_nchw", "Reorder"): (1, 5)}
    assert {entry["op"]: (entry["shape"], entry["work"]) for entry in store["entries"]} == {
        "Convolution": ("float[1,3,8,8],float[4,3,3,3]->float[1,4,6,6]", 144 * 27),
        "Reorder": ("", 0),
    }
    [workload] = store["workloads"]
    assert (workload["devices"], workload["timed_runs"]) == ("openvino@[threads=1]", 200)
    assert workload["total_ns"] == 200 * 50_000
    assert workload["median_ns"] == pytest.approx(40_000, rel=0.01)


def test_a_layer_from_pytorch_goes_by_its_module(tmp_path):
    graph = GRAPH.replace("stem &amp; a>b", "__module.layer1.conv1/aten::conv2d/Convolution")
    assert ("layer1.conv1", "Convolution") in layers(imported(tmp_path, graph))


def test_trtexecs_three_files(tmp_path):
    store = imported(tmp_path, *sorted((SEEDS / "tensorrt").iterdir()))
    assert layers(store) == {("conv + relu", "Convolution"): (1, 12.5), ("fused", "kgen"): (1, 5)}
    assert [(each["total_work"], each["total_bytes"]) for each in store["layers"]] == [
        (40 * 144 * 27, 40 * (192 + 108 + 288)),
        (0, 0),
    ]
    [workload] = store["workloads"]
    assert (workload["timed_runs"], workload["count"], workload["total_ns"]) == (40, 3, 66_000)


def test_each_companion_goes_with_the_nearest_profile(tmp_path):
    for name, text in [("a", GRAPH), ("b", GRAPH.replace("stem", "other"))]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "exec_graph.xml").write_text(text)
        shutil.copy(SEEDS / "openvino/benchmark_report.csv", tmp_path / name)
    store = imported(tmp_path, *tmp_path.glob("*/*"))
    assert [each["count"] for each in store["workloads"]] == [200, 200], "two models stay apart"


def test_a_profile_is_not_added_twice(tmp_path):
    imported(tmp_path, LOG)
    assert imported(tmp_path, LOG)["workloads"][0]["count"] == 50


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([LOG[: LOG.index("INFO: Profiling")]], "--enable_op_profiling=true"),
        ([LOG[: LOG.index("\t CUMSUM")]], "not whole"),
        ([re.sub(".*CUMSUM.*\n", "", LOG)], "not whole"),
        ([LOG + LOG], "a second profile"),
        ([GRAPH[:-40]], "ends early"),
        ([GRAPH.replace("execTimeMcs", "other")], "a model of OpenVINO"),
        ([re.sub('Mcs="[0-9]+', 'Mcs="not_executed', GRAPH)], "with -pc"),
        ([GRAPH, "Configuration setup\navg latency;0,05\n"], '"0,05"'),
        ([SEEDS / "openvino/benchmark_report.csv"], "-exec_graph_path"),
        ([SEEDS / "tensorrt/times.json"], "--exportProfile"),
        ([SEEDS / "tensorrt/layers.json", '[{"name": "x", "averageMs": 1}]'], "another engine"),
        (['[{"name": "x", "averageMs": -1}]'], "negative"),
    ],
    ids=range(12),
)
def test_refusals(tmp_path, files, cause):
    store = tmp_path / "store.json"
    assert cause in run("exectime", "import", store, *paths_of(tmp_path, files), status=2).stderr
    assert not store.exists()


@pytest.mark.parametrize(
    ("name", "calls", "total", "top"),
    [
        ("litert/tiny_cnn.summary.txt", 14, 184.7, 167),
        ("litert/tiny_text.summary.txt", 60, 72.3, 25.7),
        ("openvino/tiny_cnn.benchmark_app/exec_graph.xml", 10, 682, 289),
        ("openvino/tiny_text.benchmark_app/exec_graph.xml", 17, 123, 82),
    ],
)
def test_real_profiles(tmp_path, name, calls, total, top):
    found = layers(imported(tmp_path, shared_data(f"runtimes/{name}")))
    by_op = Counter()
    for (_, op), (_, time) in found.items():
        by_op[op] += time
    assert sum(count for count, _ in found.values()) == calls
    assert (sum(by_op.values()), max(by_op.values())) == pytest.approx((total, top), abs=0.05)
