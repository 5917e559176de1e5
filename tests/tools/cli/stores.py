"""Stores with chosen samples, written in the JSON format."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import zip_longest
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
        "min_ns": min(samples, default=0),
        "median_ns": min(samples, default=0),
        "max_ns": max(samples, default=0),
        "histogram": sorted(Counter(map(bucket_floor, samples)).items()),
    }


def entry(backend, op, size, samples, to=None, quantized=False, **fields):
    key = {**mark(backend, op, to, quantized), "size": size, "shape": ""}
    return {**key, "work": 0, **statistics(samples), **fields}


def write_store(path, entries=(), marks=(), **more):
    version = 3 if "metrics" in more else 2 if more else 1
    header = {"format": "exectime", "version": version, "id": "test", "sources": []}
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
    backend: str = ""  # if not the workload's
    shape: str = ""
    stalls: Sequence[int] = ()  # added to its first samples
    nested_ns: int = 0


class Metric(NamedTuple):
    name: str
    values: Sequence[int]
    label: str = ""
    op: str = ""
    detail: str = ""


class Workload(NamedTuple):
    layers: list[Layer]
    name: str = "net"
    backend: str = "cpu@Xeon"
    factors: Sequence[float] = (1,) * 10  # how much longer each run takes
    outside_ns: int = 0
    joined: str = ""  # its other devices, such as " + npu@"
    metrics: Sequence[Metric] = ()
    latency: str = ""  # the metric that has it, if the runs do not


def write_workloads(path, *workloads):
    """Each layer's samples go to an entry too, as a profiler's do."""
    samples_of, nested_of, runs, layers, metrics = defaultdict(list), Counter(), [], [], []
    for workload in workloads:
        key = {"workload": workload.name, "devices": workload.backend + workload.joined}
        for layer in workload.layers:
            samples = [round(layer.ns * factor) for factor in workload.factors] * layer.calls
            samples = [sum(pair) for pair in zip_longest(samples, layer.stalls, fillvalue=0)]
            where = layer.backend or workload.backend
            kind = where, layer.op, layer.size, layer.work, layer.shape
            samples_of[kind] += samples
            nested_of[kind] += layer.nested_ns * len(samples)
            backend, _, device = where.partition("@")
            place = {"label": layer.label, "op": layer.op, "backend": backend, "device": device}
            sums = {
                "total_work": layer.work * len(samples),
                "total_bytes": layer.size * len(samples),
                "self_ns": sum(samples) - layer.nested_ns * len(samples),
            }
            layers.append(key | place | statistics(samples) | sums)
        ns = sum((layer.ns - layer.nested_ns) * layer.calls for layer in workload.layers)
        stalls = map(sum, zip_longest(*(layer.stalls for layer in workload.layers), fillvalue=0))
        times = [round((ns + workload.outside_ns) * factor) for factor in workload.factors]
        times = [sum(pair) for pair in zip_longest(times, stalls, fillvalue=0)][: len(times)]
        latency = statistics([] if workload.latency else times)
        runs.append(key | {"timed_runs": len(workload.factors)} | latency)
        for one in [*workload.metrics, *[Metric(workload.latency, times)] * bool(workload.latency)]:
            texts = {"name": one.name, "label": one.label, "op": one.op, "detail": one.detail}
            metrics.append(key | texts | statistics(one.values))
    entries = [
        entry(*kind[:3], each, work=kind[3], shape=kind[4], self_ns=sum(each) - nested_of[kind])
        for kind, each in samples_of.items()
    ]
    more = {"metrics": metrics} if metrics else {}
    return write_store(path, entries, workloads=runs, layers=layers, **more)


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


def language_model(blocks=30, slowed=None, template="model.layers.{}.{}"):
    """PyTorch's layers of a decoder: in each block, 300 µs of attention and 600 µs of MLP."""
    layers = [Layer("lm_head", 2_000_000, "aten::mm", 9_000_000, 100_000_000)]
    parts = {"self_attn.q_proj": 200, "self_attn.o_proj": 100, "mlp.up": 310, "mlp.down": 290}
    for block in range(blocks):
        for part, us in parts.items():
            ns = round(us * 1000 * (slowed or {}).get((block, part), 1))
            label = template.format(block, part)
            layers.append(Layer(label, ns, "aten::mm", us * 4500, us * 50_000))
            layers.append(Layer(label, ns + 100, "aten::linear", nested_ns=ns))
    return layers


def on_a_gpu(outside_ns, layers=(), **more):
    """Kernels of 1 ms in all, with the time that the host needs beside them."""
    kernels = [
        Layer(f"blocks.{i}.conv", 50_000, "aten::conv2d", 100_000, 10**8, backend="cuda@H100")
        for i in range(20)
    ]
    return Workload([*kernels, *layers], outside_ns=outside_ns, joined=" + cuda@H100", **more)
