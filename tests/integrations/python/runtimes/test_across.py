"""One network in three runtimes."""

import gzip
import json
import sys

import pytest
from programs import dump, run
from tiny_models import lite_mlp, onnx_mlp


def test_compare_lines_up_the_runtimes(tmp_path):
    models = onnx_mlp(tmp_path / "mlp.onnx"), lite_mlp(tmp_path / "mlp.tflite")
    store, report = tmp_path / "m.db", tmp_path / "report.html"
    flags = ["--runtime", "onnxruntime,openvino,litert", "--threads", 1, "--seconds", 1]
    flags += ["--format", "json", "--store", store, "--report", report]
    printed = run("exectime", "compare", *models, *flags)
    baseline, *others = json.loads(printed.stdout)["variants"]
    assert baseline["verdict"] == "baseline" and len(others) == 2
    for variant in others:
        assert variant["output_db"] is None or variant["output_db"] > 20
        shared = [
            row["block"] for row in variant["side_by_side"] if row["old_ns"] and row["new_ns"]
        ]
        assert {block.split("/")[1] for block in shared} == {f"blocks.{n}" for n in range(3)}
    backends = {row["backend"] for row in dump(store, "--by", "layer")}
    assert backends == {"CPUExecutionProvider", "openvino", "litert"}
    assert "FULLY_CONNECTED" in report.read_text()


@pytest.mark.parametrize(
    ("make", "runtime", "block"), [(lite_mlp, "litert", "1"), (onnx_mlp, "openvino", "/blocks.1")]
)
def test_diff_finds_the_block_that_grew(tmp_path, make, runtime, block):
    for name, widths in ("old", (8, 64, 64, 8)), ("new", (8, 2048, 2048, 8)):
        flags = ["--runtime", runtime, "--threads", 1, "--runs", 30, "--workload", "mlp"]
        run("exectime", "profile", tmp_path / f"{name}.db", make(tmp_path / name, widths), *flags)
    printed = run(
        "exectime", "diff", tmp_path / "old.db", tmp_path / "new.db", "--format", "json", status=1
    )
    blocks = json.loads(printed.stdout)["side_by_side"]
    worst = max(blocks, key=lambda row: row["new_ns"] - row["old_ns"])
    assert worst["block"].startswith(block)


@pytest.mark.parametrize(("make", "runtime"), [(lite_mlp, "litert"), (onnx_mlp, "openvino")])
def test_a_gzipped_model(tmp_path, make, runtime):
    model = tmp_path / "m.gz"
    model.write_bytes(gzip.compress(make(tmp_path / "m").read_bytes()))
    run("exectime", "profile", tmp_path / "m.db", model, "--runtime", runtime, "--runs", 1)
    assert {row["backend"] for row in dump(tmp_path / "m.db", "--by", "layer")} == {runtime}


def test_a_missing_extra_is_named(tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')  # with no packages
    python.chmod(0o755)
    model, store = lite_mlp(tmp_path / "mlp.tflite"), tmp_path / "m.db"
    printed = run("exectime", "profile", store, model, env={"EXECTIME_PYTHON": python}, status=2)
    [line] = printed.stderr.splitlines()
    assert "exectime[litert]" in line and not store.exists()
