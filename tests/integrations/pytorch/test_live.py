"""exectime.torch on the CPU, and on CUDA where there is a GPU."""

import copy
import os
import pickle
import subprocess
import sys
import textwrap
import threading
from collections import Counter

import exectime
import pytest
import torch
from exectime.torch import profile
from torch import nn

# A fallback, or a sample that was lost, must fail the test that did not ask for it.
pytestmark = pytest.mark.filterwarnings("error:exectime")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
needs_fake = pytest.mark.skipif(
    torch.version.cuda is not None or not os.environ.get("FAKE_CUDA_PATH"),
    reason="it needs the CUDA backend, and a PyTorch that does not load the real driver",
)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(
            nn.Conv2d(3, 8, 3, stride=2, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2)
        )
        self.head = nn.Linear(16, 4)

    def forward(self, image):
        features = self.features(image).mean((2, 3))
        return self.head(torch.cat([features, features**2 * 0.3], 1)).softmax(-1)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture
def net(device):
    return Net().eval().to(device)


@pytest.fixture
def image(device):
    return torch.randn(2, 3, 16, 16, device=device)


def runs(store):
    return sum(workload["runs"] for workload in store.workloads())


def count(store, op):
    return sum(entry["count"] for entry in store.entries(op=op))


def labels(store, op):
    return {layer["layer"] for layer in store.layers() if layer["op"] == op}


def run_script(body, tmp_path, device, env=None):
    """In a process of its own, with `net`, `image` and `path`."""
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys; sys.path.insert(0, {os.path.dirname(__file__)!r})\n"
        "import os, exectime, torch\nfrom test_live import Net\n"
        f"net, image = Net().eval().to({device!r}), torch.randn(2, 3, 16, 16).to({device!r})\n"
        f"path = {str(tmp_path / 'm.db')!r}\n" + textwrap.dedent(body)
    )
    result = subprocess.run(
        [sys.executable, script],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=240,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stderr, exectime.Store(tmp_path / "m.db")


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
    assert runs(profiled.store) == 3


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
        with exectime.torch.profile(net, path) as profiled:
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


def test_an_exception_drops_its_run_and_keeps_the_others(net, image, tmp_path):
    with pytest.raises(RuntimeError, match="channels"), profile(net, tmp_path / "m.db"):
        with pytest.raises(RuntimeError, match="channels"):
            net(image[:, :2])
        net(image)
        net(image[:, :2])
    store = exectime.Store(tmp_path / "m.db")
    assert (runs(store), count(store, "aten::conv2d")) == (1, 1)
    assert labels(store, "aten::softmax") == {"Net"}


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


def test_a_run_may_outlast_the_block():
    entered, left = threading.Event(), threading.Event()

    class Waits(nn.Module):
        def forward(self):
            entered.set()
            left.wait()
            results.append(torch.ones(2).sum())

    model, results = Waits(), []
    with profile(model):
        thread = threading.Thread(target=model)
        thread.start()
        entered.wait()
    left.set()
    thread.join()
    assert results == [2]


@pytest.mark.filterwarnings("ignore:.*(fork|worker)")
def test_a_data_loader_may_fork_within_a_run(net, device):
    images = torch.utils.data.TensorDataset(torch.randn(8, 3, 16, 16))
    loader = torch.utils.data.DataLoader(
        images, 2, num_workers=2, multiprocessing_context="fork", pin_memory=device == "cuda"
    )
    with profile(net) as profiled:
        with profiled.step():
            for (batch,) in loader:
                net(batch.to(device))
        for (batch,) in loader:
            net(batch.to(device))
    assert (runs(profiled.store), count(profiled.store, "aten::addmm")) == (5, 8)
    assert count(profiled.store, "aten::stack") == 0


def test_exit_within_the_block_saves_once_even_with_a_forked_child(tmp_path, device):
    body = """
        exectime.torch.profile(net, path).__enter__()
        net(image)
        if os.fork() == 0:
            sys.exit()
        assert os.wait()[1] == 0
        net(image)
    """
    errors, store = run_script(body, tmp_path, device)
    assert (runs(store), count(store, "aten::addmm")) == (2, 2)
    assert "exectime" not in errors


@pytest.mark.parametrize("in_place", [False, True])
def test_a_compiled_model_is_not_compiled_again(net, image, in_place):
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph.forward

    torch.compiler.reset()
    model = net if in_place else torch.compile(net, backend=backend)
    if in_place:
        net.compile(backend=backend)
    with profile(model, sample_every=2) as profiled:
        outputs = [model(image) for _ in range(4)]
    assert all(torch.equal(output, model(image)) for output in outputs)
    assert (len(graphs), runs(profiled.store)) == (1, 2)
    assert count(profiled.store, "aten::addmm") == 2


def test_a_model_that_was_never_called_is_pointed_out(net, image):
    with pytest.warns(UserWarning, match="no run was timed"), profile(net) as profiled:
        net.forward(image)
    assert (profiled.layers(), str(profiled)) == ([], "No run has been timed.")


def test_a_profile_inside_another_is_pointed_out(net, image):
    with profile(net), pytest.warns(UserWarning, match="no run was timed"), profile(net.head):
        net(image)


def test_compiled_code_that_calls_the_modules_stays_one_graph():
    class Own(nn.Linear):
        def __call__(self, row):
            return super().__call__(row)

    torch.compiler.reset()
    model = nn.Sequential(nn.Linear(2, 2), Own(2, 2))
    model.forward = torch.compile(model.forward, backend="eager", fullgraph=True)
    with profile(model, warmup_runs=1) as profiled:
        assert torch.equal(model(torch.ones(2, 2)), model(torch.ones(2, 2)))
    assert count(profiled.store, "aten::addmm") == 2


def test_without_a_compiler_it_says_so_and_imports_traces(tmp_path, device):
    body = """
        expected = net(image)
        with exectime.torch.profile(net, path, sample_every=2):
            assert all(torch.equal(net(image), expected) for _ in range(4))
    """
    no_compiler = {"CXX": str(tmp_path / "absent"), "XDG_CACHE_HOME": str(tmp_path)}
    errors, store = run_script(body, tmp_path, device, no_compiler)
    assert "falling back" in errors and "install g++" in errors
    assert (runs(store), count(store, "aten::addmm")) == (2, 2)
    assert labels(store, "aten::conv2d") == {"features.0"}
    [product] = store.entries(op="aten::addmm")
    assert product["device"] == (
        torch.cuda.get_device_name() if device == "cuda" else exectime.Backend().device
    )


@needs_fake
def test_kernels_on_a_fake_gpu_with_detaching_between_samples(tmp_path):
    body = """
        import ctypes, fake_gpu
        class Spins(torch.nn.Module):
            def forward(self):
                fake_gpu.spin()
                fake_gpu.spin(20_000_000)
                fake_gpu.launch(5_000_000)
        model = torch.nn.Sequential()
        model.spins = Spins()
        exectime.torch.profiling._PAUSE_TO_DETACH_S = 0
        with exectime.torch.profile(model, path, sample_every=4) as profiled:
            for _ in range(9):
                with profiled.step():
                    model.spins()
            if os.fork() == 0:
                sys.exit()
            assert os.wait()[1] == 0
        assert ctypes.c_int.in_dll(fake_gpu.driver, "fake_cuda_finalizations").value == 3
    """
    fake = {"EXECTIME_CUPTI": os.environ["FAKE_CUDA_PATH"]}
    errors, store = run_script(body, tmp_path, "cpu", fake)
    assert "exectime" not in errors
    layers = {row["layer"]: row["per_run_ns"] for row in store.layers() if row["backend"] == "cuda"}
    assert layers == {"spins": 20e6, "(kernels outside ops)": 5e6}
    [workload] = store.workloads()
    assert (workload["runs"], workload["timed_runs"]) == (3, 3)
    assert workload["min_ns"] > 24.9e6


@needs_fake
def test_ops_around_one_whose_insides_are_skipped_keep_their_samples(tmp_path):
    body = """
        import contextlib, fake_gpu
        library = torch.library.Library("aten", "FRAGMENT")
        def define(name, work):
            library.define(f"{name}(Device device) -> ()")
            library.impl(name, work, "CompositeExplicitAutograd")
            return getattr(torch.ops.aten, name)
        def launch(device):
            fake_view(device)
            if run == 3:
                raise ValueError
            fake_gpu.launch(1000)
        fake_view = define("fake_view", lambda device: None)
        leaf = define("fake_leaf", launch)
        wrapper = define("fake_wrapper", lambda device: fake_view(device) or leaf(device))
        with exectime.torch.profile(torch.nn.Module(), path) as profiled:
            for run in range(6):
                with profiled.step():
                    with contextlib.suppress(ValueError):
                        wrapper(torch.device("cuda", 0))
                    fake_gpu.spin(500)
    """
    fake = {"EXECTIME_CUPTI": os.environ["FAKE_CUDA_PATH"]}
    errors, store = run_script(body, tmp_path, "cpu", fake)
    assert "exectime" not in errors
    assert {row["op"]: (row["count"], row["self_ns"]) for row in store.entries()} == {
        "aten::fake_wrapper": (5, 0),
        "aten::fake_leaf": (5, 5000),
        "fake::spin": (6, 3000),
    }


@needs_gpu
def test_after_torch_profiler_it_still_gives_device_times(tmp_path):
    body = """
        with torch.profiler.profile():
            net(image)
        with exectime.torch.profile(net, path):
            net(image)
    """
    _, store = run_script(body, tmp_path, "cuda")
    [product] = store.entries(op="aten::addmm")
    assert product["backend"] == "cuda" and 500 < product["self_ns"] < 50_000


@needs_gpu
def test_a_run_lasts_as_long_as_its_kernels_though_nothing_waits():
    layer, rows = nn.Linear(8192, 8192).cuda(), torch.ones(4096, 8192, device="cuda")
    with torch.no_grad(), profile(layer, warmup_runs=1) as profiled:
        for _ in range(10):
            layer(rows)
    [workload] = profiled.store.workloads()
    assert workload["runs"] == workload["timed_runs"] == 9
    assert workload["median_ns"] == pytest.approx(workload["ops_ns"], rel=0.25)


@needs_gpu
@pytest.mark.parametrize("every", [1, 2, 10**6])
def test_a_capture_is_no_run_and_a_replay_is(every):
    net, image = Net().eval().cuda(), torch.randn(2, 3, 16, 16, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), profile(net, sample_every=every) as profiled:
        expected = net(image)
        with torch.cuda.graph(graph):
            output = net(image)
        for _ in range(4):
            with profiled.step():
                graph.replay()
    assert torch.equal(output, expected)
    assert count(profiled.store, "aten::addmm") == 1
    assert count(profiled.store, "(kernels outside ops)") == {1: 4, 2: 2}.get(every, 0)


@needs_gpu
def test_detaching_between_samples_is_safe_beside_a_busy_thread(monkeypatch):
    monkeypatch.setattr(exectime.torch.profiling, "_PAUSE_TO_DETACH_S", 0)
    net, image = Net().eval().cuda(), torch.randn(2, 3, 16, 16, device="cuda")
    done = threading.Event()

    def keep_busy():
        with torch.cuda.stream(torch.cuda.Stream()):
            while not done.is_set():
                torch.ones(64).pin_memory().cuda(non_blocking=True).sum().item()

    thread = threading.Thread(target=keep_busy)
    thread.start()
    try:
        with profile(net, sample_every=4) as profiled:
            for _ in range(80):
                net(image)
    finally:
        done.set()
        thread.join()
    assert count(profiled.store, "aten::addmm") == 20
