"""What the tests of exectime.torch share."""

import functools
import os
import subprocess
import sys
import textwrap

import exectime
import exectime.torch
import pytest
import torch
from exectime.runs import metrics
from torch import nn

profile = functools.partial(exectime.torch.profile, sample_every=1)
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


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


class Does(nn.Module):
    def __init__(self, work, **children):
        super().__init__()
        self.work = work
        for name, child in children.items():
            self.add_module(name, child)

    def forward(self, *arguments):
        return self.work(self, *arguments)


def runs(store):
    return sum(workload["runs"] for workload in store.workloads())


def workloads(store):
    return {row["workload"]: (row["runs"], row["timed_runs"]) for row in store.workloads()}


def count(store, op):
    return sum(entry["count"] for entry in store.entries(op=op))


def calls(store, op, workload=None):
    return {row["layer"]: row["count"] for row in store.layers(workload) if row["op"] == op}


def labels(store, op, workload=None):
    return set(calls(store, op, workload))


def metric(store, name, field="total"):
    return {row["label"]: row[field] for row in metrics(store) if row["name"] == name}


def run_script(body, tmp_path, device, env=None):
    """In a process of its own, with `net`, `image` and `path`."""
    script = tmp_path / "script.py"
    script.write_text(
        f"import sys; sys.path.insert(0, {os.path.dirname(__file__)!r})\n"
        "import os, exectime, torch\nfrom helpers import *\n"
        f"net, image = Net().eval().to({device!r}), torch.randn(2, 3, 16, 16).to({device!r})\n"
        f"path = {str(tmp_path / 'm.db')!r}\n" + textwrap.dedent(body)
    )
    result = subprocess.run(
        [sys.executable, script],
        env={**os.environ, **(env or {})},
        capture_output=True,
        text=True,
        timeout=3600,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stderr, exectime.Store(tmp_path / "m.db")
