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
from pathlib import Path

import exectime.torch
import torch
from exectime.torch.modules import watch

ROUNDS = 9
WARM_RUNS = 8
HEAVY_SHARE = 0.02
STRETCH = 50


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


def measure_sampled(model, run, every, samples, path):
    """All the time of profiled runs, samples included, against that of as many bare ones. The host
    drifts by more than the difference, so they take turns in short stretches."""
    with exectime.torch.profile(model, path, sample_every=every, warmup_runs=5) as profiled:
        periods = []
        for _ in range(samples):
            on, bare = [], []
            for _ in range(every // STRETCH):
                on += timed(run, STRETCH)
                profiled._watching.close()
                bare += timed(run, STRETCH)
                profiled._watching = watch(model, profiled._around_call, profiled._timer.detour)
            periods.append((on, bare))
    on, bare = ([ms for period in periods for ms in period[side]] for side in (0, 1))
    print(f"1 in {every}, over {len(on)} runs: {sum(on) / sum(bare) - 1:+.2%}")
    print("  by sample:", *(f"{sum(on) / sum(bare) - 1:+.1%}" for on, bare in periods))
    print(f"  median: {statistics.median(on):.3f} ms against {statistics.median(bare):.3f} ms")
    print("  samples add", *(f"{sum(on[:10]) - sum(bare[:10]):.0f} ms" for on, bare in periods))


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
    parser.add_argument("--sample-every", type=int, default=1000, help="a multiple of 50")
    parser.add_argument("--samples", type=int, default=5)
    arguments = parser.parse_args()
    model, given = build(arguments.model, arguments.device)
    model.eval().to(arguments.device)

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
        measure_sampled(model, run, arguments.sample_every, arguments.samples, Path(folder, "s.db"))
        theirs = measure_peer(run, arguments.runs, bare_ms)
        compare_heavy_ops(exectime.Store(Path(folder, "on.db")), theirs)


if __name__ == "__main__":
    main()
