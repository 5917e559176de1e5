"""OpenVINO, imported without its converter, whose import sends telemetry."""

from __future__ import annotations

import importlib
import sys
from typing import Any

_CONVERTER = "openvino.tools.ovc"


def _load_converter(name: str) -> Any:
    """For a program that goes on to use openvino.convert_model itself."""
    if name != "convert_model":
        raise AttributeError(f"module 'openvino' has no attribute '{name}'")
    return importlib.import_module(_CONVERTER).convert_model


def _import_openvino() -> Any:
    if "openvino" in sys.modules:
        return sys.modules["openvino"]
    modules: dict[str, Any] = sys.modules
    modules[_CONVERTER] = None
    try:
        module = importlib.import_module("openvino")
    finally:
        del modules[_CONVERTER]
    vars(module).setdefault("__getattr__", _load_converter)
    return module


openvino = _import_openvino()
