"""`exectime predict` on profiles, and the queries by shape that it rests on."""

import gzip
import json

import pytest
from ort_events import CPU, as_text, model_run, node
from programs import run, shared_data


def write_profile(path, rows=64, us=100, last="Tanh"):
    """Runs of two blocks, each a Relu and another op, with 5 µs before each op."""
    events = []
    shapes = {"inputs": ([rows, 256],), "outputs": ([rows, 256],)}
    for start in range(0, 400_000, 100_000):
        for i, op in enumerate(["Relu", last] * 2):
            at = start + 5 + i * (us + 5)
            events.append(node(f"/net/block.{i // 2}/{op}", op, at, us, **shapes))
        events.append(model_run(start, 4 * (us + 5)))
    path.write_text(as_text(events))
    return path


@pytest.fixture
def server(tmp_path):
    store = tmp_path / "server.db"
    run("exectime", "import", store, write_profile(tmp_path / "a.json"), "--setting", "threads=1")
    return store


def predict(*arguments, **options):
    return json.loads(run("exectime", "predict", *arguments, "--format=json", **options).stdout)


def test_a_laptops_profile_gets_the_servers_times(server, tmp_path):
    laptop = write_profile(tmp_path / "laptop.json", us=900)
    said = predict(server, laptop)
    assert (said["ops_ns"], said["measured_ns"], said["backend"]) == (400_000, 400_000, CPU)
    assert said["low_ns"] < said["ns"] == pytest.approx(420_000, rel=0.01)
    assert [(op["op"], op["nodes"], op["ns"]) for op in said["ops"]] == [
        ("Relu", 2, 200_000),
        ("Tanh", 2, 200_000),
    ]
    assert [block["block"] for block in said["blocks"]] == ["/net/block.0", "/net/block.1"]
    assert said["nodes"][1]["name"] == "/net/block.0/Tanh"
    assert "In ops: 400 µs" in run("exectime", "predict", server, laptop).stdout

    saved = tmp_path / "saved.gz"
    saved.write_bytes(gzip.compress(b"\xef\xbb\xbf" + laptop.read_bytes().replace(b"\n", b"\r\n")))
    assert predict(server, saved) == said
    assert predict(server, "-", input=laptop.read_text()) == said


def test_other_shapes_are_modelled_and_other_ops_guessed(server, tmp_path):
    larger = write_profile(tmp_path / "larger.json", rows=128, last="Exp\\u001b[2J")
    said = predict(server, larger)
    assert said["modelled_ns"] == pytest.approx(400_000, rel=0.2)
    assert said["guessed_ns"] == pytest.approx(400_000, rel=0.2)
    said = predict(server, larger, "--no-guesses")
    assert (said["guessed_ns"], said["unknown_nodes"]) == (0, 2)
    assert "Left out: 2 nodes" in run("exectime", "predict", server, larger, "--no-guesses").stdout


def test_names_are_escaped(server, tmp_path):
    shown = run("exectime", "predict", server, write_profile(tmp_path / "p", last="E\x1b[2J"))
    assert "[2J" in shown.stdout
    assert "\x1b" not in shown.stdout


def test_settings_choose_the_device(server, tmp_path):
    profile = write_profile(tmp_path / "b.json", us=30)
    run("exectime", "import", server, profile, "--setting", "threads=4")
    assert "threads=4" in run("exectime", "predict", server, profile, status=2).stderr
    assert predict(server, profile, "--threads", 4)["ops_ns"] == 120_000
    assert predict(server, profile, "--setting", "threads=1")["ops_ns"] == 400_000
    asked = ["query", server, "--backend", CPU, "--op", "Relu", "--size", 131072]
    assert run("exectime", *asked, "--setting", "threads=4").stdout.startswith("30.0 µs")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.json", "--dim", "batch=2"], "--dim is for a model"),
        (["a.json", "--backend", "cuda"], CPU),
        (["a.json", "--threads", "8"], "threads=1"),
        (["missing.json"], "No such file"),
    ],
)
def test_mistakes_name_their_cause(server, tmp_path, arguments, cause):
    assert cause in run("exectime", "predict", server, *arguments, status=2, cwd=tmp_path).stderr


@pytest.mark.parametrize(
    ("op", "rows", "flags", "basis"),
    [
        ("Relu", 64, [], "measured"),
        ("Relu", 65, [], "modelled"),
        ("Exp", 64, ["--guess"], "guessed"),
    ],
)
def test_a_query_by_shape(server, op, rows, flags, basis):
    shape = f"float[{rows},256]->float[{rows},256]"
    asked = ["query", server, "--backend", CPU, "--op", op, "--format=json", "--shape"]
    said = json.loads(run("exectime", *asked, shape, *flags).stdout)
    assert (said["basis"], said["drifted"]) == (basis, False)
    assert said["ns"] == said["cost_ns"] == pytest.approx(100_000, rel=0.1)
    assert "--shape" in run("exectime", *asked, "float[2,", status=2).stderr


@pytest.mark.parametrize("also", [[], ["cpu-eager.json.gz"]])
def test_a_cpus_trace_on_a_gpu_leaves_out_what_launches_nothing(tmp_path, also):
    folder = shared_data("pytorch")
    store = tmp_path / "gpu.db"
    run("exectime", "import", store, folder / "bert-b2.json.gz", folder / "resnet18-b4.json.gz")
    for name in also:
        run("exectime", "import", store, folder / name, "--workload", "on a CPU")
    nodes = predict(store, folder / "cpu-eager.json.gz", "--backend", "cuda")["nodes"]
    times = {each["op"]: each["ns"] for each in nodes}
    assert times["aten::t"] == 0
    assert times["aten::linear"] < 10 < 1000 < times["aten::addmm"]
