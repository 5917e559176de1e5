"""The runner and `exectime profile`, around a fake runtime."""

import gzip
import os
import subprocess
import sys
from types import SimpleNamespace

import exectime
import pytest
from exectime import commands, runtimes

numpy = pytest.importorskip("numpy")

from exectime import profiling  # noqa: E402
from exectime.runner import Runner, Variant  # noqa: E402
from exectime.runtimes import inputs, interface  # noqa: E402
from exectime.runtimes.interface import Input, Timed  # noqa: E402


def scale(length, label="block.scale"):
    tensors = [("float", (length,))]
    return exectime.Op("Scale", inputs=tensors, outputs=tensors, work=length, label=label)


class Session(interface.Session):
    """It doubles its input, and says that this takes 30 µs, and 10 ns for each element."""

    def __init__(self, model, profiled):
        super().__init__()
        self.model, self.profiled = model, profiled

    def bind(self, feed):
        self.x = feed["x"]

    def run(self):
        if len(self.x) < int(self.model.setup.options.get("least", 0)):
            raise RuntimeError("too\nshort \x1b[2J")
        Model.log.append((self.profiled, len(self.x)))

    def outputs(self):
        return {"y": 2 * self.x}

    def last_ops(self):
        return [Timed("fake", scale(len(self.x)), 30_000 + 10 * len(self.x))]


class Model(interface.Model):
    version, inputs, log = "7", [Input("x", "float32", ("n",))], []

    @staticmethod
    def is_option(key):
        return key in ("least", "list")

    def open(self, shapes, profiled):
        return Session(self, profiled)

    def graph(self, shapes):
        graph = exectime.Graph()
        graph.add_node(scale(*shapes["x"]), [], [])
        return graph


@pytest.fixture(autouse=True)
def model(monkeypatch, tmp_path):
    """A new runtime is one module and one entry of the table."""
    entry = runtimes.Runtime("fake", "Fake", (), (".fake",), b"FAKE", "fake")
    monkeypatch.setattr(runtimes, "RUNTIMES", [*runtimes.RUNTIMES, entry])
    monkeypatch.setitem(sys.modules, "exectime.runtimes.fake", SimpleNamespace(Model=Model))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.fake").write_text("FAKE")
    Model.log.clear()


def profile(*words):
    return commands.run(["profile", *words])


def test_profile_needs_no_store(capsys, tmp_path):
    assert profile("m.fake", "--dim", "n=64", "--runs", "3") == 0
    assert "block.scale" in capsys.readouterr().out
    assert [path.name for path in tmp_path.iterdir()] == ["m.fake"]


def test_runs_take_short_turns_and_a_smaller_size_adds_only_entries():
    assert profile("s.db", "--dim", "n=6400", "m.fake", "--runs", "20", "--threads", "3") == 0
    changes = sum(a != b for a, b in zip(Model.log, Model.log[1:], strict=False))
    assert changes >= 12
    store = exectime.Store("s.db")
    [workload], [layer] = store.workloads(), store.layers()
    assert (workload["workload"], workload["runs"]) == ("m n=6400", 20)
    assert (layer["count"], layer["self_ns"]) == (20, 20 * 94_000)
    assert layer["device"].endswith("[fake=7, threads=3]")
    assert any(row["name"] == "core_wait" for row in exectime.runs.metrics(store))
    assert sorted(row["work"] for row in store.entries()) == [800, 6400]
    assert store.expect("fake", scale(1600))["ns"] == pytest.approx(46_000, rel=0.08)


def test_a_size_that_the_model_refuses_is_passed_over():
    assert profile("s.db", "m.fake", "--dim=n=64", "--runs=2", "--option=least=20") == 0
    assert sorted(row["work"] for row in exectime.Store("s.db").entries()) == [32, 64]


def test_two_models_of_one_name_stay_apart(capsys, tmp_path):
    for content in ("FAKE", "FAKE 2", "FAKE", "FAKE 2"):
        (tmp_path / "m.fake").write_text(content)
        assert profile("s.db", "m.fake", "--dim=n=8", "--runs=2") == 0
    runs = {row["workload"]: row["runs"] for row in exectime.Store("s.db").workloads()}
    first, second = sorted(runs)
    assert (first, runs[first], runs[second]) == ("m n=8", 4, 4)
    assert capsys.readouterr().err.count(f'kept as "{second}"') == 2


def test_an_option_with_commas_survives_in_the_device():
    assert profile("s.db", "m.fake", "--dim=n=8", "--runs=1", "--option=list=a,[b] 5%2C") == 0
    device = exectime.device.Device("fake", exectime.Store("s.db").layers()[0]["device"])
    assert device.settings()["list"] == "a,[b] 5%2C"


def test_operands_may_follow_two_dashes_and_a_model_may_be_gzipped(tmp_path):
    (tmp_path / "-m.gz").write_bytes(gzip.compress(b"FAKE"))
    assert profile("--dim=n=8", "--runs=1", "--", "-s.db", "-m.gz") == 0
    assert Runner(Variant("-m.gz", {"n": 1})).identity == interface.hash_file("m.fake")
    assert exectime.Store("-s.db").workloads()


def test_a_read_only_store_is_refused_before_the_model_runs(capsys, tmp_path):
    exectime.Store("s.db").save()
    (tmp_path / "s.db.gz").write_bytes(gzip.compress((tmp_path / "s.db").read_bytes()))
    assert profile("s.db.gz", "m.fake", "--dim=n=8") == 2
    assert "read-only" in capsys.readouterr().err and not Model.log


def test_a_runtimes_error_is_one_escaped_line(capsys, tmp_path):
    assert profile("s.db", "m.fake", "--dim=n=8", "--option=least=9") == 2
    assert capsys.readouterr().err.endswith("--inputs): too short \\x1b[2J\n")
    assert not (tmp_path / "s.db").exists()


@pytest.mark.parametrize(
    "words, message",
    [
        ([], "too few arguments: expected [STORE] MODEL"),
        (["a", "b", "c"], 'unexpected argument "c"'),
        (["a", "--fast"], "unrecognized option '--fast'"),
        (["a", "--runs=0"], '--runs: "0" is not a whole number from 1 to 1000000'),
        (["a", "--runs=1", "--runs=1"], "--runs: give it only once"),
        (["a", "--dim=n=1", "--dim=n=2"], '--dim: "n" is set twice'),
        (["a", "--dim=\n"], '--dim: "\\x0a" is not NAME=N'),
    ],
)
def test_bad_usage(capsys, words, message):
    with pytest.raises(SystemExit, match="2"):
        profile(*words)
    assert capsys.readouterr().err.splitlines()[0] == f"exectime profile: {message}"


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="the kernel tells no waits")
def test_one_short_run_on_a_busy_core_gets_a_warning(capsys):
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    spinners = [subprocess.Popen([sys.executable, "-Sc", "while 1: pass"]) for _ in range(2)]
    try:
        assert profile("m.fake", "--dim=n=8", "--runs=1") == 0
    finally:
        os.sched_setaffinity(0, cores)
        for spinner in spinners:
            spinner.kill()
            spinner.wait()
    assert "the machine is busy" in capsys.readouterr().err


def test_a_plain_run_opens_no_profiled_session_and_takes_the_declared_type():
    with Runner(Variant("m.fake"), {"x": numpy.arange(3.0)}) as runner:
        assert runner.run().ns > 0 and runner.dims == {"n": 3}
        assert runner.outputs()["y"].dtype == "float32"
    assert not any(profiled for profiled, _ in Model.log)


@pytest.mark.parametrize(
    "content, name, runtime",
    [(b"\x08\0\0\0TFL3", "blob", "litert"), (b"\x08\x09", "m.tflite", "onnxruntime")],
)
def test_the_content_chooses_the_runtime(tmp_path, monkeypatch, content, name, runtime):
    monkeypatch.setattr(runtimes.Runtime, "is_installed", lambda _: False)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(exectime.Error, match=rf"pip install .*exectime\[{runtime}\]"):
        Runner(Variant(name))


@pytest.mark.parametrize(
    "declared, dims, shape",
    [
        (("2*h + 1", "h-1"), {"h": 4, "h-1": 3}, (9, 3)),
        (("2*h", "?"), {"2*h": 6, "x:1": 2}, (6, 2)),
        (("past_sequence_length + 1",), {"past_sequence_length": 4, "sequence_length": 3}, (7,)),
    ],
)
def test_dimensions_follow_from_their_terms(declared, dims, shape):
    assert inputs.find_shapes([Input("x", "float32", declared)], dims) == {"x": shape}


def test_a_turn_waits_for_the_threads_of_the_last(monkeypatch):
    """Each run leaves a thread that spins for two looks at it."""
    spinning = {}

    def run(session):
        assert set(spinning) <= {session} or not turns
        spinning.clear()
        spinning[session] = 2

    def others_run():
        for session in list(spinning):
            spinning[session] -= 1
            if not spinning[session]:
                del spinning[session]
        return bool(spinning)

    monkeypatch.setattr(Session, "run", run)
    monkeypatch.setattr(profiling, "_others_run", others_run)
    monkeypatch.setattr(profiling, "_LONGEST_SPIN_S", 60)
    turns = []
    variant = Variant("m.fake", {"n": 64})
    profiling.profile(
        exectime.Store(),
        variant,
        runs=8,
        warn=print,
        progress=lambda text: text.startswith("Run") and turns.append(text),
    )
    assert len(turns) >= 4


def test_the_top_finding_ends_the_output(capsys, monkeypatch):
    cast = exectime.Op("Cast", inputs=[("float16", (64,))], outputs=[("float", (64,))], label="a")
    ops = [Timed("fake", cast, 9_000_000), Timed("fake", scale(64), 1_000_000)]
    monkeypatch.setattr(Session, "last_ops", lambda _: ops)
    assert profile("s.db", "m.fake", "--dim=n=64", "--runs=8") == 0
    finding = exectime.Store("s.db").explain()[0]
    assert finding["kind"] == "conversions"
    assert " ".join(capsys.readouterr().out.split()).endswith(finding["text"])
