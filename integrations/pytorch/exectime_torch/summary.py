"""What `print` shows of a profile."""

from __future__ import annotations

from exectime.runs import metrics
from exectime.store import Row, Store

STAGES = ("forward", "backward", "optimizer")
_MAX_TABLES = 3
_MAX_CONTEXTS = 6


def _time(ns: float) -> str:
    unit, size = next(pair for pair in [("s", 1e9), ("ms", 1e6), ("µs", 0)] if ns >= pair[1])
    return f"{float(f'{ns / (size or 1e3):.3g}'):g} {unit}"


def _phase(workload: Row) -> str:
    return str(workload["workload"]).rpartition(": ")[2].partition(" #")[0]


def _by_context(store: Store, workload: Row) -> str:
    name = "slowed_token" if workload["slowed"] else "token"
    rows = [
        row
        for row in metrics(store)
        if (row["workload"], row["name"]) == (workload["workload"], name)
    ]
    rows.sort(key=lambda row: int(row["detail"]))
    shown = rows[:: -(len(rows) // _MAX_CONTEXTS + 1)][::-1]
    return ", ".join(f"{_time(row['median'])} up to {row['detail']}" for row in shown)


def _generation(store: Store, workloads: list[Row]) -> list[str]:
    lines = []
    for row in workloads:
        if not (row["items"] and row["median_ns"]):
            continue
        cost = ", with the cost of timing" if row["slowed"] else ""
        if _phase(row) == "prefill":
            lines.append(f"First token: {_time(row['median_ns'])} for {row['items']} tokens{cost}")
        else:
            rate = row["items"] * 1e9 / row["median_ns"]
            lines.append(f"Later tokens: {rate:.1f} a second, {_time(row['median_ns'])} each{cost}")
            lines.append(f"By tokens of context: {_by_context(store, row)}")
    return lines


def _training(store: Store, workloads: list[Row]) -> list[str]:
    stages = [row for row in workloads if _phase(row) in STAGES]
    hosts = [metric for metric in metrics(store) if metric["name"] == "host"] if stages else []
    lines = []
    for row in stages:
        name = row["workload"]
        for host in (metric for metric in hosts if metric["workload"] == name):
            layers = store.layers(name)
            device_ns = sum(layer["per_run_ns"] for layer in layers if layer["backend"] == "cuda")
            on_device = f", {_time(device_ns)} on the GPU" if device_ns else ""
            lines.append(f"{name}: {_time(host['median'])} on the host while timed{on_device}")
    return lines


def summarize(store: Store, workloads: list[Row], notes: list[str]) -> str:
    if not workloads:
        return "No run has been timed."
    longest = sorted(workloads, key=lambda row: -float(row["runs"] * (row["mean_ns"] or 0)))
    names = [row["workload"] for row in longest if row["timed_runs"]][:_MAX_TABLES]
    # A training step has its latency, and its stages have the layers.
    lines = [
        f"{row['workload'] or 'A run'}: {_time(row['median_ns'])}, the median of {row['runs']} runs"
        + (", with the cost of timing" if row["slowed"] else "")
        for row in workloads
        if row["workload"] not in names and row["median_ns"]
    ]
    lines += _generation(store, workloads) + _training(store, workloads)
    top = 20 if len(names) == 1 else 8
    shown = dict.fromkeys(row["workload"] for row in workloads if row["workload"] in names)
    tables = [store.dump("layer", workload=name, top=top).rstrip() for name in shown]
    findings = [row for name in names for row in store.explain(name) if row["workload"] == name]
    advice = [row["text"] for row in findings[:1]]
    return "\n\n".join(filter(None, ["\n".join(lines), *tables, *notes, *advice]))
