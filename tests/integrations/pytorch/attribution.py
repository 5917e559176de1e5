"""How much time finds its layer: `python attribution.py resnet18|bert|llama graph|compiled|...`."""

import argparse
import collections
import time

import exectime.torch
import models
import torch

PLANTED_NS = 3_000_000


def spin(*_):
    end = time.perf_counter_ns() + PLANTED_NS
    while time.perf_counter_ns() < end:
        pass


def show_shares(model, profiled, device):
    """A fused kernel counts for one layer only if its module has no other inside it."""
    rows = [row for row in profiled.layers() if row["backend"] == device and row["self_ns"]]
    modules = dict(model.named_modules()) | {type(model).__name__: model}

    def place(row):
        module = modules.get(row["layer"])
        if module is None:
            return "none"
        if "_fused_" in row["op"] and list(module.children()):
            return "the whole model" if module is model else "a block"
        return "one layer"

    for name in dict.fromkeys(row["workload"] for row in rows):
        times = collections.Counter()
        for row in rows:
            times[place(row)] += row["self_ns"] * (row["workload"] == name)
        shares = (f"{where}: {ns / times.total():.1%};" for where, ns in times.most_common())
        print(name or "runs", *shares)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["resnet18", "bert", "llama", "tiny-llama"])
    parser.add_argument("way", choices=["planted", "graph", "compiled", "reduce-overhead"])
    parser.add_argument("--device", default="cuda")
    arguments = parser.parse_args()
    model, given = models.build(arguments.model, arguments.device)
    print(arguments.model, arguments.way)
    with torch.no_grad(), exectime.torch.profile(model, warmup_runs=4) as profiled:
        call = lambda: model(given)  # noqa: E731
        if arguments.way == "planted":
            path, module = [pair for pair in model.named_modules() if list(pair[1].children())][5]
            module.register_forward_pre_hook(spin)
        elif arguments.way == "graph":
            call()
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                call()
            call = graph.replay
        else:
            model.compile(mode=None if arguments.way == "compiled" else arguments.way)
        for _ in range(40):
            with profiled.step():
                call()
            if given.is_cuda:
                torch.cuda.synchronize()
    print(profiled)
    show_shares(model, profiled, arguments.device)
    if arguments.way == "planted":
        [idle] = [
            row["total"] / row["count"]
            for row in exectime.runs.metrics(profiled.store)
            if (row["name"], row["label"]) == ("idle", path)
        ]
        print(f"planted {PLANTED_NS / 1e6} ms in {path}, and found {idle / 1e6:.3f} ms")


if __name__ == "__main__":
    main()
