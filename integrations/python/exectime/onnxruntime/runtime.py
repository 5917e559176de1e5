"""Opening a model in ONNX Runtime, and naming the device that it runs on."""

from __future__ import annotations

import contextlib
import gzip
import math
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import onnx
import onnxruntime

from .._native import Code, Error
from ..profiler import Backend

CPU = "CPUExecutionProvider"
MAX_INLINE_ELEMENTS = 250_000_000
_FATAL_ONLY = 4


@contextlib.contextmanager
def refusals(what: str) -> Iterator[None]:
    """ONNX Runtime's exceptions have no common base, and their messages run over many lines."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        cause = (
            " ".join(str(getattr(error, "strerror", None) or error).split()) or type(error).__name__
        )
        cause = re.sub(
            r"\[ONNXRuntimeError\] : \d+ : \w+ : |Load model from .*? failed:", "", cause
        )
        cause = re.sub(r"/\S+\.(cc|h):\d+ [^(]*\(.*?\)( const)?( \[with .*?\])? ", "", cause)
        cause = re.sub(r"\b\w+\.(cc|h):\d+ \w+ ", "", cause)
        raise Error(f"{what}: {cause.strip()}", Code.UNSUPPORTED) from error


def source(path: Path) -> str | bytes:
    """What to give a session: the path, beside which it finds weights, unless that is gzipped."""
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return gzip.decompress(path.read_bytes()) if zipped else str(path)


def load(path: Path) -> onnx.ModelProto:
    with refusals(f"{path}: cannot read it as an ONNX model"):
        found = source(path)
        model = onnx.load_model_from_string(path.read_bytes() if isinstance(found, str) else found)
        if not model.HasField("graph"):
            raise ValueError("it has no graph")
        return model


def find_provider(name: str) -> str:
    """The full name of an installed provider, from "cuda" or the like."""
    installed: list[str] = onnxruntime.get_available_providers()
    for provider in installed:
        if provider.lower() in (name.lower(), f"{name.lower()}executionprovider"):
            return provider
    raise Error(
        f'this ONNX Runtime has no provider "{name}": it has {", ".join(installed)}',
        Code.UNSUPPORTED,
    )


def count_cores() -> int:
    """ONNX Runtime's default is a thread for each physical core."""

    def core(cpu: int) -> str:
        siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        return siblings.read_text() if siblings.exists() else str(cpu)

    return len({core(cpu) for cpu in os.sched_getaffinity(0)})


def quiet_options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _FATAL_ONLY
    return options


def open_session(path: Path, options: Any, provider: str) -> Any:
    with refusals(f"{path}: ONNX Runtime refuses it"):
        session = onnxruntime.InferenceSession(source(path), options, providers=[provider])
    if provider not in session.get_providers():
        raise Error(f"{provider} is installed, but did not start", Code.UNSUPPORTED)
    return session


@contextlib.contextmanager
def changed(options: Any, **values: object) -> Iterator[Any]:
    """Session options cannot be copied, and a caller's must be left as they were."""
    before = {name: getattr(options, name) for name in values}
    try:
        for name, value in values.items():
            setattr(options, name, value)
        yield options
    finally:
        for name, value in before.items():
            setattr(options, name, value)


def saving(
    options: Any, original: onnx.ModelProto, path: Path
) -> contextlib.AbstractContextManager[Any]:
    """Options under which a session saves its optimised graph, even one of more than 2 GiB."""
    if sum(math.prod(tensor.dims) for tensor in original.graph.initializer) > MAX_INLINE_ELEMENTS:
        key = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(key, f"{path.name}.weights")
    return changed(options, optimized_model_filepath=str(path), log_severity_level=_FATAL_ONLY)


def _name_gpu(number: str) -> str:
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    with contextlib.suppress(OSError, IndexError, subprocess.SubprocessError):
        which = visible.split(",")[int(number)] if visible else number
        query = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader", f"--id={which}"]
        return subprocess.check_output(query, text=True, timeout=30).strip()
    return ""


def name_device(session: Any) -> str:
    """The processor, after the accelerator where one is in use and has a name."""
    provider = session.get_providers()[0]
    names: Sequence[str] = []
    if re.match("CUDA|Tensorrt|NvTensorRT", provider, re.IGNORECASE):
        names = [_name_gpu(session.get_provider_options()[provider].get("device_id", "0"))]
    elif provider != CPU and hasattr(onnxruntime, "get_ep_devices"):
        found = (d.device for d in onnxruntime.get_ep_devices() if d.ep_name == provider)
        names = [device.metadata.get("Description", "") for device in found][:1]
    return " with ".join(filter(None, [*names, Backend().device]))


def describe_settings(options: Any) -> dict[str, object]:
    settings: dict[str, object] = {"onnxruntime": onnxruntime.__version__}
    settings["threads"] = options.intra_op_num_threads or count_cores()
    usual = onnxruntime.SessionOptions()
    for name in ("graph_optimization_level", "execution_mode"):
        if getattr(options, name) != getattr(usual, name):
            settings[name] = getattr(options, name).name
    return settings
