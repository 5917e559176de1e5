"""The examples, and the macros as other programs compile them."""

import json
import os
import re
import subprocess

import pytest
from programs import BUILD, SOURCE, dump, run

PROGRAM = """
#include <exectime/measure.h>
static int add(int *sum, int a, int b) { return *sum += a + b; }
int main(void)
{
    exectime_measurement *result;
    exectime_status *status;
    int sum = 0;
    EXECTIME_MEASURE_BEGIN(NULL, NULL)
    EXECTIME_MEASURE_COPY(add(&sum, 1, 2), add(&sum, 3, 4));
    sum *= 2;
    EXECTIME_MEASURE_END(&result, &status)
    exectime_measurement_free(result);
    return result || status ? 1 : sum;
}
"""


def test_the_sweep_fills_a_curve(tmp_path):
    store = tmp_path / "curve.db"
    output = run(BUILD / "tests/libprofiler/measure/sweep", store).stdout
    assert output.endswith("interpolated\n")
    entries = sorted(dump(store), key=lambda entry: entry["size"])
    assert [(e["op"], e["size"], e["count"]) for e in entries] == [
        ("Relu", 2048 * 4**step, 5) for step in range(7)
    ]
    assert entries[-1]["median_ns"] > 10 * entries[0]["min_ns"] > 0


def test_the_inference_example_measures_and_draws(tmp_path):
    output = run(BUILD / "tests/libprofiler/measure/inference", tmp_path / "trace.json").stdout
    assert re.fullmatch(r"1 after [1-9]\d* ns\n", output)
    events = json.loads((tmp_path / "trace.json").read_text())
    assert [event["args"]["size"] for event in events if event["name"] == "Scale"] == [32768]


def test_the_race_example_gives_an_interval():
    output = run(BUILD / "tests/libprofiler/measure/race").stdout
    low, high = map(float, re.findall(r"\d+\.\d+", output))
    assert 0 <= low <= high > 0


@pytest.mark.parametrize(
    "compiler",
    [
        [os.environ.get("CC", "cc"), "-xc", "-std=c11"],
        [os.environ.get("CXX", "c++"), "-xc++", "-std=c++17"],
    ],
    ids=["c", "c++"],
)
def test_the_macros_compile_and_can_be_compiled_out(compiler, tmp_path):
    command = [*compiler, "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-"]
    command += ["-I", SOURCE / "libprofiler/include"]
    for flags in (["-fsyntax-only"], ["-DEXECTIME_DISABLE", "-o", tmp_path / "plain"]):
        subprocess.run(command + flags, input=PROGRAM, text=True, check=True)
    run(tmp_path / "plain", status=20)
