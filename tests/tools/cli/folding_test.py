"""exectime-dump: repeated layers, wrappers, the terminal's width, and what format 3 adds."""

import pytest
from dump_test import read_csv, table
from programs import dump, run, shared_data
from stores import (
    Layer,
    Metric,
    Workload,
    entry,
    language_model,
    on_a_gpu,
    write_store,
    write_workloads,
)


def folded(tmp_path, labels, *arguments):
    store = write_workloads(tmp_path / "s.json", Workload([Layer(one, 1000) for one in labels]))
    return {row["layer"]: row["repeats"] for row in dump(store, "--fold", *arguments)}


@pytest.mark.parametrize(
    ("template", "name"),
    [
        ("/encoder/layer.{}/output/dense/MatMul", "/encoder/layer.*/output/dense/MatMul"),
        ("model.layers.{}.mlp.fc1", "model.layers.*.mlp.fc1"),
        ("/layer1/layer1.{}/conv2/Conv_1", "/layer1/layer1.*/conv2/Conv_1"),
        ("block.{}.layer.0.SelfAttention.q", "block.*.layer.0.SelfAttention.q"),
        ("layers.{0}.experts.{0}", "layers.*.experts.*"),
        ("encoder.encoder_layer_{}", "encoder.encoder_layer_*"),
        ("layer.{0}.fc1.node_MatMul_5{0}", "layer.*.fc1.node_MatMul_*"),
        ("ReorderOutput_token_{}", "ReorderOutput_token_*"),
        ("ffn_out-{}", "ffn_out-*"),
        ("{}.q", "*.q"),
    ],
)
def test_twins_become_one_row(tmp_path, template, name):
    assert folded(tmp_path, map(template.format, range(12))) == {name: 12}


@pytest.mark.parametrize(
    "template", ["mlp.fc{}", "/attention/Transpose_{}", "Conv_{}", "h.0.ln_{}", "h.0.mlp.{}"]
)
def test_numbers_that_are_names_stay(tmp_path, template):
    labels = [template.format(number) for number in (1, 2)]
    assert folded(tmp_path, labels) == dict.fromkeys(labels, 1)


def test_an_exporters_first_node_has_no_number(tmp_path):
    labels = ["h.0.act.node_gelu", "h.1.act.node_gelu_1", "h.2.act.node_gelu_2"]
    assert folded(tmp_path, labels) == {"h.*.act.node_gelu_*": 3}


def test_a_table_folds_and_the_other_formats_only_on_request(tmp_path):
    store = write_workloads(tmp_path / "s.json", Workload(language_model()))
    rows = table(store, "--by", "layer")[3:]
    assert [row[-1] for row in rows[:2]] == ["model.layers.*.mlp.up", "model.layers.*.mlp.down"]
    assert rows[0][:3] == ["9.30 ms", "32.1%", "30"]
    assert len(rows) == 5  # and no wrapper
    assert len(table(store, "--by", "layer", "--no-fold")[3:]) == 121
    assert len(table(store, "--by", "layer", "--op", "aten::linear")[3:]) == 4
    assert len(read_csv(store, "--by", "layer")) == 241
    for by in ("layer", "block"):
        single, twins = dump(store, "--by", by), dump(store, "--by", by, "--fold")
        for field in ("count", "self_ns", "per_run_ns", "bytes"):
            assert sum(row[field] for row in twins) == sum(row[field] for row in single)


def test_a_repeated_block_shows_its_parts(tmp_path):
    store = write_workloads(tmp_path / "s.json", Workload(language_model()))
    assert [(row[-1], row[1]) for row in table(store, "--by", "block")[3:]] == [
        ("model.layers.*", "93.1%"),
        ("model.layers.*.mlp", "62.1%"),
        ("model.layers.*.self_attn", "31.0%"),
        ("lm_head", "6.9%"),
    ]


def test_a_twin_stands_out_but_not_for_a_stall(tmp_path):
    layers = language_model(slowed={(7, "mlp.up"): 3})
    layers[1] = layers[1]._replace(stalls=[30_000_000] * 4)
    store = write_workloads(tmp_path / "s.json", Workload(layers))
    odd = [row for row in dump(store, "--fold") if "stands_out" in row]
    assert [row["stands_out"] for row in odd] == ["model.layers.7.mlp.up"]
    assert odd[0]["stands_out_factor"] == pytest.approx(3, rel=0.02)
    assert "model.layers.7.mlp.up stands out" in run("exectime-dump", store, "--by", "layer").stdout


@pytest.mark.parametrize("by", ["op", "entry", "layer", "block"])
@pytest.mark.parametrize("width", [80, 120])
def test_tables_fit(tmp_path, by, width):
    kernel = "void cutlass::Kernel<" + "tensorop_f16, " * 45 + "last>"
    layers = [
        Layer(f"{kernel}/{i}", 1000, kernel, work=9, shape="float[8]," * 40 + "bool[]->")
        for i in "ab"
    ]
    store = write_workloads(
        tmp_path / "s.json", Workload(layers, backend="cuda@" + "H100 " * 30 + "x")
    )
    lines = run("exectime-dump", store, "--by", by, env={"COLUMNS": str(width)}).stdout.splitlines()
    assert max(map(len, lines)) == width
    assert any("void " in line and "last>" in line for line in lines)


def test_cut_names_stay_different_and_outrank_the_device(tmp_path):
    parts = ["intermediate", "output", "attention/output"]
    layers = [Layer(f"/encoder/layer.0/{part}/dense/MatMul", 1000) for part in parts]
    name, device = "minilm batch_size=1 sequence_length=64", "cpu@" + "EPYC " * 15 + "x"
    store = write_workloads(tmp_path / "s.json", Workload(layers, name, device))
    narrow = run("exectime-dump", store, "--by", "layer", env={"COLUMNS": "50"}).stdout
    assert len({line.split()[-1] for line in narrow.splitlines()[-3:]}) == 3
    wider = run("exectime-dump", store, "--by", "layer", env={"COLUMNS": "100"}).stdout
    assert name in wider
    assert device in wider


def test_a_model_in_place_of_a_store_gets_advice(tmp_path):
    (tmp_path / "a.onnx").write_bytes(b"\x08\x07")
    assert "exectime profile" in run("exectime", "explain", tmp_path / "a.onnx", status=2).stderr


def test_choosing_a_workload_keeps_the_rates():
    store = shared_data("cases/stores/whisper.db.gz")
    rates = [
        {
            row["op"]: (row["flop_per_s"], row["bytes_per_s"])
            for row in dump(store, "--by", "op", *more)
        }
        for more in ([], ["--workload", "whisper"])
    ]
    assert rates[0] == rates[1]
    assert rates[1]["aten::linear"][0] == pytest.approx(19.1e9, rel=0.01)


def test_a_rate_needs_the_ops_own_work(tmp_path):
    layers = [
        Layer("fc", 1000, "aten::mm", work=5000),
        Layer("fc", 1010, "aten::linear", work=10, nested_ns=1000),
        Layer("fc", 100, "aten::reshape", work=250),
    ]
    store = write_workloads(tmp_path / "s.json", Workload(layers, "a"), Workload(layers, "b"))
    for by in ("op", "layer"):
        rates = {row["op"]: row["flop_per_s"] for row in dump(store, "--by", by, "--workload", "a")}
        assert rates == {"aten::mm": 10**10, "aten::linear": None, "aten::reshape": None}
    lookup = entry("cpu", "Gather", 10**9, [1000], bytes=2000)
    store = write_store(tmp_path / "s.json", [lookup], workloads=[], layers=[], metrics=[])
    assert dump(store)[0]["bytes_per_s"] == 2 * 10**9


def test_conditions_are_said(tmp_path):
    gauge = {"gauged_latency": 4000, "core_wait": 3000, "unwaited_latency": 1000}
    store = write_workloads(
        tmp_path / "s.json",
        Workload([Layer("x", 4000)], "busy", metrics=[Metric(k, [v]) for k, v in gauge.items()]),
        Workload([Layer("x", 4000)], "means", metrics=[Metric("means", [1])]),
        Workload([Layer("x", 4000)], "slowed", outside_ns=1000, latency="slowed_latency"),
    )
    busy, means, slowed = dump(store, "--by", "workload")
    assert (busy["busy"], busy["waited_share"], busy["unwaited_ns"]) == (True, 0.75, 1000)
    assert (means["means"], slowed["slowed"], slowed["median_ns"]) == (True, True, 5000)
    assert read_csv(store, "--by", "workload")[0]["waited_share"] == "0.7500"
    text = run("exectime-dump", store, "--by", "workload").stdout
    assert "busy: The machine was busy: runs waited for a core 75.0% of the time" in text
    assert "means: Only mean times" in text
    assert "slowed: The latency includes the cost of timing" in text


def test_waits_kernels_memory_and_tokens(tmp_path):
    metrics = [
        Metric("idle", [3_000_000] * 10, "sleeper"),
        Metric("sync", [20_000] * 10, "blocks.3.conv"),
        Metric("peak_bytes", [4096, 8192], "blocks.3.conv"),
        Metric("peak_bytes", [2**20]),
        Metric("token", [900] * 3, detail="128"),
        Metric("token", [700] * 5, detail="64"),
        *(
            Metric("kernel", [50_000] * 10, f"blocks.{i}.conv", "aten::conv2d", "gemm")
            for i in (3, 4)
        ),
    ]
    store = write_workloads(tmp_path / "s.json", on_a_gpu(0, metrics=metrics))
    layers = dump(store, "--by", "layer")
    assert (layers[0]["layer"], layers[0]["idle_ns"], layers[0]["count"]) == (
        "sleeper",
        3_000_000,
        0,
    )
    [conv] = [row for row in layers if row["layer"] == "blocks.3.conv"]
    assert (conv["sync_ns"], conv["peak_bytes"]) == (20_000, 8192)
    assert conv["kernels"] == [{"name": "gemm", "per_run_ns": 50_000, "count": 10}]
    [kernel] = dump(store, "--by", "kernel", "--fold")
    assert (kernel["layer"], kernel["kernel"], kernel["per_run_ns"]) == (
        "blocks.*.conv",
        "gemm",
        100_000,
    )
    [workload] = dump(store, "--by", "workload")
    assert workload["peak_bytes"] == 2**20
    assert [(row["context"], row["median_ns"]) for row in workload["tokens"]] == [
        (64, 700),
        (128, 900),
    ]
    assert ["net", "64", "700 ns", "5"] in table(store)
    assert table(store, "--by", "block")[3][-3:] == ["3.00 ms", "0", "sleeper"]
