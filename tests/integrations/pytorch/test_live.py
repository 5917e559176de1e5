"""Runs, layers and ops, on the CPU and on CUDA where there is a GPU."""

import copy
import pickle
import random
import re
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import exectime
import pytest
import torch
from helpers import Does, calls, count, labels, metric, profile, run_script, runs, workloads
from torch import nn


def test_calls_are_runs_and_modules_are_layers(net, image, device, tmp_path):
    expected = net(image)
    with profile(net, tmp_path / "m.db", workload="net") as profiled:
        for _ in range(3):
            assert torch.equal(net(image), expected)
        torch.ones(3).cos()
    net(image)
    store = exectime.Store(tmp_path / "m.db")
    assert [(row["workload"], row["runs"]) for row in store.workloads()] == [("net", 3)]
    assert labels(store, "aten::conv2d") == {"features.0"}
    assert labels(store, "aten::addmm") == {"head"}
    assert count(store, "aten::cos") == 0
    [product] = store.entries(op="aten::addmm")
    assert (product["backend"], product["count"], product["work"]) == (device, 3, 2 * 16 * 4)
    assert 0 < product["self_ns"] <= store.entries(op="aten::linear")[0]["total_ns"]
    assert count(store, "aten::t") == (3 if device == "cpu" else 0)
    assert "features.0" in str(profiled)


def test_self_times_add_up_to_the_outermost_ops(device):
    layer = nn.Linear(64, 64).to(device)
    rows = torch.ones(4, 8, 64, device=device)
    with profile(layer) as profiled:
        layer(rows)
    entries = profiled.store.entries(backend=device)
    [outermost] = [entry for entry in entries if entry["op"] == "aten::linear"]
    total_ns = sum(entry["self_ns"] for entry in entries)
    assert total_ns == pytest.approx(outermost["total_ns"], rel=0.01)


def test_one_run_in_n_is_timed_after_the_warmup(net, image):
    with profile(net, sample_every=4, warmup_runs=2) as profiled:
        for batch in range(1, 12):
            net(image[:1].repeat(batch, 1, 1, 1))
    shapes = [entry["shape"] for entry in profiled.store.entries(op="aten::softmax")]
    assert sorted(int(shape.split("[")[1].split(",")[0]) for shape in shapes) == [3, 7, 11]
    assert workloads(profiled.store) == {"": (9, 3)}


def test_keys_are_those_of_an_imported_trace(tmp_path, device):
    """In a process of its own, since torch.profiler keeps CUPTI."""
    body = """
        net.train()
        optimizer = torch.optim.SGD(net.parameters(), lr=0.1, momentum=0.9, foreach=True)
        def step():
            optimizer.zero_grad()
            x = image.to(memory_format=torch.channels_last).cpu().to(image.device)
            net(x)[:, 0].sum().backward()
            optimizer.step()
        step()
        with profile(net, path) as profiled:
            for _ in range(3):
                with profiled.step():
                    step()
        with torch.profiler.profile(record_shapes=True) as traced:
            for _ in range(3):
                step()
        traced.export_chrome_trace(path + ".json")
        exectime.Store(path + ".imported").import_files(path + ".json", warmup_runs=0)
    """
    _, live = run_script(body, tmp_path, device)

    def keys(store):
        fields = ("kind", "backend", "from", "to", "op", "shape", "size", "work")
        return Counter({tuple(map(e.get, fields)): e["count"] for e in store.entries()})

    imported = keys(exectime.Store(tmp_path / "m.db.imported"))
    assert len(imported) > 100
    # Live, the views and allocations of a GPU's tensors are not timed.
    missing = [key for key in imported - keys(live) if device == "cpu" or key[:2] != ("op", "cpu")]
    assert (keys(live) - imported, missing) == (Counter(), [])
    assert labels(live, "aten::convolution_backward") == {"features.0"}
    assert labels(live, "aten::_foreach_mul_") == {"(outside the model)"}


def test_a_transformer_keeps_its_fused_path(device):
    model = nn.Sequential(nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)).eval().to(device)
    tokens = torch.randn(2, 5, 16, device=device)
    with torch.inference_mode():
        expected = model(tokens)
        with profile(model) as profiled:
            assert torch.equal(model(tokens), expected)
    assert labels(profiled.store, "aten::_transformer_encoder_layer_fwd") == {"0"}


def test_the_model_is_left_as_it_was_and_can_be_copied(net, image):
    before = [set(vars(module)) for module in net.modules()]
    with profile(net) as profiled:
        net(image)
        for twin in (copy.deepcopy(net), pickle.loads(pickle.dumps(net))):
            twin(image)
    assert runs(profiled.store) == 1
    assert [set(vars(module)) for module in net.modules()] == before
    assert all("_compiled_call_impl" not in vars(type(module)) for module in net.modules())


def test_a_copy_made_during_a_run_has_its_own_weights():
    class Copies(nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = nn.Linear(2, 1, bias=False)

        def forward(self, row):
            replica = self.inner._replicate_for_data_parallel()
            replica.weight, replica.bias = torch.ones(1, 2), None
            return replica(row)

    model = Copies()
    with profile(model):
        assert model(torch.ones(2)).item() == 2


def test_a_step_labels_the_parts_of_a_bare_module_that_holds_them():
    class Own(nn.Linear):
        def __call__(self, row):
            return super().__call__(row)

    holder = nn.Module()
    holder.lazy, holder.own = nn.LazyLinear(3), Own(3, 3)
    with profile(holder) as profiled:
        for _ in range(2):
            with profiled.step():
                holder.own(holder.lazy(torch.ones(2, 3)))
    products = {r["layer"]: r["count"] for r in profiled.layers() if r["op"] == "aten::addmm"}
    assert products == {"lazy": 2, "own": 2}
    assert nn.Linear(2, 2)(torch.ones(2)).shape == (2,)


def test_two_profiles_may_share_a_module():
    shared = nn.Linear(2, 2)
    first, second = nn.Sequential(shared), nn.Sequential(nn.Identity(), nn.Sequential(shared))
    with profile(first) as one, profile(second) as other:
        second(first(torch.ones(2, 2)))
    assert [labels(p.store, "aten::addmm") for p in (one, other)] == [{"0"}, {"1.0"}]


def test_a_tensor_that_runs_ops_to_tell_its_shape():
    class Wrapped(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl

        def __new__(cls):
            return cls._make_wrapper_subclass(cls, [3], dispatch_sizes_strides_policy="sizes")

        @classmethod
        def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
            return function(torch.ones(3), *args[1:])

    model = nn.ReLU()
    with profile(model) as profiled:
        assert model(Wrapped()).tolist() == [1, 1, 1]
    assert count(profiled.store, "aten::clamp_min") == 1


def test_threads_each_have_their_own_runs(net, image):
    with profile(net) as profiled:
        threads = [
            threading.Thread(target=lambda: [net(image) for _ in range(5)]) for _ in range(3)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert (runs(profiled.store), count(profiled.store, "aten::addmm")) == (15, 15)
    assert labels(profiled.store, "aten::addmm") == {"head"}


def test_a_model_that_was_never_called_is_pointed_out(net, image):
    with pytest.warns(UserWarning, match="no run was timed"), profile(net) as profiled:
        image.cos()
    assert (profiled.layers(), str(profiled)) == ([], "No run has been timed.")


def test_a_profile_inside_another_is_pointed_out(net, image):
    with profile(net), pytest.warns(UserWarning, match="no run was timed"), profile(net.head):
        net(image)


def test_latency_comes_from_the_runs_that_are_not_timed(monkeypatch):
    turns = iter([True, False] * 10)
    monkeypatch.setattr(exectime.torch.runs.Schedule, "is_timed", lambda *_: next(turns))
    model = Does(lambda _, pause: time.sleep(pause) or torch.ones(2))
    with exectime.torch.profile(model) as profiled:
        for pause in [0.2, 0] * 3:
            model(pause)
    [row] = profiled.store.workloads()
    assert (row["runs"], row["timed_runs"], row["slowed"]) == (6, 3, False)
    assert row["min_ns"] < 0.2e9 and row["waited_share"] is not None
    assert "cost of timing" not in str(profiled)


def test_with_every_run_timed_it_says_that_the_latency_has_its_cost(net, image):
    with profile(net) as profiled:
        net(image)
    assert "cost of timing" in str(profiled) and "Outside ops" not in str(profiled)


def test_by_default_runs_take_turns_and_later_ones_are_drawn():
    state = random.getstate()
    schedule = exectime.torch.runs.Schedule(None)
    timed = [number for number in range(100_000) if schedule.is_timed("decode")]
    assert timed[0] == 0 and [number // 2 for number in timed[:16]] == list(range(16))
    assert 800 < len(timed) < 1400
    assert len({number % 32 for number in timed}) == 32
    assert schedule.is_timed("prefill") and random.getstate() == state


def test_by_default_a_cold_first_run_is_left_out_unless_it_is_the_only_one():
    model = Does(lambda _, pause: time.sleep(pause) or torch.ones(2))
    with exectime.torch.profile(model) as profiled:
        for pause in (1, 0, 0, 0):
            model(pause)
    [row] = profiled.store.workloads()
    assert (row["runs"], row["timed_runs"], row["skipped_runs"]) == (3, 1, 1)
    with exectime.torch.profile(model) as profiled:
        model(0.05)
    assert count(profiled.store, "aten::ones") == 1


def test_layers_alone(net, image, device):
    with profile(net, ops=False) as profiled:
        for _ in range(3):
            net(image)
    rows = {row["layer"]: (row["op"], row["backend"], row["count"]) for row in profiled.layers()}
    assert rows["features.0"] == ("Conv2d", device, 3)
    assert rows["head"] == ("Linear", device, 3)
    assert not count(profiled.store, "aten::addmm")


def test_a_shared_module_counts_for_the_parent_that_called_it():
    shared = nn.SiLU()
    blocks = [Does(lambda self, x: self.act(x), act=shared) for _ in range(12)]
    model = nn.Sequential(*blocks)
    with profile(model) as profiled:
        model(torch.ones(2))
    assert calls(profiled.store, "aten::silu") == {f"{i}.act": 1 for i in range(12)}


def test_a_part_that_runs_on_a_worker_thread_is_in_the_run(device):
    with ThreadPoolExecutor(1) as pool:
        model = Does(lambda self, x: pool.submit(self.big, x).result(), big=nn.Linear(4, 4))
        with profile(model.to(device)) as profiled:
            for _ in range(5):
                model(torch.ones(2, 4, device=device))
    assert workloads(profiled.store) == {"": (5, 5)}
    assert calls(profiled.store, "aten::addmm") == {"big": 5}


def test_a_part_that_is_called_by_itself_is_a_phase(net, image):
    with profile(net, workload="net") as profiled:
        net.features(image)
        net(image)
    assert workloads(profiled.store) == {"net": (1, 1), "net: features": (1, 1)}
    assert [row["layer"] for row in profiled.layers()].count("features.0") > 2


def test_two_unnamed_models_never_merge(tmp_path):
    small, large = nn.Linear(2, 2), nn.Linear(2, 9)
    for _ in range(2):
        with profile(small, tmp_path / "m.db"):
            small(torch.ones(2, 2))
    with pytest.warns(UserWarning, match='so this is ".*#'), profile(large, tmp_path / "m.db") as p:
        large(torch.ones(2, 2))
    assert sorted(workloads(exectime.Store(tmp_path / "m.db")).values()) == [(1, 1), (2, 2)]
    assert [row["work"] for row in p.layers() if row["op"] == "aten::addmm"] == [2 * 2 * 9]


def test_a_product_keeps_its_work_however_long_its_copy_takes():
    model, rows = nn.Linear(256, 2, bias=False), torch.ones(1024, 2048)[::2, ::8]
    with torch.no_grad(), profile(model) as profiled:
        for _ in range(20):
            model(rows)
    works = {row["op"]: row["work"] for row in profiled.layers()}
    assert (works["aten::mm"], works["aten::linear"]) == (20 * 512 * 256 * 2, None)


def test_an_int8_product_has_its_work():
    model = torch.ao.quantization.quantize_dynamic(nn.Sequential(nn.Linear(64, 32)), {nn.Linear})
    with profile(model) as profiled:
        model(torch.ones(4, 64))
    assert profiled.store.entries(op="quantized::linear_dynamic")[0]["work"] == 4 * 64 * 32


def test_python_time_is_found_under_its_module(device):
    slow = Does(lambda _, x: time.sleep(0.003) or x)
    model = nn.Sequential(nn.ReLU(), slow, nn.ReLU())
    with profile(model, warmup_runs=1) as profiled:
        for _ in range(6):
            model(torch.ones(2, device=device)).cpu()
    idle = metric(profiled.store, "idle", "min")
    assert idle["1"] > 2.7e6 > idle["2"]


def test_peak_memory_by_layer(device):
    size = 1 << 22
    hungry = Does(lambda _, x: x + torch.ones(size, device=device).sum())
    model = nn.Sequential(nn.ReLU(), hungry, nn.ReLU())
    with profile(model) as profiled:
        for _ in range(2):
            model(torch.ones(1024, device=device))
    peaks = metric(profiled.store, "peak_bytes", "max")
    assert peaks[""] == peaks["1"] == pytest.approx(peaks["2"] + 4 * size, abs=size / 100)


def test_shapes_that_keep_changing_are_folded_and_keep_their_counts():
    model, big = Does(lambda _, x: x.neg_()), torch.ones(200, 200)
    with profile(model) as profiled, profiled.step():
        for i in range(40_000):
            model(big.as_strided((1, 1), (i, 1)))
    assert count(profiled.store, "aten::neg_") == 40_000
    assert any(not entry["shape"] for entry in profiled.store.entries(op="aten::neg_"))


def test_the_readme_runs_as_written(net, image, tmp_path, monkeypatch, capsys):
    readme = Path(__file__).parents[3] / "README.md"
    if not readme.exists():
        pytest.skip("the tests were copied without the README")
    blocks = re.findall(r"```python\n(.*?)```", readme.read_text(), re.DOTALL)
    [block] = [block for block in blocks if "exectime.torch" in block]
    monkeypatch.chdir(tmp_path)
    exec(block, {"model": net, "x": image})
    assert "features.0" in capsys.readouterr().out
    assert runs(exectime.Store("m.db")) > 0
