"""Runs a model on WebGPU under a session option, checks its outputs against the CPU's, and prints
the provider of each node that ran. Usage: follow.py MODEL KEY=VALUE"""

import json
import os
import sys
from pathlib import Path

import numpy
import onnxruntime
import onnxruntime_ep_webgpu

model, option = sys.argv[1:]
os.environ["ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER"] = "1"
onnxruntime.register_execution_provider_library("webgpu", onnxruntime_ep_webgpu.get_library_path())
options = onnxruntime.SessionOptions()
options.add_session_config_entry(*option.split("=", 1))
options.add_provider_for_devices(
    [device for device in onnxruntime.get_ep_devices() if "WebGpu" in device.ep_name][:1], {}
)
options.enable_profiling = True
options.profile_file_prefix = model
session = onnxruntime.InferenceSession(model, options)

feed = {
    value.name: numpy.random.default_rng(1).random(
        [extent if isinstance(extent, int) else 16 for extent in value.shape], "float32"
    )
    for value in session.get_inputs()
}
expected = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).run(None, feed)
for ours, theirs in zip(session.run(None, feed), expected, strict=True):
    numpy.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-4)
ran = {
    event["name"].removesuffix("_kernel_time"): event["args"]["provider"]
    for event in json.loads(Path(session.end_profiling()).read_text())
    if event["cat"] == "Node" and not event["args"]["op_name"].startswith("Memcpy")
}
print(json.dumps(ran))
