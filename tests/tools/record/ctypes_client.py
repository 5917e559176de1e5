"""Finds the functions of the library that its argument names by dlsym, and fills a buffer."""

import sys
from ctypes import CDLL, byref, c_size_t, c_uint64, c_void_p

cl = CDLL(sys.argv[1])
for maker in (cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateBuffer):
    maker.restype = c_void_p
platform, device = c_void_p(), c_void_p()
cl.clGetPlatformIDs(1, byref(platform), None)
cl.clGetDeviceIDs(platform, c_uint64(0xFFFFFFFF), 1, byref(device), None)
context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
queue = c_void_p(cl.clCreateCommandQueue(context, device, c_uint64(0), None))
buffer = c_void_p(cl.clCreateBuffer(context, c_uint64(1), c_size_t(64), None, None))
for _ in range(3):
    sizes = c_size_t(1), c_size_t(0), c_size_t(64)
    assert cl.clEnqueueFillBuffer(queue, buffer, b"x", *sizes, 0, None, None) == 0
sys.exit(cl.clFinish(queue))
