"""How well `exectime profile` sees into LiteRT and OpenVINO, on one thread.

Usage: runtimes.py MODEL...    A .tflite file runs in LiteRT, and any other in OpenVINO.

For each model it prints the share of the ops' time that has a node, and the latency that `profile`
stores over that of a bare loop in the runtime's own Python API. The two take turns.
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import exectime
from exectime.profiling import profile
from exectime.runner import Runner, Variant

ROUNDS = 7
RUNS = 20


def open_bare(runner: Runner) -> Callable[[], object]:
    path, feed = str(runner.variant.model), runner.feed
    if runner.variant.runtime == "litert":
        from ai_edge_litert.interpreter import Interpreter

        interpreter = Interpreter(path, num_threads=1)
        interpreter.allocate_tensors()
        for detail in interpreter.get_input_details():
            name = next(name for name in feed if name in detail["name"])
            interpreter.set_tensor(detail["index"], feed[name])
        return lambda: interpreter.invoke()
    from exectime.runtimes.openvino.quiet import openvino

    compiled = openvino.Core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1})
    request = compiled.create_infer_request()
    return lambda: request.infer(feed)


def bare_median_ns(run: Callable[[], object]) -> float:
    times = []
    for _ in range(2 + RUNS):
        start = time.perf_counter_ns()
        run()
        times.append(time.perf_counter_ns() - start)
    return statistics.median(times[2:])


def evaluate(path: Path) -> str:
    variant = Variant(path, runtime="litert" if path.suffix == ".tflite" else "openvino", threads=1)
    with Runner(variant) as runner:
        bare = open_bare(runner)
    store, ratios = exectime.Store(), []
    for _ in range(ROUNDS):
        [workload] = profile(store, variant, runs=RUNS, warn=lambda _: None).workloads()
        ratios.append(workload["median_ns"] / bare_median_ns(bare))
    layers = store.layers()
    untied = sum(row["self_ns"] for row in layers if row["layer"].startswith("XNNPACK partition"))
    tied = 1 - untied / sum(row["self_ns"] for row in layers)
    latency = f"{statistics.median(ratios):.3f} ({min(ratios):.2f} to {max(ratios):.2f})"
    return f"{tied:.2%} tied, {workload['median_ns'] / 1e6:.2f} ms, {latency} of the bare loop"


def main() -> None:
    for path in map(Path, sys.argv[1:]):
        try:
            print(f"{path.name}: {evaluate(path)}", flush=True)
        except exectime.Error as error:
            print(error, flush=True)


if __name__ == "__main__":
    main()
