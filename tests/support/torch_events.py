"""Writing traces as torch.profiler does."""

import json

GPUS = [{"id": 0, "name": "Big GPU"}, {"id": 1, "name": "Small GPU"}, {"id": 2, "name": "Big GPU"}]


def event(category, name, ts, dur, tid=1, external=None, **args):
    if external:
        args["External id"] = external
    fields = {"ph": "X", "cat": category, "name": name, "pid": 9, "tid": tid}
    return {**fields, "ts": ts, "dur": dur, "args": args}


def op(name, ts, dur, external=None, dims=([4],), tid=1):
    """An op on float tensors of the given dimensions."""
    described = {"Input Dims": list(dims), "Input type": ["float"] * len(dims)}
    return event("cpu_op", name, ts, dur, tid, external, **described)


def step(number, ts, dur, external=None):
    return event("user_annotation", f"ProfilerStep#{number}", ts, dur, external=external)


def kernel(dur, external=None, name="k", category="kernel", device=0, **args):
    return event(category, name, 10**6, dur, 7, external, device=device, **args)


def as_trace(events):
    return json.dumps({"schemaVersion": 1, "deviceProperties": GPUS, "traceEvents": events})


def launch(number, ts, start, dur, name="k", tid=1, device=0, **args):
    """A launch, and its kernel. `args` may replace their categories and the call's name."""
    runtime, call = args.pop("runtime", "cuda_runtime"), args.pop("call", "cudaLaunchKernel")
    category, stream = args.pop("category", "kernel"), args.pop("stream", 7)
    return [
        event(runtime, call, ts, 2, tid, args.get("external"), correlation=number),
        event(category, name, start, dur, stream, device=device, correlation=number, **args),
    ]
