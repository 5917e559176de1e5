#!/usr/bin/env python3
"""How often compare, diff and predict are right about a model whose change is known.

    verdicts.py MODEL.onnx RESULTS.jsonl --dim batch_size=1 --dim sequence_length=64 --threads 1

Each try is appended to RESULTS, and all that it holds are then summed up. A slowdown is planted as
products with an identity matrix in the middle of the model. Its true size comes from a loop here
that shares no code with exectime, over all the tries. This needs onnx, onnxruntime, and exectime on
the PATH. "Block named" needs nodes that are named by their paths, such as /layer3/conv1/Conv.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import json
import math
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy
import onnx
import onnxruntime

Try = dict[str, Any]
# The row, and the ratio that it plants.
ROWS = {"compare-same": 1, "compare-slower": 1.05, "diff-same": 1, "diff-slower": 1.8, "predict": 1}
LIMITS = {"compare": 1.02, "diff": 1.25}
SCALES = (0.25, 0.5, 2, 3, 4)
LOOP_PAIRS = 50


def plant(source: Path, target: Path, count: int) -> str:
    """Puts `count` needless products before one node, and returns that node's name."""
    model = onnx.load(source)
    graph = model.graph
    weights = {tensor.name: tensor.dims for tensor in graph.initializer}
    places = [
        place
        for place, node in enumerate(graph.node)
        if node.op_type in ("MatMul", "Conv") and node.input[1] in weights
    ]
    place = places[len(places) // 2]
    node = graph.node[place]
    name, dims = node.name, weights[node.input[1]]
    identity = numpy.eye(dims[0] if node.op_type == "MatMul" else dims[1], dtype="float32")
    identity = identity if node.op_type == "MatMul" else identity[:, :, None, None]
    graph.initializer.append(onnx.numpy_helper.from_array(identity, "identity"))
    values = [node.input[0], *(f"{name}_{number}" for number in range(101, 101 + count))]
    node.input[0] = values[-1]
    for number, value in enumerate(values[1:]):
        extra = onnx.helper.make_node(node.op_type, [values[number], "identity"], [value], value)
        graph.node.insert(place + number, extra)
    onnx.save(model, target)
    return str(name)


class Bench:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.model, self.threads, self.folder = arguments.model, arguments.threads, folder
        self.dims = {name: int(n) for name, n in (dim.split("=") for dim in arguments.dim)}
        self.scaled = arguments.scale or next(reversed(self.dims), None)

    def exectime(self, *words: object, dims: dict[str, Any] | None = None) -> tuple[int, str]:
        flags = [f"--dim={name}={n}" for name, n in {**self.dims, **(dims or {})}.items()]
        flags += [] if words[0] == "predict" else [f"--threads={self.threads}"]
        command = ["exectime", *map(str, words), *([] if words[0] == "diff" else flags)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1, 3):
            sys.exit(f"{' '.join(command)}: {done.stderr}")
        return done.returncode, done.stdout

    def loop(self, other: Path, pairs: int = LOOP_PAIRS) -> Try:
        """Alternates two new sessions. `loop_ratio` is what a plain loop would say: the ratio of
        the medians on the wall. `true_ratio` pairs the runs, and on one thread takes CPU time."""
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        options.add_session_config_entry("session.force_spinning_stop", "1")
        paths = [self.model, other]
        opened = {
            i: onnxruntime.InferenceSession(paths[i], options) for i in random.sample([0, 1], 2)
        }
        feed = {
            value.name: numpy.ones(
                [self.dims.get(dim, dim) for dim in value.shape],
                value.type[len("tensor(") : -1].replace("float", "float32"),
            )
            for value in opened[0].get_inputs()
        }
        wall: list[list[float]] = [[], []]
        cpu: list[list[float]] = [[], []]
        for _ in range(pairs + 2):
            for i in random.sample([0, 1], 2):
                began, used = time.perf_counter(), time.thread_time()
                opened[i].run(None, feed)
                cpu[i].append(time.thread_time() - used)
                wall[i].append(time.perf_counter() - began)
        old, new = cpu if self.threads == 1 else wall
        return {
            "loop_ratio": statistics.median(wall[1][2:]) / statistics.median(wall[0][2:]),
            "true_ratio": statistics.median(b / a for a, b in zip(old[2:], new[2:], strict=True)),
        }

    def find_count(self, ratio: float) -> int:
        """How many products make the model about this much slower."""
        path, count = self.folder / "trial.onnx", 16
        for _ in range(2):
            plant(self.model, path, count)
            each = max(float(self.loop(path, LOOP_PAIRS // 2)["true_ratio"]) - 1, 0.01) / count
            count = max(round(max(ratio - 1, 0.4) / each), 1)
        return max(round((ratio - 1) / each), 1)

    def compare(self, other: Path, node: str) -> Try:
        began = time.monotonic()
        status, text = self.exectime("compare", self.model, other, "--threshold=2", "--format=json")
        found = json.loads(text)["variants"][1]
        blocks = sorted(found["side_by_side"], key=lambda b: int(b["old_ns"] - b["new_ns"]))
        parts = re.findall(r"[^/.]+", blocks[0]["block"] if blocks else "")
        kept = ("verdict", "ratio", "ratio_low", "ratio_high", "rounds", "waited_share")
        return {
            "status": status,
            "seconds": time.monotonic() - began,
            "named": bool(parts) and parts == re.findall(r"[^/.]+", node)[: len(parts)],
            **{key: found[key] for key in kept},
        }

    def profile(self, model: Path, name: str) -> Path:
        store = self.folder / name
        store.unlink(missing_ok=True)
        self.exectime("profile", store, model, "--workload=model")
        return store

    def diff(self, other: Path) -> Try:
        stores = self.profile(self.model, "old.db"), self.profile(other, "new.db")
        status, text = self.exectime("diff", *stores, "--format=json")
        return {"status": 3 if json.loads(text)["verdict"] == "too_noisy" else status}

    def predict(self) -> Try:
        """The error of each size's predicted time over the profiled size's."""
        store, size = self.profile(self.model, "one.db"), self.dims[self.scaled or ""]
        sizes = [size, *(round(size * scale) for scale in SCALES)]
        ask = ("predict", store, self.model, "--format=json")
        answers = [json.loads(self.exectime(*ask, dims={self.scaled or "": n})[1]) for n in sizes]
        predicted = [answer["ns"] for answer in answers]
        listed = {self.scaled or "": ",".join(map(str, sizes))}
        text = self.exectime("compare", self.model, "--format=json", dims=listed)[1]
        ratios = [variant["ratio"] for variant in json.loads(text)["variants"]]
        errors = [
            ns / predicted[0] / ratio - 1 for ns, ratio in zip(predicted, ratios, strict=True)
        ]
        return {"sizes": sizes[1:], "errors": errors[1:]}


def describe(row: str, tries: list[Try]) -> Iterator[str]:
    def count(what: str, hits: list[bool]) -> str:
        return f"{what} {sum(hits)}"

    yield f"{statistics.median(one['load'] for one in tries):g} others running"
    if row == "predict":
        errors = [abs(error) for one in tries for error in one["errors"]]
        yield count(f"of {len(errors)} sizes, within 8%", [error <= 0.08 for error in errors])
        yield f"worst {max(errors):.0%}"
        return
    for status, name in ((0, "pass"), (1, "fail"), (3, "inconclusive")):
        yield count(name, [one["status"] == status for one in tries])
    limit = LIMITS[row.split("-")[0]]
    yield count("the plain loop fails", [one["loop_ratio"] > limit for one in tries])
    truth = 1.0
    if ROWS[row] > 1:
        ratios = [one["true_ratio"] for one in tries]
        truth, error = statistics.mean(ratios), statistics.pstdev(ratios) / math.sqrt(len(ratios))
        yield f"truth {truth:.4f} ± {error:.4f}"
    if row.startswith("compare"):
        held = [one["ratio_low"] <= truth <= one["ratio_high"] for one in tries]
        yield count("interval holds the truth", held)
        yield count("within 2 points", [abs(one["ratio"] - truth) <= 0.02 for one in tries])
        yield count("the plain loop is", [abs(one["loop_ratio"] - truth) <= 0.02 for one in tries])
        if ROWS[row] > 1:
            yield count("block named", [one["named"] for one in tries])
        yield f"{statistics.median(one['seconds'] for one in tries):.0f} s each"


def read_tries(results: Path) -> dict[tuple[str, int, bool, str], list[Try]]:
    groups = collections.defaultdict(list)
    for one in map(json.loads, results.read_text().splitlines()):
        groups[one["model"], one["threads"], one["busy"], one["row"]].append(one)
    return groups


def count_others() -> int:
    """How many other threads of the machine want a core."""
    counts = []
    for _ in range(5):
        time.sleep(0.04)
        counts.append(int(Path("/proc/loadavg").read_text().split()[3].split("/")[0]) - 1)
    return statistics.median_low(counts)


@contextlib.contextmanager
def kept_busy(busy: bool) -> Iterator[int]:
    """Adds spinning processes until there are two for each core. Gives the number of all."""
    others = count_others()
    count = max(2 * len(os.sched_getaffinity(0)) - others, 0) if busy else 0
    spin = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10**6))"
    spinners = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(count)]
    try:
        yield others + count
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def measure(arguments: argparse.Namespace, bench: Bench) -> None:
    """The rows take turns, and go on from the tries that the results hold already."""
    key = (arguments.model.name, arguments.threads, arguments.busy)
    done = {row: read_tries(arguments.results)[(*key, row)] for row in arguments.rows}
    planted: dict[str, tuple[Path, str, int]] = {}
    for row in arguments.rows:
        planted[row] = arguments.model, "", 0
        if ROWS[row] > 1 and len(done[row]) < arguments.tries:
            count = arguments.products if row == "compare-slower" else 0
            count = done[row][0]["planted"] if done[row] else count or bench.find_count(ROWS[row])
            path = bench.folder / f"{row}.onnx"
            planted[row] = path, plant(arguments.model, path, count), count
    deadline = time.monotonic() + 60 * arguments.minutes
    for number in range(arguments.tries):
        for row, (other, node, count) in planted.items():
            if number < len(done[row]) or time.monotonic() > deadline:
                continue
            with kept_busy(arguments.busy) as load:
                if row == "predict":
                    one = bench.predict()
                elif row.startswith("compare"):
                    one = bench.compare(other, node) | bench.loop(other)
                else:
                    one = bench.diff(other) | bench.loop(other, LOOP_PAIRS // 2)
            one |= dict(zip(("model", "threads", "busy"), key, strict=True))
            one |= {"row": row, "planted": count, "load": load}
            with arguments.results.open("a") as results:
                print(json.dumps(one), file=results)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--dim", action="append", default=[], metavar="NAME=N")
    parser.add_argument("--scale", help="the dimension that `predict` varies; by default the last")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS)[:-1])
    parser.add_argument("--tries", type=int, default=20, help="of each row, in all; 0 only sums up")
    parser.add_argument("--products", type=int, help="that make it 5%% slower; by default, a guess")
    parser.add_argument("--minutes", type=float, default=math.inf, help="begin no try after this")
    parser.add_argument("--busy", action="store_true", help="two spinning processes for each core")
    arguments = parser.parse_args()
    arguments.results.touch()
    with tempfile.TemporaryDirectory() as folder:
        measure(arguments, Bench(arguments, Path(folder)))
    for (model, threads, busy, row), tries in sorted(read_tries(arguments.results).items()):
        print(f"{model}, threads={threads}, busy={busy}, {row}, {len(tries)} tries:")
        print(f"    {'; '.join(describe(row, tries))}")


if __name__ == "__main__":
    main()
