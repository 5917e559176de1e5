"""Small .tflite and ONNX models, and the ways in which the tests run them."""

import exectime
import flatbuffers
import numpy
import onnx
from ai_edge_litert import schema_py_generated as schema
from exectime.profiling import profile as run_and_add
from exectime.runner import Variant
from programs import run


def profile(model, dims=None, runtime=None, warn=lambda _: None, inputs=None, **options):
    variant = Variant(model, dims or {}, runtime, 1, options=options)
    return run_and_add(
        exectime.Store(), variant, inputs=inputs, runs=9, other_size=False, warn=warn
    )


def refusal(folder, model, *arguments):
    """The one line with which `profile` fails. It must leave no store."""
    result = run("exectime", "profile", folder / "m.db", model, *arguments, status=2)
    [line] = result.stderr.splitlines()
    assert not result.stdout and not list(folder.glob("m.db*"))
    return line


def weights(*shape, dtype="float32"):
    values = numpy.random.default_rng(len(shape)).uniform(-1, 1, shape)
    return (values * (100 if dtype == "int8" else 0.2)).astype(dtype)


def filled(kind, **fields):
    made = getattr(schema, f"{kind}T")()
    vars(made).update(fields)
    return made


class Lite:
    """Builds a .tflite file. Tensors and nodes go into the newest subgraph."""

    def __init__(self):
        self.model = filled("Model", version=3, operatorCodes=[], subgraphs=[], signatureDefs=[])
        self.model.buffers = [filled("Buffer")]
        self.subgraph()

    def subgraph(self):
        self.graph = filled("SubGraph", tensors=[], operators=[], inputs=[], outputs=[])
        self.model.subgraphs.append(self.graph)

    def tensor(self, name, shape, dtype="float32", scale=None):
        """An extent of -1 is open."""
        tensor = filled("Tensor", name=name, type=getattr(schema.TensorType, dtype.upper()))
        tensor.shape = [abs(extent) for extent in shape]
        tensor.shapeSignature = list(shape) if -1 in shape else None
        if scale:
            tensor.quantization = filled("QuantizationParameters", scale=[scale], zeroPoint=[0])
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def input(self, *arguments, **options):
        self.graph.inputs.append(self.tensor(*arguments, **options))
        return self.graph.inputs[-1]

    def constant(self, array, name="", scale=None):
        array = array if isinstance(array, numpy.ndarray) else numpy.array(array, "int32")
        index = self.tensor(name, array.shape, array.dtype.name, scale)
        self.graph.tensors[index].buffer = len(self.model.buffers)
        self.model.buffers.append(filled("Buffer", data=array.ravel().view("uint8")))
        return index

    def node(self, kind, inputs, name, shape, options=None, dtype="float32", scale=None, **fields):
        """Its result is the subgraph's output, until there is another node."""
        builtin = getattr(schema.BuiltinOperator, kind, schema.BuiltinOperator.CUSTOM)
        code = filled("OperatorCode", builtinCode=builtin, deprecatedBuiltinCode=min(builtin, 127))
        code.customCode = kind if builtin == schema.BuiltinOperator.CUSTOM else None
        self.graph.outputs = [self.tensor(name, shape, dtype, scale)]
        operator = filled("Operator", inputs=inputs, outputs=self.graph.outputs)
        operator.opcodeIndex = len(self.model.operatorCodes)
        if options:
            operator.builtinOptions = filled(f"{options}Options", **fields)
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
        self.model.operatorCodes.append(code)
        self.graph.operators.append(operator)
        return self.graph.outputs[0]

    def conv(self, x, filters, name, shape, filters_name="", **fields):
        inputs = [x, self.constant(filters, filters_name)]
        inputs.append(self.constant(numpy.zeros(shape[-1], "float32")))
        fields = {"strideH": 1, "strideW": 1, **fields}
        kind = ("DEPTHWISE_CONV_2D", "DepthwiseConv2D") if "depthMultiplier" in fields else None
        kind = kind or ("CONV_2D", "Conv2D")
        return self.node(kind[0], inputs, name, shape, kind[1], **fields)

    def dense(self, x, matrix, name, shape, matrix_name=""):
        inputs = [x, self.constant(matrix, matrix_name), -1]
        return self.node("FULLY_CONNECTED", inputs, name, shape, "FullyConnected")

    def sign(self, key):
        inputs, outputs = (
            [filled("TensorMap", name=f"{word}{n}", tensorIndex=v) for n, v in enumerate(values)]
            for word, values in (("in", self.graph.inputs), ("out", self.graph.outputs))
        )
        signature = filled("SignatureDef", signatureKey=key, inputs=inputs, outputs=outputs)
        signature.subgraphIndex = len(self.model.subgraphs) - 1
        self.model.signatureDefs.append(signature)

    def save(self, path):
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        path.write_bytes(builder.Output())
        return path


def torch_name(*paths):
    """As litert-torch names a tensor that these modules made, each a list of Class_attribute."""
    return ";;".join("/".join(f"torch.nn.{m}" for m in ["Net", *p.split()]) for p in paths) + ";1"


def lite_mlp(path, widths=(64, 512, 512, 8)):
    lite = Lite()
    x = lite.input("x", [32, widths[0]])
    for n, (before, after) in enumerate(zip(widths, widths[1:], strict=False)):
        name = torch_name(f"Block_{n} Linear_fc")
        x = lite.dense(x, weights(after, before), name, [32, after])
        x = lite.node("TANH", [x], torch_name(f"Block_{n} Tanh_act"), [32, after])
    return lite.save(path)


def save_onnx(path, nodes, inputs, constants):
    """`inputs` has the shapes of float inputs. The last node's result is the output."""
    helper = onnx.helper
    graph = helper.make_graph(
        nodes,
        "net",
        [helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, s) for n, s in inputs.items()],
        [helper.make_empty_tensor_value_info(nodes[-1].output[0])],
        [onnx.numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    domains = {node.domain: 1 for node in nodes} | {"": 17}
    opsets = [helper.make_opsetid(*each) for each in domains.items()]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=9), path)
    return path


def onnx_node(kind, inputs, name, **attributes):
    return onnx.helper.make_node(kind, inputs, [f"{name}_output"], name, **attributes)


def onnx_mlp(path, widths=(64, 512, 512, 8), batch=32):
    """The same network as lite_mlp."""
    nodes, constants, x = [], {}, "x"
    for n, (before, after) in enumerate(zip(widths, widths[1:], strict=False)):
        constants[f"w{n}"] = weights(after, before).T.copy()
        nodes.append(onnx_node("MatMul", [x, f"w{n}"], f"/blocks.{n}/fc/MatMul"))
        nodes.append(onnx_node("Tanh", nodes[-1].output, f"/blocks.{n}/act/Tanh"))
        x = nodes[-1].output[0]
    return save_onnx(path, nodes, {"x": [batch, widths[0]]}, constants)
