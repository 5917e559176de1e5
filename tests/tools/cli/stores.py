"""Stores with chosen samples, written in the JSON format."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

HOSTILE_NAMES = [
    "</script><script>window.injected=1</script>",
    "<!--<script>",
    '<img src=x onerror="window.injected=1">',
    'a,b;"c"\r\nd',
    "=1+2",
    "'quoted",
    "\x1b[2J\x9b1m\u202eevil",
    "100%s%n\\",
    "__proto__",
    "畳み込み",
]


def mark(backend, op=None, to=None, quantized=False):
    key = {"kind": "op", "op": op, "quantized": quantized}
    if to:
        to, _, to_device = to.partition("@")
        key = {"kind": "transfer", "to": to, "to_device": to_device, "quantized": quantized}
    backend, _, device = backend.partition("@")
    return {"backend": backend, "device": device, **key}


def bucket_floor(ns):
    shift = max(ns.bit_length() - 7, 0)
    return ns >> shift << shift


def statistics(samples):
    total = sum(samples)
    return {
        "count": len(samples),
        "total_ns": total,
        "self_ns": total,
        "host_ns": total,
        "min_ns": min(samples),
        "median_ns": min(samples),
        "max_ns": max(samples),
        "histogram": sorted(Counter(map(bucket_floor, samples)).items()),
    }


def entry(backend, op, size, samples, to=None, quantized=False, **fields):
    key = {**mark(backend, op, to, quantized), "size": size, "shape": ""}
    return {**key, "work": 0, **statistics(samples), **fields}


def write_store(path, entries=(), marks=(), **more):
    header = {"format": "exectime", "version": 2 if more else 1, "id": "test", "sources": []}
    content = {**header, "unsupported": list(marks), "entries": list(entries), **more}
    path.write_text(json.dumps(content))
    return path


class Layer(NamedTuple):
    label: str
    ns: int
    op: str = "MatMul"
    size: int = 1000
    work: int = 0
    calls: int = 1


class Workload(NamedTuple):
    layers: list[Layer]
    name: str = "net"
    backend: str = "cpu@Xeon"
    factors: Sequence[float] = (1,) * 10  # how much longer each run takes
    outside_ns: int = 0
    joined: str = ""  # its other devices, such as " + npu@"


def write_workloads(path, *workloads):
    """Each layer's samples go to an entry too, as a profiler's do."""
    entries, runs, layers = defaultdict(list), [], []
    for workload in workloads:
        key = {"workload": workload.name, "devices": workload.backend + workload.joined}
        backend, _, device = workload.backend.partition("@")
        for label, ns, op, size, work, calls in workload.layers:
            samples = [round(ns * factor) for factor in workload.factors] * calls
            entries[workload.backend, op, size, work] += samples
            sums = {"total_work": work * len(samples), "total_bytes": size * len(samples)}
            place = {"label": label, "op": op, "backend": backend, "device": device}
            layers.append(key | place | sums | statistics(samples))
        ns = sum(layer.ns * layer.calls for layer in workload.layers) + workload.outside_ns
        latency = statistics([round(ns * factor) for factor in workload.factors])
        runs.append(key | {"timed_runs": len(workload.factors)} | latency)
    entries = [entry(*key[:3], samples, work=key[3]) for key, samples in entries.items()]
    return write_store(path, entries, workloads=runs, layers=layers)


def transformer(blocks=6, slowed=None):
    """Blocks of 1 ms, and 0.2 ms before them. `slowed` has a factor for some of the blocks."""
    layers = [Layer("/embeddings/Gather", 150_000, "Gather", 300), Layer("", 50_000, "Cast", 50)]
    for block in range(blocks):
        factor = (slowed or {}).get(block, 1)
        for label, ns, op, size, work in [
            ("attention/MatMul", 300_000, "MatMul", 600_000, 15_000_000),
            ("attention/Softmax", 100_000, "Softmax", 400_000, 50_000),
            ("output/MatMul", 600_000, "MatMul", 900_000, 30_000_000),
        ]:
            layers.append(
                Layer(f"/encoder/layer.{block}/{label}", round(ns * factor), op, size, work)
            )
    return layers


def hostile_workloads(ns=1000):
    names = HOSTILE_NAMES
    return [
        Workload(
            [Layer(f"{name}/{other} 7", ns, other, work=9) for other in names], name, f"cpu@{name}"
        )
        for name in names
    ]


def write_network(path, conv_ns=600_000):
    """One network on two backends, of which the second ran twice as often."""
    entries = [
        entry("cpu@Xeon", "Conv", 1000, [100_000] * 10, shape="float[10]->float[240]"),
        entry("cpu@Xeon", "Conv", 4000, [conv_ns] * 10, shape="float[40]->float[960]"),
        entry("cpu@Xeon", "Relu", 1000, [200_000] * 10),
        entry("cpu@Xeon", "Softmax", 80, [100_000] * 10),
        entry("gpu@Mali", "Conv", 1000, [50_000] * 20, shape="float[10]->float[240]"),
        entry("gpu@Mali", "Conv", 4000, [125_000] * 20, shape="float[40]->float[960]"),
        entry("gpu@Mali", "Relu", 2000, [25_000] * 20, host_ns=800_000),
        entry("cpu@Xeon", None, 2048, [3_000] * 10, to="gpu@Mali"),
        entry("gpu@Mali", None, 2048, [1_000] * 10, to="cpu@Xeon"),
    ]
    return write_store(path, entries, [mark("gpu@Mali", "Softmax")])


def write_hostile(path, ns=1000):
    entries = []
    for name in HOSTILE_NAMES:
        backend = f"{name}@{name}"
        entries.append(entry(backend, name, 8, [ns] * 5, shape=f"float[1]->float[1] {name}"))
        entries.append(entry(backend, None, 8, [ns] * 5, to="cpu"))
    return write_store(path, entries)
