"""Makes a small network in the working folder, and runs it with onert."""

import sys
from pathlib import Path

import flatbuffers
import numpy as np
from circle_schema import circle
from onert import infer

SHAPE = [1, 28, 28, 32]
FILTERS = [32, 3, 3, 32]


def table(kind, **fields):
    made = getattr(getattr(circle, kind), f"{kind}T")()
    vars(made).update(fields)
    return made


def write_model(path):
    """Two convolutions in a row."""
    buffers = [table("Buffer")]
    for shape in [FILTERS, FILTERS[:1]]:
        buffers.append(table("Buffer", data=np.full(shape, 0.01, np.float32).ravel().view("u1")))
    tensors = [(SHAPE, 0), (SHAPE, 0), (SHAPE, 0), *[(FILTERS, 1), (FILTERS[:1], 2)] * 2]
    convolutions = [
        table(
            "Operator",
            inputs=[i, 3 + 2 * i, 4 + 2 * i],
            outputs=[i + 1],
            builtinOptionsType=circle.BuiltinOptions.BuiltinOptions.Conv2DOptions,
            builtinOptions=table("Conv2DOptions", strideW=1, strideH=1),
        )
        for i in range(2)
    ]
    graph = table(
        "SubGraph",
        tensors=[
            table("Tensor", shape=shape, buffer=buffer, name=f"t{i}")
            for i, (shape, buffer) in enumerate(tensors)
        ],
        inputs=[0],
        outputs=[2],
        operators=convolutions,
    )
    code = circle.BuiltinOperator.BuiltinOperator.CONV_2D
    codes = [table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=code)]
    builder = flatbuffers.Builder()
    model = table("Model", operatorCodes=codes, subgraphs=[graph], buffers=buffers)
    builder.Finish(model.Pack(builder), b"CIR0")
    path.write_bytes(builder.Output())


write_model(Path("model.circle"))
session = infer.session("model.circle", "cpu;ruy")
for _ in range(int(sys.argv[1]) if sys.argv[1:] else 3):
    session.infer([np.ones(SHAPE, np.float32)])
