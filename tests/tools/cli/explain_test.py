"""exectime explain: a planted fault for each rule, and healthy models for none."""

import json
import random

import pytest
from programs import run, shared_data
from stores import (
    HOSTILE_NAMES,
    Layer,
    Metric,
    Workload,
    language_model,
    on_a_gpu,
    transformer,
    write_network,
    write_workloads,
)

CPU, CUDA = "CPUExecutionProvider@Xeon", "CUDAExecutionProvider@H100"


def explain(store, *arguments):
    return json.loads(run("exectime", "explain", store, "--format", "json", *arguments).stdout)


@pytest.fixture
def findings(tmp_path):
    return lambda *workloads: explain(write_workloads(tmp_path / "s.json", *workloads))


def summary(found):
    return [(one["kind"], one["where"], pytest.approx(one["ns"], rel=0.02)) for one in found]


def test_the_gpu_waits_for_the_host(findings):
    assert findings(on_a_gpu(200_000)) == []
    [found] = findings(on_a_gpu(4_000_000))
    assert summary([found]) == [("host_bound", "cuda", 4_000_000)]
    assert "1.00 ms of its 5.00 ms" in found["text"]
    assert "reduce-overhead" in found["text"]


def test_the_module_in_which_the_gpu_stands_idle_is_named(findings):
    waits = [Metric(name, [3_000_000] * 10, "head") for name in ("idle", "sync")]
    [found] = findings(on_a_gpu(4_000_000, metrics=waits))
    assert found["where"] == "head"
    assert ".item()" in found["advice"]


def test_a_graph_is_no_advice_for_time_outside_the_model(findings):
    outside = Layer("(outside the model)", 1000, "aten::argmax", backend="cuda@H100")
    waits = [Metric("idle", [3_000_000] * 10, outside.label)]
    [found] = findings(on_a_gpu(4_000_000, [outside], metrics=waits))
    assert "between calls of the model" in found["advice"]


def test_a_module_is_not_named_for_launching_the_most_ops(findings):
    attention = Layer("attention", 1000, "aten::mul", calls=60, backend="cuda@H100")
    waits = [Metric("idle", [50_000] * 10, f"blocks.{i}.conv") for i in range(20)]
    waits.append(Metric("idle", [3_000_000] * 10, "attention"))
    [found] = findings(on_a_gpu(4_000_000, [attention], metrics=waits))
    assert found["where"] == "cuda"


def test_neither_a_profilers_cost_nor_waits_for_a_core_make_a_run_host_bound(findings):
    assert findings(on_a_gpu(1_200_000, latency="slowed_latency")) == []
    gauge = {"gauged_latency": 5_000_000, "core_wait": 3_900_000, "unwaited_latency": 1_100_000}
    assert findings(on_a_gpu(4_000_000, metrics=[Metric(k, [v]) for k, v in gauge.items()])) == []


def with_nodes_on_the_cpu(ns):
    layers = [
        Layer("/body/Conv", 1_000_000, "Conv", backend=CUDA),
        Layer("/head/Shape", 1000, "Shape"),
        Layer("/head/Resize", ns, "Resize"),
        Layer("Memcpy", ns // 10, "transfer", backend=CUDA),
    ]
    return Workload(layers, backend=CPU, joined=f" + {CUDA}")


def test_nodes_fell_back_to_the_cpu(findings):
    assert findings(with_nodes_on_the_cpu(10_000)) == []
    [found] = findings(with_nodes_on_the_cpu(3_000_000))
    assert summary([found]) == [("fallback", "/head/Resize", 3_301_000)]
    assert "Copies to and from the device take 300 µs" in found["text"]


def test_a_node_that_a_delegate_refused(findings):
    layers = [
        Layer("conv", 800_000, "CONV_2D"),
        Layer("pad", 200_000, "PADV2", shape="-> not-delegated"),
    ]
    assert summary(findings(Workload(layers, backend="litert@"))) == [("fallback", "pad", 200_000)]


def products(name, op, ns):
    layers = [Layer(f"/layer.{i}/dense/MatMul", ns, op, work=10**7) for i in range(4)]
    return Workload(layers, name, CPU)


def test_a_quantized_op_is_slower_than_its_float_form(findings):
    plain = products("float", "MatMul", 200_000)
    assert findings(plain, products("int8", "MatMulInteger", 100_000)) == []
    [found] = findings(plain, products("int8", "MatMulInteger", 500_000))
    assert summary([found]) == [("quantization", "/layer.*/dense/MatMul", 1_200_000)]
    assert found["workload"] == "int8"


def test_conv_integer_is_blamed_unless_float_is_known_to_be_no_faster(findings):
    quantized = products("int8", "ConvInteger", 500_000)
    assert summary(findings(quantized)) == [("quantization", "ConvInteger", 2_000_000)]
    assert findings(quantized, products("float", "Conv", 600_000)) == []


@pytest.mark.parametrize(
    "op", ["Cast", "ReorderOutput", "Transpose", "DequantizeLinear", "Convert"]
)
def test_conversions_take_a_large_share(findings, op):
    def converting(ns):
        return Workload([*transformer(), *(Layer(f"/layer.{i}/To", ns, op) for i in range(6))])

    assert findings(converting(100_000)) == []
    assert summary(findings(converting(900_000))) == [("conversions", "/layer.*/To", 5_450_000)]


def test_conversions_inside_a_librarys_convolution(findings):
    name = "void cudnn::nchwToNhwcKernel<__half, 0>(float*)"
    kernels = [
        Metric("kernel", [20_000] * 10, f"blocks.{i}.conv", "aten::conv2d", name) for i in range(20)
    ]
    [found] = findings(on_a_gpu(0, metrics=kernels))
    assert summary([found]) == [("conversions", "aten::conv2d", 400_000)]
    assert "is nchwToNhwcKernel in" in found["text"]


def test_a_heavy_layer_is_far_below_the_devices_rate(findings):
    assert findings(Workload(language_model())) == []
    found = findings(Workload(language_model(slowed={(7, "mlp.up"): 21})))
    assert summary(found) == [("inefficient", "model.layers.7.mlp.up", 6_200_000)]
    odd_shape = Layer("/pool/MatMul", 3_000_000, "MatMul", 700_000, 15_000_001)
    assert summary(findings(Workload([*transformer(), odd_shape]))) == [
        ("inefficient", "/pool/MatMul", 2_650_000)
    ]


def test_a_layer_that_waits_for_memory_is_not_inefficient(findings):
    assert (
        findings(Workload([*transformer(), Layer("/head", 2_000_000, size=4_000_000, work=10**6)]))
        == []
    )


@pytest.mark.parametrize("seed", range(10))
def test_a_busy_machine_causes_no_finding(findings, seed):
    """Nine others share the core: after each slice of 3 ms, the model waits for 27."""
    chance, layers = random.Random(seed), []
    for layer in [*language_model(), Layer("proj", 12_000_000, "aten::mm", 9_100_000, 6 * 10**8)]:
        slices = (layer.ns - layer.nested_ns) / 3_000_000
        stalls = [27_000_000 * int(slices + chance.random()) for _ in range(10)]
        layers.append(layer._replace(stalls=stalls))
    assert findings(Workload(layers)) == []


def test_five_findings_by_their_gain_and_a_workload_with_its_phases(tmp_path):
    names = ["a", "a: decode", "ab", "c", "d", "e"]
    runs = [on_a_gpu((5 + i) * 1_000_000, name=name) for i, name in enumerate(names)]
    store = write_workloads(tmp_path / "s.json", *runs)
    assert [one["workload"] for one in explain(store)] == names[:0:-1]
    assert [one["workload"] for one in explain(store, "--workload", "a")] == ["a: decode", "a"]
    assert '"ab"' in run("exectime", "explain", store, "--workload", "b", status=2).stderr
    text = run("exectime", "explain", store, env={"COLUMNS": "70"}).stdout
    assert text.startswith(
        "1. The device waits for the host: up to 10.0 ms a run to gain\n   e on "
    )
    assert max(map(len, text.splitlines())) <= 70


def test_without_a_finding_it_says_why(tmp_path):
    healthy = write_workloads(tmp_path / "a.json", Workload(transformer()))
    assert "where the time goes" in run("exectime", "explain", healthy).stdout
    assert (
        "no run whose ops" in run("exectime", "explain", write_network(tmp_path / "b.json")).stdout
    )


def test_names_stay_text(tmp_path):
    for name in HOSTILE_NAMES:
        casts = [Workload([Layer(name, 1000, "Cast")], name + end) for end in "ab"]
        store = write_workloads(tmp_path / "s.json", *casts)
        assert explain(store)[0]["where"] == name
        assert run("exectime", "explain", store).stdout.replace("\n", "").isprintable()


def test_real_stores_of_a_busy_machine_have_no_finding():
    stores = sorted(shared_data("cases/stores").glob("*.db.gz"))
    assert stores
    assert {store.name: explain(store) for store in stores} == {store.name: [] for store in stores}


@pytest.mark.parametrize("name", ["convnext_tiny-224", "mobilenet_v2-224-int8", "distilbert-48"])
def test_real_healthy_models_have_no_finding(tmp_path, name):
    run("exectime", "import", tmp_path / "s.json", shared_data(f"onnxruntime/{name}.a.json.gz"))
    assert explain(tmp_path / "s.json") == []


@pytest.mark.parametrize(("name", "kinds"), [("llama-b2", ["host_bound"]), ("llama-b16", [])])
def test_real_traces_of_a_gpu(tmp_path, name, kinds):
    run("exectime", "import", tmp_path / "s.json", shared_data(f"pytorch/{name}.json.gz"))
    assert [one["kind"] for one in explain(tmp_path / "s.json")] == kinds
