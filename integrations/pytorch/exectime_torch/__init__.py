"""Profiling a PyTorch model while it runs, on the CPU and on CUDA."""

from __future__ import annotations

from collections.abc import Mapping

import torch
from exectime._native import StrPath
from exectime.store import Store

if torch.__version__ < (2, 3):
    raise ImportError(f"exectime.torch needs PyTorch 2.3 or later, not {torch.__version__}")

from . import inductor
from .profiling import Profile

__all__ = ["Profile", "profile"]

inductor.mark_what_is_compiled()


def profile(
    model: torch.nn.Module,
    store: Store | StrPath | None = None,
    *,
    sample_every: int | None = None,
    warmup_runs: int = 0,
    workload: str | None = None,
    settings: Mapping[str, object] | None = None,
    ops: bool = True,
) -> Profile:
    """A `with` block in which each call of the model is a run, and its modules are layers.

    After `warmup_runs`, some runs have their ops timed, and the others give the latency.
    `sample_every=N` times one in N. `ops=False` times layers alone, which costs less. A store with
    a file is saved in the background and at the end.
    """
    return Profile(
        model,
        store,
        sample_every=sample_every,
        warmup_runs=warmup_runs,
        workload=workload,
        settings=settings,
        ops=ops,
    )
