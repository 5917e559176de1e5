"""Makes PyTorch seem to have the fake driver's GPU, whose kernels take as long as they are told."""

import contextlib
import ctypes
import os

import torch

driver = ctypes.CDLL(os.environ["EXECTIME_CUPTI"])
DEVICE = torch.device("cuda", 0)
_names = {}


def counter(name):
    return ctypes.c_int.in_dll(driver, f"fake_cuda_{name}").value


def launch(ns, name=b"spin"):
    arguments = ctypes.pointer(ctypes.pointer(ctypes.c_uint64(ns)))
    name = _names.setdefault(name, name)
    assert driver.cuLaunchKernel(name, 1, 1, 1, 32, 1, 1, 0, None, arguments, None) == 0


def wait():
    driver.cuStreamSynchronize(None)


def download(size):
    driver.cuMemcpyDtoH_v2(None, None, ctypes.c_size_t(size))


class Graph:
    @contextlib.contextmanager
    def capture(self):
        made, self._ready = ctypes.c_void_p(), ctypes.c_void_p()
        driver.cuStreamBeginCapture_v2(None, 0)
        yield
        driver.cuStreamEndCapture(None, ctypes.byref(made))
        driver.cuGraphInstantiateWithFlags(ctypes.byref(self._ready), made, 0)

    def replay(self):
        driver.cuGraphLaunch(self._ready, None)


library = torch.library.Library("aten", "FRAGMENT")


def define(name, work):
    """A built-in op on the GPU, which passes a whole number on to `work`."""
    library.define(f"{name}(Device device, int number) -> ()")
    library.impl(name, lambda _, number: work(number), "CompositeExplicitAutograd")
    return lambda number=0: getattr(torch.ops.aten, name)(DEVICE, number)


def _is_capturing():
    status = ctypes.c_int()
    driver.cuStreamIsCapturing(None, ctypes.byref(status))
    return bool(status.value)


torch.version.cuda = "13.0"
torch._C._cuda_getCurrentRawStream = lambda device: 0
torch.cuda._lazy_init = lambda: None
torch.cuda.is_initialized = lambda: True
torch.cuda.is_current_stream_capturing = _is_capturing
torch.cuda.device_count = lambda: 1
torch.cuda.current_device = lambda: 0
torch.cuda.get_device_name = lambda device=0: "Fake GPU"
torch.cuda.get_allocator_backend = lambda: "fake"
