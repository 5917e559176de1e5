"""Profiling a PyTorch model while it runs, on the CPU and on CUDA."""

from __future__ import annotations

from collections.abc import Mapping

import torch
from exectime._native import StrPath
from exectime.store import Store

if torch.__version__ < (2, 3):
    raise ImportError(f"exectime.torch needs PyTorch 2.3 or later, not {torch.__version__}")

from .profiling import Profile

__all__ = ["Profile", "profile"]


def profile(
    model: torch.nn.Module,
    store: Store | StrPath | None = None,
    *,
    sample_every: int = 1,
    warmup_runs: int = 0,
    workload: str | None = None,
    settings: Mapping[str, object] | None = None,
) -> Profile:
    """A `with` block in which each call of the model is a run, and its modules are layers.

    After `warmup_runs` it times one run in `sample_every`, starting with the first. A path is saved
    to every minute and at the end, also after an exception; a Store is yours to save.
    """
    return Profile(
        model,
        store,
        sample_every=sample_every,
        warmup_runs=warmup_runs,
        workload=workload,
        settings=settings,
    )
