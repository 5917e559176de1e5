"""Runs llama-bench on exectime-llama's placement, on --fit's and on the rules that people use."""

import argparse
import bisect
import json
import shlex
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gguf_model import Q4_0, Shape, write

SHAPES = {
    "tiny": Shape(width=256, hidden=512, layers=8),
    "tiny-experts": Shape(width=256, hidden=256, layers=8, experts=4, used_experts=2),
    "llama-8b": Shape(4096, 14336, 32, 32, 8, 32000, kind=Q4_0),
    "experts-7b": Shape(2048, 1024, 16, 16, 16, 50304, experts=64, used_experts=8, kind=Q4_0),
}


def output(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"{command[0]} failed: {result.stderr[-2000:]}")
    return result.stdout


def placing(flags):
    """The flags from -ngl on."""
    words = shlex.split(flags)
    return words[words.index("-ngl") :]


def mebibytes(options, flags):
    """llama.cpp's own count of the GPU's memory, for flags as llama-bench takes them."""
    words = shlex.split(shlex.join(flags).replace("-nkvo 1", "-nkvo").replace(";", ","))
    program = [options.llama / "llama-fit-params", "-m", options.model, "-fitp", "on"]
    text = output(*program, "-c", options.ctx_size, "-fa", "on", *words)
    return sum(map(int, text.splitlines()[0].split()[1:]))


def hand_rules(options, shape):
    """Each keeps on the CPU as few layers' feed-forward blocks as it must."""

    def dense(count):
        layers = "|".join(map(str, range(count)))
        return ["-ot", rf"blk\.({layers})\.ffn_(up|down|gate)\.=CPU"] if count else []

    def least(rule):
        def fits(count):
            return mebibytes(options, rule(count)) <= options.memory

        count = bisect.bisect_left(range(shape.layers + 1), True, key=fits)
        return count, rule(count) if count <= shape.layers else None

    rules = {"{} feed-forward on the CPU": lambda count: ["-ngl", "99", *dense(count)]}
    if shape.experts:
        rules = {"--n-cpu-moe {}": lambda count: ["-ngl", "99", "-ncmoe", str(count)]}
    else:
        rules["-nkvo, {} on the CPU"] = lambda count: ["-ngl", "99", "-nkvo", "1", *dense(count)]
    with ThreadPoolExecutor() as pool:
        found = zip(rules, pool.map(least, rules.values()), strict=True)
        return {name.format(count): flags for name, (count, flags) in found if flags}


def bench(options, flags, depth):
    command = [options.llama / "llama-bench", "-m", options.model, "-o", "json", "-fa", 1, "-p", 0]
    command += ["-t", options.threads, "-n", options.tokens, "-r", options.repetitions]
    command += ["-ub", 2048] if depth else []  # computes the context sooner, which is not timed
    (row,) = json.loads(output(*command, "-d", depth, *flags))
    return f"{row['avg_ts']:.1f} ± {row['stddev_ts']:.1f} tokens/s"


def compare(options, rules, depth):
    began = time.monotonic()
    command = [options.program, options.model, "--store", options.store, "--format", "json"]
    command += ["--memory", f"{options.memory}MiB", "--threads", options.threads]
    ours = json.loads(output(*command, "--context", depth, "--ctx-size", options.ctx_size))
    print(
        f"{depth} deep: measured, planned and raced in {time.monotonic() - began:.1f} s", flush=True
    )
    raced = {"exectime-llama": ours} | ({"--fit": ours["fit"]} if ours["fit"] else {})
    placements = {name: placing(plan["bench_flags"]) for name, plan in raced.items()} | rules
    with ThreadPoolExecutor() as pool:
        sizes = list(pool.map(lambda flags: mebibytes(options, flags), placements.values()))
    for (name, flags), size in zip(placements.items(), sizes, strict=True):
        line = f"  {name}: {bench(options, flags, depth)}, {size} MiB"
        if name in raced:
            line += f", raced {raced[name]['tokens_per_second']:.1f}: {shlex.join(flags)}"
        print(line, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="exectime-llama")
    parser.add_argument("llama", type=Path, help="the folder of llama.cpp's programs")
    parser.add_argument("shape", choices=SHAPES)
    parser.add_argument("model", type=Path, help="written unless it exists")
    parser.add_argument("--store", required=True)
    parser.add_argument("--memory", type=int, required=True, help="in MiB")
    parser.add_argument("--ctx-size", type=int, default=16384)
    parser.add_argument("--depths", type=int, nargs="*", default=[0, 4096, 16000])
    parser.add_argument("--threads", type=int, default=8)
    parser.add_argument("--tokens", type=int, default=16)
    parser.add_argument("--repetitions", type=int, default=3)
    options = parser.parse_args()
    if not options.model.exists():
        write(options.model, SHAPES[options.shape])
    rules = hand_rules(options, SHAPES[options.shape])
    for depth in options.depths:
        compare(options, rules, depth)


if __name__ == "__main__":
    main()
