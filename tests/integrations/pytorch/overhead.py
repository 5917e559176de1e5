"""What exectime.torch costs, beside torch.profiler: `python overhead.py resnet18|bert`.

It needs torchvision or transformers. torch.profiler comes last, since it slows the process for
good. Bare and profiled runs take turns, and each run that is measured waits for the device.
"""

import argparse
import collections
import resource
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import exectime.torch
import torch

ROUNDS = 9
WARM_RUNS = 8
HEAVY_SHARE = 0.02


def build(name, device):
    if name == "resnet18":
        import torchvision

        return torchvision.models.resnet18(), torch.randn(1, 3, 224, 224, device=device)
    if name == "tiny":
        layers = [torch.nn.Linear(4, 4) if i % 2 else torch.nn.ReLU() for i in range(100)]
        return torch.nn.Sequential(*layers), torch.ones(1, 4, device=device)
    import transformers

    tokens = torch.randint(30000, (1, 128), device=device)
    return transformers.BertModel(transformers.BertConfig()), tokens


def resident_mb():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 1e6


def timed(run, count):
    """The time of each run in ms."""
    times = []
    for _ in range(count):
        began = time.perf_counter()
        run()
        times.append(1e3 * (time.perf_counter() - began))
    return times


def show(what, rounds, bare_ms):
    ms = statistics.median(rounds)
    print(f"{what}: {ms:.3f} ms ({min(rounds):.3f} to {max(rounds):.3f}), {ms / bare_ms - 1:+.0%}")


def warm_mean(run, count):
    timed(run, WARM_RUNS)
    return statistics.mean(timed(run, count))


def measure_always_on(model, run, count, path):
    bare, floor, on = [], [], []
    for _ in range(ROUNDS):
        bare.append(warm_mean(run, count))
        with exectime.torch.profile(model, path) as profiled:
            on.append(warm_mean(run, count))
            profiled._every = 10**9
            profiled._attached = False
            floor.append(warm_mean(run, count))
    bare_ms = statistics.median(bare)
    show("bare", bare, bare_ms)
    show("nothing timed, with CUPTI attached if on a GPU", floor, bare_ms)
    show("exectime on", on, bare_ms)
    return bare_ms


def measure_memory(model, run, count, path):
    with exectime.torch.profile(model, path) as profiled:
        sizes = []
        for _ in range(10):
            timed(run, count // 10)
            sizes.append(resident_mb())
            print(f"{len(sizes) * count // 10} runs: {sizes[-1] - sizes[0]:+.1f} MB")
        began = time.perf_counter()
    str(profiled)
    wait_ms = 1e3 * (time.perf_counter() - began)
    runs = sum(workload["runs"] for workload in profiled.store.workloads())
    print(f"exectime table after {runs} runs: {wait_ms:.0f} ms")


def measure_sampled(model, run, count, every, path):
    """The host's noise is larger than the cost of a rare sample, so the two parts of the cost are
    measured apart: that of an untimed run, and that of a sample with CUPTI's start and end."""
    ratios = []
    for _ in range(2 * ROUNDS):
        bare_ms = statistics.median(timed(run, count))
        with exectime.torch.profile(model, sample_every=10**9, warmup_runs=count + 1):
            ratios.append(statistics.median(timed(run, count)) / bare_ms)
    untimed = statistics.median(ratios) - 1
    print(f"an untimed run: {untimed:+.2%} ({min(ratios) - 1:+.1%} to {max(ratios) - 1:+.1%})")
    with exectime.torch.profile(model, path, sample_every=every, warmup_runs=1):
        periods = [timed(run, every) for _ in range(5)]
    usual_ms = statistics.median(ms for period in periods for ms in period)
    extras = [sum(period[:5]) - 5 * usual_ms for period in periods]
    print(f"between samples: {usual_ms:.3f} ms; each sample adds", *(f"{x:.0f} ms" for x in extras))
    for rate in (every, 1000, 5000):
        print(f"1 in {rate}: {untimed + statistics.mean(extras[1:]) / rate / usual_ms:+.2%}")


def measure_peer(run, count, bare_ms):
    on = []
    for _ in range(ROUNDS // 2):
        with torch.profiler.profile(record_shapes=True):
            on.append(warm_mean(run, count))
    before_mb = resident_mb()
    with torch.profiler.profile(record_shapes=True) as traced:
        on.append(warm_mean(run, count))
        began = time.perf_counter()
    averages = traced.key_averages()
    wait_ms = 1e3 * (time.perf_counter() - began)
    count += WARM_RUNS
    show("torch.profiler on", on, bare_ms)
    print(f"torch.profiler for each run: {(resident_mb() - before_mb) / count:.1f} MB, ", end="")
    print(f"{wait_ms / count:.0f} ms for the table")
    show("torch.profiler stopped", timed(run, count), bare_ms)
    ops = [row for row in averages if row.key.startswith("aten::")]
    return {row.key: 1e3 * row.self_device_time_total / count for row in ops}


def compare_heavy_ops(store, theirs):
    runs = sum(workload["timed_runs"] for workload in store.workloads())
    ours = collections.Counter()
    for entry in store.entries(backend="cuda"):
        ours[entry["op"]] += entry["self_ns"] / runs
    for op, ns in sorted(theirs.items(), key=lambda item: -item[1]):
        if ns > HEAVY_SHARE * sum(theirs.values()):
            print(f"{op}: {ns / 1e3:.1f} us a run, exectime {ours[op] / ns - 1:+.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["resnet18", "bert", "tiny"])
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--runs", type=int, default=20, help="in each round")
    parser.add_argument("--memory", type=int, help="only memory and the table, over so many runs")
    parser.add_argument("--sample-every", type=int, default=200)
    arguments = parser.parse_args()
    model, given = build(arguments.model, arguments.device)
    model.eval().to(arguments.device)
    warnings.filterwarnings("ignore", "exectime: no run was timed")

    def run():
        model(given)
        if given.is_cuda:
            torch.cuda.synchronize()

    print(arguments.model, given.is_cuda and torch.cuda.get_device_name(), torch.__version__)
    with torch.inference_mode(), tempfile.TemporaryDirectory() as folder:
        timed(run, 50)
        if arguments.memory:
            measure_memory(model, lambda: model(given), arguments.memory, Path(folder, "long.db"))
            return
        show("before any profiler", timed(run, 50), statistics.median(timed(run, 50)))
        bare_ms = measure_always_on(model, run, arguments.runs, Path(folder, "on.db"))
        measure_sampled(model, run, arguments.runs, arguments.sample_every, Path(folder, "s.db"))
        theirs = measure_peer(run, arguments.runs, bare_ms)
        compare_heavy_ops(exectime.Store(Path(folder, "on.db")), theirs)


if __name__ == "__main__":
    main()
