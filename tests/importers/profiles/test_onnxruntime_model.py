"""Importing ONNX Runtime's profiles with --model."""

from math import prod

import onnx
import pytest
from onnx import TensorProto, helper
from ort_events import import_profile, model_run, node
from programs import shared_data

IMAGE = [1, 2, 4, 4]
CONV_INPUTS = (IMAGE, [2, 2, 1, 1])
CONV = "float[1,2,4,4],float[2,2,1,1]->float[1,2,4,4] pointwise"
GEMM = "float[1,32],float[3,32],float[3]->float[1,3] transB=1"


def value(name, dims=None):
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, dims)


def weight(name, dims):
    return helper.make_tensor(name, TensorProto.FLOAT, dims, [0] * prod(dims))


def save(folder, nodes, inputs, weights=(), shapes=()):
    graph = helper.make_graph(
        nodes, "g", inputs, [value(nodes[-1].output[0])], weights, value_info=shapes
    )
    onnx.save(helper.make_model(graph), str(folder / "model.onnx"))
    return folder / "model.onnx"


def network(folder, names=("c1", "c2"), shaped=False, image=IMAGE, classes=3, extra=()):
    nodes = [
        helper.make_node("Conv", ["x", "k"], ["a"], names[0]),
        helper.make_node("Conv", ["a", "k"], ["b"], names[1], activation="Relu"),
        helper.make_node("Flatten", ["b"], ["c"], "flat"),
        helper.make_node("Gemm", ["c", "w", "bias"], ["y"], "fc", transB=1),
        *extra,
    ]
    weights = [weight("k", [2, 2, 1, 1]), weight("w", [classes, 32]), weight("bias", [3])]
    shapes = [value("a", IMAGE), value("b", IMAGE), value("c", [1, 32]), value("y", [1, 3])]
    return save(folder, nodes, [value("x", image)], weights, shapes * shaped)


def profile(names=("c1", "c2")):
    return [
        node(names[0], "Conv", 10, 1, inputs=CONV_INPUTS, outputs=(IMAGE,)),
        node(names[1], "Conv", 20, 2, inputs=CONV_INPUTS, outputs=(IMAGE,)),
        node("flat", "Flatten", 30, 3, inputs=(IMAGE,), outputs=([1, 32],)),
        node("fc", "Gemm", 40, 4, inputs=([1, 32], [3]), outputs=([1, 3],)),
        model_run(5, 50),
    ]


def shapes_by_time(folder, events, model):
    entries, _ = import_profile(folder, events, "--model", model)
    return {entry["total_ns"] // 1000: (entry["shape"], entry["size"]) for entry in entries}


EXPECTED = {
    1: (CONV, 272),
    2: (CONV + " activation=Relu", 272),
    3: ("float[1,2,4,4]->float[1,32]", 256),
    4: (GEMM, 536),
}


@pytest.mark.parametrize("shaped", [False, True])
@pytest.mark.parametrize(
    ("in_model", "in_profile"),
    [
        (("c1", "c2"), ("c1", "c2")),
        (("", ""), ("Conv_0", "Conv_1")),
        (("", ""), ("Conv_7", "Conv_9")),
        (("a_token_1", "b_token_2"), ("a_token_2", "b_token_1")),
    ],
)
def test_a_model_adds_weights_and_attributes(tmp_path, shaped, in_model, in_profile):
    model = network(tmp_path, in_model, shaped)
    assert shapes_by_time(tmp_path, profile(in_profile), model) == EXPECTED


def test_names_outrank_order(tmp_path):
    model = network(tmp_path, ("a_token_1", "b_token_2"))
    found = shapes_by_time(tmp_path, profile(("b_token_5", "a_token_6")), model)
    assert (found[2], found[1]) == (EXPECTED[1], EXPECTED[2])


def test_symbolic_dimensions_come_from_the_profile(tmp_path):
    model = network(tmp_path, image=["batch", 2, 4, 4])
    assert shapes_by_time(tmp_path, profile(), model) == EXPECTED


def test_an_old_release_gets_the_models_shapes_or_at_least_its_weights(tmp_path):
    events = profile()
    for given in events[:-1]:
        del given["args"]["input_type_shape"], given["args"]["output_type_shape"]
    events[3]["args"].update(activation_size="128", parameter_size="12")
    assert shapes_by_time(tmp_path, events, network(tmp_path, shaped=True)) == EXPECTED
    assert shapes_by_time(tmp_path, events, network(tmp_path))[4] == (None, 536)


def test_nodes_of_subgraphs_are_found_and_need_not_run(tmp_path):
    def branch(op, *inputs):
        body = [helper.make_node(op, inputs, [op], op.lower())]
        return helper.make_graph(body, op, [], [value(op)])

    choice = helper.make_node(
        "If",
        ["x"],
        ["y"],
        "choice",
        then_branch=branch("MatMul", "x", "w"),
        else_branch=branch("Relu", "x"),
    )
    model = save(tmp_path, [choice], [value("x", [4])], [weight("w", [4, 4])])
    events = [node("matmul", "MatMul", 11, 1), node("choice", "If", 10, 5), model_run(5, 50)]
    assert shapes_by_time(tmp_path, events, model)[1] == ("float[4],float[4,4]->float[4]", 96)


@pytest.mark.parametrize(
    "change",
    [
        {"image": [1, 2, 8, 8]},
        {"classes": 5},
        {"extra": [helper.make_node("Softmax", ["y"], ["z"])]},
        {"extra": [helper.make_node("Flatten", ["y"], ["z"])]},
    ],
)
def test_another_model_is_refused(tmp_path, change):
    model = network(tmp_path, **change)
    _, messages = import_profile(tmp_path, profile(), "--model", model, status=2)
    assert "model.onnx does not match" in messages


@pytest.mark.parametrize("name", ["convnext_tiny-160", "googlenet-224-int8", "bert_mini-48"])
def test_real_models_need_no_value_info(tmp_path, name):
    path = shared_data(f"onnxruntime/{name}.onnx")
    model = onnx.load(str(path), load_external_data=False)
    model.graph.ClearField("value_info")
    (tmp_path / "bare.onnx").write_bytes(model.SerializeToString())
    events = path.with_suffix(".b.json.gz").read_bytes()
    shaped, _ = import_profile(tmp_path, events, "--model", path)
    assert import_profile(tmp_path, events, "--model", tmp_path / "bare.onnx")[0] == shaped


@pytest.mark.parametrize("name", ["sum", ""])
@pytest.mark.parametrize("loose", ["result", "weight", "optional"])
def test_the_profile_outranks_shapes_that_a_run_need_not_keep_to(tmp_path, loose, name):
    x = value("x", ["batch", 8])
    if loose == "optional":
        x = helper.make_value_info("x", helper.make_optional_type_proto(x.type))
    model = save(
        tmp_path,
        [helper.make_node("Add", ["x", "w"], ["y"], name)],
        [x, value("w", ["rows", 8])],
        [weight("w", [1 if loose == "weight" else 3, 8])],
        [value("y", [1, 8])] * (loose == "result"),
    )
    events = [node(name or "Add_7", "Add", 10, 1, inputs=([3, 8], [3, 8]), outputs=([3, 8],))]
    found = shapes_by_time(tmp_path, [*events, model_run(5, 50)], model)
    assert found == {1: ("float[3,8],float[3,8]->float[3,8]", 288)}


@pytest.mark.parametrize("names", [("e", "s"), ("", "")])
def test_the_profile_outranks_a_stale_declared_shape(tmp_path, names):
    nodes = [
        helper.make_node("Exp", ["x"], ["t"], names[0]),
        helper.make_node("Neg", ["t"], ["y"], names[1]),
    ]
    model = save(tmp_path, nodes, [value("x", ["n", 8])], shapes=[value("t", [1, 8])])
    ran = {"inputs": ([4, 8],), "outputs": ([4, 8],)}
    events = [node(names[0] or "Exp_0", "Exp", 10, 1, **ran), model_run(5, 50)]
    events.insert(1, node(names[1] or "Neg_1", "Neg", 20, 2, **ran))
    key = ("float[4,8]->float[4,8]", 256)
    assert shapes_by_time(tmp_path, events, model) == {1: key, 2: key}
