"""Writing profiles as ONNX Runtime does, and importing them."""

import json
from math import prod

from programs import dump, run

CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"


def event(category, name, ts, dur, tid=1, **args):
    fields = {"cat": category, "pid": 1, "tid": tid, "dur": dur, "ts": ts, "ph": "X"}
    return {**fields, "name": name, "args": args}


def node(name, op, ts, dur, tid=1, inputs=([4],), outputs=([4],), provider=CPU, **args):
    """An op on float tensors of the given dimensions."""
    described = {
        "op_name": op,
        "provider": provider,
        "activation_size": str(4 * sum(map(prod, inputs))),
        "parameter_size": "0",
        "output_size": str(4 * sum(map(prod, outputs))),
        "input_type_shape": [{"float": dims} for dims in inputs],
        "output_type_shape": [{"float": dims} for dims in outputs],
    }
    return event("Node", f"{name}_kernel_time", ts, dur, tid, **{**described, **args})


def model_run(ts, dur, tid=1):
    return event("Session", "model_run", ts, dur, tid)


def as_text(events):
    start = event("Session", "session_initialization", 0, 1)
    return "[\n" + ",\n".join(map(json.dumps, [start, *events])) + "\n]\n"


def import_profile(folder, profile, *arguments, status=0):
    """Imports events, text or bytes into a new store. Gives its entries, and standard error."""
    if isinstance(profile, list):
        profile = as_text(profile)
    path, store = folder / "profile.json", folder / "store.json"
    path.write_bytes(profile if isinstance(profile, bytes) else profile.encode())
    store.unlink(missing_ok=True)
    result = run("exectime", "import", store, path, *arguments, status=status)
    assert store.exists() == (status == 0)
    return dump(store) if status == 0 else None, result.stderr


def totals(entries, field="total_ns"):
    """Each op's count and microseconds."""
    assert len({entry["op"] for entry in entries}) == len(entries)
    return {entry["op"]: (entry["count"], entry[field] / 1000) for entry in entries}


def stored(folder, part):
    """The "workloads" or "layers" of the store that import_profile made."""
    return json.loads((folder / "store.json").read_text())[part]
