"""What needs a real GPU."""

import pytest
import torch
from helpers import Does, Net, calls, count, metric, needs_gpu, profile, run_script, workloads
from torch import nn

pytestmark = needs_gpu


def test_after_torch_profiler_it_still_gives_device_times(tmp_path):
    body = """
        with torch.profiler.profile():
            net(image)
        with profile(net, path):
            net(image)
    """
    _, store = run_script(body, tmp_path, "cuda")
    [product] = store.entries(op="aten::addmm")
    assert product["backend"] == "cuda" and 500 < product["self_ns"] < 50_000


@pytest.mark.parametrize("every", [1, 3])
def test_a_run_lasts_as_long_as_its_kernels_though_nothing_waits(every):
    layer, rows = nn.Linear(8192, 8192).cuda(), torch.ones(4096, 8192, device="cuda")
    with torch.no_grad(), profile(layer, warmup_runs=1, sample_every=every) as profiled:
        for _ in range(10):
            layer(rows)
    [workload] = profiled.store.workloads()
    assert (workload["runs"], workload["timed_runs"]) == ((9, 9) if every == 1 else (9, 3))
    assert workload["median_ns"] == pytest.approx(workload["ops_ns"], rel=0.25)


@pytest.mark.parametrize("every", [1, 2])
def test_a_capture_is_no_run_and_a_replay_has_its_layers(every):
    net, image = Net().eval().cuda(), torch.randn(2, 3, 16, 16, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), profile(net, sample_every=every) as profiled:
        expected = net(image)
        with torch.cuda.graph(graph):
            output = net(image)
        for _ in range(4):
            with profiled.step("graph"):
                graph.replay()
            torch.cuda.synchronize()
    assert torch.equal(output, expected)
    assert workloads(profiled.store) == {"": (1, 1), "graph": (4, 4 // every)}
    assert calls(profiled.store, "aten::addmm", "graph") == {"head": 4 // every}


@pytest.mark.parametrize("waits", [True, False])
def test_sampled_replays_have_the_times_of_a_single_one(waits):
    layer, rows = nn.Linear(4096, 4096).cuda(), torch.ones(1024, 4096, device="cuda")
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad(), profile(layer, sample_every=5, warmup_runs=1) as profiled:
        layer(rows)
        with torch.cuda.graph(graph):
            layer(rows)
        for _ in range(50):
            with profiled.step("graph"):
                graph.replay()
            if waits:
                torch.cuda.synchronize()
    [workload] = profiled.store.workloads()
    assert workload["timed_runs"] == 10
    assert workload["ops_ns"] == pytest.approx(workload["mean_ns"], rel=0.5)


def test_a_captured_training_step_has_its_stages():
    net, image = Net().cuda(), torch.randn(2, 3, 16, 16, device="cuda")
    optimizer, graph = torch.optim.SGD(net.parameters(), lr=0.1), torch.cuda.CUDAGraph()

    def train():
        optimizer.zero_grad()
        net(image)[:, 0].sum().backward()
        optimizer.step()

    with torch.cuda.stream(stream := torch.cuda.Stream()):
        train()
    with profile(net) as profiled:
        with torch.cuda.graph(graph, stream=stream):
            train()
        with profiled.step():
            graph.replay()
    assert calls(profiled.store, "aten::convolution_backward", "backward") == {"features.0": 1}
    assert {row["layer"] for row in profiled.store.layers("optimizer")} == {"(outside the model)"}


def test_a_layer_that_waits_is_named():
    model = nn.Sequential(nn.Linear(8192, 8192), Does(lambda _, rows: rows[0, 0].item())).cuda()
    rows = torch.ones(4096, 8192, device="cuda")
    with torch.no_grad(), profile(model, warmup_runs=1) as profiled:
        for _ in range(4):
            model(rows)
    [product] = profiled.store.entries(op="aten::addmm")
    assert metric(profiled.store, "sync") == {"1": pytest.approx(product["total_ns"], rel=0.3)}


def test_a_plain_triton_kernel_has_its_name_and_layer():
    triton = pytest.importorskip("triton")

    @triton.jit
    def plain_kernel(pointer):
        pass

    model = nn.Sequential(Does(lambda _, rows: plain_kernel[(1,)](rows)))
    with profile(model) as profiled:
        model(torch.ones(4, device="cuda"))
    assert calls(profiled.store, "plain_kernel") == {"0": 1}


@pytest.mark.parametrize("pause_s", [0, 0.001])
def test_it_is_safe_beside_threads_that_launch_replay_and_capture(tmp_path, pause_s):
    body = f"""
        import threading, time
        counter, graph = torch.zeros(32, device="cuda"), torch.cuda.CUDAGraph()
        counter.add_(0)
        with torch.cuda.graph(graph):
            counter.add_(1).add_(1).add_(-1)
        done, replays, failures = threading.Event(), [], []
        threading.excepthook = failures.append
        def replay():
            graph.replay()
            replays.append(time.sleep({pause_s}))
        def launch():
            assert torch.ones(64).pin_memory().cuda(non_blocking=True).sum().item() == 64
        def capture():
            own, made = torch.zeros(4, device="cuda"), torch.cuda.CUDAGraph()
            made.capture_begin(capture_error_mode="thread_local")
            own.add_(1)
            made.capture_end()
            made.replay()
            assert own.sum().item() == 4
            time.sleep(0.05)
        def repeat(work):
            with torch.cuda.stream(torch.cuda.Stream()):
                while not done.is_set():
                    work()
        threads = [threading.Thread(target=repeat, args=[w]) for w in (replay, launch, capture)]
        expected = net(image)
        for thread in threads:
            thread.start()
        try:
            for every in (1, 2, 50, None) * 3:
                with profile(net, path, sample_every=every):
                    assert all(torch.equal(net(image), expected) for _ in range(100))
        finally:
            done.set()
        for thread in threads:
            thread.join()
        torch.cuda.synchronize()
        assert not failures and counter[0].item() == len(replays) > 100, failures
        print(len(replays), "replays", file=sys.stderr)
    """
    errors, store = run_script(body, tmp_path, "cuda")
    print(errors, workloads(store))
    assert "exectime" not in errors
    assert count(store, "aten::addmm") == workloads(store)[""][1] > 300
