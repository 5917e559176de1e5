"""Making ONNX models, and computing them with exectime-run."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from programs import run


def declare(name, shape, element=onnx.TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element, shape)


def make_model(nodes, inputs, outputs, weights=None, opset=13):
    """Inputs and outputs map names to shapes (an output's may be None), and weights to arrays."""
    graph = helper.make_graph(
        nodes,
        "test",
        [declare(*item) for item in inputs.items()],
        [declare(*item) for item in outputs.items()],
        [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)])


def with_shapes(model):
    return onnx.shape_inference.infer_shapes(model)


def random(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def read_tensors(folder, kind):
    count = len(list(folder.glob(f"{kind}_*.pb")))
    return [
        numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(count)
    ]


def execute(folder, model, *arguments, store="store.json", **options):
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    arguments = ("model.onnx", "--store", store, "--runs", 1, *arguments)
    return run("exectime-run", *arguments, cwd=folder, **options)


def compute(folder, model, inputs, *arguments, **options):
    """Returns the model's outputs, and the finished process."""
    folder.mkdir(exist_ok=True)
    for i, array in enumerate(inputs):
        onnx.save_tensor(numpy_helper.from_array(array), folder / f"input_{i}.pb")
    result = execute(folder, model, "--inputs", ".", "--outputs", ".", *arguments, **options)
    return read_tensors(folder, "output"), result
