"""Opening a model in ONNX Runtime, and naming the device that it runs on."""

from __future__ import annotations

import contextlib
import gzip
import hashlib
import math
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import onnxruntime

from ..._native import Code, Error
from ...profiler import Backend
from ..interface import count_cores, hash_file

if TYPE_CHECKING:
    import onnx

CPU = "CPUExecutionProvider"
MAX_INLINE_ELEMENTS = 250_000_000
FATAL_ONLY = 4
_ORT_MARK = b"ORTM"


def cause_of(error: Exception) -> str:
    """ONNX Runtime's messages run over many lines, and name its source files."""
    cause = " ".join(str(getattr(error, "strerror", None) or error).split())
    cause = re.sub(r"\[ONNXRuntimeError\] : \d+ : \w+ : |Load model from .*? failed:", "", cause)
    cause = re.sub(r"/\S+\.(cc|h):\d+ .*? was false\. ", "", cause)
    cause = re.sub(r"/\S+\.(cc|h):\d+ [^(]*\(.*?\)( const)?( \[with .*?\])? ", "", cause)
    return re.sub(r"\b\w+\.(cc|h):\d+ \w+ ", "", cause).strip() or type(error).__name__


@contextlib.contextmanager
def refusals(what: str) -> Iterator[None]:
    """ONNX Runtime's exceptions have no common base."""
    try:
        yield
    except Error:
        raise
    except Exception as error:
        raise Error(f"{what}: {cause_of(error)}", Code.UNSUPPORTED) from error


def source(path: Path) -> str | bytes:
    """What to give a session: the path, beside which it finds weights, or else the content. A path
    does not do for a gzipped file, nor for one in the ORT format under another name."""
    with path.open("rb") as file:
        head = file.read(8)
    if head.startswith(b"\x1f\x8b"):
        return gzip.decompress(path.read_bytes())
    return path.read_bytes() if head[4:] == _ORT_MARK else str(path)


def identity(model: str | bytes) -> str:
    """Of a path or a content, which give the same."""
    return hash_file(model) if isinstance(model, str) else hashlib.sha256(model).hexdigest()


def parse(content: bytes) -> onnx.ModelProto:
    """Only ONNX Runtime reads the ORT format, but it can save such a model as ONNX."""
    import onnx

    if content[4:8] == _ORT_MARK:
        with tempfile.NamedTemporaryFile(suffix=".onnx") as saved:
            options = quiet_options(1)
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
            options.optimized_model_filepath = saved.name
            onnxruntime.InferenceSession(content, options, providers=[CPU])
            content = Path(saved.name).read_bytes()
    model = onnx.load_model_from_string(content)
    if not model.HasField("graph"):
        raise ValueError("it has no graph")
    return model


def load(path: Path) -> onnx.ModelProto:
    with refusals(f"{path}: cannot read it as an ONNX model"):
        found = source(path)
        return parse(path.read_bytes() if isinstance(found, str) else found)


def quiet_options(threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL_ONLY
    return options


@contextlib.contextmanager
def saving(options: Any, original: onnx.ModelProto, path: Path) -> Iterator[Any]:
    """Has sessions under these options save their optimised graph, even one of more than 2 GiB."""
    if sum(math.prod(tensor.dims) for tensor in original.graph.initializer) > MAX_INLINE_ELEMENTS:
        key = "session.optimized_model_external_initializers_file_name"
        options.add_session_config_entry(key, f"{path.name}.weights")
    options.optimized_model_filepath = str(path)
    try:
        yield options
    finally:
        options.optimized_model_filepath = ""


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
    asked = os.environ.get("ORT_INTRA_OP_NUM_THREADS", "")
    default = int(asked) if asked.isdecimal() else 0
    settings["threads"] = options.intra_op_num_threads or default or count_cores()
    usual = onnxruntime.SessionOptions()
    for name in ("graph_optimization_level", "execution_mode"):
        if getattr(options, name) != getattr(usual, name):
            settings[name] = getattr(options, name).name
    return settings
