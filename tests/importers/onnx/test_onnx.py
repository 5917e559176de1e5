"""Reading ONNX models into graphs."""

import gzip
from collections import namedtuple

import pytest
from onnx import TensorProto, helper
from onnx.helper import make_node
from programs import BUILD, run

PRINT_GRAPH = BUILD / "tests/importers/onnx/print-graph"
ARGUMENT, IO, FORMAT, LIMIT = 1, 3, 4, 6

Node = namedtuple("Node", "label op quantized size work shape variant reads writes unshaped bytes")


def tensor(name, dims, kind=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, dims)


def weight(name, dims):
    return TensorProto(name=name, data_type=TensorProto.FLOAT, dims=dims)


def model(nodes, inputs, outputs, opset=21, **more):
    graph = helper.make_graph(nodes, "graph", inputs, outputs, **more)
    return helper.make_model(
        graph, opset_imports=[helper.make_opsetid("", opset)]
    ).SerializeToString()


def chain(first_dims, **more):
    nodes = [make_node("Relu", ["x"], ["inner"]), make_node("Relu", ["inner"], ["y"])]
    return model(nodes, [tensor("x", first_dims)], [tensor("y", first_dims)], **more)


CHAIN = chain([2], value_info=[tensor("inner", [2])])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.onnx"


def read(path, content=None, *options):
    """The nodes, and each value's size and flags (quantized, weight, output) by name."""
    if content:
        path.write_bytes(content)
    rows = [line.split("\t") for line in run(PRINT_GRAPH, path, *options).stdout.splitlines()]
    values = {row[1]: (int(row[2]), row[3]) for row in rows if row[0] == "value"}
    return [Node(*row[1:]) for row in rows if row[0] == "node"], values


def refusal(path, content, code, *options):
    path.write_bytes(content)
    message = run(PRINT_GRAPH, path, *options, status=code).stderr
    assert message.startswith(f"{path}: ")
    return message


def test_nodes_values_and_weights(path):
    nodes, values = read(
        path,
        model(
            [
                make_node("Constant", [], ["top"], value_float=6.0),
                make_node("Constant", [], ["unused"], value=weight("", [5])),
                make_node("MatMul", ["x", "w"], ["product"], name="dense"),
                make_node("Clip", ["product", "", "top"], ["clipped"]),
                make_node("Dropout", ["clipped"], ["kept", "mask"]),
                make_node("Add", ["kept", "kept"], ["y"]),
            ],
            [tensor("x", [2, 8]), tensor("w", ["rows", 4])],
            [tensor("y", [2, 4])],
            initializer=[weight("w", [8, 4])],
            value_info=[tensor(name, [2, 4]) for name in ("product", "clipped", "kept")],
        ),
    )
    assert [node.label for node in nodes[1:4]] == ["Constant_1", "dense", "Clip_3"]
    assert [int(node.size) for node in nodes] == [4, 20, 224, 68, 64, 96]
    assert nodes[2].shape == "float[2,8],float[8,4]->float[2,4]"
    assert (nodes[3].shape, nodes[3].reads) == ("float[2,4],float[]->float[2,4]", "product top")
    assert (nodes[4].shape, nodes[4].writes) == ("float[2,4]->float[2,4]", "kept mask")
    assert nodes[5].reads == "kept"
    expected = {"x": (64, ""), "w": (128, "w"), "top": (4, "w"), "y": (32, "o"), "mask": (0, "")}
    assert expected.items() <= values.items()


def test_a_node_reads_what_its_subgraphs_capture(path):
    def branch(nodes, result):
        return helper.make_graph(nodes, "branch", [], [tensor(result, None)])

    deep = make_node(
        "If",
        ["flag"],
        ["local"],
        then_branch=branch([make_node("Add", ["a", "a"], ["sum"])], "sum"),
        else_branch=branch([], "b"),
    )
    shadowing = branch([make_node("Constant", [], ["c"], value_ints=[1])], "c")
    outer = make_node("If", ["flag"], ["y"], then_branch=branch([deep], "local"), x=shadowing)
    inputs = [tensor("flag", [], TensorProto.BOOL)] + [tensor(name, [2]) for name in "abc"]
    [node], values = read(path, model([outer], inputs, [tensor("y", [2])]))
    assert sorted(node.reads.split()) == ["If_0", "a", "b", "flag"]
    assert node.shape == "bool[]->float[2]"
    assert values.keys() == {"flag", "a", "b", "c", "y", "If_0"}
    assert values["If_0"] == (8, "w")
    assert values["b"] == (8, "")


@pytest.mark.parametrize(
    "kind, name, size, flags",
    [
        (3, "int8", 5, "q"),
        (17, "float8e4m3fn", 5, ""),
        (22, "int4", 3, "q"),
        (27, "float6e2m3", 4, ""),
        (28, "float6e3m2", 4, ""),
        (99, "unknown", 0, ""),
    ],
)
def test_element_types(path, kind, name, size, flags):
    cast = make_node("Cast", ["x"], ["y"], to=1)
    [node], values = read(path, model([cast], [tensor("x", [5], kind)], [tensor("y", [5])]))
    assert node.shape == f"{name}[5]->float[5]"
    assert (node.quantized == "1", values["x"]) == (flags == "q", (size, flags))


def test_a_sequence_needs_no_shape(path):
    sequence = helper.make_tensor_sequence_value_info("y", TensorProto.FLOAT, None)
    split = make_node("SplitToSequence", ["x"], ["y"])
    [node], _ = read(path, model([split], [tensor("x", [4])], [sequence]))
    assert node.shape == "float[4]->"


IMAGE = [1, 8, 6, 6]
DEFAULTS = {"group": 1, "strides": [1, 1], "dilations": [1, 1], "auto_pad": "NOTSET"}


@pytest.mark.parametrize(
    "op, inputs, output, attributes, variant, work",
    [
        ("Conv", [IMAGE, [8, 8, 3, 3]], IMAGE, {}, "kernel_shape=3,3", 288 * 72),
        ("Conv", [IMAGE, [8, 8, 3, 3]], IMAGE, DEFAULTS, "kernel_shape=3,3", 288 * 72),
        ("Conv", [IMAGE, [8, 8, 1, 1]], IMAGE, {"kernel_shape": [1, 1]}, "pointwise", 288 * 8),
        ("Conv", [IMAGE, [8, 1, 1, 1]], IMAGE, {"group": 8}, "depthwise", 288),
        ("Conv", [[1, 3, 9], [2, 3, 5]], [1, 2, 5], {}, "few-channels kernel_shape=5", 150),
        (
            "FusedConv",
            [IMAGE, [8, 4, 3, 3]],
            [1, 8, 2, 2],
            {"strides": [2, 2], "group": 2, "activation": "Relu", "domain": "com.microsoft"},
            "com.microsoft grouped kernel_shape=3,3 activation=Relu strides=2,2",
            32 * 36,
        ),
        ("QLinearConv", [IMAGE, [], [], [8, 8, 1, 1]], IMAGE, {}, "pointwise", 288 * 8),
        ("ConvTranspose", [IMAGE, [8, 5, 2, 2]], [1, 5, 7, 7], {}, "kernel_shape=2,2", 288 * 20),
        ("Gemm", [[7, 2], [7, 3]], [2, 3], {"transA": 1, "transB": 0, "beta": 0.5}, "transA=1", 42),
        ("MatMul", [[5, 2, 7], [7, 3]], [5, 2, 3], {"domain": "ai.onnx"}, "", 210),
        ("MaxPool", [IMAGE], [1, 8, 4, 4], {"kernel_shape": [3, 3]}, "kernel_shape=3,3", 128 * 9),
        ("LSTM", [[9, 1, 3], [1, 8, 3], [1, 8, 2]], [9, 1, 1, 2], {"hidden_size": 2}, "", 360),
        ("Attention", [[1, 2, 4, 8], [1, 2, 6, 8]], [1, 2, 4, 8], {}, "", 64 * 12),
        (
            "Einsum",
            [[5, 2, 7], [5, 7, 3]],
            [5, 2, 3],
            {"equation": "...ij,...jk->...ik"},
            "equation=...ij,...jk->...ik",
            210,
        ),
        ("Einsum", [[8, 16], [16, 16]], [8, 16], {"equation": "ij,jk"}, "equation=ij,jk", 2048),
        ("Einsum", [[5, 2, 7], [7]], [5, 2], {"equation": "...ij,j"}, "equation=...ij,j", 70),
        ("Gather", [[1000, 4], [3]], [3, 4], {"axis": 0}, "", 12),
        ("Softmax", [IMAGE], IMAGE, {"axis": 3}, "", 288),
        ("Softmax", [IMAGE], IMAGE, {"axis": -3}, "axis=1", 288),
        ("Transpose", [[2, 3]], [3, 2], {"perm": [1, 0]}, "perm=1,0", 6),
        ("Resize", [[2]], [4], {"mode": "cubic"}, "mode=cubic", 4),
        ("Mine", [[2]], [2], {"tile": 4, "nodes": list(range(99))}, "nodes#99 tile=4", 0),
        ("STFT", [[1, 800, 1], []], [1, 7, 9, 2], {}, "", 0),
        ("MaxPool", [IMAGE], [1, 8, 4, 4], {}, "", 0),
        ("Conv", [IMAGE], IMAGE, {}, "", 0),
        ("GlobalAveragePool", [IMAGE], [1, 8, 1, 1], {}, "", 288),
        ("LSTM", [[9, 5, 3]], [9, 2, 5, 2], {}, "", 45 * 2 * 4 * 2 * 5),
        ("GRU", [[9, 5, 3]], [1, 5, 2], {}, "", 45 * 3 * 2 * 5),
        ("MatMulNBits", [[1, 4, 32], [6, 1, 16]], [1, 4, 6], {}, "", 4 * 32 * 6),
        ("GemmFastGelu", [[2, 4, 8], [8, 3]], [2, 4, 3], {}, "", 64 * 3),
    ],
)
def test_variant_and_work(path, op, inputs, output, attributes, variant, work):
    names = [f"x{i}" for i in range(len(inputs))]
    given = make_node(op, names, ["y"], **attributes)
    [node], _ = read(path, model([given], list(map(tensor, names, inputs)), [tensor("y", output)]))
    assert (node.op, node.variant, int(node.work)) == (op, variant, work)


UNKNOWN_BYTES = 2**63 - 1


@pytest.mark.parametrize(
    "op, moved, quantized",
    [
        ("Gather", 2 * 16 * 384 * 4 + 128, "0"),
        ("Slice", 2 * 16 * 384 * 4, "0"),
        ("Reshape", UNKNOWN_BYTES, "0"),
        ("Add", 0, "0"),
        ("DynamicQuantizeMatMul", 0, "1"),
        ("MatMulNBits", 0, "1"),
    ],
)
def test_bytes_and_the_quantized_flag(path, op, moved, quantized):
    inputs = [tensor("table", [30522, 384]), tensor("ids", [16], TensorProto.INT64)]
    given = make_node(op, ["table", "ids"], ["y"])
    [node], _ = read(path, model([given], inputs, [tensor("y", [16, 384])]))
    assert (int(node.bytes), node.quantized) == (moved, quantized)


@pytest.mark.parametrize(
    "op, opset, attributes, variant",
    [
        ("GridSample", 20, {"mode": "nearest"}, "mode=nearest"),
        ("GridSample", 20, {"mode": "linear"}, ""),
        ("GridSample", 16, {"mode": "bilinear"}, ""),
        ("Resize", 13, {"mode": "nearest"}, ""),
        ("Resize", 10, {"mode": "linear"}, "coordinate_transformation_mode=asymmetric mode=linear"),
        ("Softmax", 11, {}, "axis=1"),
        ("Softmax", 11, {"axis": 1}, "axis=1"),
        ("Softmax", 11, {"axis": -1}, ""),
        ("Softmax", 13, {}, ""),
        ("Trilu", 14, {"upper": 0}, "upper=0"),
        ("Trilu", 14, {"upper": 1}, ""),
        ("SoftmaxCrossEntropyLoss", 13, {"reduction": "none"}, "reduction=none"),
        ("OneHot", 11, {"axis": 0}, "axis=0"),
    ],
)
def test_defaults_depend_on_the_op_and_the_opset(path, op, opset, attributes, variant):
    given = make_node(op, ["x"], ["y"], **attributes)
    [node], _ = read(path, model([given], [tensor("x", IMAGE)], [tensor("y", IMAGE)], opset))
    assert node.variant == variant


@pytest.mark.parametrize(
    "dims, asked, given, size",
    [
        (["batch", "length"], "--dim batch=N --dim length=N", ["length=5", "batch=3"], 60),
        ([-1, None, 2], "--dim x:0=N --dim x:1=N", ["x:0=3", "x:1=0"], 0),
        (["?", "?"], "--dim x:0=N --dim x:1=N", ["x:0=3", "x:1=2"], 24),
        (["past + 1", "2*past"], "--dim past=N", ["past=3"], 96),
        (["past + 1"], "--dim past=N", ["past + 1=3"], 12),
        (
            ["sequence_length", "past_sequence_length + 1"],
            "--dim sequence_length=N --dim past_sequence_length=N",
            ["sequence_length=2", "past_sequence_length=3"],
            40,
        ),
        (["batch size"], "--dim 'batch size'=N", ["batch size=3"], 12),
    ],
)
def test_open_dimensions_are_listed_and_can_be_set(path, dims, asked, given, size):
    relu = model([make_node("Relu", ["x"], ["y"])], [tensor("x", dims)], [tensor("y", None)])
    assert refusal(path, relu, FORMAT, "partial").endswith(f"add {asked}")
    assert read(path, None, "partial", *given)[1]["x"] == (size, "")


def test_a_missing_dimension_is_shown_in_its_input(path):
    inputs = [tensor("w", ["s1"]), tensor("x", ["s1", 3, "s2"])]
    add = model([make_node("Add", ["w", "x"], ["y"])], inputs, [tensor("y", None)])
    assert "as in x[5,3,s2]: add --dim s2=N" in refusal(path, add, FORMAT, "partial", "s1=5")


def test_dimensions_reach_declared_shapes(path):
    content = chain(["n"], value_info=[tensor("inner", ["3*n - 2"])])
    assert read(path, content, "n=4")[1] == {"x": (16, ""), "inner": (40, ""), "y": (16, "o")}


@pytest.mark.parametrize(
    "dims, given, cause",
    [
        (["batch"], ["bach=1"], 'no dimension "bach": it takes --dim batch=N'),
        ([2], ["batch=1"], "they are all fixed"),
        (["n"], ["n=1", "n=2"], "set twice"),
        (["n"], ["n=-1"], "NAME=N"),
        (["n"], ["n=" + "9" * 20], "NAME=N"),
    ],
)
def test_bad_dimensions(path, dims, given, cause):
    assert cause in refusal(path, chain(dims), ARGUMENT, *given)


def test_unshaped_nodes_name_the_tensor_where_that_began(path):
    ops = [("Relu", "x", "a"), ("NonZero", "a", "b"), ("Neg", "b", "c"), ("Size", "c", "y")]
    nodes = [make_node(op, [source], [result]) for op, source, result in ops]
    content = model(nodes, [tensor("x", [2])], [tensor("y", [])], value_info=[tensor("a", [2])])
    assert 'tensor "b" has no shape' in refusal(path, content, FORMAT)
    nodes, _ = read(path, None, "partial")
    assert [(node.unshaped, node.size) for node in nodes] == [("", "16")] + [("b", "0")] * 3


@pytest.mark.parametrize(
    "dims, cause",
    [
        ([1, 2], 'tensor "inner" has no shape'),
        (["batch", 2], "as in x[batch,2]"),
        ([-1, 2], "as in x[x:0,2]"),
    ],
)
def test_a_missing_shape_is_named(path, dims, cause):
    assert cause in refusal(path, chain(dims), FORMAT)


def test_gzip_reads_the_same(path):
    assert read(path, gzip.compress(CHAIN)) == read(path, CHAIN)


def field(number, content):
    length, size = bytearray(), len(content)
    while size > 127:
        length.append(size & 127 | 128)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + content


def nested(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"If") + field(5, field(6, graph)))
    return field(7, graph)


TWO_WRITERS = model([make_node("Relu", ["x"], ["y"])] * 2, [tensor("x", [1])], [tensor("y", [1])])
BAD_FILES = {
    "empty": (b"", FORMAT, "not an ONNX model: the file is empty"),
    "json": (b'{"traceEvents": []}', FORMAT, "not an ONNX model"),
    "zip": (b"PK\x03\x04" + bytes(60), FORMAT, "not an ONNX model"),
    "a tensor": (weight("w", [2]).SerializeToString(), FORMAT, "not an ONNX model"),
    "cut": (CHAIN[:40], FORMAT, "the file ends inside the field"),
    "cut gzip": (gzip.compress(CHAIN)[:-12], FORMAT, "gzip data is damaged or cut short"),
    "two models": (CHAIN * 2, FORMAT, "a field is given twice"),
    "two writers": (TWO_WRITERS, FORMAT, 'node 1: tensor "y" is defined twice'),
    "no op": (field(7, field(1, b"")), FORMAT, "node 0: it has no op type"),
    "rank": (chain([1] * 33), LIMIT, 'tensor "x": its rank of 33'),
    "deep": (nested(2000), LIMIT, "nests past the limit"),
    "huge": (b"\x3a\xff\xff\xff\xff\x0f", LIMIT, "2 GiB"),
    "many fields": (gzip.compress(field(7, b"\x0a\x00" * 10_000_001), 1), LIMIT, "fields"),
}


@pytest.mark.parametrize("name", BAD_FILES)
def test_bad_files(path, name):
    content, code, cause = BAD_FILES[name]
    assert cause in refusal(path, content, code)


def test_files_that_cannot_be_read(path):
    assert "No such file" in run(PRINT_GRAPH, path, status=IO).stderr
    assert "Is a directory" in run(PRINT_GRAPH, path.parent, status=IO).stderr
