#!/usr/bin/env python3
"""Scores `exectime predict` on real profiles, leaving one architecture out at a time.

The folder holds pairs of NAME.onnx and its ONNX Runtime profile, or else PyTorch's traces of a GPU.
An architecture is the part of NAME before the first '-'. True times are read here, from the files.
"""

import argparse
import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict, deque
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path
from typing import Any

KERNEL_SUFFIX = "_kernel_time"
DEVICE_EVENTS = ("kernel", "gpu_memcpy", "gpu_memset")


@dataclass
class Prediction:
    model: str
    op: str
    basis: str
    ns: int
    low_ns: int
    high_ns: int
    true_ns: int


@dataclass
class Case:
    name: str
    profile: Path
    model: Path | None  # None for a PyTorch trace


@dataclass
class Outcome:
    nodes: list[Prediction]
    latency: Prediction


def run(program: Path, *arguments: str | Path) -> str:
    result = subprocess.run([program, *arguments], capture_output=True, text=True, check=False)
    if result.returncode:
        sys.exit(result.stderr.strip())
    return result.stdout


def read_events(profile: Path) -> list[Any]:
    content = profile.read_bytes()
    events = json.loads(gzip.decompress(content) if profile.suffix == ".gz" else content)
    return list(events["traceEvents"] if isinstance(events, dict) else events)


def onnxruntime_times(events: list[Any], nodes: list[Any]) -> tuple[list[int], list[int]]:
    """Each node's median, and the runs' latencies, without the first run."""
    durations = defaultdict(list)
    for event in events:
        if event["cat"] == "Node" and event["name"].endswith(KERNEL_SUFFIX):
            durations[event["name"].removesuffix(KERNEL_SUFFIX)].append(event["dur"] * 1000)
    medians = {name: statistics.median_low(ns[1:] or ns) for name, ns in durations.items()}
    # The runtime numbers unnamed nodes in its own way, so those are matched by their order.
    named = {node["name"] for node in nodes if node["name"].rpartition("_")[0] != node["op"]}
    unnamed = (ns for name, ns in medians.items() if name not in named)
    runs = [event["dur"] * 1000 for event in events if event["name"] == "model_run"]
    times = [medians[node["name"]] if node["name"] in named else next(unnamed) for node in nodes]
    return times, runs[1:] or runs


def pytorch_times(events: list[Any], nodes: list[Any]) -> tuple[list[int], list[int]]:
    """The median over the steps of each call's own time on the device, and the steps' latencies."""
    launched: dict[int, int] = defaultdict(int)
    for event in events:
        if event.get("cat") in DEVICE_EVENTS:
            launched[event["args"].get("External id")] += round(event["dur"] * 1000)
    runs = [
        round(event["dur"] * 1000)
        for event in events
        if event.get("cat") == "user_annotation" and event["name"].startswith("ProfilerStep")
    ]
    calls = defaultdict(list)
    for event in sorted((e for e in events if e.get("cat") == "cpu_op"), key=itemgetter("ts")):
        if ns := launched[event["args"]["External id"]]:
            calls[event["name"]].append(ns)
    medians = {}
    for name, all_ns in calls.items():
        in_step = len(all_ns) // len(runs)
        medians[name] = deque(statistics.median_low(all_ns[i::in_step]) for i in range(in_step))
    times = [medians[node["op"]].popleft() for node in nodes]
    if any(medians.values()):
        sys.exit("a prediction lacks some of its trace's ops")
    return times, runs


def predict(program: Path, store: Path, case: Case, options: argparse.Namespace) -> Outcome:
    source = case.profile if options.from_profiles or not case.model else case.model
    flags = ["--no-guesses"] * options.no_guesses + ["--backend=cuda"] * (not case.model)
    whole = json.loads(run(program, "predict", store, source, "--format=json", *flags))
    read_times = onnxruntime_times if case.model else pytorch_times
    times, runs = read_times(read_events(case.profile), whole["nodes"])

    def beside(said: Any, true_ns: int) -> Prediction:
        op, basis = said.get("op", ""), said.get("basis", "")
        return Prediction(
            case.name, op, basis, said["ns"], said["low_ns"], said["high_ns"], true_ns
        )

    nodes = [beside(node, ns) for node, ns in zip(whole["nodes"], times, strict=True)]
    return Outcome(nodes, beside(whole, statistics.median_low(runs)))


def leave_one_out(cases: list[Case], scratch: Path, options: argparse.Namespace) -> list[Outcome]:
    program = options.exectime.resolve()
    architectures = defaultdict(list)
    for case in cases:
        store = scratch / f"{case.name.split('-')[0]}.db"
        model: list[str | Path] = ["--model", case.model] if case.model else []
        run(program, "import", store, case.profile, "--workload", case.name, *model)
        architectures[store].append(case)
    if len(architectures) < 2:
        sys.exit("the folder needs profiles of at least two architectures")
    outcomes = []
    for left_out, own in architectures.items():
        if options.only and left_out.stem not in options.only.split(","):
            continue
        others = left_out.with_suffix(".others")
        run(program, "import", others, *(store for store in architectures if store != left_out))
        outcomes += [predict(program, others, case, options) for case in own]
    return outcomes


def find_cases(options: argparse.Namespace) -> list[Case]:
    folder, suffix = options.folder, options.suffix
    if models := sorted(folder.glob("*.onnx")):
        return [Case(model.stem, model.with_name(model.stem + suffix), model) for model in models]
    traces = sorted(folder.glob(options.traces))
    return [Case(trace.name.split(".")[0], trace, None) for trace in traces]


def share_in_range(predictions: list[Prediction]) -> float | None:
    inside = sum(p.low_ns <= p.true_ns <= p.high_ns for p in predictions)
    return 100 * inside / len(predictions) if predictions else None


def score(predictions: list[Prediction]) -> dict[str, float | None]:
    totals: dict[str, list[int]] = defaultdict(lambda: [0, 0])
    for p in predictions:
        totals[p.model][0] += p.ns
        totals[p.model][1] += p.true_ns
    error_ns = sum(abs(p.ns - p.true_ns) for p in predictions)
    errors = [abs(p.ns - p.true_ns) / max(p.true_ns, 1) for p in predictions]
    modelled = [p for p in predictions if p.basis == "modelled"]
    return {
        "ops": len(predictions),
        "ops_modelled": len(modelled),
        "ops_guessed": sum(p.basis == "guessed" for p in predictions),
        "ops_unknown": sum(p.basis == "unknown" for p in predictions),
        "op_weighted_error_percent": 100 * error_ns / max(sum(p.true_ns for p in predictions), 1),
        "op_median_error_percent": 100 * statistics.median(errors),
        "ops_in_range_percent": share_in_range(predictions),
        "modelled_ops_in_range_percent": share_in_range(modelled),
        "models": len(totals),
        "models_within_10_percent": sum(
            abs(ns - true) * 10 <= true for ns, true in totals.values()
        ),
    }


def score_latencies(latencies: list[Prediction]) -> dict[str, float | None]:
    errors = [abs(p.ns - p.true_ns) / p.true_ns for p in latencies]
    return {
        "latency_median_error_percent": 100 * statistics.median(errors),
        "latencies_in_range_percent": share_in_range(latencies),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--suffix", default=".a.json.gz", help="of models' profiles (%(default)s)")
    parser.add_argument("--traces", default="*-b[0-9]*.json*", help="their names (%(default)s)")
    parser.add_argument("--exectime", type=Path, default="build/tools/exectime", help="the program")
    parser.add_argument("--by", choices=["model", "op"], help="score each of these apart")
    parser.add_argument("--only", metavar="A,B", help="score only these architectures")
    parser.add_argument("--no-guesses", action="store_true", help="count unknown ops as 0")
    parser.add_argument("--from-profiles", action="store_true", help="predict without the models")
    options = parser.parse_args()
    if not options.exectime.is_file():
        parser.error(f"there is no {options.exectime}: build it, or name it with --exectime")
    # The models are the graphs that ran, which ONNX Runtime is not to optimise again.
    os.environ["EXECTIME_PYTHON"] = "false"
    with tempfile.TemporaryDirectory() as scratch:
        outcomes = leave_one_out(find_cases(options), Path(scratch), options)
    predictions = [node for outcome in outcomes for node in outcome.nodes]
    if not options.by:
        latencies = score_latencies([outcome.latency for outcome in outcomes])
        print(json.dumps(score(predictions) | latencies, indent=2))
        return
    groups = defaultdict(list)
    for prediction in predictions:
        groups[getattr(prediction, options.by)].append(prediction)
    print(json.dumps({name: score(group) for name, group in sorted(groups.items())}, indent=2))


if __name__ == "__main__":
    main()
