"""Models under torch.compile."""

import pytest
import torch
from exectime.torch import inductor
from helpers import count, labels, needs_gpu, profile, runs
from torch import nn


class Block(nn.Module):
    """With its own __call__, as the layers of transformers have."""

    def __init__(self):
        super().__init__()
        self.up, self.act, self.down = nn.Linear(8, 32), nn.GELU(), nn.Linear(32, 8)

    def __call__(self, rows):
        return super().__call__(rows)

    def forward(self, rows):
        return self.down(self.act(self.up(rows))) + rows.sin()


class Stack(nn.Module):
    def __init__(self):
        super().__init__()
        self.blocks = nn.ModuleList([Block(), Block()])

    def forward(self, rows):
        for block in self.blocks:
            rows = block(rows)
        return rows


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


@pytest.mark.parametrize("way", ["wrapped", "original", "in place"])
def test_a_compiled_model_is_not_compiled_again(way):
    graphs = []

    def backend(graph, _):
        graphs.append(graph)
        return graph.forward

    original, rows = Stack(), torch.ones(2, 8)
    model = original if way == "in place" else torch.compile(original, backend=backend)
    if way == "in place":
        model.compile(backend=backend)
    expected = model(rows)
    with profile(original if way == "original" else model, sample_every=2) as profiled:
        assert all(torch.equal(model(rows), expected) for _ in range(4))
    assert torch.equal(model(rows), expected)
    assert (len(graphs), runs(profiled.store), count(profiled.store, "aten::addmm")) == (1, 4, 8)


def test_compiling_inside_the_block_gives_one_graph_and_every_run():
    model = Stack()
    with profile(model) as profiled:
        expected = model(torch.ones(2, 8))
        model.compile(backend="eager", fullgraph=True)
        assert all(torch.equal(model(torch.ones(2, 8)), expected) for _ in range(3))
    assert (runs(profiled.store), count(profiled.store, "aten::addmm")) == (4, 16)


@pytest.mark.parametrize("mode", [None, pytest.param("reduce-overhead", marks=needs_gpu)])
def test_each_kernel_has_its_layer(device, mode):
    model, rows = Stack().to(device), torch.ones(4, 8, device=device)
    compiled = torch.compile(model, mode=mode)
    with torch.no_grad():
        expected = compiled(rows).clone()
        with profile(compiled) as profiled:
            for _ in range(5):
                assert torch.equal(compiled(rows), expected)
        with profile(compiled, ops=False) as coarse:
            compiled(rows)
    kernels = {row["layer"] for row in profiled.layers() if "_fused_" in str(row["op"])}
    # On a GPU, the activation is fused with the bias before it.
    parts = ["", ".act"] if device == "cpu" else [""]
    assert kernels == {f"blocks.{i}{part}" for i in (0, 1) for part in parts}
    products = labels(profiled.store, "aten::addmm") | labels(profiled.store, "aten::mm")
    assert products == {f"blocks.{i}.{part}" for i in (0, 1) for part in ("up", "down")}
    assert kernels | products <= {row["layer"] for row in coarse.layers()}


def test_without_the_private_hook_it_says_so_and_compiles(monkeypatch, net, image):
    import torch._inductor.compile_fx
    from torch._inductor.scheduler import Scheduler

    monkeypatch.setattr(inductor, "failure", "")
    monkeypatch.delattr(Scheduler, "enter_context")
    monkeypatch.setattr(torch._inductor.compile_fx, "compile_fx", lambda graph, *_, **__: graph)
    monkeypatch.setattr(
        inductor, "_wrap_code_generation", inductor._wrap_code_generation.__wrapped__
    )
    with profile(net) as profiled:
        assert torch.allclose(net(image), torch.compile(net)(image))
    assert "listed by name" in str(profiled) and "enter_context" in str(profiled)
