"""Writes GGUF models of any shape, with random weights. As a program, writes the C tests'."""

import math
import random
import struct
import sys
from dataclasses import dataclass

UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9
F32, Q4_0, Q8_0 = 0, 2, 8
# For 32 weights: the bytes that follow their scale, and the spread of the integers in those.
BLOCKS = {Q4_0: (16, 4.6), Q8_0: (32, 74)}


@dataclass(frozen=True)
class Shape:
    width: int = 64
    hidden: int = 128
    layers: int = 2
    heads: int = 2
    kv_heads: int = 2
    vocabulary: int = 259
    experts: int = 0
    used_experts: int = 0
    kind: int = Q8_0
    tied: bool = False  # the embedding is the output's weight too
    architecture: str = "llama"


def packed(kind, value):
    if kind == STRING:
        return struct.pack("<Q", len(value.encode())) + value.encode()
    return struct.pack({UINT32: "<I", INT32: "<i", FLOAT32: "<f"}[kind], value)


def field(key, kind, value):
    if not isinstance(value, list):
        return packed(STRING, key) + packed(UINT32, kind) + packed(kind, value)
    items = b"".join(packed(kind, item) for item in value)
    return packed(STRING, key) + struct.pack("<IIQ", ARRAY, kind, len(value)) + items


def fields(shape):
    words = [f"w{number}" for number in range(shape.vocabulary - 259)]
    tokens = ["<unk>", "<s>", "</s>"] + [f"<0x{byte:02X}>" for byte in range(256)] + words
    counts = {
        "context_length": 16384,
        "embedding_length": shape.width,
        "feed_forward_length": shape.hidden,
        "block_count": shape.layers,
        "attention.head_count": shape.heads,
        "attention.head_count_kv": shape.kv_heads,
        "expert_count": shape.experts,
        "expert_used_count": shape.used_experts,
    }
    return [
        field("general.architecture", STRING, shape.architecture),
        *(field(f"{shape.architecture}.{key}", UINT32, count) for key, count in counts.items()),
        field(f"{shape.architecture}.attention.layer_norm_rms_epsilon", FLOAT32, 1e-5),
        field(f"{shape.architecture}.attention.layer_norm_epsilon", FLOAT32, 1e-5),
        field("tokenizer.ggml.model", STRING, "llama"),
        field("tokenizer.ggml.tokens", STRING, tokens),
        field("tokenizer.ggml.token_type", INT32, [2, 3, 3] + [6] * 256 + [1] * len(words)),
    ]


def tensors(shape):
    """By name, each with its innermost dimension first."""
    width = shape.width
    experts, suffix = ((shape.experts,), "_exps") if shape.experts else ((), "")
    layer = {
        "attn_norm ffn_norm": (width,),
        "attn_q attn_output": (width, width),
        "attn_k attn_v": (width, width // shape.heads * shape.kv_heads),
        f"ffn_gate{suffix} ffn_up{suffix}": (width, shape.hidden, *experts),
        f"ffn_down{suffix}": (shape.hidden, width, *experts),
        "ffn_gate_inp" if experts else "": (width, *experts),
    }
    if shape.architecture == "gpt2":
        layer = {
            "attn_norm attn_norm.bias ffn_norm ffn_norm.bias attn_output.bias ffn_down.bias": (
                width,
            ),
            "attn_qkv": (width, 3 * width),
            "attn_qkv.bias": (3 * width,),
            "attn_output": (width, width),
            "ffn_up": (width, shape.hidden),
            "ffn_up.bias": (shape.hidden,),
            "ffn_down": (shape.hidden, width),
        }
    ends = ["token_embd"] if shape.tied else ["token_embd", "output"]
    result = dict.fromkeys(ends, (width, shape.vocabulary)) | {"output_norm": (width,)}
    if shape.architecture == "gpt2":
        result |= {"output_norm.bias": (width,), "position_embd": (width, 16384)}
    for number in range(shape.layers):
        for names, dims in layer.items():
            result |= {f"blk.{number}.{name}": dims for name in names.split()}
    return result


def write(path, shape):
    """Large tensors repeat one pool of blocks, whose prime length keeps their rows different."""
    generator = random.Random(1)
    length, spread = BLOCKS[shape.kind]
    scales = [struct.pack("<e", sign / spread / math.sqrt(shape.width)) for sign in (1, -1)]
    pool = b"".join(generator.choice(scales) + generator.randbytes(length) for _ in range(30011))
    parts, infos, offset = [], b"", 0
    for name, dims in tensors(shape).items():
        if len(dims) == 1:
            kind, size, data = F32, 4 * dims[0], struct.pack("<f", 1) * dims[0]
        else:
            start = generator.randrange(30011) * (2 + length)
            kind, size = shape.kind, math.prod(dims) // 32 * (2 + length)
            data = pool[start:] + pool[:start]
        infos += packed(STRING, name if name.endswith(".bias") else f"{name}.weight")
        infos += struct.pack(f"<I{len(dims)}QIQ", len(dims), *dims, kind, offset)
        parts.append((size, data))
        offset += size + -size % 32
    metadata = fields(shape)
    header = (
        b"GGUF" + struct.pack("<IQQ", 3, len(parts), len(metadata)) + b"".join(metadata) + infos
    )
    with open(path, "wb") as file:
        file.write(header + bytes(-len(header) % 32))
        for size, data in parts:
            for done in range(0, size, len(data)):
                file.write(data[: size - done])
            file.write(bytes(-size % 32))
    return path


if __name__ == "__main__":
    write(sys.argv[1], Shape(width=256, hidden=512, layers=8, tied=True))
    write(sys.argv[2], Shape(width=256, hidden=256, layers=8, experts=4, used_experts=2))
    write(sys.argv[3], Shape(vocabulary=32000))
