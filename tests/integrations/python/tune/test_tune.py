"""`exectime tune` on small models. Whether int8 is faster depends on the processor, so most tests
give it the forms' times in a store, and the result of its race."""

import signal
import subprocess
import time

import pytest
from networks import BOOL, INT64, constant, node, numpy, onnx, onnxruntime, save, tensor
from programs import BUILD, dump, run

# isort: split
import exectime
from exectime.racing.race import Standing
from exectime.tuning import survey, tuner

WIDTH = 256


def normal(seed, *dims):
    return numpy.random.default_rng(seed).standard_normal(dims, "float32")


def network(path, tail=(), outputs=None, inputs=(), weights=(), kind="float32", **options):
    """Three products, of which two share their weights. `tail` makes the outputs from "h"."""
    nodes = [
        node("MatMul", ["x", "w"], ["a"], "/layer.0/MatMul"),
        node("Relu", ["a"], ["b"]),
        node("Transpose", ["v"], ["turned"]),
        node("MatMul", ["b", "turned"], ["c"], "/layer.1/MatMul"),
        node("MatMul", ["c", "w"], ["h"], "/layer.2/MatMul"),
        *(tail or [node("Identity", ["h"], ["y"])]),
    ]
    matrices = [constant(n, (normal(ord(n), WIDTH, WIDTH) / 16).astype(kind)) for n in "wv"]
    real = onnx.helper.np_dtype_to_tensor_dtype(numpy.dtype(kind))
    inputs = [tensor("x", ["rows", WIDTH], real), *inputs]
    outputs = outputs or [tensor("y", ["rows", WIDTH], real)]
    return save(path, nodes, inputs, outputs, [*matrices, *weights], **options)


def feeds(first=0, count=8, **more):
    return [{"x": normal(n, 100 + n, WIDTH), **more} for n in range(first, first + count)]


def unseen_db(model, tuned, **more):
    [feed] = feeds(50, 1, **more)
    exact, near = (onnxruntime.InferenceSession(p).run(None, feed)[0] for p in (model, tuned))
    return 10 * numpy.log10((exact**2).sum() / ((exact - near) ** 2).sum())


@pytest.fixture
def model(tmp_path):
    return network(tmp_path / "model.onnx")


@pytest.fixture
def files(tmp_path):
    for number, feed in enumerate(feeds()):
        numpy.savez(tmp_path / f"{number}.npz", **feed)
    return sorted(tmp_path.glob("*.npz"))


@pytest.fixture
def tune(tmp_path, monkeypatch):
    """On a machine where int8 takes a quarter of the time, and a race gives `tune.verdict`."""

    def time_forms(works, **_):
        rows = [
            Standing(form, 400_000 if form == "float" else 100_000 + n)
            for n, form in enumerate(works)
        ]
        return exectime.Comparison(rows, None)

    def race(entries, **_):
        rows = [Standing(one.name, 10**6, 0.5, 0.4, 0.6, call.verdict) for one in entries]
        return exectime.Comparison(rows, None)

    def call(model, inputs=None, **options):
        before = set(tmp_path.iterdir()) | {tmp_path / "fast.onnx"}
        try:
            return exectime.tune(
                model, inputs or feeds(), tmp_path / "fast.onnx", threads=1, **options
            )
        finally:
            assert set(tmp_path.iterdir()) <= before

    call.verdict = "faster"
    monkeypatch.setattr(survey, "compare", time_forms)
    monkeypatch.setattr(tuner, "race_models", race)
    return call


def command(*arguments, **options):
    return run("exectime", "tune", *arguments, "--threads", 1, **options)


def test_the_command_writes_a_file_only_if_it_wins(model, files, tmp_path):
    output, store, before = tmp_path / "fast.onnx", tmp_path / "times.db", model.read_bytes()
    flags = ["--inputs", *files[:4], "--inputs", *files[4:], "--output", output, "--store", store]
    done = subprocess.run(
        [BUILD / "tools/exectime", "tune", model, *flags, "--threads", "1", "--min-db", "20"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == (0 if output.exists() else 1), done.stderr
    if output.exists():
        assert "95% interval" in done.stdout and "4 of 8 samples" in done.stdout
        assert unseen_db(model, output) > 20
    else:
        assert "nothing to gain" in done.stdout
    assert model.read_bytes() == before and not list(tmp_path.glob(".*"))
    kept = {(row["backend"], row["quantized"]) for row in dump(store)}
    assert {("float", False), ("int8-dynamic", True), ("int8-rotated", True)} <= kept


@pytest.mark.parametrize("min_db", [25, 37, 41])
def test_the_budget_holds_on_new_inputs(tune, model, min_db):
    result = tune(model, min_db=min_db)
    assert min_db <= result.score.held_back and unseen_db(model, result.output) > min_db - 1
    assert ("float" in result.forms.values()) == (min_db > 30)
    assert ("In float, for the budget: /layer." in str(result)) == (min_db > 30)
    assert "no measure of accuracy" in str(result) and "looser budget" in str(result)
    written, original = onnx.load(result.output), onnx.load(model)
    onnx.checker.check_model(written, full_check=True)
    assert (written.graph.input, written.graph.output) == (
        original.graph.input,
        original.graph.output,
    )


def test_a_file_that_exists_is_replaced_only_by_a_winner(tune, model, tmp_path):
    output = tmp_path / "fast.onnx"
    output.write_text("earlier")
    strict = tune(model, min_db=48)
    assert "over the budget" in strict.reason and strict.looser.min_db == 38
    tune.verdict = "inconclusive"
    assert "not surely faster" in tune(model).reason
    assert output.read_text() == "earlier"
    tune.verdict = "faster"
    assert tune(model).output == output and onnx.load(output)


def test_times_in_the_store_are_used(tune, model, monkeypatch):
    store = exectime.Store()
    first = tune(model, store=store)
    monkeypatch.setattr(survey, "compare", None)
    assert tune(model, store=store).forms == first.forms


def test_a_measure_of_ones_own_sets_the_budget(tune, model):
    numbers = set()

    def agreement(expected, actual, number):
        numbers.add(number)
        assert len(expected["y"]) == 100 + number
        return 1 - abs(actual["y"] - expected["y"]).mean()

    loose, tight = (tune(model, measure=agreement, min_score=least) for least in (0.9, 0.994))
    assert "float" not in loose.forms.values() and "float" in tight.forms.values()
    assert tight.score.held_back >= 0.994 and "dB" not in str(tight) and numbers == set(range(8))


def test_external_weights_are_read_and_never_overwritten(tune, tmp_path):
    (tmp_path / "export").mkdir()
    model = network(tmp_path / "export/m.onnx", save_as_external_data=True, location="weights.bin")
    with pytest.raises(exectime.Error, match="would overwrite"):
        exectime.tune(model, feeds(), tmp_path / "export/weights.bin")
    assert unseen_db(model, tune(model, min_db=41).output) > 40


def test_weights_may_be_links_as_in_a_cache_but_not_lie_elsewhere(tune, tmp_path):
    blobs, snapshot, apart = (tmp_path / name for name in ("blobs", "snapshot", "apart"))
    for folder in (blobs, snapshot, apart):
        folder.mkdir()
    model = network(blobs / "m.onnx", save_as_external_data=True, location="weights")
    for name in ("m.onnx", "weights"):
        (snapshot / name).symlink_to(blobs / name)
    assert unseen_db(model, tune(snapshot / "m.onnx").output) > 30
    (apart / "m.onnx").write_bytes(model.read_bytes())
    (apart / "weights").symlink_to(blobs / "weights")
    with pytest.raises(exectime.Error, match="ONNX Runtime refuses it"):
        tune(apart / "m.onnx")


def test_a_comparison_is_watched_only_where_it_gives_an_output(tune, tmp_path):
    above, limit = node("Greater", ["h", "limit"], ["above"]), [constant("limit", numpy.float32(9))]
    flag = network(tmp_path / "flag.onnx", [above], [tensor("above", None, BOOL)], weights=limit)
    assert "over the budget" in tune(flag, min_db=60).reason
    tail = [above, node("Where", ["above", "limit", "h"], ["y"])]
    assert "float" not in tune(network(tmp_path / "where.onnx", tail, weights=limit)).forms.values()


def test_an_old_export_with_weights_as_inputs(tune, tmp_path):
    listed = [tensor(name, [WIDTH, WIDTH]) for name in "wv"]
    old = onnx.load(network(tmp_path / "old.onnx", inputs=listed, opset=8))
    old.ir_version = 3
    old.metadata_props.add(key="labels", value="cat,dog")
    onnx.save(old, tmp_path / "old.onnx")
    output = tune(tmp_path / "old.onnx").output
    assert unseen_db(tmp_path / "old.onnx", output) > 30
    assert onnx.load(output).metadata_props == old.metadata_props


def test_a_subgraph_keeps_what_it_reads(tune, tmp_path):
    def branch(one):
        return onnx.helper.make_graph([one], "branch", [], [tensor(one.output[0], None)])

    then = branch(node("MatMul", ["h", "w"], ["t"], "/inner/MatMul"))
    tail = [
        node("If", ["flag"], ["y"], then_branch=then, else_branch=branch(node("Neg", ["a"], ["e"])))
    ]
    model = network(tmp_path / "if.onnx", tail, inputs=[tensor("flag", [], BOOL)])
    result = tune(model, feeds(flag=True))
    assert result.left_in_float["with no int8 form"] == ["/inner/MatMul"]
    for flag in (True, False):
        assert unseen_db(model, result.output, flag=numpy.array(flag)) > 30


def test_the_worst_output_counts(tune, tmp_path):
    tail = [node("Mul", ["b", "large"], ["z"]), node("Identity", ["h"], ["y"])]
    outputs, large = [tensor("y", None), tensor("z", None)], constant("large", numpy.float32(1e4))
    model = network(tmp_path / "two.onnx", tail, outputs, weights=[large])
    assert unseen_db(model, tune(model, min_db=41).output) > 40


def test_what_gives_a_label_is_watched(tune, tmp_path):
    tail = [node("Add", ["h", "lead"], ["led"]), node("ArgMax", ["led"], ["y"], axis=1)]
    lead = constant("lead", numpy.float32([8] + [0] * (WIDTH - 1)))
    model = network(tmp_path / "label.onnx", tail, [tensor("y", None, INT64)], weights=[lead])
    result = tune(model)
    assert "float" not in result.forms.values() and 30 < result.score.held_back < 60
    assert "over the budget" in tune(model, min_db=60).reason


def test_layers_before_a_rounding_stay_in_float(tune, tmp_path):
    tail = [node("Ceil", ["h"], ["counts"]), node("MatMul", ["counts", "v"], ["y"], "/last")]
    result = tune(network(tmp_path / "rounds.onnx", tail))
    assert [name for name, form in result.forms.items() if form != "float"] == ["/last"]
    assert "as a rounding follows: /layer.{0,1,2}/MatMul" in str(result)


def test_a_model_with_random_outputs_is_refused(tune, tmp_path):
    tail = [node("RandomNormalLike", ["h"], ["noise"]), node("Add", ["h", "noise"], ["y"])]
    with pytest.raises(exectime.Error, match="change from run to run"):
        tune(network(tmp_path / "random.onnx", tail))


def test_a_model_that_is_quantized_or_float16(tune, model, tmp_path):
    tuned = tune(model).output.rename(tmp_path / "tuned.onnx")
    assert "quantized already" in tune(tuned).reason
    half = tune(network(tmp_path / "half.onnx", kind="float16"))
    assert "16 bits" in half.reason and not half.output


def test_two_samples_will_do_with_a_warning(tune, model):
    with pytest.warns(UserWarning, match="2 samples say little"):
        assert tune(model, feeds(count=2)).held_back == 1


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (feeds(count=1) * 5, "two or more different samples"),
        ([{}, {}], 'give its input "x"'),
        (feeds(z=1), 'no input "z"'),
        ([*feeds(), {"x": normal(0, 3, 5)}], "sample 8: ONNX Runtime cannot run"),
    ],
)
def test_bad_samples_are_refused(tune, model, inputs, cause):
    with pytest.raises(exectime.Error, match=cause):
        tune(model, inputs)


def test_the_command_refuses_made_up_inputs_and_bad_outputs(model, files, tmp_path):
    assert "made-up inputs" in command(model, "--output", tmp_path / "f.onnx", status=2).stderr
    (link := tmp_path / "link.onnx").symlink_to(model)
    for output, cause in {
        link: "would overwrite",
        files[0]: "would overwrite",
        tmp_path: "plain file",
        tmp_path / "absent/f.onnx": "folder does not exist",
    }.items():
        with pytest.raises(exectime.Error, match=cause):
            exectime.tune(model, files, output)


def test_ctrl_c_leaves_nothing(model, files, tmp_path):
    before = set(tmp_path.iterdir())
    words = ["tune", model, "--inputs", *files, "--output", tmp_path / "fast.onnx"]
    with subprocess.Popen([BUILD / "tools/exectime", *words], stderr=subprocess.PIPE) as process:
        while process.poll() is None and not list(tmp_path.glob(".exectime-*/trial.onnx")):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == -signal.SIGINT and set(tmp_path.iterdir()) == before
