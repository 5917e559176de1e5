"""Two workloads side by side, as `exectime diff` gives them."""

import json
import subprocess

import pytest
from programs import BUILD, WRAPPER, shared_data
from stores import Layer, Workload, language_model, write_workloads


def diff(old, new, *arguments):
    command = [*WRAPPER, BUILD / "tools/exectime", "diff", old, new, *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode != 2, result.stderr
    return result.stdout


def stores(tmp_path, old, new):
    return [
        write_workloads(tmp_path / f"{n}.json", Workload(one)) for n, one in enumerate((old, new))
    ]


def blocks(tmp_path, old, new):
    result = json.loads(diff(*stores(tmp_path, old, new), "--format", "json"))
    return {row["block"]: row for row in result["side_by_side"]}


def times(row):
    return pytest.approx((row["old_ns"], row["new_ns"]), rel=0.01)


@pytest.mark.parametrize(
    "template",
    [
        "/encoder/layer.{0}/mlp/{1}/MatMul",
        "/encoder/layer.{0}/mlp/{1}/MatMul_quant_output_scale_mul",
        "fused /inner/encoder/layer.{0}/mlp/{1}/Gemm/MatMulAddFusion",
        "/encoder/layer/layer.{0}/mlp/{1}/MatMul",
        "encoder.layer.{0}.mlp.{1}.node_MatMul_7{0}",
        "encoder.layer.{0}.mlp.{1}.node_linear/WithoutBiases",
        "__module.encoder.layer.{0}.mlp.{1}/aten::linear/MatMul",
        "_orig_mod.model.encoder.layer.{0}.mlp.{1}",
        "encoder.{0}.mlp.{1}",
        "encoder/layer_{0}/mlp/{1}",
        "encoder.blocks.{0}.mlp.{1}",
    ],
)
def test_any_way_to_write_labels_aligns(tmp_path, template):
    def model(names, fc1):
        parts = {"fc1": fc1, "fc2": 500}
        return [Layer(names.format(i, k), v * (10 + i)) for i in range(6) for k, v in parts.items()]

    plain, other = model("encoder.layer.{}.mlp.{}", 900), model(template, 300)
    found = blocks(tmp_path, plain, other)
    assert {name: times(row) for name, row in found.items()} == {
        f"encoder.layer.{i}": (1400 * (10 + i), 800 * (10 + i)) for i in range(6)
    }
    first = found["encoder.layer.0"]["parts"][0]
    assert (first["block"], times(first)) == ("encoder.layer.0.mlp.fc1", (9000, 3000))
    back = sorted((row["old_ns"], row["new_ns"]) for row in blocks(tmp_path, other, plain).values())
    assert back == [(800 * (10 + i), 1400 * (10 + i)) for i in range(6)]


def test_nodes_without_modules_lose_their_suffixes(tmp_path):
    old = [Layer(f"Conv_{i}", 1000) for i in range(3)]
    new = [Layer(f"Conv_{i}{end}", 2000) for i in range(3) for end in ("_quant", "_output_0_nchwc")]
    found = blocks(tmp_path, old, new)
    assert {name: times(row) for name, row in found.items()} == {
        f"Conv_{i}": (1000, 4000) for i in range(3)
    }


def test_what_one_side_lacks_is_not_aligned(tmp_path):
    old, new = language_model(4), [*language_model(5), Layer("", 100_000, "Cast")]
    assert times(blocks(tmp_path, old, new)["model.layers.4"]) == (0, 900_000)
    assert "0.0% of the time on the left, and 15.2% on the right" in diff(
        *stores(tmp_path, old, new)
    )


@pytest.mark.parametrize("stalled", [1, 2])
def test_a_few_stalls_move_no_block(tmp_path, stalled):
    """Neither in an op, nor in the wrapper around it."""
    new = language_model(4)
    new[stalled] = new[stalled]._replace(stalls=[40_000_000] * 2)
    for row in blocks(tmp_path, language_model(4), new).values():
        assert row["new_ns"] == pytest.approx(row["old_ns"], rel=0.01)


def test_a_layer_that_runs_at_two_sizes_counts_both(tmp_path):
    samples = Layer("shared.act", 1000, calls=2, stalls=[50_000] * 10)
    layers = [samples, Layer("other.fc", 1000)]
    assert times(blocks(tmp_path, layers, layers)["shared.act"]) == (52_000, 52_000)


def test_the_table_folds_twins_but_for_the_one_that_changed(tmp_path):
    old, new = language_model(6), language_model(6, {(3, "mlp.up"): 1.9})
    lines = [line.split() for line in diff(*stores(tmp_path, old, new)).splitlines()]
    start = lines.index(["Old", "New", "Difference", "Ratio", "Block"])
    assert [line[-1] for line in lines[start + 1 : start + 3]] == [
        "model.layers.3",
        "model.layers.3.mlp.up",
    ]
    assert any(line[-2:] == ["model.layers.*", "(5)"] for line in lines)


@pytest.mark.parametrize(
    ("old", "new", "most"),
    [
        ("minilm-float", "minilm-int8", "/dense"),
        ("dinov2-pytorch", "dinov2-onnxruntime", ".mlp.fc"),
    ],
)
def test_real_stores_align(old, new, most):
    paths = [shared_data(f"cases/stores/{name}.db.gz") for name in (old, new)]
    result = json.loads(diff(*paths, "--format", "json"))
    rows = result["side_by_side"]
    for side in ("old_ns", "new_ns"):
        aligned = sum(row[side] for row in rows if row["old_ns"] and row["new_ns"])
        assert aligned > 0.99 * sum(row[side] for row in rows)
    assert most in result["side_by_side"][0]["parts"][0]["block"]
