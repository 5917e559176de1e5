"""The shape model's accuracy on real profiles."""

import json
import sys

import pytest
from programs import BUILD, SANITIZED, SOURCE, run, shared_data


@pytest.mark.skipif(SANITIZED, reason="the figures are the same in every build")
@pytest.mark.parametrize(
    ("data", "models", "most_error", "fewest_close"),
    [("onnxruntime", 58, 6.6, 54), ("pytorch", 40, 22.5, 28)],
)
def test_leaving_one_architecture_out(data, models, most_error, fewest_close):
    evaluate = SOURCE / "tools/evaluate/evaluate.py"
    folder = shared_data(data)
    result = run(sys.executable, evaluate, folder, "--exectime", BUILD / "tools/exectime")
    figures = json.loads(result.stdout)
    assert figures["models"] == models
    assert figures["op_weighted_error_percent"] <= most_error
    assert figures["op_median_error_percent"] <= 11
    assert figures["models_within_10_percent"] >= fewest_close
    assert 70 <= figures["ops_in_range_percent"] <= 90
    assert 70 <= figures["modelled_ops_in_range_percent"] <= 90
    assert 70 <= figures["latencies_in_range_percent"] <= 95


@pytest.mark.parametrize("name", ["alexnet-224", "mobilenet_v2-224", "vgg11-224-int8"])
def test_a_profile_without_its_model_predicts_that_model(tmp_path, name):
    folder = shared_data("onnxruntime")
    model, profile = folder / f"{name}.onnx", folder / f"{name}.a.json.gz"

    def planned_ns(store, *options):
        run("exectime", "import", store, profile, *options)
        nodes = json.loads(run("exectime", "plan", store, model, "--format", "json").stdout)[
            "nodes"
        ]
        return sum(node["end_ns"] - node["start_ns"] for node in nodes)

    measured = planned_ns(tmp_path / "with.db", "--model", model)
    assert planned_ns(tmp_path / "without.db") == pytest.approx(measured, rel=0.1)
