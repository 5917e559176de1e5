"""Generates the same text with and without the profiler, in turns, and compares the times."""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
from pathlib import Path


def generate(options, *store):
    command = [
        options.build / "tests/integrations/ggml/ggml-generate",
        options.model,
        options.prompt,
    ]
    command += [str(options.tokens), str(options.threads), *store]
    result = subprocess.run(command, capture_output=True, check=True)
    return result.stdout, float(re.search(rb"decodes took (\S+) ms", result.stderr)[1])


def one_round(options):
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "profile.db"
        plain_text, plain_ms = generate(options)
        text, profiled_ms = generate(options, store)
        dump = [options.build / "tools/exectime-dump", store, "--format", "json"]
        entries = json.loads(subprocess.check_output(dump))
    if text != plain_text:
        raise SystemExit(f"the texts differ:\n{plain_text!r}\n{text!r}")
    return {
        "plain_ms": plain_ms,
        "profiled_ms": profiled_ms,
        "slowdown": profiled_ms / plain_ms,
        "ops_over_decode": sum(entry["self_ns"] for entry in entries) / 1e6 / profiled_ms,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("model")
    parser.add_argument("--prompt", default="The capital of France is")
    parser.add_argument("--tokens", type=int, default=64)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    rounds = [one_round(options) for _ in range(options.rounds)]
    print("the text was the same in every round")
    for name in rounds[0]:
        values = [figures[name] for figures in rounds]
        print(f"{name}: {statistics.median(values):.3f} ({min(values):.3f} to {max(values):.3f})")


if __name__ == "__main__":
    main()
