"""exectime-dump --format prometheus, against Prometheus's own promtool."""

import json
import os
import re
import shutil

import pytest
from programs import BUILD, SOURCE, run
from stores import (
    Layer,
    Workload,
    hostile_workloads,
    transformer,
    write_hostile,
    write_network,
    write_store,
    write_workloads,
)

PROMTOOL = os.environ.get("EXECTIME_PROMTOOL") or shutil.which("promtool")
needs_promtool = pytest.mark.skipif(not PROMTOOL, reason="promtool is not installed")


def metrics(store, *arguments):
    return run("exectime-dump", store, "--format", "prometheus", *arguments).stdout


def series(text):
    pairs = [line.rsplit(" ", 1) for line in text.split("\n")[:-1] if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs)
    return {name: float(value) for name, value in pairs}


def total(found, metric):
    return sum(value for name, value in found.items() if name.startswith(f"exectime_{metric}{{"))


def write_crowd(path, *more):
    def layers(i):
        return [Layer(f"l{j}", 1000 + j, f"op{i}.{j}") for j in range(5)]

    return write_workloads(path, *(Workload(layers(i), f"w{i}") for i in range(150)), *more)


def test_latency_is_a_histogram_and_op_time_a_counter(tmp_path):
    workload = Workload([Layer("a", 1_000_000)], factors=[1] * 8 + [4, 10**6])
    found = series(metrics(write_workloads(tmp_path / "s.json", workload)))
    bucket = 'exectime_run_duration_seconds_bucket{{workload="net",devices="cpu@Xeon",le="{}"}}'
    bounds = ["0.0007", "0.001", "0.003", "0.005", "70", "+Inf"]
    assert [found[bucket.format(bound)] for bound in bounds] == [0, 8, 8, 9, 9, 10]
    assert total(found, "run_duration_seconds_sum") == 1000.012
    labels = '{backend="cpu",device="Xeon",op="MatMul",quantized="false"}'
    assert found[f"exectime_op_seconds_total{labels}"] == 1000.012
    assert found[f"exectime_op_calls_total{labels}"] == 10


def test_runs_that_sampling_skips_are_counted(tmp_path):
    run(BUILD / "tests/tools/cli/sampled", tmp_path / "s.json")
    found = series(metrics(tmp_path / "s.json"))
    names = ["run_duration_seconds_count", "runs_total", "timed_runs_total", "op_calls_total"]
    assert [total(found, name) for name in names] == [1000, 1000, 10, 10]
    assert [n for name, n in found.items() if 'le="70"' in name] == [1000]


def test_series_are_capped_and_the_totals_have_the_rest(tmp_path):
    found = series(metrics(write_crowd(tmp_path / "s.json")))
    assert sum("duration_seconds_count" in name for name in found) == 100
    assert sum("op_calls_total" in name for name in found) == 500
    assert [found[f'exectime_all_calls_total{{kind="{kind}"}}'] for kind in ("run", "op")] == [
        1500,
        7500,
    ]
    assert found['exectime_all_seconds_total{kind="op"}'] == 0.007515


def test_no_counter_falls_when_a_light_workload_becomes_heavy(tmp_path):
    def scrape(runs):
        late = Workload([Layer("l", 10, "Late")], "late", factors=[1] * runs)
        return series(metrics(write_crowd(tmp_path / "s.json", late)))

    before, after = scrape(900), scrape(2000)
    assert any("Late" in name for name in after.keys() - before.keys())
    assert [name for name in before.keys() & after.keys() if after[name] < before[name]] == []


@needs_promtool
@pytest.mark.parametrize(
    "write",
    [
        write_store,
        write_network,
        write_hostile,
        write_crowd,
        lambda path: write_workloads(path, *hostile_workloads()),
    ],
)
def test_promtool_has_no_complaint(tmp_path, write):
    pipe = '"$1" "$2" --format prometheus | "$3" check metrics'
    store = write(tmp_path / "s.json")
    run(
        "/bin/bash",
        "-o",
        "pipefail",
        "-c",
        pipe,
        "-",
        BUILD / "tools/exectime-dump",
        store,
        PROMTOOL,
    )


@needs_promtool
def test_the_manuals_queries_give_the_right_answers(tmp_path):
    """A server does the same ten runs each minute."""
    store = write_workloads(tmp_path / "s.json", Workload(transformer()))
    given = [
        {"series": name, "values": f"0+{value:.9f}x10"}
        for name, value in series(metrics(store)).items()
    ]
    page = (SOURCE / "docs/prometheus.md").read_text()
    p90, ops = re.findall(r"^```promql\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    cases = [
        {"expr": f"round(1e6 * ({query}))", "eval_time": "10m", "exp_samples": samples}
        for query, samples in [
            (p90, [{"labels": '{workload="net"}', "value": 6800}]),
            (f"topk(1, {ops})", [{"labels": '{op="MatMul"}', "value": 900}]),
        ]
    ]
    rules = {"tests": [{"interval": "1m", "input_series": given, "promql_expr_test": cases}]}
    (tmp_path / "test.yml").write_text(json.dumps(rules))
    run(PROMTOOL, "test", "rules", tmp_path / "test.yml")
