"""Patterns for ONNX Runtime's assignment by names, read back as ONNX Runtime reads them."""

import random

import pytest

pytest.importorskip("onnxruntime")

from exectime.commands.compare import _option_values
from exectime.runtimes.onnxruntime.name_rules import MAX_BYTES, can_be_caught, find_rules


def goes_to_cpu(text, name):
    caught = []
    for rule in text.split(";"):
        side, _, listed = rule.partition("(")
        patterns = [pattern.strip() for pattern in listed.partition(")")[0].split(",")]
        assert not any(pattern.startswith("=") for pattern in patterns)
        caught += [(len(p), side == "cpu") for p in patterns if p and p in name]
    return max(caught, key=lambda found: found[0], default=(0, False))[1]


def check(on_cpu):
    rules = find_rules(on_cpu)
    assert not rules.alike
    text = rules.text("GPU")
    assert {name: goes_to_cpu(text, name) for name in on_cpu} == on_cpu
    assert _option_values(f",{text}") == ["", text]
    return text


@pytest.mark.parametrize("short_on_cpu", [True, False])
def test_a_name_inside_others_catches_only_itself(short_on_cpu):
    names = ["layer.1", "layer.10", "layer.100", "my.layer.1", "layer.11"]
    check({name: (n % 2 == 0) == short_on_cpu for n, name in enumerate(names)})


def test_separators_in_names_stay_out_of_patterns():
    names = ["a/MatMul;a/BiasAdd", "a/MatMul;b/BiasAdd", "f(x, 1)", "f(x, 2)", "=y[0]", "=y[3]"]
    names += ["layer 1", "layer 10", "long name(1)", "long name(10)"]
    check({name: n % 2 == 0 for n, name in enumerate(names)})


def test_names_that_differ_only_in_separators_are_reported():
    (pair,) = find_rules({"a,b": True, "a;b": False}).alike
    assert set(pair) == {"a,b", "a;b"}
    assert not can_be_caught("")
    assert not can_be_caught("(;)")


def test_nodes_that_a_change_of_layout_renames_stay_on_the_accelerator():
    text = check({"12": True, "/a/Transpose": True, "Add_1": True, "7": False, "Conv": False})
    for name in ("7_token_12", "Conv_token_1", "Transpose", "Transpose_token_12"):
        assert not goes_to_cpu(text, name)


def test_a_large_model_fits_in_the_option():
    parts = [f"{block}/{op}" for block in ("self_attn", "mlp") for op in ("MatMul", "Add", "Mul")]
    names = [(n, f"/model/layers.{n}/{p}_{i}") for n in range(80) for p in parts for i in range(6)]
    text = check({name: n % 3 == 1 and "mlp" in name for n, name in names})
    assert len(text) < MAX_BYTES / 8


def test_any_sides_of_random_names():
    generator = random.Random(1)
    for _ in range(300):
        names = {"".join(generator.choices("ab1._/", k=generator.randint(1, 6))) for _ in range(30)}
        check({name: generator.random() < 0.5 for name in sorted(names)})
