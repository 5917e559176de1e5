"""Execution times of neural-network operations: measure them, keep them, and ask about them.

`exectime.onnxruntime`, `exectime.tune` and `exectime.torch` are imported on first use, as they need
ONNX Runtime or PyTorch.
"""

import importlib
from typing import Any

from ._native import VERSION as __version__
from ._native import Code, Error
from .graph import Graph, Node, Value
from .measuring import Measurement, measure
from .op import Op, Tensor
from .planning import Group, Plan, Prediction, plan, predict
from .profiler import Backend, Profiler, Run
from .racing.comparison import Comparison
from .racing.functions import compare
from .racing.race import Standing
from .store import Diff, Estimate, Imported, Report, Store, diff

__all__ = [
    "Backend",
    "Code",
    "Comparison",
    "Diff",
    "Error",
    "Estimate",
    "Graph",
    "Group",
    "Imported",
    "Measurement",
    "Node",
    "Op",
    "Plan",
    "Prediction",
    "Profiler",
    "Report",
    "Run",
    "Standing",
    "Store",
    "Tensor",
    "Value",
    "__version__",
    "compare",
    "diff",
    "measure",
    "plan",
    "predict",
]


def __getattr__(name: str) -> Any:
    if name == "tune":
        return importlib.import_module(".tuning.tuner", __name__).tune
    if name not in ("onnxruntime", "torch"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f".{name}", __name__)
