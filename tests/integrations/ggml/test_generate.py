"""The ggml example, on a tiny Llama with random weights."""

import json
import os
import random
import re
import struct
import subprocess

import pytest
from programs import BUILD, SOURCE, dump, run

GENERATE = BUILD / "tests/integrations/ggml/ggml-generate"
WIDTH, HIDDEN, HEADS, LAYERS = 64, 128, 2, 2
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
F32, Q8_0 = 0, 8


def packed(kind, value):
    if kind == STRING:
        return struct.pack("<Q", len(value.encode())) + value.encode()
    return struct.pack({UINT32: "<I", INT32: "<i", FLOAT32: "<f"}[kind], value)


def field(key, kind, value):
    if not isinstance(value, list):
        return packed(STRING, key) + packed(UINT32, kind) + packed(kind, value)
    items = b"".join(packed(kind, item) for item in value)
    return packed(STRING, key) + struct.pack("<IIQ", ARRAY, kind, len(value)) + items


def padded(data):
    return data + bytes(-len(data) % 32)


def tensor_data(shape, generator):
    if len(shape) == 1:
        return F32, struct.pack("<f", 1) * shape[0]
    blocks = range(shape[0] * shape[1] // 32)
    return Q8_0, b"".join(struct.pack("<e", 0.002) + generator.randbytes(32) for _ in blocks)


@pytest.fixture(scope="module", name="model")
def tiny_model(tmp_path_factory):
    tokens = ["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)]
    fields = [
        field("general.architecture", STRING, "llama"),
        field("llama.context_length", UINT32, 1024),
        field("llama.embedding_length", UINT32, WIDTH),
        field("llama.feed_forward_length", UINT32, HIDDEN),
        field("llama.block_count", UINT32, LAYERS),
        field("llama.attention.head_count", UINT32, HEADS),
        field("llama.attention.layer_norm_rms_epsilon", FLOAT32, 1e-5),
        field("tokenizer.ggml.model", STRING, "llama"),
        field("tokenizer.ggml.tokens", STRING, tokens),
        field("tokenizer.ggml.token_type", INT32, [2, 3, 3] + [6] * 256),
    ]
    shapes = dict.fromkeys(["token_embd", "output"], (WIDTH, len(tokens)))
    shapes["output_norm"] = (WIDTH,)
    for layer in range(LAYERS):
        for names, shape in [
            ("attn_norm ffn_norm", (WIDTH,)),
            ("attn_q attn_k attn_v attn_output", (WIDTH, WIDTH)),
            ("ffn_gate ffn_up", (WIDTH, HIDDEN)),
            ("ffn_down", (HIDDEN, WIDTH)),
        ]:
            shapes |= {f"blk.{layer}.{name}": shape for name in names.split()}
    header = b"GGUF" + struct.pack("<IQQ", 3, len(shapes), len(fields)) + b"".join(fields)
    body = b""
    generator = random.Random(1)
    for name, shape in shapes.items():
        kind, data = tensor_data(shape, generator)
        header += packed(STRING, f"{name}.weight")
        header += struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, kind, len(body))
        body += padded(data)
    path = tmp_path_factory.mktemp("ggml") / "tiny.gguf"
    path.write_bytes(padded(header) + body)
    return path


def generate(model, *store, status=0):
    return run(GENERATE, model, "Hello", 40, 1, *store, status=status, encoding="latin-1")


def test_the_text_is_the_same_and_every_op_is_in_the_store(model, tmp_path):
    store = tmp_path / "profile.db"
    plain, profiled = generate(model), generate(model, store)
    assert profiled.stdout == plain.stdout
    assert len(set(plain.stdout)) > 10

    entries = dump(store)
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
