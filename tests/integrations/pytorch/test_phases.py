"""Named steps, `generate` and training."""

import pytest
import torch
import torch.utils.checkpoint
from exectime.runs import metrics
from helpers import Does, calls, labels, profile, workloads
from torch import nn


class Talker(nn.Module):
    """It generates as transformers' models do."""

    def __init__(self):
        super().__init__()
        self.encoder, self.embedding, self.head = (
            nn.Linear(4, 4),
            nn.Embedding(9, 4),
            nn.Linear(4, 9),
        )

    def forward(self, input_ids, past_key_values):
        return self.head(self.embedding(input_ids))

    def generate(self, tokens, count, has_cache=True):
        self.encoder(torch.ones(2, 4, device=tokens.device))
        for _ in range(count):
            new = self(input_ids=tokens, past_key_values=[] if has_cache else None)[:, -1:].argmax(
                2
            )
            tokens = new if has_cache else torch.cat([tokens, new], 1)
        return tokens


def test_a_step_names_its_phase(net, image):
    with profile(net, workload="net") as profiled:
        for phase in ("warm", "hot", "hot", ""):
            with profiled.step(phase), profiled.step("inner"):
                net(image)
    assert workloads(profiled.store) == {"net": (1, 1), "net: warm": (1, 1), "net: hot": (2, 2)}


@pytest.mark.parametrize("has_cache", [True, False])
def test_generate_has_prefill_and_decode(device, has_cache):
    model, prompt = Talker().to(device), torch.ones(2, 6, dtype=torch.long, device=device)
    expected, method = model.generate(prompt, 8, has_cache), Talker.generate
    with profile(model, sample_every=8) as profiled:
        for _ in range(3):
            assert torch.equal(model.generate(prompt, 8, has_cache), expected)
    store = profiled.store
    assert Talker.generate is method
    assert workloads(store) == {"prefill": (3, 1), "decode": (21, 3)}
    assert calls(store, "aten::addmm", "prefill") == {"encoder": 1, "head": 1}
    assert calls(store, "aten::addmm", "decode") == {"head": 3}
    assert labels(store, "aten::argmax", "decode") == {"(outside the model)"}
    contexts = {row["detail"]: row["count"] for row in metrics(store) if row["name"] == "token"}
    assert contexts == {"8": 4, "16": 14}
    assert all(words in str(profiled) for words in ("for 12 tokens", "a second", "up to 16"))


def test_a_generate_without_tokens_is_one_run():
    class Painter(nn.Sequential):
        def generate(self):
            return self(self(torch.ones(2, 2)))

    model = Painter(nn.Linear(2, 2))
    with profile(model) as profiled:
        model.generate()
    assert workloads(profiled.store) == {"generate": (1, 1)}


@pytest.mark.parametrize("ops", [True, False])
def test_a_training_step_has_three_stages(net, image, device, ops):
    optimizer = torch.optim.SGD(net.train().parameters(), lr=0.1)
    with profile(net, ops=ops) as profiled:
        for _ in range(3):
            with profiled.step("train"):
                optimizer.zero_grad()
                net(image)[:, 0].sum().backward()
                optimizer.step()
    stages = {f"train: {stage}": (3, 3) for stage in ("forward", "backward", "optimizer")}
    assert workloads(profiled.store) == {"train": (3, 0), **stages}
    backward = "aten::convolution_backward" if ops else "Conv2d"
    assert calls(profiled.store, backward, "train: backward").keys() == {"features.0"}
    assert {row["backend"] for row in profiled.store.layers("train: backward") if row["op"]} == {
        device
    }
    assert "train: backward: " in str(profiled)


@pytest.mark.parametrize("reentrant", [True, False])
def test_a_checkpoint_that_is_computed_again_is_no_run(device, reentrant):
    def forward(self, rows):
        return torch.utils.checkpoint.checkpoint(self.part, rows, use_reentrant=reentrant)

    model = Does(forward, part=nn.Sequential(nn.Linear(2, 2), nn.Tanh())).to(device)
    with profile(model) as profiled:
        with profiled.step("train"):
            model(torch.ones(2, 2, device=device, requires_grad=True)).sum().backward()
        model(torch.ones(2, 2, device=device, requires_grad=True)).sum().backward()
    assert workloads(profiled.store).keys() == {"", "train", "train: forward", "train: backward"}
    assert calls(profiled.store, "aten::addmm", "train: backward") == {"part.0": 1}
    assert labels(profiled.store, "aten::mm", "train: backward") == {"part.0"}
