"""What exectime.torch costs on a GPU, beside torch.profiler: `python overhead.py resnet18|bert`.

It needs torchvision or transformers. torch.profiler comes last, since it slows the process for
good. Bare and profiled runs take turns, and each run waits for the device.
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

ROUNDS = 5
HEAVY_SHARE = 0.02


def build(name, device):
    if name == "resnet18":
        import torchvision

        return torchvision.models.resnet18(), torch.randn(1, 3, 224, 224, device=device)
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


def measure_always_on(model, run, count, path):
    bare, on = [], []
    for _ in range(ROUNDS):
        timed(run, 5)
        bare.append(statistics.mean(timed(run, count)))
        with exectime.torch.profile(model, path):
            timed(run, 5)
            on.append(statistics.mean(timed(run, count)))
    bare_ms, on_ms = statistics.median(bare), statistics.median(on)
    print(f"bare {bare_ms:.3f} ms ({min(bare):.3f} to {max(bare):.3f})")
    print(
        f"exectime on: {on_ms:.3f} ms, +{on_ms / bare_ms - 1:.0%} ({min(on):.3f} to {max(on):.3f})"
    )
    return bare_ms


def measure_memory(model, run, count, path):
    with exectime.torch.profile(model, path) as profiled:
        sizes = []
        for _ in range(10):
            timed(run, count // 10)
            sizes.append(resident_mb())
        began = time.perf_counter()
    str(profiled)
    print(f"exectime table after {count} runs: {1e3 * (time.perf_counter() - began):.0f} ms")
    print("exectime MB more than after the first tenth:", *(f"{s - sizes[0]:.1f}" for s in sizes))


def measure_sampled(model, run, every, periods, path):
    """The host's noise over minutes is larger than the effect, so the cost is also given by part."""
    bare = timed(run, every // 2)
    with exectime.torch.profile(model, path, sample_every=every):
        times = timed(run, every * periods + 2)[2:]
    bare += timed(run, every // 2)
    places = [times[start : start + every] for start in range(0, len(times), every)]
    quiet = [ms for period in places for ms in period[:-3]]
    extra_ms = statistics.mean(sum(period[-3:]) for period in places) - 3 * statistics.mean(quiet)
    print(f"exectime, 1 in {every}: mean {statistics.mean(times) / statistics.mean(bare) - 1:+.2%}")
    print(f"  untimed runs: median {statistics.median(quiet) / statistics.median(bare) - 1:+.2%}")
    print(f"  each sample: {extra_ms:.0f} ms, {extra_ms / every / statistics.mean(bare):+.2%}")


def measure_peer(run, count, bare_ms):
    with torch.profiler.profile(record_shapes=True):
        timed(run, 2)
    before_mb = resident_mb()
    with torch.profiler.profile(record_shapes=True) as traced:
        timed(run, 5)
        on_ms = statistics.mean(timed(run, count))
        began = time.perf_counter()
    averages = traced.key_averages()
    wait_ms = 1e3 * (time.perf_counter() - began)
    count += 5
    print(f"torch.profiler on: {on_ms:.3f} ms, +{on_ms / bare_ms - 1:.0%}")
    print(f"torch.profiler for each run: {(resident_mb() - before_mb) / count:.1f} MB, ", end="")
    print(f"{wait_ms / count:.0f} ms for the table")
    print(f"torch.profiler stopped: {statistics.median(timed(run, count)) / bare_ms - 1:+.0%}")
    ops = [row for row in averages if row.key.startswith("aten::")]
    return {row.key: 1e3 * row.self_device_time_total / count for row in ops}


def compare_heavy_ops(store, theirs):
    runs = sum(workload["runs"] for workload in store.workloads())
    ours = collections.Counter()
    for entry in store.entries(backend="cuda"):
        ours[entry["op"]] += entry["self_ns"] / runs
    for op, ns in sorted(theirs.items(), key=lambda item: -item[1]):
        if ns > HEAVY_SHARE * sum(theirs.values()):
            print(f"{op}: {ns / 1e3:.1f} us a run, exectime {ours[op] / ns - 1:+.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["resnet18", "bert"])
    parser.add_argument("--runs", type=int, default=40, help="in each round")
    parser.add_argument("--long-runs", type=int, default=10000, help="for memory and the table")
    parser.add_argument("--sample-every", type=int, default=2000)
    parser.add_argument("--periods", type=int, default=2, help="of sampling")
    arguments = parser.parse_args()
    model, given = build(arguments.model, "cuda")
    model.eval().cuda()

    def run():
        model(given)
        torch.cuda.synchronize()

    print(arguments.model, torch.cuda.get_device_name(), torch.__version__)
    with torch.inference_mode(), tempfile.TemporaryDirectory() as folder:
        timed(run, 20)
        bare_ms = measure_always_on(model, run, arguments.runs, Path(folder, "on.db"))
        measure_sampled(model, run, arguments.sample_every, arguments.periods, Path(folder, "s.db"))
        measure_memory(model, run, arguments.long_runs, Path(folder, "long.db"))
        theirs = measure_peer(run, arguments.runs // 2, bare_ms)
        compare_heavy_ops(exectime.Store(Path(folder, "on.db")), theirs)


if __name__ == "__main__":
    main()
