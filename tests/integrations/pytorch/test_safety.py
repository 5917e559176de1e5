"""Whatever the program does, it is not harmed and its runs are kept."""

import asyncio
import contextlib
import gc
import multiprocessing
import os
import shutil
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import exectime
import pytest
import torch
from exectime.torch import compiling
from helpers import calls, count, labels, profile, run_script, runs, workloads
from torch import nn


def test_an_exception_drops_its_run_and_keeps_the_others(net, image, tmp_path):
    with pytest.raises(RuntimeError, match="channels"), profile(net, tmp_path / "m.db"):
        with pytest.raises(RuntimeError, match="channels"):
            net(image[:, :2])
        net(image)
        net(image[:, :2])
    store = exectime.Store(tmp_path / "m.db")
    assert (runs(store), count(store, "aten::conv2d")) == (1, 1)
    assert labels(store, "aten::softmax") == {"Net"}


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
        profile(net, path).__enter__()
        net(image)
        if os.fork() == 0:
            sys.exit()
        assert os.wait()[1] == 0
        net(image)
    """
    errors, store = run_script(body, tmp_path, device)
    assert (runs(store), count(store, "aten::addmm")) == (2, 2)
    assert "exectime" not in errors


def test_a_step_in_a_generator_may_move_between_threads(net, image):
    def stream():
        with profiled.step():
            yield net(image)
            yield net(image)

    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        with profile(net) as profiled:
            tokens = stream()
            first.submit(next, tokens).result()
            first.submit(net, image).result()
            second.submit(list, tokens).result()
            first.submit(net, image).result()
            left_open = stream()
            first.submit(next, left_open).result()
        assert (runs(profiled.store), count(profiled.store, "aten::addmm")) == (3, 4)
        profiled = None
        gc.collect()
        assert torch.equal(first.submit(net, image).result(), net(image))


def test_steps_of_tasks_on_one_thread_are_each_a_run(net, image):
    async def request():
        with profiled.step():
            for _ in range(3):
                net(image)
                await asyncio.sleep(0)

    async def serve():
        await asyncio.gather(*[request() for _ in range(10)])

    with profile(net) as profiled:
        asyncio.run(serve())
    assert (runs(profiled.store), count(profiled.store, "aten::addmm")) == (10, 30)


def test_a_step_whose_end_was_skipped_takes_no_later_call(net, image):
    with profile(net) as profiled:
        profiled.step().__enter__()
        net(image)
        net(image)
    assert workloads(profiled.store) == {"": (2, 2)}


def test_a_step_may_be_wrapped(net, image):
    @contextlib.contextmanager
    def request():
        with profiled.step():
            yield

    with profile(net) as profiled, request():
        net(image)
        net(image)
    assert (runs(profiled.store), count(profiled.store, "aten::addmm")) == (1, 2)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_workers_record_their_own_runs(tmp_path):
    model, row = nn.Linear(2, 2), torch.ones(2, 2)

    def serve():
        for _ in range(10):
            model(row)

    def serve_in_own_block():
        with profile(model, tmp_path / "own.db"):
            serve()

    with profile(model, tmp_path / "m.db"):
        serve()
        for work in (serve, serve, serve_in_own_block):
            worker = multiprocessing.get_context("fork").Process(target=work)
            worker.start()
            worker.join()
            assert worker.exitcode == 0
    for name, expected in [("m.db", 30), ("own.db", 10)]:
        store = exectime.Store(tmp_path / name)
        assert (runs(store), count(store, "aten::addmm")) == (expected, expected)


def test_no_call_waits_for_a_locked_store_or_fails_on_a_closed_one(net, image, tmp_path):
    store = exectime.Store(tmp_path / "m.db", lock_timeout_ns=3600 * 10**9)
    with profile(net, store) as profiled, ThreadPoolExecutor(1) as pool:
        net(image)
        profiled.save()
        store.close()
        with contextlib.closing(sqlite3.connect(tmp_path / "m.db")) as other:
            other.execute("BEGIN EXCLUSIVE")
            net(image)
            saving = pool.submit(profiled.save)
            for _ in range(200):
                net(image)
        saving.result()
    assert runs(exectime.Store(tmp_path / "m.db")) == 202


def test_tracing_the_model_is_no_run(net, image):
    with profile(net) as profiled:
        traced = [torch.fx.symbolic_trace(net), torch.jit.trace(net, image, check_trace=False)]
        expected = net(image)
    assert all(torch.equal(model(image), expected) for model in traced)
    assert workloads(profiled.store) == {"": (1, 1)}


def test_a_damaged_callback_is_compiled_again(tmp_path, monkeypatch, capsys):
    whole = compiling.callback_library()
    copier = tmp_path / "compiler"
    copier.write_text(f'#!/bin/sh\nfor last; do :; done\ncp "{whole}" "$last"\n')
    copier.chmod(0o755)
    monkeypatch.setenv("CXX", str(copier))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "exectime").mkdir()
    cached = shutil.copy(whole, tmp_path / "exectime")
    capsys.readouterr()
    for size in (0, 40960):
        os.truncate(cached, size)
        assert compiling.callback_library().read_bytes().startswith(whole.read_bytes())
        assert "compiling" in capsys.readouterr().err
    compiling.callback_library()
    assert not capsys.readouterr().err


def test_without_a_compiler_it_says_so_and_imports_traces(tmp_path, device):
    body = """
        import sqlite3
        expected = net(image)
        with profile(net, path, sample_every=2) as profiled:
            assert all(torch.equal(net(image), expected) for _ in range(4))
            profiled.step().__enter__()
            net.compile(backend="eager")
            assert all(torch.allclose(net(image), expected) for _ in range(2))
        assert sqlite3.connect(path).execute("SELECT count(*) FROM sources").fetchone() == (0,)
    """
    no_compiler = {"CXX": str(tmp_path / "absent"), "XDG_CACHE_HOME": str(tmp_path)}
    errors, store = run_script(body, tmp_path, device, no_compiler)
    assert "falling back" in errors and "install g++" in errors
    assert [(row["runs"], row["timed_runs"]) for row in store.workloads()] == [(6, 3)], (
        errors,
        store.dump("workload"),
    )
    assert calls(store, "aten::conv2d")["features.0"] == 2
    assert {entry["device"] for entry in store.entries(op="aten::addmm")} == {
        torch.cuda.get_device_name() if device == "cuda" else exectime.Backend().device
    }


@pytest.mark.skipif(
    torch.__version__ < (2, 10) or torch.version.cuda is not None,
    reason="it needs PyTorch's stand-in for an accelerator, and no real one",
)
def test_ops_of_a_device_that_cannot_be_timed_are_not_the_cpus(tmp_path):
    body = """
        torch.utils.backend_registration._setup_privateuseone_for_python_backend("npu")
        library = torch.library.Library("aten", "IMPL")
        def empty(size, **_):
            return torch._C._acc.create_empty_tensor(tuple(size), torch.float32)
        library.impl("empty.memory_format", empty, "PrivateUse1")
        library.impl("mm", lambda a, b: empty((a.shape[0], b.shape[1])), "PrivateUse1")
        hidden = torch.empty(4096, 4096, device="npu")
        model = Does(lambda _: torch.mm(hidden, hidden))
        with profile(model, path):
            for _ in range(4):
                model()
    """
    errors, store = run_script(body, tmp_path, "cpu")
    assert "falling back" in errors and "times nothing on npu" in errors and runs(store) == 2
    assert store.entries("cpu", "aten::mm") == []


def test_threads_forks_exceptions_and_interrupts_at_random(tmp_path):
    body = f"""
        sys.path.insert(0, {os.path.dirname(__file__)!r} + "/../python/server")
        import chaos, contextlib, pathlib
        # PyTorch's own pool fails if two threads are the first to use it after a fork.
        os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))
        torch.set_num_threads(1)
        inputs = [torch.randn(n + 1, 3, 8, 8) for n in range(chaos.KINDS)] + [torch.ones(1)]
        answers = [net(given).tolist() for given in inputs[:-1]]
        with profile(net, path):
            net(image)
        @contextlib.contextmanager
        def subject(store):
            def call(n):
                with profiled.step() if n % 2 else contextlib.nullcontext():
                    return net(inputs[n]).tolist()
            with profile(net, store) as profiled:
                yield call
        assert chaos.run(chaos.Subject(subject, answers, 0), pathlib.Path(path).parent, rounds=10)
    """
    run_script(body, tmp_path, "cpu")
