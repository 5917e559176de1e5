"""Makes PyTorch seem to have the fake driver's GPU, whose kernels `spin` launches."""

import ctypes
import os
import time
import types

import torch

driver = ctypes.CDLL(os.environ["EXECTIME_CUPTI"])
busy_until_ns = 0


class Event:
    def __init__(self, enable_timing):
        assert enable_timing
        self.process = os.getpid()

    def __del__(self, getpid=os.getpid, abort=os.abort):
        if getpid() != self.process:
            abort()

    def record(self, stream):
        self.ns = max(time.monotonic_ns(), busy_until_ns)

    def query(self):
        return time.monotonic_ns() >= self.ns

    def elapsed_time(self, later):
        return (later.ns - self.ns) / 1e6


def launch(ns):
    global busy_until_ns
    busy_until_ns = max(time.monotonic_ns(), busy_until_ns) + ns
    arguments = ctypes.pointer(ctypes.pointer(ctypes.c_uint64(ns)))
    assert driver.cuLaunchKernel(b"spin", 1, 1, 1, 32, 1, 1, 0, None, arguments, None) == 0


library = torch.library.Library("fake", "DEF")
library.define("spin() -> ()")
durations = []
library.impl(
    "spin", lambda: launch(durations.pop()) if durations else None, "CompositeExplicitAutograd"
)


def spin(*ns):
    """An op without inputs, which launches a kernel if it is given a time."""
    durations.extend(ns)
    torch.ops.fake.spin()


torch.version.cuda = "13.0"
torch.cuda.Event = Event
torch.cuda.is_initialized = lambda: True
torch.cuda.is_current_stream_capturing = lambda: False
torch.cuda.device_count = lambda: 1
torch.cuda.current_device = lambda: 0
torch.cuda.current_stream = lambda: types.SimpleNamespace(device_index=0)
