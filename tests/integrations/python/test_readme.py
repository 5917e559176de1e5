"""The README's commands, on a small model with MiniLM's names. .ci/wheel runs its installation."""

import os
import re
import sys

from networks import INT64, node, numpy, save, tensor
from programs import BUILD, SOURCE, run


def write_files(folder):
    from onnx.numpy_helper import from_array
    from onnxruntime.quantization import quantize_dynamic

    random = numpy.random.default_rng(0)
    weights = {"table": (50, 384), "up": (384, 768), "down": (768, 384)}
    nodes = [
        node("Gather", ["table", "input_ids"], ["x"], "/embeddings/Gather"),
        node("MatMul", ["x", "up"], ["wide"], "/encoder/up/MatMul"),
        node("Relu", ["wide"], ["active"], "/encoder/Relu"),
        node("MatMul", ["active", "down"], ["y"], "/encoder/down/MatMul"),
    ]
    dims = ["batch_size", "sequence_length"]
    save(
        folder / "model.onnx",
        nodes,
        [tensor("input_ids", dims, INT64)],
        [tensor("y", [*dims, 384])],
        [from_array(random.normal(size=s).astype("float32"), name) for name, s in weights.items()],
    )
    quantize_dynamic(folder / "model.onnx", folder / "model_quantized.onnx")
    for number in range(8):
        numpy.savez(folder / f"sample{number}.npz", input_ids=random.integers(0, 50, (1, 64)))


def test_every_command_runs(tmp_path):
    write_files(tmp_path)
    commands = re.findall(r"^\$ (.*)", (SOURCE / "README.md").read_text(), re.MULTILINE)
    assert {"profile", "compare", "tune"} <= {command.split()[1] for command in commands}
    path = {"PATH": f"{BUILD / 'tools'}:{os.environ['PATH']}", "EXECTIME_PYTHON": sys.executable}
    for command in commands:
        # Whether a variant wins depends on the machine, and 1 is such a finding.
        finds = command.split()[1] in ("diff", "tune")
        checked = f"{command}\nstatus=$?; exit $((status > 1 ? status : 0))" if finds else command
        run("/bin/bash", "-c", checked, env=path, cwd=tmp_path)
    assert "/embeddings" in (tmp_path / "report.html").read_text()
