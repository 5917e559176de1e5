"""What exectime.torch costs, beside torch.profiler: `python overhead.py resnet18|bert|llama`.

CUPTI slows a process for good, so each profiler has a process of its own, and one more stays bare.
They take short turns in random order. First they all run bare, which gives each one's own speed.
"""

import argparse
import contextlib
import multiprocessing
import os
import random
import statistics
import time

import exectime.torch
import models
import torch
from exectime.torch import modules

WARM_RUNS = 2
LENGTHS = {"default": 6}  # of a turn, against the others
WAYS = {
    "bare": ["bare"],
    "every run": ["after a block", "every op", "layers alone"],
    "left on": ["idle CUPTI", "default"],
    "peer": ["torch.profiler"],
}


class Worker:
    def __init__(self, arguments):
        torch.set_num_threads(arguments.threads)
        self.model, given = models.build(arguments.model, arguments.device)
        self.run = models.runner(self.model, given)
        self.left_on = None

    @contextlib.contextmanager
    def resumed(self, watches):
        if not self.left_on:
            self.left_on = exectime.torch.profile(self.model).__enter__()
        modules.replace(self.left_on._watcher, self.left_on._watcher if watches else None)
        yield

    def block(self, way):
        if way in ("every op", "layers alone"):
            return exectime.torch.profile(self.model, sample_every=1, ops=way == "every op")
        if way in ("idle CUPTI", "default"):
            return self.resumed(way == "default")
        if way == "torch.profiler":
            return torch.profiler.profile(record_shapes=True)
        return contextlib.nullcontext()

    def turn(self, way, count):
        """The time of each run."""
        times = []
        with self.block(way):
            for _ in range(WARM_RUNS + count):
                began = time.perf_counter_ns()
                self.run()
                times.append(time.perf_counter_ns() - began)
        return times[WARM_RUNS:]

    def reported_ns(self):
        self.left_on.save()
        rows = {row["workload"]: row["median_ns"] for row in self.left_on.store.workloads()}
        return rows.get("") or rows["prefill"] + (models.NEW_TOKENS - 1) * rows["decode"]


def serve(arguments, pipe):
    if arguments.cores:
        os.sched_setaffinity(0, arguments.cores)
    worker = Worker(arguments)
    with torch.inference_mode():
        while request := pipe.recv():
            pipe.send(getattr(worker, request[0])(*request[1:]))


def race(ask, entrants, count, seconds):
    """For each entrant, the times of each of its turns."""
    turns = {entrant: [] for entrant in entrants}
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        for worker, way in random.sample(entrants, len(entrants)):
            turns[worker, way].append(ask(worker, "turn", way, count * LENGTHS.get(way, 1)))
    return turns


def ratio(turns, others, average=statistics.mean):
    """The median over rounds."""
    return statistics.median(average(a) / average(b) for a, b in zip(turns, others, strict=True))


def measure(ask, arguments):
    for worker in WAYS:
        warm = ask(worker, "turn", "bare", 5)
    count = max(2, round(arguments.turn_ms * 1e6 / min(warm)))
    plain = race(ask, [(worker, "bare") for worker in WAYS], count, arguments.seconds / 3)
    speeds = {worker: ratio(plain[worker, "bare"], plain["bare", "bare"]) for worker in WAYS}
    print("the processes when bare:", *(f"{speed:.3f}" for speed in speeds.values()))

    ask("every run", "turn", "every op", 1)
    entrants = [(worker, way) for worker in ("bare", "every run", "peer") for way in WAYS[worker]]
    turns = race(ask, entrants, count, arguments.seconds)
    bare = turns["bare", "bare"]
    print(f"bare: {statistics.median(sum(bare, [])) / 1e6:.3f} ms, {len(bare)} rounds of {count}")
    for worker, way in entrants[1:]:
        print(f"{way}: {ratio(turns[worker, way], bare) / speeds[worker] - 1:+.1%}")
    for way in WAYS["every run"][1:]:
        over = ratio(turns["every run", way], turns["every run", "after a block"])
        print(f"{way}, over its own process after a block: {over - 1:+.1%}")

    entrants = [("bare", "bare"), ("left on", "idle CUPTI"), ("left on", "default")]
    turns = race(ask, entrants, count, arguments.left_on_seconds)
    bare, idle, default = (sum(turns[entrant], []) for entrant in entrants)
    speed = speeds["left on"]
    bare_ns, idle_ns, default_ns = map(statistics.mean, (bare, idle, default))
    print(f"idle CUPTI, in total: {idle_ns / bare_ns / speed - 1:+.1%}")
    print(f"default, over {sum(default) / 1e9:.0f} s: {default_ns / bare_ns / speed - 1:+.1%}")
    print(f"default, over an idle CUPTI: {default_ns / idle_ns - 1:+.1%}")
    reported_ns = ask("left on", "reported_ns")
    print(
        f"reported latency, against bare: {reported_ns / statistics.median(bare) / speed - 1:+.1%}"
    )
    print(f"reported latency, against idle CUPTI: {reported_ns / statistics.median(idle) - 1:+.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["resnet18", "bert", "llama", "tiny-llama"])
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--cores", type=int, nargs="+", help="that all the processes share")
    parser.add_argument("--turn-ms", type=float, default=30)
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--left-on-seconds", type=float, default=100, help="over half is its own")
    arguments = parser.parse_args()
    context = multiprocessing.get_context("spawn")
    pipes = {}
    for worker in WAYS:
        pipes[worker], theirs = context.Pipe()
        context.Process(target=serve, args=(arguments, theirs), daemon=True).start()
        theirs.close()

    def ask(worker, *request):
        pipes[worker].send(request)
        return pipes[worker].recv()

    name = torch.cuda.get_device_name() if arguments.device == "cuda" else exectime.Backend().device
    print(arguments.model, name, torch.__version__)
    measure(ask, arguments)
    for pipe in pipes.values():
        pipe.send(None)
    for process in multiprocessing.active_children():
        process.join()


if __name__ == "__main__":
    main()
