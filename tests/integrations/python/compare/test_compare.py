"""`exectime compare` on small models. The statistics are tested in race_test.c, on a fake clock:
here a verdict is asserted only for a change of many times."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from networks import INT64, constant, encoder, node, numpy, onnx, save, tensor, weight
from programs import BUILD, dump, run


def compare(*arguments, status=0, **options):
    quick = [] if "--seconds" in arguments else ["--seconds", 0.1]
    threads = [] if "--threads" in arguments else ["--threads", 1]
    return run("exectime", "compare", *arguments, *quick, *threads, status=status, **options)


def variants(*arguments, **options):
    return json.loads(compare(*arguments, "--format", "json", **options).stdout)["variants"]


def stack(path, repeats=1, scale=1.0):
    """Its middle block has `repeats` products with the identity."""
    values = [f"v{number}" for number in range(repeats + 1)]
    nodes = [
        node("MatMul", ["x", "w"], [values[0]], "/stem/MatMul"),
        *(
            node("MatMul", [before, "identity"], [after], f"/middle/MatMul_{after[1:]}")
            for before, after in zip(values, values[1:], strict=False)
        ),
        node("Mul", [values[-1], "scale"], ["y"], "/head/Mul"),
    ]
    identity = constant("identity", numpy.eye(256, dtype="float32"))
    weights = [weight("w", 8, 256), identity, constant("scale", numpy.float32([scale] * 256))]
    return save(path, nodes, [tensor("x", ["batch", 8])], [tensor("y", None)], weights)


@pytest.fixture
def model(tmp_path):
    return stack(tmp_path / "model.onnx")


def test_a_slower_model_fails_and_its_block_is_named(model, tmp_path):
    slow = stack(tmp_path / "slow.onnx", 60, scale=1.01)
    store, report = tmp_path / "race.db", tmp_path / "race.html"
    flags = ["--dim", "batch=32", "--threshold", 50, "--seconds", 1]
    baseline, found = variants(model, slow, *flags, "--store", store, "--report", report, status=1)
    assert (baseline["name"], baseline["verdict"], baseline["ratio"]) == (
        "model.onnx",
        "baseline",
        1,
    )
    assert found["verdict"] == "slower"
    assert 1.5 < found["ratio_low"] < found["ratio"] < found["ratio_high"]
    assert found["items_per_second"] == pytest.approx(32e9 / found["median_ns"])
    assert found["output_db"] == pytest.approx(40, abs=0.01)
    worst = max(found["side_by_side"], key=lambda block: block["new_ns"] - block["old_ns"])
    assert "middle" in worst["block"]
    workloads = dump(store, "--by", "workload")
    assert sorted(row["workload"] for row in workloads) == ["model batch=32", "slow batch=32"]
    assert all(row["runs"] >= 3 for row in workloads)
    assert "slow batch=32" in report.read_text()

    text = compare(slow, model, *flags, "--format", "markdown").stdout
    assert text.startswith("| Variant ")
    assert "times faster" in text and ("middle" in text or "left out" in text) and "Pass: " in text


def test_too_little_time_is_no_pass(model):
    done = compare(model, model, "--dim", "batch=32", "--threshold", 0, "--format=json", status=3)
    second = json.loads(done.stdout)["variants"][1]
    assert (second["name"], second["output_db"], second["outputs_equal"]) == (
        "model.onnx #2",
        None,
        True,
    )


def test_combinations_leave_out_what_does_not_apply(model, tmp_path):
    nodes = [node("Tile", ["x", "times"], ["wide"]), node("ReduceSum", ["wide"], ["y"])]
    ends = [tensor("x", [1, 8])], [tensor("y", None)]
    fixed = save(tmp_path / "fixed.onnx", nodes, *ends, [constant("times", [4096, 1024])])
    rows = variants(model, fixed, "--dim", "batch=1,4")
    assert [row["name"] for row in rows] == [
        "model.onnx batch=1",
        "model.onnx batch=4",
        "fixed.onnx",
    ]
    assert not any(row["output_db"] or row["outputs_equal"] for row in rows)
    assert rows[2]["peak_bytes"] - rows[0]["peak_bytes"] > 64 << 20


def test_a_lone_option_races_against_the_default(model):
    rows = variants(model, "--dim", "batch=1", "--option", "graph_optimization_level=disable_all")
    names = [row["name"] for row in rows]
    assert names == ["model.onnx", "model.onnx graph_optimization_level=disable_all"]


def test_inputs_are_equal_though_their_names_and_types_differ(tmp_path):
    original = encoder(tmp_path / "a.onnx")
    changed = onnx.load(original)
    changed.graph.input[0].name = "args_0"
    changed.graph.input[0].type.tensor_type.elem_type = onnx.TensorProto.INT32
    changed.graph.node[0].input[1] = "ids"
    changed.graph.node.insert(0, node("Cast", ["args_0"], ["ids"], to=INT64))
    onnx.save(changed, tmp_path / "b.onnx")
    rows = variants(original, tmp_path / "b.onnx", "--dim", "batch=1", "--dim", "length=9")
    assert rows[1]["outputs_equal"]


def test_every_sample_counts_for_the_outputs(tmp_path):
    ends = [tensor("x", ["n"])], [tensor("y", None)]
    first = save(tmp_path / "abs.onnx", [node("Abs", ["x"], ["y"])], *ends)
    second = save(tmp_path / "relu.onnx", [node("Relu", ["x"], ["y"])], *ends)
    numpy.savez(tmp_path / "1.npz", x=[3.0])
    numpy.savez(tmp_path / "2.npz", x=[0.0, -1.0])
    rows = variants(first, second, "--inputs", tmp_path / "1.npz", "--inputs", tmp_path / "2.npz")
    assert rows[1]["output_db"] == pytest.approx(10)


def other_python(path, code):
    """A script that starts a Python in which `code` has run."""
    (path.parent / "site").mkdir()
    (path.parent / "site/sitecustomize.py").write_text(code)
    path.write_text(f'#!/bin/sh\nPYTHONPATH={path.parent}/site exec {sys.executable} "$@"\n')
    path.chmod(0o755)
    return path


CRASH_IN_THE_RACE = """
import itertools, os, onnxruntime
runs, run = itertools.count(), onnxruntime.InferenceSession.run
onnxruntime.InferenceSession.run = lambda *given: os.abort() if next(runs) > 20 else run(*given)
"""


def test_a_crash_or_a_refusal_is_a_row(model, tmp_path):
    crashing = other_python(tmp_path / "crashing", CRASH_IN_THE_RACE)
    pythons = f"{crashing},{sys.executable},/usr/bin/false,{tmp_path}/absent"
    rows = variants(model, "--dim", "batch=1", "--python", pythons)
    assert "crashed (Aborted)" in rows[0]["error"]
    assert (rows[1]["verdict"], rows[1]["error"]) == ("baseline", None)
    assert "status 1" in rows[2]["error"] and "No such file" in rows[3]["error"]
    assert rows[0]["median_ns"] is rows[0]["ratio"] is None

    broken = tmp_path / "bro\033ken|.onnx"
    broken.write_bytes(model.read_bytes()[:200])
    flags = ["--dim", "batch=1", "--threshold", 5, "--format", "markdown"]
    text = compare(model, broken, *flags, status=2).stdout
    assert r"bro\\x1bken\|.onnx failed: " in text and "\033" not in text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["absent.onnx"], "absent.onnx: No such file"),
        (["--dim", "batch=1", "--dim", "bach=1"], 'no dimension "bach"'),
        ([], "add --dim batch=N"),
        (["--threshold", 2], "needs a second variant"),
        (["--seconds", 0], "cannot last 0 seconds"),
        (["--dim", "batch=1,2,3,4,5,6", "--threads", "1,2,3,4,5,6"], "36 variants"),
        (["--report", "/absent/page.html"], "folder does not exist"),
    ],
)
def test_mistakes_are_named(model, flags, message):
    assert message in compare(model, *flags, status=2).stderr


def states_of_children(parent):
    states = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            state, its_parent = stat.read_text().rpartition(") ")[2].split()[:2]
            if int(its_parent) == parent:
                states[stat] = state
    return states


def is_alive(stat):
    with contextlib.suppress(OSError):
        return stat.read_text().rpartition(") ")[2][0] != "Z"
    return False


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_worker_outlives_the_command(model, tmp_path, ending):
    command = [BUILD / "tools/exectime", "compare", model, model, "--dim=batch=1", "--threshold=0"]
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    deadline = time.monotonic() + 120
    with subprocess.Popen(command, env={**os.environ, "TMPDIR": str(scratch)}) as parent:
        while "T" not in (workers := states_of_children(parent.pid)).values():
            assert time.monotonic() < deadline and parent.poll() is None
            time.sleep(0.05)
        parent.send_signal(ending)
    assert parent.returncode == -ending
    while any(map(is_alive, workers)):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert ending == signal.SIGKILL or not list(scratch.iterdir())
