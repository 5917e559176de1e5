"""The ggml example, on a tiny Llama with random weights."""

import json
import os
import re
import subprocess

import pytest
from gguf_model import Shape, write
from programs import BUILD, SOURCE, dump, run

GENERATE = BUILD / "tests/integrations/ggml/ggml-generate"
LAYERS = Shape().layers


@pytest.fixture(scope="module", name="model")
def tiny_model(tmp_path_factory):
    return write(tmp_path_factory.mktemp("ggml") / "tiny.gguf", Shape(hidden=96))


def generate(model, *store, status=0):
    return run(GENERATE, model, "Hello", 40, 1, *store, status=status, encoding="latin-1")


def test_the_text_is_the_same_and_every_op_is_in_the_store(model, tmp_path):
    store = tmp_path / "profile.db"
    plain, profiled = generate(model), generate(model, store)
    assert profiled.stdout == plain.stdout
    assert len(set(plain.stdout)) > 10

    entries = dump(store)
    assert all("threads=1" in entry["device"] for entry in entries)
    names = {entry["op"] for entry in entries}
    assert {"MUL_MAT", "RMS_NORM", "ROPE", "SWIGLU", "GET_ROWS", "FLASH_ATTN_EXT"} <= names
    assert not names & {"NONE", "VIEW", "RESHAPE", "PERMUTE", "TRANSPOSE", "UNARY", "GLU"}
    products = [entry for entry in entries if entry["op"] == "MUL_MAT"]
    assert sum(entry["count"] for entry in products) == 40 * (7 * LAYERS + 1)
    logits = [e for e in products if e["shape"] == "q8_0[259,64],float[1,64]->float[1,259]"]
    assert [(e["count"], e["quantized"], e["size"]) for e in logits] == [
        (40, True, 259 * 2 * 34 + 64 * 4 + 259 * 4)
    ]
    decode_ms = float(re.search(r"40 decodes took (\S+) ms", profiled.stderr)[1])
    assert 0 < sum(entry["self_ns"] for entry in entries) < decode_ms * 1e6


def test_each_decode_is_a_run_and_nodes_are_named_by_their_layers(model, tmp_path):
    store = tmp_path / "profile.db"
    decode_ms = float(re.search(r"took (\S+) ms", generate(model, store).stderr)[1])
    (workload,) = dump(store, "--by", "workload")
    assert (workload["workload"], workload["runs"]) == ("tiny.gguf", 40)
    assert 0 < workload["ops_ns"] * 40 < decode_ms * 1e6
    layers = {(row["layer"], row["op"]): row["count"] for row in dump(store, "--by", "layer")}
    for layer in range(LAYERS):
        assert layers[f"blk.{layer}.attn_q", "MUL_MAT"] == 40
        assert layers[f"blk.{layer}.ffn_swiglu", "SWIGLU"] == 40
    outside = {label for label, _ in layers if not label.startswith("blk.")}
    assert outside == {"embd", "attn_inp_kq_mask (copy)", "norm", "result_norm", "result_output"}


def test_a_damaged_store_is_refused_before_any_work(model, tmp_path):
    store = tmp_path / "profile.db"
    store.write_text("not a store")
    result = generate(model, store, status=2)
    assert str(store) in result.stderr
    assert not result.stdout


def test_the_adapter_compiles_as_cpp():
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    prefix = next(option["value"] for option in options if option["name"] == "llama_prefix")
    subprocess.run(
        [os.environ.get("CXX", "c++"), "-std=c++17", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
        + ["-I", SOURCE / "libprofiler/include", "-I", SOURCE / "integrations/ggml"]
        + ["-isystem", f"{prefix}/include", "-fsyntax-only", "-xc++", "-"],
        input=b'#include "exectime_ggml.h"\n',
        check=True,
    )
