import gzip
import html
import json
import resource
import sqlite3
import subprocess

import pytest
from browser import CHROMIUM, NEXT_FRAME, Browser
from dump_test import table
from programs import BUILD, run
from stores import (
    HOSTILE_NAMES,
    Layer,
    Metric,
    Workload,
    entry,
    hostile_workloads,
    language_model,
    on_a_gpu,
    transformer,
    write_hostile,
    write_network,
    write_store,
    write_workloads,
)


@pytest.fixture
def store(tmp_path):
    return write_network(tmp_path / "profile.json")


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("chromium is not installed")
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def page(chromium):
    yield chromium
    assert chromium.complaints() == []
    assert len(chromium.requests()) == 1


def report(store, *arguments):
    output = store.with_suffix(".html")
    run("exectime", "report", store, "--output", output, *arguments)
    return output


def each(page, selector, expression):
    nodes = f"[...document.querySelectorAll({json.dumps(selector)})]"
    return page.evaluate(f"{nodes}.map((node) => {expression})")


def rows(page, section):
    return each(page, f"#{section} tbody tr", "[...node.cells].map((cell) => cell.textContent)")


def sections(page):
    return each(page, "section:not([hidden])", "node.id")


def click(page, section, text):
    each(page, f"#{section} button", f"node.textContent === '{text}' && node.click()")


def enter(page, selector, value, event="input"):
    each(page, selector, f"(node.value = '{value}', node.dispatchEvent(new Event('{event}')))")


def fits_the_window(page):
    return page.evaluate("(({scrollWidth: a, clientWidth: b}) => a <= b)(document.documentElement)")


def test_shares_backends_and_transfers(page, store):
    page.open(report(store))
    assert rows(page, "shares") == [
        ["Conv", "", "70.0%", "7.00 ms", "20"],
        ["Relu", "", "20.0%", "2.00 ms", "10"],
        ["Softmax", "", "10.0%", "1.00 ms", "10"],
        ["Conv", "", "87.5%", "3.50 ms", "40"],
        ["Relu", "", "12.5%", "500 µs", "20"],
        ["Softmax", "unsupported", "", "", "0"],
    ]
    conv, softmax = rows(page, "backends")
    assert conv == ["Conv", "700 µs", "175 µs", "", "gpu 4.00×", "0 : 2"]
    assert softmax[2] == "unsupported"
    assert rows(page, "transfers")[0][:4] == [
        "cpu → gpu",
        *["3.00 µs at 2.00 KiB"] * 2,
        "326 MiB/s",
    ]
    assert sections(page) == ["shares", "backends", "transfers", "entries"]


def test_a_curve_joins_only_related_shapes(page, tmp_path):
    def product(m, k, n):
        shape = f"float[{m},{k}],float[{k},{n}]->float[{m},{n}]"
        return entry("cpu", "MatMul", 4 * (m * k + k * n + m * n), [m * k * n], shape=shape)

    unrelated = [product(3, 5, 7), product(11, 13, 17), product(19, 23, 29)]
    page.open(report(write_store(tmp_path / "s.json", unrelated)))
    assert "curves" not in sections(page)
    related = [product(m, 64, 32) for m in (1, 8, 16, 128)]
    page.open(report(write_store(tmp_path / "s.json", unrelated + related)))
    assert each(page, "#curves .dots", "node.getAttribute('d').split('M').length - 1") == [4]
    assert each(page, "#curves .legend", "node.textContent") == [
        "float[n,64],float[64,32]->float[n,32]"
    ]


def test_the_threshold_is_the_diffs(tmp_path, store):
    slower = write_network(tmp_path / "slower.json", conv_ns=900_000)
    assert '"verdict":"regression"' in report(slower, "--baseline", store).read_text()
    assert '"verdict":"pass"' in report(slower, "--baseline", store, "--threshold", 60).read_text()


def test_sorting_and_filtering(page, store):
    page.open(report(store))
    assert rows(page, "entries")[0][3] == "6.00 ms"
    click(page, "entries", "Size")
    assert rows(page, "entries")[0][2] == "3.91 KiB"
    click(page, "entries", "Size")
    assert [row[2] for row in rows(page, "entries")][::9] == ["80 B", ""]
    enter(page, "#entries input", "MALI conv")
    assert [row[3] for row in rows(page, "entries")] == ["1.00 ms", "2.50 ms"]
    enter(page, "#entries input", ".*")
    assert rows(page, "entries") == []


def test_the_line_is_what_queries_answer(page, tmp_path):
    entries = [
        entry("cpu", "Noisy", 100, [1_000]),
        entry("cpu", "Noisy", 200, [9_001] * 2, shape="-> a"),
        entry("cpu", "Noisy", 200, [50_000], shape="-> b"),
        entry("cpu", "Noisy", 900, [7_000]),
        entry("cpu", "Rising", 100, [0]),
        entry("cpu", "Rising", 300, [777]),
        entry("cpu", "Single", 100, [5]),
    ]
    store = write_store(tmp_path / "s.json", entries)
    page.open(report(store))
    for i, (op, low, high) in enumerate(
        [("Noisy", 100, 900), ("Rising", 100, 300), ("Single", 100, 100)]
    ):
        for size in (0, 95, 100, 133, 200, 555, 10**6):
            arguments = f"--backend cpu --op {op} --size {size} --format json".split()
            answer = json.loads(run("exectime", "query", store, *arguments).stdout)
            wanted = {"ns": answer["ns"], "basis": answer["basis"]} if low <= size <= high else None
            assert page.evaluate(f"expectedTime(store.series[{i}], {size})") == wanted


def frames(page):
    """Each frame's share of the graph's width, and its colour, by its name."""
    found = each(
        page,
        ".frame",
        "[node.ariaLabel, parseFloat(node.style.width), node.style.getPropertyValue('--colour')]",
    )
    return {name: (pytest.approx(width, abs=0.1), colour.strip()) for name, width, colour in found}


def zoom(page, name):
    page.evaluate(f"document.querySelector('.frame[aria-label=\"{name}\"]').click()")


def test_its_links_work_in_a_notebooks_frame(page, store, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<iframe srcdoc="{html.escape(report(store).read_text())}"></iframe>')
    page.open(notebook)
    page.evaluate("frames[0].document.querySelector('nav a:last-child').click()")
    page.evaluate(NEXT_FRAME)
    assert page.evaluate("frames[0].scrollY") > 0


def test_it_opens_on_latency_then_layers_then_the_roofline(page, tmp_path):
    workload = Workload(transformer(slowed={3: 2}), outside_ns=800_000, factors=[1] * 7 + [2] * 3)
    page.open(report(write_workloads(tmp_path / "s.json", workload)))
    assert sections(page)[:3] == ["latency", "layers", "roofline"]
    assert each(page, ".headline", "node.textContent") == ["8.03 ms"]  # its bucket
    usual, slow = each(page, "#latency rect", "node.getBBox().height")
    assert usual / slow == pytest.approx(7 / 3)
    each(page, "#layers [type=checkbox]", "node.click()")
    assert [frames(page)[name][0] for name in ("layer.3", "(no label)")] == [27.8, 0.7]
    zoom(page, "layer.3")
    assert [frames(page)[name][0] for name in ("layer.3", "attention")] == [100, 40]
    assert [row[0] for row in rows(page, "layers")][::2] == [
        "/encoder/layer.3/output/MatMul",
        "/encoder/layer.3/attention/Softmax",
    ]
    zoom(page, "net")
    assert frames(page)["layer.0"][0] == 13.9
    assert rows(page, "roofline")[0][:3] == ["/encoder/layer.*/output/MatMul", "5.46 ms", "85.7%"]
    assert len(each(page, "#roofline .point", "0")) == 3


def test_a_language_model_is_folded_with_the_terminals_shares(page, tmp_path):
    workload = Workload(language_model(slowed={(7, "mlp.up"): 3}), outside_ns=9_000_000)
    store = write_workloads(tmp_path / "s.json", workload)
    page.open(report(store))
    assert [frames(page)[name][0] for name in ("mlp", "self_attn")] == [62.9, 30.4]
    assert all(colour == "var(--series-0)" for _, colour in frames(page).values())
    terminal = [(row[-1], row[0], row[1]) for row in table(store, "--by", "layer")[3:8]]
    assert [(row[0], row[2], row[3]) for row in rows(page, "layers")] == terminal
    cautions = each(page, "#layers .caution", "node.textContent")
    assert "model.layers.7.mlp.up stands out" in cautions[0]
    enter(page, "#layers [type=search]", "layers.7.mlp.up mm")
    assert [row[2] for row in rows(page, "layers")] == ["930 µs"]


def test_a_run_that_is_bound_by_the_host_opens_with_its_finding(page, tmp_path):
    metrics = [
        Metric("idle", [3_000_000] * 10, "head"),
        Metric("kernel", [50_000] * 10, "blocks.1.conv", "aten::conv2d", "gemm"),
        Metric("token", [700] * 5, detail="64"),
    ]
    workload = on_a_gpu(9_000_000, metrics=metrics, latency="slowed_latency")
    page.open(report(write_workloads(tmp_path / "s.json", workload)))
    assert sections(page)[:5] == ["findings", "latency", "layers", "waits", "kernels"]
    assert each(page, "#findings h3", "node.textContent") == ["The device waits for the host"]
    assert frames(page)["conv"][0] == 100
    assert "includes the cost of timing" in each(page, "#latency .caution", "node.textContent")[0]
    assert rows(page, "latency") == [["64", "700 ns", "", "5"]]
    assert rows(page, "waits") == [["head", "3.00 ms"]]
    assert rows(page, "kernels") == [["gemm", "aten::conv2d", "blocks.1.conv", "50.0 µs", "5.0%"]]


def test_a_sweep_has_a_chart_and_its_variants_side_by_side(page, tmp_path):
    def variant(model, length, threads, factor):
        layers = [
            one._replace(ns=round(one.ns * length * factor / threads)) for one in transformer()
        ]
        return Workload(layers, f"{model} batch=1 seq={length}", f"cpu@Xeon [threads={threads}]")

    models = {"float": 1, "int8": 0.5}
    variants = [variant(m, n, t, f) for m, f in models.items() for n in (1, 2, 4) for t in (1, 2)]
    page.open(report(write_workloads(tmp_path / "s.json", *variants)))
    assert each(page, "#variants option", "node.textContent") == ["seq", "threads"]
    assert len(each(page, "#variants .line", "0")) == 4
    low, middle, high = each(page, "#variants .variant", "node.cy.baseVal.value")[:3]
    assert low - middle == pytest.approx(middle - high, rel=0.03)
    click(page, "variants", "int8 seq=4 threads=1")
    assert each(page, "#pairs select", "node.value") == ["float seq=4 threads=1"]
    name, _, *figures = rows(page, "pairs")[0]
    assert [name, *figures] == ["/encoder/layer.* (6)", "24.0 ms", "12.0 ms", "-12.0 ms", "0.50×"]


def test_a_baseline_of_another_name_and_runtime_is_set_side_by_side(page, tmp_path):
    exported = language_model(6, template="/model/layers.{}/{}/MatMul")
    old = write_workloads(tmp_path / "old.json", Workload(language_model(6), "eager"))
    new = write_workloads(tmp_path / "new.json", Workload(exported, "onnx", "other@Xeon"))
    page.open(report(new, "--baseline", old))
    assert {row[0] for row in rows(page, "pairs")} > {"lm_head", "model.layers.* (6)"}


def test_the_roof_is_what_the_fastest_size_reached(page, tmp_path):
    sizes = [Layer("a", 1000, work=10**6), Layer("b", 4000, size=2000, work=10**4)]
    store = write_workloads(tmp_path / "s.json", Workload(sizes))
    content = json.loads(store.read_text())
    content["entries"].append(entry("cpu@Xeon", "MatMul", 3000, [1000], work=4 * 10**6))
    store.write_text(json.dumps(content))
    page.open(report(store))
    assert "up to 8,000 GFLOP/s" in each(page, "#roofline h3", "node.textContent")[0]


def test_a_baseline_colours_the_flame_graph(page, tmp_path):
    old = write_workloads(tmp_path / "old.json", Workload(transformer(5)))
    new = write_workloads(tmp_path / "new.json", Workload(transformer(6, {1: 0.5, 3: 5})))
    page.open(report(new, "--baseline", old))
    colours = [frames(page)[f"layer.{block}"][1] for block in (0, 1, 3, 5)]
    assert colours == ["var(--same)", "var(--faster)", "var(--slower)", "var(--fresh)"]
    assert rows(page, "changes")[0] == ["/encoder/layer.3", "1.00 ms", "5.00 ms", "+4.00 ms"]
    assert len(each(page, "#latency rect.before", "0")) == 1


def test_choosing_a_workload(page, tmp_path):
    store = write_workloads(
        tmp_path / "s.json", Workload(transformer(), "a"), Workload([Layer("x", 5000)], "b")
    )
    page.open(report(store))
    click(page, "variants", "b")
    assert each(page, ".headline", "node.textContent") == ["5.00 µs"]
    assert list(frames(page)) == ["b", "x"]
    assert "roofline" not in sections(page)
    page.open(report(store, "--workload", "b"))
    assert rows(page, "shares") == [["MatMul", "", "100.0%", "50.0 µs", "10"]]


def test_entries_make_a_roofline_without_layers(page, tmp_path):
    entries = [
        entry("cpu", op, size, [ns], work=1000) for op, size, ns in [("A", 8, 100), ("B", 9, 400)]
    ]
    page.open(report(write_store(tmp_path / "s.json", entries)))
    assert rows(page, "roofline")[0] == ["B ", "400 ns", "28.1%", "288 ns"]


@pytest.mark.parametrize("ns", [0, 5000, 2**55])
def test_labels_stay_text_at_any_time(page, tmp_path, ns):
    old = write_workloads(tmp_path / "old.json", *hostile_workloads())
    page.open(
        report(write_workloads(tmp_path / "s.json", *hostile_workloads(ns)), "--baseline", old),
        width=360,
    )
    each(page, "#variants .link", "node.click()")
    page.evaluate(NEXT_FRAME)
    assert page.evaluate("[window.injected ?? 0, document.images.length]") == [0, 0]
    [markup] = each(page, "main", "node.innerHTML")
    assert "&lt;img src=x" in markup
    assert not any(word in markup for word in ("NaN", "Infinity", "undefined", "null"))
    assert fits_the_window(page)


def test_many_layers_make_a_small_document(page, tmp_path):
    layers = [Layer(f"/b.{i % 20}/n{i}", 1000 + i, size=8 + i, work=9) for i in range(20_000)]
    page.open(report(write_workloads(tmp_path / "s.json", Workload(layers, factors=[1]))))
    assert page.evaluate("document.querySelectorAll('*').length") < 5000
    assert frames(page)["20,000 × MatMul"][0] == 100
    enter(page, "#layers [type=search]", "n19999")
    assert [row[0] for row in rows(page, "layers")] == ["/b.19/n19999"]


def test_pointing_at_a_chart(page, tmp_path):
    entries = [entry("cpu", "Conv", 1000, [100_000]), entry("cpu", "Conv", 4000, [600_000])]
    page.open(report(write_store(tmp_path / "s.json", entries)), height=2000)
    box = each(page, "#curves .dots", "node.getBoundingClientRect().toJSON()")[0]
    for x, text in ((box["right"], "median 600 µs"), (box["right"] - 50, "(interpolated)")):
        page.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=box["top"])
        page.evaluate(NEXT_FRAME)
        assert text in each(page, "#tooltip:not([hidden])", "node.textContent")[0]


def test_changes_against_a_baseline(page, store, tmp_path):
    page.open(report(store, "--baseline", write_network(tmp_path / "old.json", conv_ns=300_000)))
    assert each(page, ".verdict", "node.textContent") == ["Slower than old.json"]
    [change] = rows(page, "changes")
    assert change[:3] == ["slower", "cpu", "Conv"]
    assert change[4:8] == ["300 µs", "600 µs", "+100.0%", "+3.00 ms"]
    page.open(report(store, "--baseline", write_store(tmp_path / "old.json")))
    assert "Nothing can be judged" in each(page, ".verdict", "node.textContent")[0]
    assert {row[0] for row in rows(page, "changes")} == {"added"}


def test_names_stay_text(page, tmp_path):
    store = write_hostile(tmp_path / "<img src=x>.json", ns=5000)
    page.open(report(store, "--baseline", write_hostile(tmp_path / "<!--.json")), width=360)
    assert page.evaluate("[window.injected ?? 0, document.images.length]") == [0, 0]
    shown = {row[1] for row in rows(page, "entries")}
    assert {name for name in HOSTILE_NAMES if name.isprintable()} < shown
    assert "\\u001b[2J\\u009b1m\\u202eevil" in shown
    assert fits_the_window(page)
    rivals = [entry(name, "Add", 8, [5]) for name in HOSTILE_NAMES]
    page.open(report(write_store(tmp_path / "s.json", rivals)))
    enter(page, "#backends select:last-child", "__proto__", "change")
    assert "__proto__" in each(page, "#backends th", "node.textContent")


def test_zeros_and_the_largest_numbers(page, tmp_path):
    most = 2**63 - 1
    entries = [entry("a", "Op", 0, [0]), entry("b", "Op", 0, [0]), entry("b", "Op", most, [most])]
    store = write_store(tmp_path / "s.json", [*entries, entry("a", None, 0, [0], to="b")])
    page.open(report(store, "--baseline", store))
    [markup] = each(page, "main", "node.innerHTML")
    assert "8.00 EiB" in markup
    assert not any(word in markup for word in ("NaN", "Infinity", "undefined", "null"))


def test_an_empty_store(page, tmp_path):
    page.open(report(write_store(tmp_path / "s.json")))
    assert each(page, "main > :not([hidden], noscript)", "node.id") == ["empty"]


def test_dark_and_narrow(page, store):
    output = report(store, "--baseline", store)
    brightness = "parseInt(getComputedStyle(node).backgroundColor.slice(4))"
    for scheme in ("light", "dark"):
        page.open(output, width=360, scheme=scheme)
        assert (each(page, "body", brightness)[0] < 128) == (scheme == "dark")
        assert fits_the_window(page)


def test_a_hundred_thousand_entries(page, tmp_path):
    pairs = [[size, size % 977 + 1] for size in range(1, 1001)]
    ops = {f"op{i}": {"0": pairs} for i in range(50)}
    store = tmp_path / "exec_time.json"
    store.write_text(json.dumps({"cpu": ops, "acl_cl": ops}))
    page.open(report(store))
    assert page.evaluate("document.querySelectorAll('*').length") < 5000
    click(page, "entries", "Next")
    assert each(page, "#entries .pager span", "node.textContent") == ["26–50 of 100,000"]
    enter(page, "#entries input", "op49 acl")
    assert each(page, "#entries .pager span", "node.textContent") == ["1–25 of 1,000"]
    enter(page, "#curves input", "op49")
    assert each(page, "#curves h3", "node.textContent") == ["op49"]


def test_only_a_report_is_overwritten(store, tmp_path):
    (tmp_path / "link.html").symlink_to(store)
    (tmp_path / "damaged.html").write_bytes(b'\xef\xbb\xbf\r\n {"format": "exec')
    (tmp_path / "packed.gz").write_bytes(gzip.compress(store.read_bytes()))
    (tmp_path / "model.onnx").write_bytes(b"\x08\x08")
    (tmp_path / "index.html").write_text('<!DOCTYPE html>\n<html lang="en">\n<title>Mine</title>')
    database = sqlite3.connect(tmp_path / "other.db")
    database.execute("CREATE TABLE t (x)")
    database.close()
    for output in list(tmp_path.iterdir()):
        before = output.read_bytes()
        result = run("exectime", "report", store, "--output", output, status=2)
        assert "not overwritten" in result.stderr
        assert output.read_bytes() == before


def test_a_page_is_replaced_only_by_a_page(store, tmp_path):
    output = report(store)
    before = output.read_bytes()
    run("exectime", "report", store, "--baseline", tmp_path / "no.db", "--output", output, status=2)
    assert output.read_bytes() == before
    assert report(store, "--baseline", store).read_bytes() != before


def test_a_failed_write_keeps_the_old_report(store, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    output = report(store)
    before = output.read_bytes()
    for path in (output, tmp_path / "new.html"):
        run("exectime", "report", store, "--output", path, status=2, preexec_fn=small_disk)
    assert output.read_bytes() == before
    assert set(tmp_path.iterdir()) == {store, output}


@pytest.mark.parametrize(("output", "cause"), [("/dev/full", "space"), ("no/r.html", "No such")])
def test_a_page_that_cannot_be_written(store, tmp_path, output, cause):
    assert cause in run("exectime", "report", store, "--output", tmp_path / output, status=2).stderr


def test_standard_output_by_name_is_written_in_place(store, tmp_path):
    with (tmp_path / "out").open("w+") as output:
        command = [BUILD / "tools/exectime", "report", store, "--output", "/dev/stdout"]
        subprocess.check_call(command, stdout=output)
        assert output.read().endswith("</html>\n")


def test_a_dash_is_standard_output(store):
    page = run("exectime", "report", store, "--output", "-").stdout
    assert page.startswith("<!DOCTYPE html>") and page.rstrip().endswith("</html>")
