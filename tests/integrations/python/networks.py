"""Small models with the traits of public exports."""

import pytest

numpy = pytest.importorskip("numpy")
onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
node = onnx.helper.make_node
FLOAT, INT64, BOOL = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL


def tensor(name, dims, kind=FLOAT):
    return onnx.helper.make_tensor_value_info(name, kind, dims)


def constant(name, values):
    return onnx.numpy_helper.from_array(numpy.array(values), name)


def weight(name, *dims):
    return constant(name, numpy.random.default_rng(len(name)).random(dims, "float32"))


def save(path, nodes, inputs, outputs, weights=(), opset=17, **options):
    graph = onnx.helper.make_graph(nodes, "graph", inputs, outputs, weights)
    opsets = [onnx.helper.make_opsetid("", opset)]
    onnx.save(onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8), path, **options)
    return path


def convnet(path, **options):
    nodes = [
        node("Conv", ["image", "w1"], ["c1"], "/stem/conv/Conv", pads=[1] * 4, strides=[2, 2]),
        node("Relu", ["c1"], ["r1"], "/stem/act/Relu"),
        node("Conv", ["r1", "w2"], ["c2"], "/body/conv/Conv", pads=[1] * 4),
        node("Add", ["c2", "r1"], ["sum"], "/body/Add"),
        node("Relu", ["sum"], ["r2"], "/body/act/Relu"),
        node("GlobalAveragePool", ["r2"], ["pooled"], "/head/Pool"),
        node("Flatten", ["pooled"], ["flat"], "/head/Flatten"),
        node("Gemm", ["flat", "w3"], ["y"], "/head/Gemm"),
    ]
    weights = [weight("w1", 32, 3, 3, 3), weight("w2", 32, 32, 3, 3), weight("w3", 32, 40)]
    return save(
        path,
        nodes,
        [tensor("image", ["batch", 3, "side", "side"])],
        [tensor("y", None)],
        weights,
        **options,
    )


def encoder(path):
    """It reshapes by a computed shape, as exported transformers do."""
    nodes = [
        node("Gather", ["table", "input_ids"], ["embedded"], "/embed/Gather"),
        node("MatMul", ["embedded", "w"], ["projected"], "/layer/dense/MatMul"),
        node("Shape", ["projected"], ["front"], "/layer/Shape", end=2),
        node("Concat", ["front", "heads"], ["split"], "/layer/Concat", axis=0),
        node("Reshape", ["projected", "split"], ["by_head"], "/layer/Reshape"),
        node("Softmax", ["by_head"], ["y"], "/layer/Softmax", axis=1),
    ]
    weights = [weight("table", 50, 64), weight("w", 64, 32), constant("heads", [4, 8])]
    return save(
        path, nodes, [tensor("input_ids", ["batch", "length"], INT64)], [tensor("y", None)], weights
    )


def merged_decoder(path):
    """One branch for the prompt and one for a step with a cache."""

    def branch(*nodes):
        return onnx.helper.make_graph(nodes, "branch", [], [tensor(nodes[-1].output[0], None)])

    step = branch(
        node("Concat", ["past", "x"], ["all"], "/step/Concat", axis=0),
        node("MatMul", ["all", "w"], ["stepped"], "/step/MatMul"),
    )
    prompt = branch(node("Tanh", ["x"], ["prompted"], "/prompt/Tanh"))
    nodes = [
        node("If", ["use_cache_branch"], ["y"], "choice", then_branch=step, else_branch=prompt)
    ]
    inputs = [
        tensor("x", ["length", 64]),
        tensor("past", ["past_length", 64]),
        tensor("use_cache_branch", [1], BOOL),
    ]
    return save(path, nodes, inputs, [tensor("y", [None, 64])], [weight("w", 64, 64)])


def selector(path):
    """Its second half has shapes that depend on the data."""
    nodes = [
        node("GreaterOrEqual", ["x", "limit"], ["large"], "compare"),
        node("Not", ["large"], ["small"], "invert"),
        node("NonZero", ["small"], ["places"], "find"),
        node("Shape", ["places"], ["count"], "count"),
        node("ConstantOfShape", ["count"], ["y"], "fill"),
    ]
    return save(
        path, nodes, [tensor("x", ["n"])], [tensor("y", None)], [weight("limit", 1)], opset=15
    )
